/* First contact: of the process with the runtime, with an enclave, and of a thread with either. */
#ifndef BUNDLEGEN_SESSION_H
#define BUNDLEGEN_SESSION_H

#include "host/lifetime.h"
#include "host/ocall.h"
#include "host/transition.h"

BUNDLEGEN_INTERNAL void bundlegen_read_environment(void)
{
    static const char *const modes[] = {"auto", "switchless", "direct"};
    const char *mode = getenv("BUNDLEGEN_MODE");
    const char *verify = getenv("BUNDLEGEN_VERIFY_CACHE");
    for (unsigned i = 0; mode && i < sizeof modes / sizeof *modes; i++)
        if (strcmp(mode, modes[i]) == 0) {
            BUNDLEGEN_STORE(bundlegen_process.mode, (bundlegen_mode)i);
            bundlegen_process.is_mode_fixed = 1;
        }
    if (mode && *mode && !bundlegen_process.is_mode_fixed)
        bundlegen_warn("ignoring BUNDLEGEN_MODE=", mode, "; use auto, switchless or direct");
    bundlegen_process.verifies_caches = verify && *verify && strcmp(verify, "0") != 0;
}

/* The enclave has no clock, so it counts pauses. */
BUNDLEGEN_INTERNAL uint64_t bundlegen_time_pauses(void)
{
    const uint64_t pauses = 200;
    uint64_t quickest = UINT64_MAX;
    for (int round = 0; round < 3; round++) {
        uint64_t start = bundlegen_now();
        for (uint64_t i = 0; i < pauses; i++)
            bundlegen_port_pause();
        quickest = bundlegen_size_min(quickest, bundlegen_now() - start);
    }
    return pauses * BUNDLEGEN_MILLISECOND / (quickest < 5 * pauses ? 5 * pauses : quickest);
}

BUNDLEGEN_INTERNAL void bundlegen_start_process(void)
{
    bundlegen_trace_hooks tracer = {NULL, NULL, NULL};
    if (BUNDLEGEN_ACQUIRE(bundlegen_process.is_started))
        return;
    if (getenv(BUNDLEGEN_TRACE_VARIABLE))
        sgx_ecall(0, BUNDLEGEN_TRACE_PROBE, NULL, &tracer);
    bundlegen_lock_all();
    if (!bundlegen_process.is_started) {
        bundlegen_process.tracer = tracer;
        bundlegen_process.pauses_per_ms = bundlegen_time_pauses();
        bundlegen_read_environment();
        bundlegen_key_create(&bundlegen_process.key, bundlegen_on_thread_end);
        bundlegen_at_fork(bundlegen_before_fork, bundlegen_after_fork_in_parent,
                          bundlegen_after_fork_in_child);
        /* Without the handler, workers would not be safe at exit. */
        bundlegen_process.is_exiting = atexit(bundlegen_on_exit) != 0;
        BUNDLEGEN_RELEASE(bundlegen_process.is_started, 1);
    }
    bundlegen_unlock_all();
}

BUNDLEGEN_INTERNAL void bundlegen_start_pool(bundlegen_pool *pool, bundlegen_session *session,
                                             bundlegen_channel_memory *exchange)
{
    pool->session = session;
    pool->exchange = exchange;
    pool->stay = pool == &session->ecalls ? bundlegen_stay_inside : bundlegen_stay_outside;
    pool->flush = pool == &session->ecalls ? bundlegen_flush_inside : bundlegen_flush_outside;
    pool->credit_ns = BUNDLEGEN_MAX_CREDIT_NS;
    pool->tuned_at = bundlegen_now();
    pool->tune_at = pool->tuned_at + BUNDLEGEN_TUNING_PERIOD;
    BUNDLEGEN_EACH_WORKER (worker, pool)
        worker->pool = pool;
}

