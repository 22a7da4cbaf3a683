/* Runs a batch of ecalls straight from the caller's arrays, in bounded memory. */
#pragma once

#include "abi/requests.h"
#include "marshal/context.h"

/*
 * `request` is a private copy that has not been checked yet. The batch ends at the first call that
 * fails. Unless the request is refused, `*done` is the number of calls that succeeded.
 */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_batch_run(bundlegen_context *context,
                                                          const bundlegen_function *function,
                                                          const bundlegen_batch_request *request,
                                                          uint64_t *done);
