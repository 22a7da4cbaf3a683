/* The system's string.h, with what an enclave's C library adds to it. */
#ifndef BUNDLEGEN_SIM_STRING_H
#define BUNDLEGEN_SIM_STRING_H

#pragma GCC system_header
#include_next <string.h>

typedef int errno_t;

#ifdef __cplusplus
extern "C" {
#endif

errno_t memset_s(void *to, size_t room, int byte, size_t size);
errno_t memset_verw_s(void *to, size_t room, int byte, size_t size);
void *memcpy_verw(void *to, const void *from, size_t size);
void *memmove_verw(void *to, const void *from, size_t size);
void *memset_verw(void *to, int byte, size_t size);
int consttime_memequal(const void *a, const void *b, size_t size);

#ifdef __cplusplus
}
#endif

#endif
