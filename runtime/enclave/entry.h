/* The runtime's one ecall. With the ordinary bridges, it is the host's only way into the enclave.
 */
#pragma once

#include "base/compiler.h"

/*
 * `argument` is what the host gave to sgx_ecall: a bundlegen_slot with a request, which gets the
 * reply. The status says only whether the slot was accepted, since the SDK would end the enclave
 * for SGX_ERROR_UNEXPECTED.
 */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_entry_run(void *argument);