/* With the lock held. */
BUNDLEGEN_INTERNAL bundlegen_session *bundlegen_new_session(sgx_enclave_id_t eid,
                                                            const bundlegen_interface *interface)
{
    size_t caches = interface->memoized.count;
    size_t head = bundlegen_size_round_up(
        sizeof(bundlegen_session) + caches * sizeof(bundlegen_cache_use), 4096);
    size_t exchange = bundlegen_size_round_up(sizeof(bundlegen_channel_memory), 4096);
    size_t exchanges = interface->ocalls.count ? 2 * exchange : exchange;
    size_t size = head + exchanges + bundlegen_cache_layout_offset(interface, caches);
    bundlegen_session *session = bundlegen_map_pages(size);
    if (!session)
        return NULL;
    session->eid = eid;
    session->interface = interface;
    session->size = size;
    session->references = 1; /* the list's */
    session->is_ending = bundlegen_process.is_exiting;
    session->caches = caches ? bundlegen_bytes_at(session, head + exchanges) : NULL;
    bundlegen_start_pool(&session->ecalls, session, bundlegen_bytes_at(session, head));
    bundlegen_start_pool(&session->ocalls, session,
                         interface->ocalls.count ? bundlegen_bytes_at(session, head + exchange)
                                                 : NULL);
    session->next = bundlegen_process.sessions;
    return bundlegen_process.sessions = session;
}

BUNDLEGEN_INTERNAL uint64_t bundlegen_time_ping(bundlegen_session *session,
                                                bundlegen_bool with_ocall)
{
    uint64_t quickest = UINT64_MAX;
    for (int round = 0; round < 3; round++) {
        bundlegen_slot slot = {bundlegen_wire_header(0, BUNDLEGEN_REQUEST_PING, 0), {{with_ocall}}};
        uint64_t start = bundlegen_now();
        bundlegen_dispatch(session, &slot);
        quickest = bundlegen_size_min(quickest, bundlegen_now() - start);
    }
    return quickest;
}

/* Compares the two sides, hands the shared memory in, and times the transitions. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_say_hello(bundlegen_session *session)
{
    const bundlegen_interface *interface = session->interface;
    const bundlegen_trace_hooks *tracer = &bundlegen_process.tracer;
    bundlegen_handshake_request greeting = {bundlegen_descriptor_fingerprint(interface),
                                            (uintptr_t)session, session->ocalls.exchange,
                                            &session->stop, session->caches};
    bundlegen_slot slot = {bundlegen_wire_header(0, BUNDLEGEN_REQUEST_HANDSHAKE, 0), {{0}}};
    memcpy(slot.payload.words, &greeting, sizeof greeting);
    if (tracer->hide)
        tracer->hide(session->eid, (int)interface->first_ecall, (int)interface->first_ocall);
    BUNDLEGEN_TRY(bundlegen_dispatch(session, &slot));

    uint64_t inward = bundlegen_time_ping(session, 0);
    uint64_t both = session->ocalls.exchange ? bundlegen_time_ping(session, 1) : 0;
    bundlegen_lock_all();
    session->ecalls.transition_ns = inward;
    session->ocalls.transition_ns = both > inward ? both - inward : 0;
    BUNDLEGEN_STORE(session->may_hit,
                    !session->fate && !tracer->begin && !bundlegen_process.verifies_caches);
    BUNDLEGEN_RELEASE(session->is_greeted, 1);
    bundlegen_unlock_all();
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_greet(bundlegen_session *session)
{
    /* The greeting runs global constructors, whose ocalls may call back. */
    if (BUNDLEGEN_ACQUIRE(session->is_greeted) || bundlegen_visit_to(session))
        return SGX_SUCCESS;
    bundlegen_lock(&session->greeting_lock);
    sgx_status_t status = session->is_greeted ? SGX_SUCCESS : bundlegen_say_hello(session);
    bundlegen_unlock(&session->greeting_lock);
    return status;
}

