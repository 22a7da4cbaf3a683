/* Counts the calls on one channel, and times a sample of them. */
#pragma once

#include "base/atomic.h"
#include "base/size.h"
#include "port/host_system.h"

/* One call in so many is timed. They are primes, so that samples do not keep to a pattern. */
#define BUNDLEGEN_SAMPLE_SWITCHLESS 61
#define BUNDLEGEN_SAMPLE_FALLBACK 5

/* After a pause, so many calls take a transition and do nothing else, since no more may follow. */
#define BUNDLEGEN_LONE_CALLS 2

/* Whoever runs or sends the channel's present call writes it. Others read the first six words. */
typedef struct {
    uint64_t switchless, fallback, direct;
    uint64_t home_calls; /* of a mailbox for ecalls: the marked ocalls that came back through it */
    uint64_t work_ns, gap_ns;
    uint64_t sample_ended; /* 0 unless the gap to the next call is being timed */
    int since_sample;
    unsigned fallbacks_in_row; /* up to BUNDLEGEN_LONE_CALLS */
} BUNDLEGEN_CACHE_ALIGNED bundlegen_meter;

BUNDLEGEN_INLINE void bundlegen_meter_count_switchless(bundlegen_meter *meter)
{
    BUNDLEGEN_INCREMENT(meter->switchless);
    meter->fallbacks_in_row = 0;
}

/* Whether the next call that falls back is among the first after a pause. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_meter_is_lone(const bundlegen_meter *meter)
{
    return meter->fallbacks_in_row < BUNDLEGEN_LONE_CALLS;
}

/* A moving average that one preempted call cannot throw far. */
BUNDLEGEN_INLINE void bundlegen_meter_average(uint64_t *average, uint64_t time, uint64_t overhead)
{
    uint64_t before = BUNDLEGEN_LOAD(*average);
    uint64_t sample = time > overhead ? time - overhead : 0;
    sample = bundlegen_size_min(sample, 8 * before + 2 * BUNDLEGEN_MICROSECOND);
    BUNDLEGEN_STORE(*average, (3 * before + sample) / 4);
}

/* Gives the time if this call is to be timed, or 0. `overhead` is the crossing within each gap. */
BUNDLEGEN_INLINE uint64_t bundlegen_meter_start(bundlegen_meter *meter, int period,
                                                uint64_t overhead)
{
    if (meter->sample_ended) {
        bundlegen_meter_average(&meter->gap_ns, bundlegen_system_now() - meter->sample_ended,
                                overhead);
        meter->sample_ended = 0;
    }
    if (BUNDLEGEN_LIKELY(++meter->since_sample < period))
        return 0;
    meter->since_sample = 0;
    return bundlegen_system_now();
}

/* Counts a call that falls back, and gives what bundlegen_meter_start does. */
BUNDLEGEN_INLINE uint64_t bundlegen_meter_start_fallback(bundlegen_meter *meter, uint64_t overhead)
{
    BUNDLEGEN_INCREMENT(meter->fallback);
    if (!bundlegen_meter_is_lone(meter))
        return bundlegen_meter_start(meter, BUNDLEGEN_SAMPLE_FALLBACK, overhead);
    meter->fallbacks_in_row++;
    meter->sample_ended = 0;
    return 0;
}

/* Ends a call that was timed, and gives the time. `overhead` is the crossing within the call. */
BUNDLEGEN_INLINE uint64_t bundlegen_meter_end(bundlegen_meter *meter, uint64_t started,
                                              uint64_t overhead)
{
    uint64_t now = meter->sample_ended = bundlegen_system_now();
    bundlegen_meter_average(&meter->work_ns, now - started, overhead);
    /* Long calls can afford to be timed often, and have to be for tuning to keep time. */
    if (now - started > 10 * BUNDLEGEN_MICROSECOND)
        meter->since_sample = BUNDLEGEN_SAMPLE_SWITCHLESS;
    return now;
}
