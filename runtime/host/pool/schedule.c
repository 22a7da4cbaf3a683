#include "host/pool/schedule.h"

#include "host/pool/cpus.h"
#include "host/pool/workers.h"
#include "host/session.h"
#include "host/thread.h"

/* A destroy that passes the runtime by waits for the workers inside, so they come out this often.
 */
#define BUNDLEGEN_RECALL_PERIOD (10 * BUNDLEGEN_MILLISECOND)
/* No real transition is cheaper. A simulated one is, and should behave like the real thing. */
#define BUNDLEGEN_LEAST_TRANSITION (2 * BUNDLEGEN_MICROSECOND)

static BUNDLEGEN_LOCKED bundlegen_bool bundlegen_schedule_is_caller(const bundlegen_pool *pool,
                                                                    const void *thread)
{
    for (uint64_t rest = pool->channels.active; rest; rest &= rest - 1)
        if (pool->channels.uses[__builtin_ctzll(rest)].thread == thread)
            return 1;
    return 0;
}

/* The CPUs that the rest of the process keeps busy: other workers, and other enclaves' callers. */
static BUNDLEGEN_LOCKED unsigned bundlegen_schedule_count_busy_cpus(const bundlegen_pool *pool,
                                                                    uint64_t now)
{
    unsigned busy = 0;
    for (const bundlegen_session *other = bundlegen_process.sessions; other; other = other->next) {
        const bundlegen_pool *ecalls = &other->ecalls, *ocalls = &other->ocalls;
        /* A worker for ecalls goes first, since their ocalls then need none. */
        if (other != pool->session && now - ocalls->tuned_at < BUNDLEGEN_LATELY)
            busy += ocalls->tuner.workers;
        if (ecalls == pool || now - ecalls->tuned_at >= BUNDLEGEN_LATELY)
            continue;
        busy += ecalls->tuner.workers;
        if (other == pool->session)
            continue;
        for (uint64_t rest = ecalls->channels.active; rest; rest &= rest - 1) {
            const void *thread = ecalls->channels.uses[__builtin_ctzll(rest)].thread;
            if (thread && !bundlegen_schedule_is_caller(&pool->session->ecalls, thread))
                busy++;
        }
    }
    return busy;
}

typedef struct {
    unsigned workers;
    bundlegen_trace_reason reason;
} bundlegen_worker_limit;

static BUNDLEGEN_LOCKED bundlegen_worker_limit bundlegen_schedule_limit(const bundlegen_pool *pool)
{
    const bundlegen_session *session = pool->session;
    if (session->is_ending || session->handshake != BUNDLEGEN_CONNECTED)
        return (bundlegen_worker_limit){0, BUNDLEGEN_REASON_NOT_TUNED};
    if (bundlegen_process_mode() == BUNDLEGEN_MODE_DIRECT && !bundlegen_process.verify.is_on)
        return (bundlegen_worker_limit){0, BUNDLEGEN_REASON_SETTINGS};
    if (pool == &session->ecalls) {
        /* A caller keeps its bound TCS while it waits, so a call that blocks would hold two. */
        if (session->binds_tcs && !bundlegen_process.has_worker_limit &&
            !bundlegen_process.verify.is_on)
            return (bundlegen_worker_limit){0, BUNDLEGEN_REASON_BOUND_TCS};
        if (!session->users || !bundlegen_sharing_is_alone(session->users) ||
            bundlegen_sharing_is_split(session->eid) ||
            BUNDLEGEN_LOAD(session->has_foreign_bridges))
            return (bundlegen_worker_limit){0, BUNDLEGEN_REASON_SHARED_ENCLAVE};
    }
    unsigned most =
        bundlegen_process.has_worker_limit ? bundlegen_process.worker_limit : BUNDLEGEN_MAX_WORKERS;
    return (bundlegen_worker_limit){most, BUNDLEGEN_REASON_SETTINGS};
}

/* Keeps the reason for the tuner's decision, for bundlegen_schedule_explain. */
static BUNDLEGEN_LOCKED BUNDLEGEN_COLD void
bundlegen_schedule_keep_reason(bundlegen_pool *pool, const bundlegen_tuner_sample *sample,
                               bundlegen_worker_limit limit)
{
    if (sample->now < pool->tuner.ceiling_until && pool->tuner.ceiling < limit.workers)
        limit.reason = pool->ceiling_reason;
    BUNDLEGEN_STORE(pool->reason, pool->tuner.workers
                                      ? BUNDLEGEN_REASON_NOT_TAKEN
                                      : bundlegen_tuner_explain(pool->tuner, sample, limit.reason));
}

BUNDLEGEN_INTERNAL void bundlegen_schedule_explain(const bundlegen_pool *pool, size_t channel)
{
    bundlegen_trace_reason reason = BUNDLEGEN_LOAD(pool->reason);
    if (bundlegen_process_mode() == BUNDLEGEN_MODE_DIRECT || bundlegen_process.verify.is_on)
        reason = BUNDLEGEN_REASON_SETTINGS;
    else if (channel == BUNDLEGEN_NO_CHANNEL)
        reason = BUNDLEGEN_REASON_NO_MAILBOX;
    bundlegen_process.tracer.explain(reason);
}

