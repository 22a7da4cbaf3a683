#include "host/lifetime.h"

#include <stdlib.h>

#include "host/caller.h"
#include "host/home.h"
#include "host/owner.h"
#include "host/pool/wait.h"
#include "host/pool/workers.h"
#include "host/verify.h"

/* No later call can take them along, nor report that they failed. */
static BUNDLEGEN_UNLOCKED void bundlegen_lifetime_send_lazy(bundlegen_caller *caller)
{
    uint64_t since = bundlegen_system_now();
    while (bundlegen_caller_send_lazy(caller) == SGX_ERROR_OUT_OF_TCS) {
        if (bundlegen_system_now() - since > BUNDLEGEN_SECOND) {
            bundlegen_system_warn("lazy calls were lost", ", since no TCS was free", "");
            return;
        }
        bundlegen_system_sleep(100 * BUNDLEGEN_MICROSECOND);
    }
}

static void bundlegen_lifetime_end_thread(void *argument)
{
    bundlegen_thread *thread = argument;
    for (bundlegen_caller *caller = thread->callers; caller; caller = caller->next_in_thread)
        bundlegen_home_abandon(caller);
    for (bundlegen_caller *caller = thread->callers; caller; caller = caller->next_in_thread)
        bundlegen_lifetime_send_lazy(caller);
    bundlegen_owner_end(thread);
    bundlegen_owner_switch(thread, NULL);
    bundlegen_lock_take();
    if (thread->worker)
        bundlegen_workers_finish(thread->worker, SGX_SUCCESS);
    while (thread->callers)
        bundlegen_caller_free(thread->callers);
    bundlegen_thread_free(thread);
    bundlegen_lock_drop();
}

/*
 * Runs this thread's lazy ecalls and what streams still hold, then ends loops and workers. With
 * EDMM, a destroy takes TCSs away and runs destructors without waiting for the threads inside.
 */
static BUNDLEGEN_RELOCKS void bundlegen_lifetime_wind_down(bundlegen_session *session)
{
    if (!session->terminal_status && !session->is_orphaned &&
        !bundlegen_caller_is_nested(session)) {
        bundlegen_lock_drop();
        bundlegen_lifetime_send_lazy(bundlegen_caller_find(session));
        bundlegen_wait_for_all_streams(&session->ecalls, UINT64_MAX);
        bundlegen_wait_for_all_streams(&session->ocalls, UINT64_MAX);
        bundlegen_lock_take();
    }
    __atomic_fetch_or(&session->stop, BUNDLEGEN_STOP_ALL, __ATOMIC_RELAXED);
    bundlegen_session_stop_workers(session);
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_destroy_enclave(sgx_enclave_id_t eid)
{
    bundlegen_lock_take();
    bundlegen_session *session = bundlegen_session_find(eid);
    if (session) {
        session->references++;
        bundlegen_lifetime_wind_down(session);
    }
    bundlegen_lock_drop();
    sgx_status_t status = (sgx_destroy_enclave)(eid);
    if (session) {
        bundlegen_lock_take();
        bundlegen_session_close(session);
        bundlegen_session_release(session);
        bundlegen_caller_free_closed();
        bundlegen_lock_drop();
    }
    return status;
}

/* A signal handler may call exit while its own thread has the lock. */
static BUNDLEGEN_TRIES_LOCK bundlegen_bool bundlegen_lifetime_lock_at_exit(void)
{
    uint64_t since = bundlegen_system_now();
    while (!bundlegen_lock_try()) {
        if (bundlegen_system_now() - since > BUNDLEGEN_SECOND)
            return 0;
        bundlegen_system_sleep(20 * BUNDLEGEN_MICROSECOND);
    }
    return 1;
}

/* These two are this generated file's own. */
static const bundlegen_interface *bundlegen_lifetime_watched BUNDLEGEN_GUARDED;
static bundlegen_bool bundlegen_lifetime_has_file_ended BUNDLEGEN_GUARDED;

/* At an exit or a dlclose. The SDK's own exit handlers would pull an enclave from under workers. */
static void bundlegen_lifetime_end_file(void)
{
    if (!bundlegen_lifetime_lock_at_exit())
        return;
    bundlegen_lifetime_has_file_ended = 1;
    BUNDLEGEN_FOR_EACH_SESSION (session) {
        if (session->interface != bundlegen_lifetime_watched)
            continue;
        bundlegen_lifetime_wind_down(session);
        session->is_orphaned = 1;
        for (bundlegen_caller *each = session->callers; each; each = each->next_in_session)
            BUNDLEGEN_STORE(each->connected_to, NULL);
        /* Clears BUNDLEGEN_STOP_ALL, since later exit handlers may still make calls. */
        BUNDLEGEN_ADD(session->stop, BUNDLEGEN_STOP_ALL + 1);
    }
    bundlegen_lock_drop();
}

BUNDLEGEN_INTERNAL bundlegen_bool
bundlegen_lifetime_watch_file(const bundlegen_interface *interface)
{
    if (!bundlegen_lifetime_watched)
        bundlegen_lifetime_has_file_ended = atexit(bundlegen_lifetime_end_file) != 0;
    bundlegen_lifetime_watched = interface;
    return !bundlegen_lifetime_has_file_ended && !bundlegen_process.is_exiting;
}

/* After that of each file. This may be the last library that is being unloaded. */
static void bundlegen_lifetime_end_process(void)
{
    if (!bundlegen_lifetime_lock_at_exit())
        return;
    bundlegen_process.is_exiting = 1;
    bundlegen_libc_key_delete(bundlegen_process.thread_end_key);
    bundlegen_lock_drop();
}

static BUNDLEGEN_UNLOCKED void bundlegen_lifetime_start_process(void)
{
    bundlegen_trace_hooks tracer = bundlegen_process_find_tracer();
    bundlegen_lock_take();
    if (!bundlegen_process.is_started) {
        bundlegen_process.is_started = 1;
        bundlegen_process.tracer = tracer;
        bundlegen_process_configure();
        bundlegen_verify_configure();
        /* Without these, workers would not be safe. */
        bundlegen_process.is_exiting =
            bundlegen_libc_key_create(&bundlegen_process.thread_end_key,
                                      bundlegen_lifetime_end_thread) != 0 ||
            atexit(bundlegen_lifetime_end_process) != 0;
    }
    bundlegen_lock_drop();
}

BUNDLEGEN_RESIDENT(bundlegen_lifetime_start_process);

BUNDLEGEN_INTERNAL void bundlegen_lifetime_start(void)
{
    bundlegen_lifetime_start_process_resident();
}
