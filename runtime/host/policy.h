/* How many workers pay off. A pure function of what was measured. */
#ifndef BUNDLEGEN_POLICY_H
#define BUNDLEGEN_POLICY_H

#include <stdint.h>

#define BUNDLEGEN_HAND_OVER_NS 200
#define BUNDLEGEN_SPIN_NS 100000 /* before a worker goes to sleep */
#define BUNDLEGEN_MAX_CREDIT_NS 500000

typedef struct {
    unsigned cpus;    /* less those that other enclaves and the other direction use */
    unsigned callers; /* threads that have called lately */
    unsigned most;    /* workers, by the settings and the free TCSs */
    uint64_t calls_per_second;
    uint64_t work_ns; /* of one call, without its crossing */
    uint64_t gap_ns;  /* between two calls of one thread */
    uint64_t transition_ns;
} bundlegen_load;

/* Calls a second. A caller spins while its worker runs, so each of them needs a CPU. */
static inline uint64_t bundlegen_throughput(const bundlegen_load *load, unsigned workers)
{
    const uint64_t second = 1000000000;
    uint64_t running = load->callers < load->cpus - workers ? load->callers : load->cpus - workers;
    uint64_t crossing = workers ? BUNDLEGEN_HAND_OVER_NS : load->transition_ns;
    uint64_t asked = running * second / (load->gap_ns + load->work_ns + crossing + 1);
    uint64_t served = workers * second / (load->work_ns + BUNDLEGEN_HAND_OVER_NS / 2);
    return workers && served < asked ? served : asked;
}

static inline unsigned bundlegen_plan_workers(const bundlegen_load *load)
{
    /* A spinning worker must save callers a twentieth of a CPU, and raise their pace by a tenth. */
    if (load->cpus < 2 || load->calls_per_second * load->transition_ns < 50000000)
        return 0;
    unsigned best = 0;
    uint64_t to_beat = bundlegen_throughput(load, 0) / 10 * 11;
    for (unsigned workers = 1; workers <= load->most && workers < load->cpus; workers++) {
        uint64_t throughput = bundlegen_throughput(load, workers);
        if (throughput > to_beat) {
            best = workers;
            to_beat = throughput + throughput / 50; /* one more has to earn its CPU too */
        }
    }
    return best;
}

/*
 * What workers have lately saved, less what waking them cost. It sinks where other programs keep
 * the CPUs busy, since a woken worker then spins in its caller's place. Below 0, they should rest.
 */
static inline int64_t bundlegen_settle_credit(int64_t credit, uint64_t served, uint64_t wakes,
                                              uint64_t transition_ns)
{
    credit += (int64_t)(served * transition_ns) - (int64_t)(wakes * BUNDLEGEN_SPIN_NS);
    return credit < BUNDLEGEN_MAX_CREDIT_NS ? credit : BUNDLEGEN_MAX_CREDIT_NS;
}

#endif
