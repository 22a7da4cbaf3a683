/*
 * What a request can make the enclave do: run marked functions, singly, in sequences, in batches or
 * in graphs; audit its caches; and serve as a worker. No other function can be reached from here.
 */
#pragma once

#include "abi/host_ptr.h"

/* For a request that came by an ordinary ecall, in a checked slot. Writes the reply's payload. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_server_run(bundlegen_host_ptr slot, uint64_t header);
