/*
 * Keeps workers out of every enclave across a fork, and has the child forget them.
 *
 * On hardware the child can go on calling the same enclave. In simulation its first call finds the
 * enclave lost.
 */
#include "host/caller.h"
#include "host/owner.h"
#include "host/pool/wait.h"
#include "host/pool/workers.h"

static BUNDLEGEN_RELOCKS void bundlegen_fork_finish_calls(bundlegen_session *session)
{
    if (session->is_ending || session->handshake != BUNDLEGEN_CONNECTED ||
        bundlegen_caller_is_nested(session))
        return;
    uint64_t deadline = bundlegen_system_now() + BUNDLEGEN_GRACE_TIME;
    bundlegen_lock_drop();
    bundlegen_caller_send_lazy(bundlegen_caller_find(session));
    bundlegen_wait_for_all_streams(&session->ecalls, deadline);
    bundlegen_wait_for_all_streams(&session->ocalls, deadline);
    bundlegen_lock_take();
}

/* This thread's lazy ecalls and the calls in streams run now, so that both processes have their
 * results. */
static BUNDLEGEN_TAKES_LOCK void bundlegen_fork_prepare(void)
{
    bundlegen_lock_take();
    bundlegen_sharing_prepare_fork();
    BUNDLEGEN_FOR_EACH_SESSION (session) {
        BUNDLEGEN_STORE(session->is_forked, 1);
        bundlegen_fork_finish_calls(session);
    }
    bundlegen_process.is_forking = 1;
    /* A child cannot destroy an enclave that a worker was inside at the fork. */
    BUNDLEGEN_FOR_EACH_SESSION (session) {
        uint64_t deadline = bundlegen_system_now() + BUNDLEGEN_GRACE_TIME;
        while (bundlegen_workers_are_serving(&session->ecalls) &&
               bundlegen_system_now() < deadline) {
            bundlegen_workers_recall(&session->ecalls);
            bundlegen_lock_pause();
        }
    }
}

static BUNDLEGEN_DROPS_LOCK void bundlegen_fork_in_parent(void)
{
    bundlegen_process.is_forking = 0;
    BUNDLEGEN_FOR_EACH_SESSION (session) {
        /*
         * Its next calls bring them back. A parent that ends at once, as that of a daemon does,
         * must not leave a worker inside a TCS that the child will choose.
         */
        bundlegen_workers_retire(&session->ecalls);
        bundlegen_workers_resume(&session->ocalls);
    }
    bundlegen_lock_drop();
}

static BUNDLEGEN_LOCKED void bundlegen_fork_reset_pool(bundlegen_pool *pool)
{
    bundlegen_channel_memory *shared = pool->channels.shared;
    if (!shared)
        return;
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++) {
        pool->workers[i].state = BUNDLEGEN_WORKER_ABSENT;
        pool->workers[i].awaited = NULL;
    }
    bundlegen_workers_retire(pool);
    bundlegen_channels_fail_pending(&pool->channels);
    shared->process = (uint64_t)bundlegen_process.id;
}

/* A new thread may get the stack, and so the name, of one that only the parent has. */
static BUNDLEGEN_LOCKED void bundlegen_fork_reset_thread(bundlegen_thread *thread)
{
    bundlegen_owner_unregister(thread);
    for (bundlegen_caller *caller = thread->callers; caller; caller = caller->next_in_thread) {
        caller->connected_to = NULL;
        caller->has_lost_worker = caller->is_waiting;
        caller->serving = NULL;
        if (!caller->lazy.is_busy) /* any that are left are the parent's to send */
            caller->lazy.count = caller->lazy.invalidated_caches = 0;
    }
    if (thread == bundlegen_thread_find()) {
        thread->lent = (bundlegen_lent_state){0};
        return;
    }
    while (thread->callers)
        bundlegen_caller_free(thread->callers);
    bundlegen_thread_free(thread);
}

static BUNDLEGEN_DROPS_LOCK void bundlegen_fork_in_child(void)
{
    bundlegen_process.is_forking = 0;
    bundlegen_process.id = bundlegen_system_process_id();
    BUNDLEGEN_FOR_EACH_SESSION (session) {
        bundlegen_fork_reset_pool(&session->ecalls);
        bundlegen_fork_reset_pool(&session->ocalls);
        session->may_hit = 0;
        session->abandoned_graphs = 0; /* the parent frees them */
        if (session->handshake == BUNDLEGEN_CONNECTED)
            session->handshake = BUNDLEGEN_INHERITED;
        if (session->handshake == BUNDLEGEN_CONNECTING)
            session->handshake = BUNDLEGEN_UNCONNECTED;
    }
    BUNDLEGEN_FOR_EACH_THREAD(thread)
    if (thread->owner)
        bundlegen_fork_reset_thread(thread);
    bundlegen_lock_drop();
}

static BUNDLEGEN_UNLOCKED void bundlegen_fork_install_handlers(void)
{
    bundlegen_lock_take();
    if (!bundlegen_process.watches_forks)
        bundlegen_libc_at_fork(bundlegen_fork_prepare, bundlegen_fork_in_parent,
                               bundlegen_fork_in_child);
    bundlegen_process.watches_forks = 1;
    bundlegen_lock_drop();
}

BUNDLEGEN_RESIDENT(bundlegen_fork_install_handlers);

/* A fork before the first call matters too. */
__attribute__((constructor)) static void bundlegen_fork_watch(void)
{
    bundlegen_fork_install_handlers_resident();
}
