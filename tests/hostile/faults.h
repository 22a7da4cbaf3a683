/* Goes ahead of the enclave's runtime, and makes its platform fail as `struct faults` says. */
#include <stdlib.h>

#include "sgx_edger8r.h"
#include "sgx_trts.h"

int heap_has_room(size_t size);
int host_stack_has_room(void);
int enclave_is_vast(void);
int enclave_has_crashed(void);

#define malloc(size) (heap_has_room(size) ? malloc(size) : NULL)
#define calloc(count, size) (heap_has_room((count) * (size)) ? calloc(count, size) : NULL)
#define sgx_ocalloc(size) (host_stack_has_room() ? sgx_ocalloc(size) : NULL)
#define sgx_is_within_enclave(start, size) (enclave_is_vast() || sgx_is_within_enclave(start, size))
#define sgx_is_enclave_crashed() (enclave_has_crashed() || sgx_is_enclave_crashed())
