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

/* See host/verify.h. */
typedef struct {
    bundlegen_bool is_on, is_mixed, is_delayed;
    const char *workers, *hits, *log;
} bundlegen_verify_settings;

typedef struct {
    /* Set once, before the first session is made. */
    bundlegen_trace_hooks tracer;
    bundlegen_verify_settings verify;
    bundlegen_bool verifies_caches;
    uint64_t pauses_per_ms;
    unsigned thread_end_key;

    /* Atomic */
    bundlegen_mode mode;
    long id;
    uint64_t *split_enclaves; /* see host/sharing.h; NULL until the first fork */

    bundlegen_session *sessions BUNDLEGEN_GUARDED BUNDLEGEN_CACHE_ALIGNED;
    bundlegen_bool is_started BUNDLEGEN_GUARDED;
    bundlegen_bool is_mode_fixed BUNDLEGEN_GUARDED; /* by the environment */
    bundlegen_bool watches_forks BUNDLEGEN_GUARDED;
    bundlegen_bool is_forking BUNDLEGEN_GUARDED;
    bundlegen_bool is_exiting BUNDLEGEN_GUARDED;
    bundlegen_bool has_worker_limit BUNDLEGEN_GUARDED;
    bundlegen_bool is_worker_limit_fixed BUNDLEGEN_GUARDED; /* by the environment */
    unsigned worker_limit BUNDLEGEN_GUARDED;
} bundlegen_process_state;

extern bundlegen_process_state bundlegen_process BUNDLEGEN_SYMBOL(bundlegen_process);

/*
 * Code that outlives a call must not be that of a library which may be unloaded first. This names
 * a function through a weak variable, and so the copy in the file that has the shared variables.
 */
#define BUNDLEGEN_RESIDENT(function)                                                               \
    extern __typeof__(function) *function##_resident BUNDLEGEN_SYMBOL(function##_resident);        \
    BUNDLEGEN_PUBLIC __typeof__(function) *function##_resident = function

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
