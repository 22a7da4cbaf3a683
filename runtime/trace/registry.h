/* Numbers for the enclaves and functions that a process meets. Finding one takes no lock. */
#ifndef BUNDLEGEN_TRACE_REGISTRY_H
#define BUNDLEGEN_TRACE_REGISTRY_H

#include "spool.h"

typedef enum {
    TRACE_ECALL = 0,
    TRACE_OCALL = 1,
    TRACE_NAMED = 2, /* plus a bundlegen_trace_kind */
    TRACE_ENCLAVE = 16
} trace_kind;

typedef struct {
    uint32_t number; /* stored last; 0 in a free entry */
    uint32_t kind;
    uint64_t owner; /* an enclave's eid, or the number of a function's enclave */
    uintptr_t key;  /* a function's index, or the address of its name */
    /* Of an enclave: */
    uint32_t first_hidden[2]; /* by TRACE_ECALL and TRACE_OCALL */
    struct trace_ocalls *ocalls;
    const char *file_name; /* or NULL */
    uint32_t ocall_count;
    /* Of a function: */
    uint32_t roles; /* in counting the working set; 0 until they are known */
    bool has_chosen_layout;
    const struct trace_layout *layout;
} trace_entry;

/* NULL where the registry is full or the spool cannot be written. */
trace_entry *trace_enclave(uint64_t eid);
trace_entry *trace_function(const trace_entry *enclave, uint32_t kind, uintptr_t key);

/* The one lock of all slow paths. Signals are blocked while it is held. */
void trace_lock(void);
void trace_unlock(void);

#endif
