/* Batches of ocalls. They cross in chunks that fit a mailbox's staging memory. */
#pragma once

#include "abi/descriptor.h"

/*
 * Behind NAME_batch. `request` is laid out as a bundlegen_batch_request. The batch ends at the
 * first call that fails. `done`, unless NULL, gets the number of calls that succeeded.
 */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ocall_batch_send(const bundlegen_function *function,
                                                           const void *request, size_t *done);
