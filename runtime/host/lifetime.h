/* The ends of things: of a thread, an enclave and the process; and fork (guarantee 7). */
#ifndef BUNDLEGEN_LIFETIME_H
#define BUNDLEGEN_LIFETIME_H

#include "host/waiting.h"

/* How long a worker may stay in the user's code before an exit, fork or destroy goes ahead. */
#define BUNDLEGEN_GRACE (200 * BUNDLEGEN_MILLISECOND)

/* With the lock held. */
BUNDLEGEN_INTERNAL void bundlegen_drop_caller(bundlegen_caller *caller)
{
    bundlegen_session *session = caller->session;
    bundlegen_caller **link = &session->callers;
    while (*link != caller)
        link = &(*link)->next_of_session;
    *link = caller->next_of_session;
    for (size_t i = 0; i < session->interface->memoized.count; i++) {
        session->departed[i].hits += caller->caches[i].hits;
        session->departed[i].misses += caller->caches[i].misses;
        session->departed[i].stale += caller->caches[i].stale;
    }
    BUNDLEGEN_STORE(session->ecalls.taken,
                    session->ecalls.taken & ~bundlegen_wire_channel_bit(caller->channel));
    bundlegen_release(session);
    free(caller);
}

/* With the lock held: drops this thread's handles on destroyed enclaves, or all of them. */
BUNDLEGEN_INTERNAL void bundlegen_prune(bundlegen_bool drops_all)
{
    for (bundlegen_caller **link = &bundlegen_self.callers; *link;) {
        bundlegen_caller *caller = *link;
        if (drops_all || (!bundlegen_self.visit && !caller->is_busy &&
                          bundlegen_find_session(caller->eid) != caller->session)) {
            *link = caller->next_of_thread;
            bundlegen_drop_caller(caller);
        } else {
            link = &caller->next_of_thread;
        }
    }
}

BUNDLEGEN_INTERNAL void bundlegen_on_thread_end(void *unused)
{
    (void)unused;
    bundlegen_lock_all();
    bundlegen_prune(1);
    bundlegen_unlock_all();
}

/* With the lock and a reference held, once the enclave is gone. */
BUNDLEGEN_INTERNAL void bundlegen_close_session(bundlegen_session *session)
{
    bundlegen_session **link = &bundlegen_process.sessions;
    while (*link && *link != session)
        link = &(*link)->next;
    if (!*link)
        return;
    *link = session->next;
    bundlegen_seal(session, SGX_ERROR_INVALID_ENCLAVE_ID);
    uint64_t deadline = bundlegen_now() + BUNDLEGEN_GRACE;
    bundlegen_dismiss(&session->ecalls, deadline);
    bundlegen_dismiss(&session->ocalls, deadline);
    session->references--;
}

/* With the lock held: the session with the least id above `eid`, and a reference to it. */
BUNDLEGEN_INTERNAL bundlegen_session *bundlegen_session_after(sgx_enclave_id_t eid)
{
    bundlegen_session *found = NULL;
    for (bundlegen_session *session = bundlegen_process.sessions; session; session = session->next)
        if (session->eid > eid && (!found || session->eid < found->eid))
            found = session;
    if (found)
        found->references++;
    return found;
}

/* With the lock held, which `step` may let go of. */
BUNDLEGEN_INTERNAL void bundlegen_for_each_session(void (*step)(bundlegen_session *))
{
    sgx_enclave_id_t eid = 0;
    for (bundlegen_session *session; (session = bundlegen_session_after(eid)) != NULL;) {
        eid = session->eid;
        step(session);
        bundlegen_release(session);
    }
}

/* Finds out about a destroy that passed us by. One that is still going on gets another round. */
BUNDLEGEN_INTERNAL void bundlegen_close_if_dead(bundlegen_session *session)
{
    sgx_target_info_t unused;
    bundlegen_unlock_all();
    sgx_status_t status = sgx_get_target_info(session->eid, &unused);
    bundlegen_lock_all();
    if (status == SGX_ERROR_INVALID_ENCLAVE_ID && session->seems_dead)
        bundlegen_close_session(session);
    session->seems_dead = status == SGX_ERROR_INVALID_ENCLAVE_ID;
}