/* Tells both sides how long to spin. With one CPU, that would only delay the other thread. */
static void bundlegen_schedule_set_spins(bundlegen_pool *pool, const bundlegen_tuner_sample *sample,
                                         unsigned cpus)
{
    uint64_t claim_ns = bundlegen_size_min(3 * sample->transition_ns, BUNDLEGEN_SPIN_NS / 2);
    if (BUNDLEGEN_LOAD(pool->insists) && pool == &pool->session->ocalls)
        claim_ns = BUNDLEGEN_SPIN_NS; /* the enclave cannot yield instead */
    bundlegen_channel_memory *shared = pool->channels.shared;
    bundlegen_channels_set(&shared->claim_pauses,
                           cpus > 1 ? bundlegen_process_pauses_in(claim_ns) : 0);
    bundlegen_channels_set(&shared->spin_pauses,
                           cpus > 1 ? bundlegen_process_pauses_in(BUNDLEGEN_SPIN_NS) : 0);
}

/* A caller that always finds its worker asks for none, and may have moved since it last did. */
static BUNDLEGEN_LOCKED void bundlegen_schedule_note_cpu(bundlegen_pool *pool)
{
    const bundlegen_thread *thread = bundlegen_thread_find();
    for (uint64_t rest = thread ? pool->channels.active : 0; rest; rest &= rest - 1)
        if (pool->channels.uses[__builtin_ctzll(rest)].thread == thread)
            pool->channels.uses[__builtin_ctzll(rest)].cpu = bundlegen_system_cpu();
}

BUNDLEGEN_INTERNAL void bundlegen_schedule_tune(bundlegen_pool *pool)
{
    if (!pool->channels.shared)
        return;
    uint64_t now = bundlegen_system_now();
    bundlegen_worker_limit limit = bundlegen_schedule_limit(pool);
    unsigned cpus = limit.workers ? bundlegen_cpus_count(now) : 1; /* which reads files */
    bundlegen_tuner_sample sample = {
        .now = now,
        .insists = bundlegen_schedule_should_insist(),
        .forces = bundlegen_process.verify.is_on,
        .most = limit.workers,
        .transition_ns = pool->transition_ns,
        .woken = pool->woken,
        .fresh_lost_ns = __atomic_exchange_n(&pool->lost_ns, 0, __ATOMIC_RELAXED),
        .elapsed_ns = now - pool->tuned_at,
        .distance = pool->distance,
    };
    if (sample.transition_ns < BUNDLEGEN_LEAST_TRANSITION)
        sample.transition_ns = BUNDLEGEN_LEAST_TRANSITION;
    bundlegen_channels_sample(&pool->channels, pool->tuned_at, &sample);
    unsigned busy = bundlegen_schedule_count_busy_cpus(pool, now);
    sample.cpus = cpus > busy ? cpus - busy : 0;

    bundlegen_pool_set_tuner(pool, bundlegen_tuner_step(pool->tuner, &sample));
    if (bundlegen_process.tracer.explain)
        bundlegen_schedule_keep_reason(pool, &sample, limit);
    BUNDLEGEN_STORE(pool->insists, pool->tuner.insists);
    BUNDLEGEN_STORE(pool->is_crowded, sample.callers + pool->tuner.workers > sample.cpus);
    bundlegen_workers_assign(pool);
    bundlegen_schedule_set_spins(pool, &sample, cpus);
    if (pool->tuner.workers && now - pool->recalled_at > BUNDLEGEN_RECALL_PERIOD) {
        bundlegen_schedule_note_cpu(pool);
        bundlegen_workers_recall(pool);
        pool->recalled_at = now;
    }
    pool->tuned_at = now;
    BUNDLEGEN_STORE(pool->tune_at, now + BUNDLEGEN_TUNING_PERIOD);
}

BUNDLEGEN_INTERNAL void bundlegen_schedule_tune_if_due(bundlegen_pool *pool, uint64_t now)
{
    if (now >= BUNDLEGEN_LOAD(pool->tune_at) && bundlegen_lock_try()) {
        bundlegen_schedule_tune(pool);
        bundlegen_lock_drop();
    }
}

BUNDLEGEN_INTERNAL void bundlegen_schedule_end_sample(bundlegen_pool *pool, bundlegen_meter *meter,
                                                      uint64_t started, uint64_t overhead)
{
    uint64_t now = bundlegen_meter_end(meter, started, overhead);
    if (now >= BUNDLEGEN_LOAD(pool->tune_at)) {
        meter->sample_ended = 0; /* tuning is no gap of the caller's */
        bundlegen_schedule_tune_if_due(pool, now);
    }
}

BUNDLEGEN_INTERNAL void bundlegen_schedule_request_worker(bundlegen_pool *pool, size_t channel)
{
    bundlegen_lock_take();
    uint64_t now = bundlegen_system_now();
    bundlegen_bool is_known = pool->channels.active & bundlegen_wire_channel_bit(channel);
    pool->channels.uses[channel].active_at = now;
    pool->channels.uses[channel].cpu = bundlegen_system_cpu();
    if (is_known && pool->tuner.workers && now < pool->tune_at)
        bundlegen_workers_assign(pool);
    else
        bundlegen_schedule_tune(pool);
    bundlegen_workers_wake(pool, channel);
    bundlegen_lock_drop();
}
