#include "host/lifetime.h"

#include <stdlib.h>

#include "host/caller.h"
#include "host/fork.h"
#include "host/pool/wait.h"
#include "host/pool/workers.h"

static void bundlegen_lifetime_end_thread(void *argument)
{
    bundlegen_thread *thread = argument;
    bundlegen_lock_take();
    while (thread->callers)
        bundlegen_caller_free(thread->callers);
    bundlegen_thread_free(thread);
    bundlegen_lock_drop();
}

/* Runs what streams still hold, then ends loops and sends the workers out. */
static BUNDLEGEN_RELOCKS void bundlegen_lifetime_wind_down(bundlegen_session *session)
{
    if (!session->terminal_status && !bundlegen_caller_is_nested(session)) {
        bundlegen_lock_drop();
        bundlegen_wait_for_all_streams(&session->ecalls);
        bundlegen_wait_for_all_streams(&session->ocalls);
        bundlegen_lock_take();
    }
    session->is_ending = 1;
    __atomic_fetch_or(&session->stop, BUNDLEGEN_STOP_ALL, __ATOMIC_RELAXED);
    bundlegen_workers_retire(&session->ecalls);
    bundlegen_workers_retire(&session->ocalls);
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

/* The SDK's own exit handlers would pull an enclave from under its workers. */
static void bundlegen_lifetime_end_process(void)
{
    /* A signal handler may call exit while its own thread has the lock. */
    uint64_t since = bundlegen_system_now();
    while (!bundlegen_lock_try()) {
        if (bundlegen_system_now() - since > BUNDLEGEN_SECOND)
            return;
        bundlegen_system_sleep(20 * BUNDLEGEN_MICROSECOND);
    }
    bundlegen_process.is_exiting = 1;
    /* This may be a library that is being unloaded. */
    bundlegen_libc_key_delete(bundlegen_process.thread_end_key);
    BUNDLEGEN_FOR_EACH_SESSION (session) {
        bundlegen_lifetime_wind_down(session);
        bundlegen_session_stop_workers(session);
        /* Clears BUNDLEGEN_STOP_ALL, since later exit handlers may still make calls. */
        BUNDLEGEN_ADD(session->stop, BUNDLEGEN_STOP_ALL + 1);
    }
    bundlegen_lock_drop();
}

BUNDLEGEN_INTERNAL void bundlegen_lifetime_start(void)
{
    bundlegen_trace_hooks tracer = bundlegen_process_find_tracer();
    bundlegen_lock_take();
    if (!bundlegen_process.is_started) {
        bundlegen_process.is_started = 1;
        bundlegen_process.tracer = tracer;
        bundlegen_process_configure();
        bundlegen_libc_key_create(&bundlegen_process.thread_end_key, bundlegen_lifetime_end_thread);
        bundlegen_fork_install_handlers();
        /* Without the handler, workers would not be safe at exit. */
        bundlegen_process.is_exiting = atexit(bundlegen_lifetime_end_process) != 0;
    }
    bundlegen_lock_drop();
}
