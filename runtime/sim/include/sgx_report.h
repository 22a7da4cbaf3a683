/* An enclave's identity. The simulator measures nothing, so mr_enclave is zero. */
#ifndef BUNDLEGEN_SIM_SGX_REPORT_H
#define BUNDLEGEN_SIM_SGX_REPORT_H

#include <stdint.h>

#include "sgx_attributes.h"

typedef struct {
    uint8_t m[32];
} sgx_measurement_t;

typedef struct {
    sgx_measurement_t mr_enclave;
    sgx_attributes_t attributes;
    uint8_t reserved[464];
} sgx_target_info_t;

#endif
