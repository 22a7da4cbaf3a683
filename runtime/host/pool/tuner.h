/* Decides how many workers pay off. It is a pure function of what was measured. */
#pragma once

#include "abi/trace_hooks.h"
#include "port/host_system.h"

#define BUNDLEGEN_HAND_OVER_NS 200 /* between CPUs that share a cache */
#define BUNDLEGEN_SPIN_NS 100000   /* before a waiting thread goes to sleep */

/* Between a worker and its caller. */
typedef enum { BUNDLEGEN_SAME_CACHE, BUNDLEGEN_SAME_NODE, BUNDLEGEN_OTHER_NODE } bundlegen_distance;

typedef struct {
    uint64_t now;
    bundlegen_bool insists; /* on workers wherever one can run, unless that costs too much */
    bundlegen_bool forces;  /* a worker for each caller, whatever it costs */
    unsigned cpus;          /* less those that other enclaves and the other direction use */
    unsigned most;          /* workers, by the settings */
    unsigned callers;       /* threads that have called lately */
    unsigned streams;       /* that are in use */
    uint64_t calls_per_second;
    uint64_t work_ns; /* of one call, without its crossing */
    uint64_t gap_ns;  /* between two calls of one thread */
    uint64_t transition_ns;
    uint64_t served;        /* all calls that workers have run so far */
    uint64_t woken;         /* all times that one was woken */
    uint64_t fresh_calls;   /* on any path, since the last sample */
    uint64_t fresh_lost_ns; /* what insisting has cost in that time */
    uint64_t elapsed_ns;
    bundlegen_distance distance;
} bundlegen_tuner_sample;

/* It starts as all zeros. */
typedef struct {
    unsigned workers; /* the decision */
    bundlegen_bool insists;
    bundlegen_bool has_given_in; /* insisting has cost too much of late */
    uint64_t insisting_debt_ns;
    unsigned shrink_votes; /* samples in a row that asked for fewer */
    uint64_t debt_ns;      /* what waking workers has lately cost, less what they saved */
    uint64_t served, woken;
    uint64_t rest_until;
    unsigned ceiling;
    uint64_t ceiling_until;
} bundlegen_tuner;

BUNDLEGEN_INTERNAL bundlegen_tuner bundlegen_tuner_step(bundlegen_tuner tuner,
                                                        const bundlegen_tuner_sample *sample);

/*
 * Why a step with this sample has wanted no worker. `limit` is the reason for the most workers
 * that it was allowed.
 */
BUNDLEGEN_INTERNAL bundlegen_trace_reason bundlegen_tuner_explain(
    bundlegen_tuner tuner, const bundlegen_tuner_sample *sample, bundlegen_trace_reason limit);

/* The most bytes of buffers with which a worker pays, if a cache line takes `transfer_ns`. */
BUNDLEGEN_INTERNAL uint64_t bundlegen_tuner_most_bytes(uint64_t transition_ns,
                                                       uint64_t transfer_ns);

/* Allows no more than so many workers for a while, for lack of TCSs or of threads. */
BUNDLEGEN_INTERNAL bundlegen_tuner bundlegen_tuner_cap(bundlegen_tuner tuner, unsigned workers,
                                                       uint64_t now);
