/* What the soak's enclave and host share. */
#pragma once

/* The bits of `kinds`. Those from OCALL_KINDS up are for the ecall that NESTING makes. */
enum { MARKED, STAGED, BATCHED, DIRECT, UNMARKED, NESTING, OCALL_KINDS };
#define BATCH_CALLS 3
