/* The small functions of bundlegen_host.h: settings, counters, interruption and audits. */
#include "host/connect.h"
#include "host/pool/schedule.h"
#include "host/pool/workers.h"
#include "host/transition.h"

static BUNDLEGEN_LOCKED void bundlegen_api_apply_settings(void)
{
    BUNDLEGEN_FOR_EACH_SESSION (session) {
        bundlegen_schedule_tune(&session->ecalls);
        bundlegen_schedule_tune(&session->ocalls);
    }
}

BUNDLEGEN_PUBLIC void bundlegen_set_mode(bundlegen_mode mode)
{
    bundlegen_lock_take();
    if (!bundlegen_process.is_mode_fixed && (unsigned)mode <= BUNDLEGEN_MODE_DIRECT)
        BUNDLEGEN_STORE(bundlegen_process.mode, mode);
    bundlegen_api_apply_settings();
    bundlegen_lock_drop();
}

BUNDLEGEN_PUBLIC void bundlegen_set_max_workers(unsigned count)
{
    bundlegen_lock_take();
    bundlegen_process.has_worker_limit = 1;
    if (!bundlegen_process.is_worker_limit_fixed)
        bundlegen_process.worker_limit = (unsigned)bundlegen_size_min(count, BUNDLEGEN_MAX_WORKERS);
    bundlegen_api_apply_settings();
    bundlegen_lock_drop();
}

static BUNDLEGEN_LOCKED bundlegen_counters bundlegen_api_count(const bundlegen_pool *pool)
{
    bundlegen_counters sum = {0};
    if (!pool)
        return sum;
    for (size_t channel = 0; channel <= BUNDLEGEN_NO_CHANNEL; channel++) {
        sum.switchless += bundlegen_channels_count_served(&pool->channels, channel);
        sum.fallback += BUNDLEGEN_LOAD(pool->channels.meters[channel].fallback);
        sum.direct += BUNDLEGEN_LOAD(pool->channels.meters[channel].direct);
    }
    if (pool == &pool->session->ocalls)
        for (size_t channel = 0; channel < BUNDLEGEN_MAILBOXES; channel++)
            sum.switchless +=
                BUNDLEGEN_LOAD(pool->session->ecalls.channels.meters[channel].home_calls);
    sum.deferred = BUNDLEGEN_LOAD(pool->deferred);
    sum.woken = pool->woken;
    sum.workers = bundlegen_workers_count(pool, BUNDLEGEN_WORKERS_AWAKE);
    return sum;
}

BUNDLEGEN_PUBLIC bundlegen_counters bundlegen_ecall_counters(sgx_enclave_id_t eid)
{
    bundlegen_lock_take();
    const bundlegen_session *session = bundlegen_session_find(eid);
    bundlegen_counters counters = bundlegen_api_count(session ? &session->ecalls : NULL);
    bundlegen_lock_drop();
    return counters;
}

BUNDLEGEN_PUBLIC bundlegen_counters bundlegen_ocall_counters(sgx_enclave_id_t eid)
{
    bundlegen_lock_take();
    const bundlegen_session *session = bundlegen_session_find(eid);
    bundlegen_counters counters = bundlegen_api_count(session ? &session->ocalls : NULL);
    bundlegen_lock_drop();
    return counters;
}

BUNDLEGEN_PUBLIC void bundlegen_interrupt(sgx_enclave_id_t eid)
{
    bundlegen_lock_take();
    bundlegen_session *session = bundlegen_session_find(eid);
    if (session)
        BUNDLEGEN_ADD(session->stop, 1);
    bundlegen_lock_drop();
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_request_audit(sgx_enclave_id_t eid)
{
    bundlegen_caller *caller = NULL;
    sgx_status_t status = bundlegen_connect_search(eid, NULL, &caller);
    if (status == SGX_ERROR_INVALID_STATE) /* the enclave has had no call */
        return SGX_SUCCESS;
    BUNDLEGEN_TRY(status);
    if (!caller->session->caches)
        return SGX_SUCCESS;
    bundlegen_slot slot = {.header = bundlegen_wire_header(0, BUNDLEGEN_REQUEST_AUDIT, 0)};
    return bundlegen_transition_request(caller, &slot);
}
