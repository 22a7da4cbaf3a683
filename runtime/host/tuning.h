/* Measures the load on a pool, asks the policy, and shares the channels out among workers. */
#ifndef BUNDLEGEN_TUNING_H
#define BUNDLEGEN_TUNING_H

#include "host/policy.h"
#include "host/worker.h"

#define BUNDLEGEN_TUNING_PERIOD BUNDLEGEN_MILLISECOND
#define BUNDLEGEN_LATELY (30 * BUNDLEGEN_MILLISECOND) /* several time slices */
#define BUNDLEGEN_STAY_TIME (10 * BUNDLEGEN_MILLISECOND)
#define BUNDLEGEN_REST_TIME (20 * BUNDLEGEN_MILLISECOND)
#define BUNDLEGEN_DOUBTS 3
/* No real transition is cheaper. A simulator's is, and it should still behave like the real thing.
 */
#define BUNDLEGEN_LEAST_TRANSITION (2 * BUNDLEGEN_MICROSECOND)
/* Primes, so that samples do not keep to one call of a pattern. */
#define BUNDLEGEN_SAMPLE_QUICK 61
#define BUNDLEGEN_SAMPLE_SLOW 5

BUNDLEGEN_INLINE bundlegen_mode bundlegen_mode_now(void)
{
    return BUNDLEGEN_LOAD(bundlegen_process.mode);
}

BUNDLEGEN_INTERNAL uint64_t bundlegen_pauses_in(uint64_t nanoseconds)
{
    return nanoseconds * bundlegen_process.pauses_per_ms / BUNDLEGEN_MILLISECOND;
}

BUNDLEGEN_INTERNAL uint64_t bundlegen_switchless_on(const bundlegen_pool *pool, size_t channel)
{
    const bundlegen_meter *meter = &pool->meters[channel];
    if (channel < BUNDLEGEN_MAILBOXES || channel == BUNDLEGEN_CHANNELS)
        return BUNDLEGEN_LOAD(meter->switchless);
    if (!meter->active_at) /* spares the page of a ring never used */
        return 0;
    uint64_t flushed = BUNDLEGEN_ACQUIRE(meter->fallback);
    return BUNDLEGEN_LOAD(pool->exchange->rings[channel % BUNDLEGEN_RINGS].ticket) / 2 - flushed;
}

/* Fills in what the meters know, and sets `pool->active`. */
BUNDLEGEN_INTERNAL void bundlegen_read_meters(bundlegen_pool *pool, uint64_t now,
                                              bundlegen_load *load)
{
    uint64_t total = 0;
    pool->active = 0;
    for (size_t channel = 0; channel < BUNDLEGEN_CHANNELS; channel++) {
        bundlegen_meter *meter = &pool->meters[channel];
        uint64_t calls = bundlegen_switchless_on(pool, channel) + BUNDLEGEN_LOAD(meter->fallback);
        uint64_t fresh = calls - meter->calls_at_tuning;
        meter->calls_at_tuning = calls;
        if (fresh)
            meter->active_at = now;
        /* A stream keeps its worker, which may be in the middle of long calls. */
        if (meter->active_at && (channel < BUNDLEGEN_MAILBOXES
                                     ? now - meter->active_at < BUNDLEGEN_LATELY
                                     : now - meter->active_at < BUNDLEGEN_LATELY ||
                                           bundlegen_channel_has_worker(pool->exchange, channel)))
            pool->active |= bundlegen_wire_channel_bit(channel);
        if (channel < BUNDLEGEN_MAILBOXES) {
            load->callers += (pool->active & bundlegen_wire_channel_bit(channel)) != 0;
            load->work_ns += fresh * BUNDLEGEN_LOAD(meter->work_ns);
            load->gap_ns += fresh * BUNDLEGEN_LOAD(meter->gap_ns);
            total += fresh;
        }
    }
    load->work_ns /= total + !total;
    load->gap_ns /= total + !total;
    load->calls_per_second = total * 1000000 / ((now - pool->tuned_at) / 1000 + 1);
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_calls_on(const bundlegen_pool *pool, const void *thread)
{
    for (uint64_t rest = pool->active; rest; rest &= rest - 1)
        if (pool->meters[__builtin_ctzll(rest)].thread == thread)
            return 1;
    return 0;
}

/* The CPUs that the rest of the process keeps busy: other workers, and other enclaves' callers. */
BUNDLEGEN_INTERNAL unsigned bundlegen_cpus_elsewhere(const bundlegen_pool *pool, uint64_t now)
{
    unsigned busy = 0;
    for (const bundlegen_session *other = bundlegen_process.sessions; other; other = other->next) {
        const bundlegen_pool *inward = &other->ecalls, *outward = &other->ocalls;
        if (outward != pool && now - outward->tuned_at < BUNDLEGEN_LATELY)
            busy += outward->target;
        if (inward == pool || now - inward->tuned_at >= BUNDLEGEN_LATELY)
            continue;
        busy += inward->target;
        for (uint64_t rest = other == pool->session ? 0 : inward->active; rest; rest &= rest - 1) {
            const void *thread = inward->meters[__builtin_ctzll(rest)].thread;
            busy += thread && !bundlegen_calls_on(&pool->session->ecalls, thread);
        }
    }
    return busy;
}

BUNDLEGEN_INTERNAL unsigned bundlegen_cpus_now(uint64_t now)
{
    bundlegen_process_state *process = &bundlegen_process;
    if (!process->quota_at || now - process->quota_at > 2 * BUNDLEGEN_SECOND) {
        process->quota = bundlegen_own_quota();
        process->quota_at = now;
    }
    if (!process->counted_at || now - process->counted_at > BUNDLEGEN_LATELY) {
        process->cpus = bundlegen_count_cpus(process->quota);
        process->counted_at = now;
    }
    return process->cpus;
}

/* Whether workers have cost more than they saved, a short while ago. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_should_rest(bundlegen_pool *pool,
                                                        uint64_t transition_ns, uint64_t now)
{
    uint64_t served = 0;
    for (size_t channel = 0; channel < BUNDLEGEN_CHANNELS; channel++)
        served += bundlegen_switchless_on(pool, channel);
    /* A flush counts as served for a moment. */
    served = served > pool->served_at_tuning ? served : pool->served_at_tuning;
    pool->credit_ns = bundlegen_settle_credit(pool->credit_ns, served - pool->served_at_tuning,
                                              pool->woken - pool->woken_at_tuning, transition_ns);
    pool->served_at_tuning = served;
    pool->woken_at_tuning = pool->woken;
    if (pool->credit_ns < 0) {
        pool->credit_ns = BUNDLEGEN_MAX_CREDIT_NS / 2;
        pool->rest_until = now + BUNDLEGEN_REST_TIME;
    }
    return now < pool->rest_until;
}