/* With the lock held: runs what streams still hold, then ends loops and sends workers out. */
BUNDLEGEN_INTERNAL void bundlegen_wind_down(bundlegen_session *session)
{
    if (!session->fate && !bundlegen_visit_to(session)) {
        bundlegen_unlock_all();
        bundlegen_settle_all(&session->ecalls);
        bundlegen_settle_all(&session->ocalls);
        bundlegen_lock_all();
    }
    session->is_ending = 1;
    __atomic_fetch_or(&session->stop, BUNDLEGEN_STOP_ALL, __ATOMIC_RELAXED);
    bundlegen_retire_all(&session->ecalls);
    bundlegen_retire_all(&session->ocalls);
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_destroy_enclave(sgx_enclave_id_t eid)
{
    bundlegen_lock_all();
    bundlegen_session *session = bundlegen_find_session(eid);
    if (session) {
        session->references++;
        bundlegen_wind_down(session);
    }
    bundlegen_unlock_all();
    sgx_status_t status = (sgx_destroy_enclave)(eid);
    if (session) {
        bundlegen_lock_all();
        bundlegen_close_session(session);
        bundlegen_release(session);
        bundlegen_prune(0);
        bundlegen_unlock_all();
    }
    return status;
}

/* The SDK's own exit handlers would pull an enclave from under its worker. */
BUNDLEGEN_INTERNAL void bundlegen_stop_session(bundlegen_session *session)
{
    bundlegen_wind_down(session);
    uint64_t deadline = bundlegen_now() + BUNDLEGEN_GRACE;
    bundlegen_dismiss(&session->ecalls, deadline);
    bundlegen_dismiss(&session->ocalls, deadline);
    /* Later exit handlers may still make calls, by ordinary transitions. */
    __atomic_fetch_add(&session->stop, BUNDLEGEN_STOP_ALL + 1, __ATOMIC_RELAXED);
}

BUNDLEGEN_INTERNAL void bundlegen_on_exit(void)
{
    /* A signal handler may call exit while its own thread has the lock. */
    for (uint64_t since = bundlegen_now(); !bundlegen_try_lock(&bundlegen_process.lock);) {
        if (bundlegen_now() - since > BUNDLEGEN_SECOND)
            return;
        bundlegen_sleep(20 * BUNDLEGEN_MICROSECOND);
    }
    bundlegen_process.is_exiting = 1;
    bundlegen_key_delete(bundlegen_process.key); /* this may be a library that is being unloaded */
    bundlegen_for_each_session(bundlegen_stop_session);
    bundlegen_unlock_all();
}

/* A child cannot destroy an enclave that a worker was inside at the fork. */
BUNDLEGEN_INTERNAL void bundlegen_park(bundlegen_session *session)
{
    uint64_t deadline = bundlegen_now() + BUNDLEGEN_GRACE;
    while (bundlegen_is_served(&session->ecalls) && bundlegen_now() < deadline) {
        bundlegen_recall(&session->ecalls);
        bundlegen_rest();
    }
}

BUNDLEGEN_INTERNAL void bundlegen_before_fork(void)
{
    bundlegen_lock_all();
    bundlegen_process.is_forking = 1;
    bundlegen_for_each_session(bundlegen_park);
}

BUNDLEGEN_INTERNAL void bundlegen_resume(bundlegen_session *session)
{
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++) {
        if (session->ecalls.workers[i].is_awake)
            bundlegen_ring_bell(&session->ecalls.workers[i]);
        if (session->ocalls.workers[i].is_awake)
            bundlegen_ring_bell(&session->ocalls.workers[i]);
    }
}

BUNDLEGEN_INTERNAL void bundlegen_after_fork_in_parent(void)
{
    bundlegen_process.is_forking = 0;
    bundlegen_for_each_session(bundlegen_resume);
    bundlegen_unlock_all();
}

BUNDLEGEN_INTERNAL void bundlegen_orphan(bundlegen_session *session)
{
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++) {
        session->ecalls.workers[i] = (bundlegen_worker){.pool = &session->ecalls};
        session->ocalls.workers[i] = (bundlegen_worker){.pool = &session->ocalls};
    }
    session->greeting_lock = 0;
    bundlegen_seal(session, SGX_ERROR_ENCLAVE_LOST);
}

BUNDLEGEN_INTERNAL void bundlegen_after_fork_in_child(void)
{
    bundlegen_process.is_forking = 0;
    bundlegen_for_each_session(bundlegen_orphan);
    bundlegen_unlock_all();
}

#endif
