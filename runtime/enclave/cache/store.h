/* Runs a memoized ecall, and puts its result into the cache: for a miss, or for `prefetches`. */
#pragma once

#include "marshal/context.h"

/* As bundlegen_callee_run. It refuses a function that has no cache. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_cache_store_run(bundlegen_context *context,
                                                          const bundlegen_function *function,
                                                          void *frame);
