/* Each thread's calls under way, and its buffer of events. */
#ifndef BUNDLEGEN_TRACE_EVENTS_H
#define BUNDLEGEN_TRACE_EVENTS_H

#include "frames.h"
#include "registry.h"

/* Whether this process is traced. It comes before all that follows. */
bool trace_is_on(void);

/*
 * Each begin has one end on the same thread, even if the call is hidden or lost. `frame` has the
 * arguments of a call by id; a named call has those that were last shown. The stack starts at
 * `caller`.
 */
void trace_show_frame(const void *frame);
void trace_begin(trace_entry *enclave, uint32_t kind, uintptr_t key, const void *frame,
                 trace_registers caller);
void trace_end(uint32_t path, uint64_t count, uint32_t status);

/* Why the thread's innermost call falls back: a bundlegen_trace_reason. */
void trace_explain(uint32_t reason);

/* The enclave of the thread's innermost call, or NULL. */
trace_entry *trace_current_enclave(void);

/* The ocall under way sleeps on this token, or wakes whoever does. */
void trace_synchronise(trace_path what, const void *token);

#endif
