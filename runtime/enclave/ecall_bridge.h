/* The ordinary bridge of an ecall, with the ABI of Intel's. */
#pragma once

#include "marshal/context.h"

/* Checks that the frame lies in the host's memory, and makes a private copy in the arena. */
BUNDLEGEN_INTERNAL BUNDLEGEN_MUST_USE sgx_status_t
bundlegen_ecall_bridge_read_frame(bundlegen_context *context, const bundlegen_function *function,
                                  bundlegen_host_ptr in_host, void **frame);

/* `argument` is what the host gave to sgx_ecall. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_bridge_run(const bundlegen_function *function,
                                                           void *argument);