BUNDLEGEN_INTERNAL unsigned bundlegen_decide(bundlegen_pool *pool, const bundlegen_load *load,
                                             uint64_t now)
{
    unsigned streams = (unsigned)__builtin_popcountll(pool->active >> BUNDLEGEN_MAILBOXES);
    unsigned wanted;
    if (bundlegen_mode_now() == BUNDLEGEN_MODE_SWITCHLESS) {
        wanted = (unsigned)bundlegen_size_min(load->callers + streams,
                                              load->cpus > 1 ? load->cpus / 2 : 1);
    } else {
        wanted = bundlegen_plan_workers(load);
        /* One quiet period may only mean that the callers were off their CPUs. */
        pool->doubts = wanted < pool->target && load->cpus > 1 ? pool->doubts + 1 : 0;
        if (pool->doubts && pool->doubts <= BUNDLEGEN_DOUBTS)
            wanted = pool->target;
        if (bundlegen_should_rest(pool, load->transition_ns, now))
            wanted = 0;
        /* Whoever submits to a stream wants to get on with something else. */
        if (wanted < bundlegen_size_min(streams, load->cpus / 2))
            wanted = (unsigned)bundlegen_size_min(streams, load->cpus / 2);
    }
    return (unsigned)bundlegen_size_min(wanted, load->most);
}

BUNDLEGEN_INTERNAL void bundlegen_assign(bundlegen_pool *pool)
{
    uint64_t orders[BUNDLEGEN_MAX_WORKERS] = {0};
    size_t turn = 0;
    for (uint64_t rest = pool->target ? pool->active : 0; rest; rest &= rest - 1)
        orders[turn++ % pool->target] |= rest & -rest;
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++)
        bundlegen_update(&pool->exchange->worker_channels[i], orders[i]);
    bundlegen_publish(pool);
}

