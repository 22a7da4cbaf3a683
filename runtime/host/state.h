/*
 * The host runtime's data. Each NAME_u.c has its own copy of the code, and all share the two weak
 * variables below. One lock guards whatever is not read on a hot path; it is never held across a
 * call into the SDK.
 */
#ifndef BUNDLEGEN_STATE_H
#define BUNDLEGEN_STATE_H

#include "host/system.h"
#include "host/system.h"
#include "include/bundlegen_host.h"

typedef struct bundlegen_session bundlegen_session;
typedef struct bundlegen_pool bundlegen_pool;

/* What is measured on a channel. Whoever runs or sends its present call writes the top half. */
typedef struct {
    uint64_t switchless, fallback, direct;
    uint64_t work_ns, gap_ns;
    uint64_t sample_ended;
    int until_sample;

    uint64_t calls_at_tuning BUNDLEGEN_CACHE_ALIGNED;
    uint64_t active_at;
    const void *thread; /* that owns the mailbox */
} bundlegen_meter;

typedef enum {
    BUNDLEGEN_ABSENT,
    BUNDLEGEN_ALIVE,
    BUNDLEGEN_ENDED,
    BUNDLEGEN_JOINING
} bundlegen_life;

typedef struct {
    bundlegen_pool *pool;
    bundlegen_life life;
    bundlegen_bool is_awake;
    bundlegen_bool is_serving;
    bundlegen_bool is_retiring;
    int bell; /* a futex that changes whenever the worker should look up */
    unsigned long thread;
    long thread_id;
} bundlegen_worker;

/* The workers of one enclave in one direction. */
struct bundlegen_pool {
    bundlegen_session *session;
    bundlegen_channel_memory *exchange; /* NULL if there are no marked functions on this side */
    /* One spell of serving. Sets `*is_idle` if it ended for lack of work. */
    sgx_status_t (*stay)(bundlegen_pool *pool, size_t worker, bundlegen_bool *is_idle);
    sgx_status_t (*flush)(bundlegen_pool *pool, size_t channel, uint64_t *calls);
    uint64_t transition_ns;
    uint64_t tune_at;
    unsigned target; /* workers */
    bundlegen_bool is_crowded;

    uint64_t tuned_at, recalled_at;
    uint64_t taken;  /* channels that have an owner */
    uint64_t active; /* channels used lately */
    unsigned doubts; /* verdicts in a row for fewer workers */
    int64_t credit_ns;
    uint64_t served_at_tuning, woken_at_tuning, rest_until;
    unsigned ceiling;
    uint64_t ceiling_until;
    uint64_t woken;
    uint64_t reaped;
    bundlegen_worker workers[BUNDLEGEN_MAX_WORKERS];
    bundlegen_meter meters[BUNDLEGEN_CHANNELS + 1]; /* the last is for callers with no channel */
};

typedef struct {
    bundlegen_cache *cache;
    uint64_t hits, misses, stale;
} bundlegen_cache_use;

/* One thread's handle on one enclave. */
typedef struct bundlegen_caller {
    sgx_enclave_id_t eid;
    const bundlegen_interface *interface;
    bundlegen_session *session;
    size_t channel;
    bundlegen_mailbox_sender sender;
    bundlegen_bool is_busy; /* a signal handler's call must keep off the mailbox */
    bundlegen_trace_path last_path;
    struct bundlegen_caller *next_of_thread, *next_of_session;
    bundlegen_cache_use caches[];
} bundlegen_caller;

/* All that the runtime knows of one enclave. */
struct bundlegen_session {
    sgx_enclave_id_t eid;
    const bundlegen_interface *interface;
    sgx_status_t fate;      /* once set, every call takes an ordinary transition */
    bundlegen_bool may_hit; /* caches can be used, with nothing to check or trace */
    bundlegen_bool is_greeted;
    bundlegen_bool is_ending; /* no more workers */
    bundlegen_bool seems_dead;
    int greeting_lock;
    size_t references;
    size_t size; /* of the mapping that holds it, its exchanges and its caches */
    void *caches;
    uint64_t abandoned_graphs; /* handles that the enclave has yet to free */
    bundlegen_session *next;
    bundlegen_caller *callers;
    bundlegen_word stop BUNDLEGEN_CACHE_ALIGNED;
    bundlegen_pool ecalls BUNDLEGEN_CACHE_ALIGNED, ocalls;
    bundlegen_cache_use departed[]; /* the counts of threads that have ended */
};

/* A transition, or a host worker's spell, that a thread is in the middle of. */
typedef struct bundlegen_visit {
    struct bundlegen_visit *outer;
    bundlegen_session *session;
    bundlegen_bool is_host_worker;
} bundlegen_visit;

typedef struct {
    bundlegen_caller *callers; /* the last used first */
    bundlegen_visit *visit;
    bundlegen_worker *worker;
    unsigned graphs; /* made so far */
} bundlegen_thread_state;

typedef struct {
    bundlegen_trace_hooks tracer;
    bundlegen_mode mode;
    bundlegen_bool is_started, is_mode_fixed, verifies_caches;

    int lock BUNDLEGEN_CACHE_ALIGNED;
    bundlegen_bool is_forking, is_exiting;
    unsigned key;          /* for the end of threads */
    unsigned worker_limit; /* plus one, so that 0 means none was set */
    unsigned cpus;
    size_t quota;
    uint64_t counted_at, quota_at;
    uint64_t pauses_per_ms;
    bundlegen_session *sessions;
} bundlegen_process_state;

BUNDLEGEN_PUBLIC bundlegen_process_state bundlegen_process BUNDLEGEN_SYMBOL(bundlegen_process);
BUNDLEGEN_PUBLIC __thread bundlegen_thread_state bundlegen_self BUNDLEGEN_SYMBOL(bundlegen_self);

BUNDLEGEN_INLINE void bundlegen_lock_all(void)
{
    bundlegen_lock(&bundlegen_process.lock);
}

BUNDLEGEN_INLINE void bundlegen_unlock_all(void)
{
    bundlegen_unlock(&bundlegen_process.lock);
}

/* Lets others have the lock for a while. */
BUNDLEGEN_INTERNAL void bundlegen_rest(void)
{
    bundlegen_unlock_all();
    bundlegen_sleep(20 * BUNDLEGEN_MICROSECOND);
    bundlegen_lock_all();
}

BUNDLEGEN_INLINE void bundlegen_begin_visit(bundlegen_visit *visit, bundlegen_session *session)
{
    *visit = (bundlegen_visit){bundlegen_self.visit, session, 0};
    bundlegen_self.visit = visit;
}

BUNDLEGEN_INLINE void bundlegen_end_visit(const bundlegen_visit *visit)
{
    bundlegen_self.visit = visit->outer;
}

/* The visit to this enclave that the thread is in an ocall of, if any. */
BUNDLEGEN_INLINE const bundlegen_visit *bundlegen_visit_to(const bundlegen_session *session)
{
    const bundlegen_visit *visit = bundlegen_self.visit;
    while (visit && visit->session != session)
        visit = visit->outer;
    return visit;
}

/* With the lock held. */
BUNDLEGEN_INTERNAL bundlegen_session *bundlegen_find_session(sgx_enclave_id_t eid)
{
    bundlegen_session *session = bundlegen_process.sessions;
    while (session && session->eid != eid)
        session = session->next;
    return session;
}

/* With the lock held. */
BUNDLEGEN_INTERNAL void bundlegen_release(bundlegen_session *session)
{
    if (--session->references == 0)
        bundlegen_munmap(session, session->size);
}

#endif
