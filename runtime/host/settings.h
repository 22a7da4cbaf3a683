/* Settings, counters and interruption. */
#ifndef BUNDLEGEN_SETTINGS_H
#define BUNDLEGEN_SETTINGS_H

#include "host/session.h"

BUNDLEGEN_INTERNAL void bundlegen_tune_session(bundlegen_session *session)
{
    bundlegen_tune(&session->ecalls);
    if (session->ocalls.exchange)
        bundlegen_tune(&session->ocalls);
}

BUNDLEGEN_PUBLIC void bundlegen_set_mode(bundlegen_mode mode)
{
    bundlegen_lock_all();
    if (!bundlegen_process.is_mode_fixed && (unsigned)mode <= BUNDLEGEN_MODE_DIRECT)
        BUNDLEGEN_STORE(bundlegen_process.mode, mode);
    bundlegen_for_each_session(bundlegen_tune_session);
    bundlegen_unlock_all();
}

BUNDLEGEN_PUBLIC void bundlegen_set_max_workers(unsigned count)
{
    bundlegen_lock_all();
    bundlegen_process.worker_limit = (unsigned)bundlegen_size_min(count, BUNDLEGEN_MAX_WORKERS) + 1;
    bundlegen_for_each_session(bundlegen_tune_session);
    bundlegen_unlock_all();
}

BUNDLEGEN_INTERNAL bundlegen_counters bundlegen_count_pool(sgx_enclave_id_t eid,
                                                           bundlegen_bool is_inward)
{
    bundlegen_counters sum = {0, 0, 0, 0, 0};
    bundlegen_lock_all();
    const bundlegen_session *session = bundlegen_find_session(eid);
    if (session) {
        const bundlegen_pool *pool = is_inward ? &session->ecalls : &session->ocalls;
        for (size_t channel = 0; channel <= BUNDLEGEN_CHANNELS; channel++) {
            sum.switchless += bundlegen_switchless_on(pool, channel);
            sum.fallback += BUNDLEGEN_LOAD(pool->meters[channel].fallback);
            sum.direct += BUNDLEGEN_LOAD(pool->meters[channel].direct);
        }
        for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++)
            sum.workers += pool->workers[i].is_awake;
        sum.woken = pool->woken;
    }
    bundlegen_unlock_all();
    return sum;
}

BUNDLEGEN_PUBLIC bundlegen_counters bundlegen_ecall_counters(sgx_enclave_id_t eid)
{
    return bundlegen_count_pool(eid, 1);
}

BUNDLEGEN_PUBLIC bundlegen_counters bundlegen_ocall_counters(sgx_enclave_id_t eid)
{
    return bundlegen_count_pool(eid, 0);
}

BUNDLEGEN_PUBLIC void bundlegen_interrupt(sgx_enclave_id_t eid)
{
    bundlegen_lock_all();
    bundlegen_session *session = bundlegen_find_session(eid);
    if (session)
        BUNDLEGEN_ADD(session->stop, 1);
    bundlegen_unlock_all();
}

#endif
