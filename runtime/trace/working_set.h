/*
 * The program's part of `trace --working-set`. It tells the collector of each event that matters,
 * and waits while the collector reads its mappings. In an ordinary trace these functions do
 * nothing. bundlegen/profile/working_set.py is the other end.
 */
#ifndef BUNDLEGEN_TRACE_WORKING_SET_H
#define BUNDLEGEN_TRACE_WORKING_SET_H

#include "registry.h"
#include "sim/link.h"

void trace_working_set_open(void);

/* Around each creation. `path` is the enclave's file, or NULL if there is no new enclave. */
void trace_working_set_creating(void);
void trace_working_set_simulated(const sim_link *link);
void trace_working_set_created(uint64_t eid, const char *path);
void trace_working_set_destroying(uint64_t eid);

/* Before each call. If it gives true, `trace_working_set_stop` must follow the call. */
bool trace_working_set_call(const trace_entry *enclave, uint32_t kind, uintptr_t key);
void trace_working_set_stop(void);

#endif
