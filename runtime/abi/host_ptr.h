/* The type of every address that the host has given, or that leads to memory it can change. */
#pragma once

#include "base/compiler.h"

#if BUNDLEGEN_IN_ENCLAVE
/* C cannot follow this as a pointer. Only the port, in port/enclave_sgx.c, looks inside. */
typedef struct {
    uint64_t untrusted_address;
} bundlegen_host_ptr;
#else
/* To the host, that memory is its own. */
typedef void *bundlegen_host_ptr;
#endif

_Static_assert(sizeof(bundlegen_host_ptr) == 8, "an address is one word on both sides");
