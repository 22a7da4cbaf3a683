/* Settings of Intel's switchless calls, so that programs which use them build. */
#ifndef BUNDLEGEN_SIM_SGX_USWITCHLESS_H
#define BUNDLEGEN_SIM_SGX_USWITCHLESS_H

#include <stdint.h>

typedef struct {
    uint64_t switchless_calls_pool_size_qwords;
    uint64_t num_uworkers;
    uint64_t num_tworkers;
    uint64_t retries_before_fallback;
    uint64_t retries_before_sleep;
} sgx_uswitchless_config_t;

#define SGX_USWITCHLESS_CONFIG_INITIALIZER {0, 1, 1, 0, 0}

#endif
