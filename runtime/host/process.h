/*
 * What holds for the whole process. Each NAME_u.c has its own copy of the runtime's code, and all
 * of them share its weak variables. So no struct of the host's may depend on a feature.
 */
#pragma once

#include "abi/trace_hooks.h"
#include "base/atomic.h"
#include "host/lock.h"
#include "include/bundlegen_host.h"

typedef struct bundlegen_session bundlegen_session;

typedef struct {
    /* Set once, before the first session is made. */
    bundlegen_trace_hooks tracer;
    bundlegen_bool verifies_caches;
    uint64_t pauses_per_ms;
    unsigned thread_end_key;

    bundlegen_mode mode; /* atomic */

    bundlegen_session *sessions BUNDLEGEN_GUARDED BUNDLEGEN_CACHE_ALIGNED;
    bundlegen_bool is_started BUNDLEGEN_GUARDED;
    bundlegen_bool is_mode_fixed BUNDLEGEN_GUARDED; /* by the environment */
    bundlegen_bool is_forking BUNDLEGEN_GUARDED;
    bundlegen_bool is_exiting BUNDLEGEN_GUARDED;
    bundlegen_bool has_worker_limit BUNDLEGEN_GUARDED;
    unsigned worker_limit BUNDLEGEN_GUARDED;
} bundlegen_process_state;

extern bundlegen_process_state bundlegen_process BUNDLEGEN_SYMBOL(bundlegen_process);

BUNDLEGEN_INLINE bundlegen_mode bundlegen_process_mode(void)
{
    return BUNDLEGEN_LOAD(bundlegen_process.mode);
}

/* The enclave has no clock, so it is told times as numbers of pause instructions. */
BUNDLEGEN_INLINE uint64_t bundlegen_process_pauses_in(uint64_t time)
{
    return time * bundlegen_process.pauses_per_ms / BUNDLEGEN_MILLISECOND;
}

/* The hooks of a preloaded `bundlegen trace`, or none. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED bundlegen_trace_hooks bundlegen_process_find_tracer(void);
/* Reads the environment, and times the pause instruction. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_process_configure(void);
