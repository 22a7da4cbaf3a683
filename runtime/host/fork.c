#include "host/fork.h"

#include "host/pool/workers.h"
#include "host/session.h"

/* A child cannot destroy an enclave that a worker was inside at the fork. */
static BUNDLEGEN_TAKES_LOCK void bundlegen_fork_prepare(void)
{
    bundlegen_lock_take();
    bundlegen_process.is_forking = 1;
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
        bundlegen_workers_resume(&session->ecalls);
        bundlegen_workers_resume(&session->ocalls);
    }
    bundlegen_lock_drop();
}

static BUNDLEGEN_DROPS_LOCK void bundlegen_fork_in_child(void)
{
    bundlegen_process.is_forking = 0;
    BUNDLEGEN_FOR_EACH_SESSION (session) {
        for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++) {
            session->ecalls.workers[i].state = BUNDLEGEN_WORKER_ABSENT;
            session->ocalls.workers[i].state = BUNDLEGEN_WORKER_ABSENT;
        }
        if (session->handshake == BUNDLEGEN_CONNECTING)
            session->handshake = BUNDLEGEN_UNCONNECTED;
        bundlegen_session_mark_dead(session, SGX_ERROR_ENCLAVE_LOST);
    }
    bundlegen_lock_drop();
}

BUNDLEGEN_INTERNAL void bundlegen_fork_install_handlers(void)
{
    bundlegen_libc_at_fork(bundlegen_fork_prepare, bundlegen_fork_in_parent,
                           bundlegen_fork_in_child);
}
