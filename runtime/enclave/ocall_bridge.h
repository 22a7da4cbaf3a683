/* The enclave's half of an unmarked ocall, with the ABI of Intel's bridges. */
#pragma once

#include "abi/descriptor.h"
#include "port/enclave_sgx.h"

/* Copies the frame and its buffers to the host's stack, leaves by `ocall`, and takes the outputs.
 */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ocall_bridge_send(const bundlegen_function *function,
                                                            void *frame,
                                                            bundlegen_sdk_ocall *ocall);
