/* Copies that check the room at their destination. */
#ifndef BUNDLEGEN_SIM_MBUSAFECRT_H
#define BUNDLEGEN_SIM_MBUSAFECRT_H

#include <string.h>
#include <wchar.h>

#ifdef __cplusplus
extern "C" {
#endif

errno_t memcpy_s(void *to, size_t room, const void *from, size_t size);
errno_t memmove_s(void *to, size_t room, const void *from, size_t size);
errno_t memcpy_verw_s(void *to, size_t room, const void *from, size_t size);
errno_t memmove_verw_s(void *to, size_t room, const void *from, size_t size);

#ifdef __cplusplus
}
#endif

#endif
