/* Numbers for the stacks from which calls are made. A stack that was seen before takes no lock. */
#ifndef BUNDLEGEN_TRACE_STACKS_H
#define BUNDLEGEN_TRACE_STACKS_H

#include "frames.h"

/* An ecall's stack is the host's, and an ocall's is the enclave's. 0 if it is not known. */
uint32_t trace_stack(uint32_t function, bool is_ocall, trace_registers caller);

#endif
