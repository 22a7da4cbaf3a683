#include "host/pool/tuner.h"

#include "abi/wire.h"
#include "base/size.h"

#define BUNDLEGEN_MAX_DEBT_NS 500000
#define BUNDLEGEN_MAX_INSISTING_DEBT (40 * BUNDLEGEN_MILLISECOND)
#define BUNDLEGEN_REST_TIME (20 * BUNDLEGEN_MILLISECOND)
#define BUNDLEGEN_CEILING_TIME (100 * BUNDLEGEN_MILLISECOND)
#define BUNDLEGEN_SHRINK_VOTES 3

static unsigned bundlegen_tuner_min(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

/* Calls a second. A caller spins while its worker runs, so each of them needs a CPU. */
static uint64_t bundlegen_tuner_throughput(const bundlegen_tuner_sample *sample, unsigned workers)
{
    uint64_t running = bundlegen_tuner_min(sample->callers, sample->cpus - workers);
    /* By distance. The second is from a virtual machine, and the third is a guess. */
    static const uint64_t hand_over_ns[] = {BUNDLEGEN_HAND_OVER_NS, 500, 800};
    uint64_t hand_over = hand_over_ns[sample->distance];
    uint64_t crossing = workers ? hand_over : sample->transition_ns;
    uint64_t asked = running * BUNDLEGEN_SECOND / (sample->gap_ns + sample->work_ns + crossing + 1);
    uint64_t served = workers * BUNDLEGEN_SECOND / (sample->work_ns + hand_over / 2);
    return workers && served < asked ? served : asked;
}

/* A spinning worker must save callers a twentieth of a CPU. */
static bundlegen_bool bundlegen_tuner_is_rare(const bundlegen_tuner_sample *sample)
{
    return sample->calls_per_second * sample->transition_ns < BUNDLEGEN_SECOND / 20;
}

static unsigned bundlegen_tuner_best_count(const bundlegen_tuner_sample *sample, unsigned most)
{
    if (bundlegen_tuner_is_rare(sample))
        return 0;
    unsigned best = 0;
    /* It must also raise their pace by a tenth. */
    uint64_t to_beat = bundlegen_tuner_throughput(sample, 0) / 10 * 11;
    for (unsigned workers = 1; workers <= most && workers < sample->cpus; workers++) {
        uint64_t throughput = bundlegen_tuner_throughput(sample, workers);
        if (throughput > to_beat) {
            best = workers;
            to_beat = throughput + throughput / 50; /* one more has to earn its CPU too */
        }
    }
    return best;
}

/*
 * The debt grows where other programs keep the CPUs busy, since a woken worker then spins in its
 * caller's place. When it is too large, workers rest.
 */
static bundlegen_tuner bundlegen_tuner_account(bundlegen_tuner tuner,
                                               const bundlegen_tuner_sample *sample)
{
    /* The count may go back: the calls of a flush look served for a moment. */
    uint64_t served = sample->served > tuner.served ? sample->served - tuner.served : 0;
    tuner.debt_ns += (sample->woken - tuner.woken) * BUNDLEGEN_SPIN_NS;
    tuner.debt_ns -= bundlegen_size_min(tuner.debt_ns, served * sample->transition_ns);
    tuner.served += served;
    tuner.woken = sample->woken;
    if (tuner.debt_ns > BUNDLEGEN_MAX_DEBT_NS) {
        tuner.debt_ns = BUNDLEGEN_MAX_DEBT_NS / 2;
        tuner.rest_until = sample->now + BUNDLEGEN_REST_TIME;
    }
    return tuner;
}

/* Insisting may lose one transition's time for each call, and a twentieth of all time. */
static bundlegen_tuner bundlegen_tuner_account_insisting(bundlegen_tuner tuner,
                                                         const bundlegen_tuner_sample *sample)
{
    uint64_t allowed = sample->fresh_calls * sample->transition_ns + sample->elapsed_ns / 20;
    tuner.insisting_debt_ns += sample->fresh_lost_ns;
    if (tuner.insists)
        tuner.insisting_debt_ns += (sample->woken - tuner.woken) * BUNDLEGEN_SPIN_NS;
    tuner.insisting_debt_ns -= bundlegen_size_min(tuner.insisting_debt_ns, allowed);
    uint64_t limit = BUNDLEGEN_MAX_INSISTING_DEBT / (tuner.has_given_in ? 2 : 1);
    tuner.has_given_in = tuner.insisting_debt_ns > limit;
    return tuner;
}

BUNDLEGEN_INTERNAL bundlegen_tuner bundlegen_tuner_step(bundlegen_tuner tuner,
                                                        const bundlegen_tuner_sample *sample)
{
    unsigned most = sample->most;
    if (sample->now < tuner.ceiling_until)
        most = bundlegen_tuner_min(most, tuner.ceiling);
    tuner = bundlegen_tuner_account_insisting(tuner, sample);
    tuner.insists = most && (sample->forces || (sample->insists && !tuner.has_given_in));
    if (tuner.insists) {
        if (!sample->forces)
            most = bundlegen_tuner_min(most, sample->cpus > 1 ? sample->cpus / 2 : 1);
        tuner.served = sample->served;
        tuner.woken = sample->woken;
        tuner.workers = bundlegen_tuner_min(sample->callers + sample->streams, most);
        return tuner;
    }

    unsigned wanted = bundlegen_tuner_best_count(sample, most);
    /* One quiet period may only mean that the callers were off their CPUs. */
    tuner.shrink_votes = wanted < tuner.workers && sample->cpus > 1 ? tuner.shrink_votes + 1 : 0;
    if (tuner.shrink_votes && tuner.shrink_votes <= BUNDLEGEN_SHRINK_VOTES)
        wanted = tuner.workers;
    tuner = bundlegen_tuner_account(tuner, sample);
    if (sample->now < tuner.rest_until)
        wanted = 0;
    /* Whoever submits to a stream wants to get on with something else. */
    unsigned for_streams = bundlegen_tuner_min(sample->streams, sample->cpus / 2);
    tuner.workers = bundlegen_tuner_min(wanted > for_streams ? wanted : for_streams, most);
    return tuner;
}

BUNDLEGEN_INTERNAL bundlegen_trace_reason bundlegen_tuner_explain(
    bundlegen_tuner tuner, const bundlegen_tuner_sample *sample, bundlegen_trace_reason limit)
{
    if (!sample->most || (sample->now < tuner.ceiling_until && !tuner.ceiling))
        return limit;
    if (tuner.insists) /* so it has seen no caller */
        return BUNDLEGEN_REASON_NOT_TUNED;
    if (sample->cpus < 2)
        return BUNDLEGEN_REASON_NO_CPU;
    if (sample->now < tuner.rest_until)
        return BUNDLEGEN_REASON_RESTING;
    if (bundlegen_tuner_best_count(sample, sample->cpus))
        return limit;
    /* Would workers pay off if each of them and each caller had a CPU? */
    bundlegen_tuner_sample roomy = *sample;
    roomy.cpus = 2 * sample->callers;
    if (bundlegen_tuner_best_count(&roomy, roomy.cpus))
        return BUNDLEGEN_REASON_NO_CPU;
    /* Transitions are a small share of the time. The rest is in the calls, or between them. */
    return sample->work_ns > sample->gap_ns && sample->work_ns > sample->transition_ns
               ? BUNDLEGEN_REASON_TOO_LONG
               : BUNDLEGEN_REASON_TOO_RARE;
}

/* Each line of a buffer goes there and back, but many travel at once. */
BUNDLEGEN_INTERNAL uint64_t bundlegen_tuner_most_bytes(uint64_t transition_ns, uint64_t transfer_ns)
{
    const uint64_t least_transfer_ns = 30, lines_per_transfer = 10;
    if (transfer_ns < least_transfer_ns)
        transfer_ns = least_transfer_ns;
    uint64_t transfers = transition_ns / transfer_ns, for_the_call = 3;
    uint64_t spare = transfers > for_the_call ? transfers - for_the_call : 0;
    uint64_t bytes = spare * lines_per_transfer * BUNDLEGEN_CACHE_LINE;
    return bytes > BUNDLEGEN_SMALL_CALL_BYTES ? bytes : BUNDLEGEN_SMALL_CALL_BYTES;
}

BUNDLEGEN_INTERNAL bundlegen_tuner bundlegen_tuner_cap(bundlegen_tuner tuner, unsigned workers,
                                                       uint64_t now)
{
    tuner.ceiling = workers;
    tuner.ceiling_until = now + BUNDLEGEN_CEILING_TIME;
    tuner.workers = bundlegen_tuner_min(tuner.workers, workers);
    return tuner;
}
