/* The host's name for one loaded enclave. */
#ifndef BUNDLEGEN_SIM_SGX_EID_H
#define BUNDLEGEN_SIM_SGX_EID_H

#include <stdint.h>

typedef uint64_t sgx_enclave_id_t;

#endif
