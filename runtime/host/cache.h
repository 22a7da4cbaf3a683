/* Memoized ecalls: a hit stays on the host, and a miss asks the enclave to fill the cache. */
#pragma once

#include "abi/descriptor.h"
#include "include/bundlegen_host.h"

/* As bundlegen_ecall_send. It is inlined into each stub, where the function's sizes are constants.
 */
BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_cache_call(sgx_enclave_id_t eid,
                                                            const bundlegen_interface *interface,
                                                            const bundlegen_function *function,
                                                            void *frame);

/* Behind NAME_cache_counters. */
BUNDLEGEN_INTERNAL bundlegen_cache_counters bundlegen_cache_count(
    sgx_enclave_id_t eid, const bundlegen_interface *interface, const bundlegen_function *function);
