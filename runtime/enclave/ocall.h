/* One call of a marked ocall, or of a bundle of ocalls. */
#pragma once

#include "abi/descriptor.h"

/* The frame has the arguments, and gets the result. Its buffers must lie in the enclave. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ocall_send(const bundlegen_function *function,
                                                     void *frame);
