/* Ocalls leave through a table that the host passes with each ecall. We pass one of stubs. */
#ifndef BUNDLEGEN_TRACE_OCALLS_H
#define BUNDLEGEN_TRACE_OCALLS_H

#include "registry.h"

/* The table to pass in place of `original`. */
const void *trace_ocall_table(trace_entry *enclave, const void *original);

#endif
