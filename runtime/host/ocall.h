/* Runs a marked ocall, or a batch of them, whose buffers the enclave has staged. */
#pragma once

#include "abi/requests.h"
#include "marshal/context.h"

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ocall_run_frame(bundlegen_context *context,
                                                          const bundlegen_function *function,
                                                          void *staged);

/* The payload is that of a BUNDLEGEN_REQUEST_CALL or BUNDLEGEN_REQUEST_BATCH, and gets the reply.
 */
BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_ocall_run(bundlegen_context *context,
                                                           const bundlegen_function *function,
                                                           bundlegen_payload *payload,
                                                           bundlegen_bool is_batch);
