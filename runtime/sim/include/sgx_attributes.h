/* An enclave's attributes. The simulator keeps only the debug flag. */
#ifndef BUNDLEGEN_SIM_SGX_ATTRIBUTES_H
#define BUNDLEGEN_SIM_SGX_ATTRIBUTES_H

#include <stdint.h>

#define SGX_FLAGS_INITTED 0x1ULL
#define SGX_FLAGS_DEBUG 0x2ULL
#define SGX_FLAGS_MODE64BIT 0x4ULL

typedef struct {
    uint64_t flags;
    uint64_t xfrm;
} sgx_attributes_t;

typedef uint32_t sgx_misc_select_t;

typedef struct {
    sgx_attributes_t secs_attr;
    sgx_misc_select_t misc_select;
} sgx_misc_attribute_t;

#endif
