/* Samples the load on a pool, asks its tuner, and puts the answer into effect. */
#pragma once

#include "host/pool/pool.h"
#include "transport/channel.h"

#define BUNDLEGEN_TUNING_PERIOD BUNDLEGEN_MILLISECOND

BUNDLEGEN_INLINE bundlegen_bool bundlegen_schedule_should_insist(void)
{
    return bundlegen_process_mode() == BUNDLEGEN_MODE_SWITCHLESS || bundlegen_process.verify.is_on;
}

BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_schedule_tune(bundlegen_pool *pool);
/* It does not wait for the lock. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED void bundlegen_schedule_tune_if_due(bundlegen_pool *pool,
                                                                          uint64_t now);

/* Tells the tracer, which must have the hook `explain`, why a call on this channel falls back. */
BUNDLEGEN_INTERNAL BUNDLEGEN_COLD void bundlegen_schedule_explain(const bundlegen_pool *pool,
                                                                  size_t channel);

/* Ends the timing of a call, and tunes if it is time. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED void bundlegen_schedule_end_sample(bundlegen_pool *pool,
                                                                         bundlegen_meter *meter,
                                                                         uint64_t started,
                                                                         uint64_t overhead);

/* Counts the channel as active, and wakes a worker for it if the tuner wants one. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED BUNDLEGEN_COLD void
bundlegen_schedule_request_worker(bundlegen_pool *pool, size_t channel);

/* The same for a mailbox, but cheap where there is a worker already, or none is wanted. */
BUNDLEGEN_INLINE BUNDLEGEN_UNLOCKED void bundlegen_schedule_wake_if_needed(bundlegen_pool *pool,
                                                                           size_t channel)
{
    if (channel >= BUNDLEGEN_MAILBOXES)
        return;
    bundlegen_bool is_wanted = BUNDLEGEN_LOAD(pool->insists) ||
                               (BUNDLEGEN_LOAD(pool->wants_workers) &&
                                !bundlegen_meter_is_lone(&pool->channels.meters[channel]));
    if (is_wanted && !bundlegen_channel_has_worker(pool->channels.shared, channel))
        bundlegen_schedule_request_worker(pool, channel);
}