/* With the lock held. The caller takes over a reference. */
BUNDLEGEN_INTERNAL bundlegen_caller *bundlegen_new_caller(bundlegen_session *session)
{
    size_t caches = session->interface->memoized.count;
    /* The padding keeps other threads' data off its lines. */
    bundlegen_caller *caller = calloc(1, sizeof *caller + caches * sizeof *caller->caches +
                                             (size_t)2 * BUNDLEGEN_CACHE_LINE);
    if (!caller)
        return NULL;
    caller->eid = session->eid;
    caller->interface = session->interface;
    caller->session = session;
    caller->channel = BUNDLEGEN_CHANNELS;
    for (size_t i = 0; i < caches; i++)
        caller->caches[i].cache = bundlegen_bytes_at(
            session->caches, bundlegen_cache_layout_offset(session->interface, i));
    caller->next_of_session = session->callers;
    session->callers = caller;
    caller->next_of_thread = bundlegen_self.callers;
    bundlegen_self.callers = caller;
    if (!bundlegen_process.is_exiting)
        bundlegen_key_set(bundlegen_process.key, caller);
    return caller;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_meet(sgx_enclave_id_t eid,
                                               const bundlegen_interface *interface)
{
    bundlegen_start_process();
    bundlegen_lock_all();
    if (!bundlegen_find_session(eid))
        bundlegen_for_each_session(bundlegen_close_if_dead);
    bundlegen_prune(0);
    bundlegen_session *session = bundlegen_find_session(eid);
    if (!session && interface)
        session = bundlegen_new_session(eid, interface);
    if (!session) {
        bundlegen_unlock_all();
        return interface ? SGX_ERROR_OUT_OF_MEMORY : SGX_ERROR_INVALID_STATE;
    }
    session->references++;
    bundlegen_unlock_all();

    sgx_status_t status = bundlegen_greet(session);
    bundlegen_lock_all();
    if (status == SGX_ERROR_INVALID_ENCLAVE_ID || status == BUNDLEGEN_ERROR_MISMATCH)
        bundlegen_close_session(session);
    if (status == SGX_SUCCESS && !bundlegen_new_caller(session))
        status = SGX_ERROR_OUT_OF_MEMORY;
    if (status != SGX_SUCCESS)
        bundlegen_release(session);
    bundlegen_unlock_all();
    return status;
}

/* Makes the thread's handle on this enclave its first. Without `interface`, any will do. */
BUNDLEGEN_INTERNAL __attribute__((noinline)) sgx_status_t
bundlegen_turn_to(sgx_enclave_id_t eid, const bundlegen_interface *interface)
{
    bundlegen_caller **link = &bundlegen_self.callers;
    while (*link && (*link)->eid != eid)
        link = &(*link)->next_of_thread;
    bundlegen_caller *caller = *link;
    if (caller) {
        *link = caller->next_of_thread;
        caller->next_of_thread = bundlegen_self.callers;
        bundlegen_self.callers = caller;
    } else {
        int saved_errno = errno;
        sgx_status_t status = bundlegen_meet(eid, interface);
        errno = saved_errno;
        BUNDLEGEN_TRY(status);
        caller = bundlegen_self.callers;
    }
    bundlegen_bool agrees = !interface || caller->interface->hash == interface->hash;
    return agrees ? SGX_SUCCESS : BUNDLEGEN_ERROR_MISMATCH;
}

BUNDLEGEN_INLINE bundlegen_bool bundlegen_is_handle(const bundlegen_caller *caller,
                                                    sgx_enclave_id_t eid,
                                                    const bundlegen_interface *interface)
{
    return BUNDLEGEN_LIKELY(caller && caller->eid == eid && caller->interface == interface);
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_caller_for(sgx_enclave_id_t eid,
                                                   const bundlegen_interface *interface,
                                                   bundlegen_caller **caller)
{
    if (!bundlegen_is_handle(bundlegen_self.callers, eid, interface))
        BUNDLEGEN_TRY(bundlegen_turn_to(eid, interface));
    *caller = bundlegen_self.callers;
    return SGX_SUCCESS;
}

#endif
