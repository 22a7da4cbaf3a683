/*
 * The runtime's part of `bundlegen verify`, which sets these variables:
 *
 *   BUNDLEGEN_VERIFY_LOG      a file, which gets one line for each new fact. It turns the rest on.
 *   BUNDLEGEN_VERIFY_WORKERS  the functions that go to a worker or a queue. No other does.
 *   BUNDLEGEN_VERIFY_HITS     the functions whose caches are used, or that are lazy. No other is.
 *   BUNDLEGEN_VERIFY_MIXED    if set, only about half of those calls go to a worker.
 *   BUNDLEGEN_VERIFY_DELAYED  if set, those calls are delayed instead, to show what time changes.
 *
 * The lists are names between commas. BUNDLEGEN_VERIFY_GRAPHS is the name for all graphs.
 */
#pragma once

#include "host/session.h"

#define BUNDLEGEN_VERIFY_GRAPHS "bundlegen_graph"

/* When hits are verified, how long a writer that is under way gets to invalidate. */
#define BUNDLEGEN_INVALIDATION_GRACE (100 * BUNDLEGEN_MILLISECOND)

/* What the log can say of a function, besides that it is marked. */
typedef enum {
    BUNDLEGEN_FACT_REACHED,
    BUNDLEGEN_FACT_WORKER, /* a worker has run it, or it was deferred */
    BUNDLEGEN_FACT_HIT,    /* or it has waited as a lazy ecall */
    BUNDLEGEN_FACT_STALE
} bundlegen_fact;

BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_verify_configure(void);
/* Logs the marked functions. Gives a word of state for each and one for graphs, or NULL. */
BUNDLEGEN_INTERNAL uint64_t *bundlegen_verify_start(const bundlegen_interface *interface);

/* In these, `function` is one of `pool`'s direction, or NULL for a graph. */
BUNDLEGEN_INTERNAL BUNDLEGEN_COLD void bundlegen_verify_log(const bundlegen_pool *pool,
                                                            const bundlegen_function *function,
                                                            bundlegen_fact fact);
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_verify_wants_worker(const bundlegen_pool *pool,
                                                                const bundlegen_function *function);
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_verify_allows_hits(const bundlegen_pool *pool,
                                                               const bundlegen_function *function);
/* For a call in a stream: lets that ring have a worker from now on, if the function is to. */
BUNDLEGEN_INTERNAL void bundlegen_verify_note_stream(bundlegen_pool *pool, size_t channel,
                                                     const bundlegen_function *function);

/* These two also serve BUNDLEGEN_VERIFY_CACHE alone. */
BUNDLEGEN_INTERNAL void bundlegen_verify_report_stale(const bundlegen_pool *pool,
                                                      const bundlegen_function *function);
BUNDLEGEN_INTERNAL bundlegen_advice bundlegen_verify_advise(const bundlegen_pool *pool,
                                                            bundlegen_consult_request request);

BUNDLEGEN_INLINE void bundlegen_verify_note(const bundlegen_pool *pool,
                                            const bundlegen_function *function, bundlegen_fact fact)
{
    if (bundlegen_process.verify.is_on)
        bundlegen_verify_log(pool, function, fact);
}
