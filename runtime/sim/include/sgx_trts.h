/* What code in an enclave may ask about it. */
#ifndef BUNDLEGEN_SIM_SGX_TRTS_H
#define BUNDLEGEN_SIM_SGX_TRTS_H

#include <stddef.h>
#include <stdint.h>

#include "sgx_defs.h"
#include "sgx_error.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A range that wraps or crosses the boundary is neither. An empty one counts as one byte. */
int sgx_is_within_enclave(const void *address, size_t size);
int sgx_is_outside_enclave(const void *address, size_t size);

int sgx_is_enclave_crashed(void);
sgx_status_t sgx_read_rand(unsigned char *bytes, size_t size);

#ifdef __cplusplus
}
#endif

#endif