/* With the lock held. */
BUNDLEGEN_INTERNAL void bundlegen_tune(bundlegen_pool *pool)
{
    uint64_t now = bundlegen_now();
    bundlegen_load load = {0, 0, BUNDLEGEN_MAX_WORKERS, 0, 0, 0, pool->transition_ns};
    bundlegen_read_meters(pool, now, &load);
    unsigned cpus = bundlegen_cpus_now(now);
    load.cpus = cpus - (unsigned)bundlegen_size_min(cpus, bundlegen_cpus_elsewhere(pool, now));
    if (load.transition_ns < BUNDLEGEN_LEAST_TRANSITION)
        load.transition_ns = BUNDLEGEN_LEAST_TRANSITION;
    if (bundlegen_process.worker_limit)
        load.most = bundlegen_process.worker_limit - 1;
    if (now < pool->ceiling_until && load.most > pool->ceiling)
        load.most = pool->ceiling;
    if (pool->session->is_ending || bundlegen_mode_now() == BUNDLEGEN_MODE_DIRECT)
        load.most = 0;

    BUNDLEGEN_STORE(pool->target, bundlegen_decide(pool, &load, now));
    BUNDLEGEN_STORE(pool->is_crowded, load.callers + pool->target > load.cpus);
    bundlegen_assign(pool);
    uint64_t patience = bundlegen_size_min(3 * load.transition_ns, BUNDLEGEN_SPIN_NS / 2);
    if (bundlegen_mode_now() == BUNDLEGEN_MODE_SWITCHLESS && pool == &pool->session->ocalls)
        patience = BUNDLEGEN_SPIN_NS; /* the enclave cannot yield instead */
    bundlegen_update(&pool->exchange->claim_pauses, cpus > 1 ? bundlegen_pauses_in(patience) : 0);
    bundlegen_update(&pool->exchange->spin_pauses,
                     cpus > 1 ? bundlegen_pauses_in(BUNDLEGEN_SPIN_NS) : 0);
    if (pool->target && now - pool->recalled_at > BUNDLEGEN_STAY_TIME) {
        bundlegen_recall(pool);
        pool->recalled_at = now;
    }
    pool->tuned_at = now;
    BUNDLEGEN_STORE(pool->tune_at, now + BUNDLEGEN_TUNING_PERIOD);
}

BUNDLEGEN_INTERNAL void bundlegen_tune_if_due(bundlegen_pool *pool, uint64_t now)
{
    if (now >= BUNDLEGEN_LOAD(pool->tune_at) && bundlegen_try_lock(&bundlegen_process.lock)) {
        bundlegen_tune(pool);
        bundlegen_unlock_all();
    }
}

BUNDLEGEN_INTERNAL BUNDLEGEN_COLD void bundlegen_find_worker(bundlegen_pool *pool, size_t channel)
{
    bundlegen_lock_all();
    uint64_t now = bundlegen_now();
    pool->meters[channel].active_at = now;
    if (now >= pool->tune_at || !(pool->active & bundlegen_wire_channel_bit(channel)) ||
        !pool->target)
        bundlegen_tune(pool);
    else
        bundlegen_assign(pool);
    BUNDLEGEN_EACH_WORKER (worker, pool)
        if (BUNDLEGEN_LOAD(*bundlegen_orders_of(worker)) & bundlegen_wire_channel_bit(channel))
            bundlegen_wake(worker);
    bundlegen_unlock_all();
}

/* After finding nobody on a mailbox: wakes its worker, if it should have one. */
BUNDLEGEN_INLINE void bundlegen_attend(bundlegen_pool *pool, size_t channel)
{
    if (channel < BUNDLEGEN_MAILBOXES && !bundlegen_channel_has_worker(pool->exchange, channel) &&
        (BUNDLEGEN_LOAD(pool->target) || bundlegen_mode_now() == BUNDLEGEN_MODE_SWITCHLESS))
        bundlegen_find_worker(pool, channel);
}

/* A moving average that one preempted call cannot throw far. */
BUNDLEGEN_INTERNAL void bundlegen_blend(uint64_t *average, uint64_t measured, uint64_t overhead)
{
    uint64_t before = BUNDLEGEN_LOAD(*average);
    uint64_t sample = measured > overhead ? measured - overhead : 0;
    sample = bundlegen_size_min(sample, 8 * before + 2 * BUNDLEGEN_MICROSECOND);
    BUNDLEGEN_STORE(*average, (3 * before + sample) / 4);
}

/* Gives the time if this call is to be measured, or 0. `overhead` is crossing time within gaps. */
BUNDLEGEN_INLINE uint64_t bundlegen_sample_start(bundlegen_meter *meter, int period,
                                                 uint64_t overhead)
{
    if (meter->sample_ended) {
        bundlegen_blend(&meter->gap_ns, bundlegen_now() - meter->sample_ended, overhead);
        meter->sample_ended = 0;
    }
    if (BUNDLEGEN_LIKELY(++meter->until_sample < period))
        return 0;
    meter->until_sample = 0;
    return bundlegen_now();
}

BUNDLEGEN_INTERNAL void bundlegen_sample_end(bundlegen_pool *pool, bundlegen_meter *meter,
                                             uint64_t started, uint64_t overhead)
{
    uint64_t now = bundlegen_now();
    bundlegen_blend(&meter->work_ns, now - started, overhead);
    if (now < BUNDLEGEN_LOAD(pool->tune_at))
        meter->sample_ended = now;
    else
        bundlegen_tune_if_due(pool, now);
    /* Long calls can afford to be measured often, and have to be for tuning to keep time. */
    if (now - started > 10 * BUNDLEGEN_MICROSECOND)
        meter->until_sample = BUNDLEGEN_SAMPLE_QUICK;
}

#endif
