/* The host's end of a batch of ecalls. */
#pragma once

#include "abi/descriptor.h"

/*
 * Behind NAME_batch. `request` is laid out as a bundlegen_batch_request, and may be overwritten.
 * `done`, unless NULL, gets the number of calls that succeeded.
 */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_batch_send(sgx_enclave_id_t eid,
                                                           const bundlegen_interface *interface,
                                                           const bundlegen_function *function,
                                                           void *request, size_t *done);
