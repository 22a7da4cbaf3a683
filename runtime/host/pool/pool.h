/* A pool serves one enclave in one direction. It is made of channels, workers and a tuner. */
#pragma once

#include "host/pool/channels.h"
#include "host/process.h"

typedef struct bundlegen_pool bundlegen_pool;

/* Bits, so that a test can name several. */
typedef enum {
    BUNDLEGEN_WORKER_ABSENT = 0,
    BUNDLEGEN_WORKER_ASLEEP = 1,
    BUNDLEGEN_WORKER_READY = 2,   /* about to serve */
    BUNDLEGEN_WORKER_SERVING = 4, /* inside the enclave, if it serves ecalls */
    BUNDLEGEN_WORKER_LEAVING = 8, /* serving, and told to end */
    BUNDLEGEN_WORKER_ENDING = 16, /* not serving, and told to end */
    BUNDLEGEN_WORKER_ENDED = 32,  /* its thread has yet to be joined */
    BUNDLEGEN_WORKER_JOINING = 64,
    BUNDLEGEN_WORKER_DETACHED = 128 /* kept by the user's code when it should have ended */
} bundlegen_worker_state;

typedef struct bundlegen_worker {
    bundlegen_pool *pool;
    bundlegen_worker_state state BUNDLEGEN_GUARDED;
    bundlegen_system_thread thread BUNDLEGEN_GUARDED;
    int wake_count;                /* the futex on which it sleeps */
    const bundlegen_slot *awaited; /* atomic: where it waits, outside the enclave, for an ocall */
} bundlegen_worker;

/* What differs between the two directions. */
typedef struct {
    /* Serves a worker's channels for a while. Sets `*is_idle` if that ended for lack of work. */
    sgx_status_t (*serve)(bundlegen_pool *pool, size_t worker, bundlegen_bool *is_idle);
    /* Runs the calls that a ring holds on this thread, and counts them. */
    sgx_status_t (*flush)(bundlegen_pool *pool, size_t channel, uint64_t *calls);
} bundlegen_direction;

struct bundlegen_pool {
    /* Set once, by the handshake at the latest. */
    bundlegen_session *session;
    bundlegen_direction direction;
    uint64_t transition_ns;

    /* Atomic, and changed with the lock. */
    uint64_t tune_at;
    bundlegen_bool wants_workers;
    bundlegen_bool insists;        /* a call waits for a worker that is waking */
    bundlegen_bool is_crowded;     /* it has more callers and workers than CPUs */
    uint64_t joined;               /* worker threads so far */
    bundlegen_trace_reason reason; /* for wanting no worker; kept up only for a tracer */

    uint64_t lost_ns; /* atomic: what callers have spent waiting for a claim */

    uint64_t time_transfer_at; /* atomic: see host/pool/sizes.h */

    uint64_t deferred; /* atomic: ocalls run from queues */

    bundlegen_tuner tuner BUNDLEGEN_GUARDED;
    bundlegen_trace_reason ceiling_reason BUNDLEGEN_GUARDED;
    bundlegen_distance distance BUNDLEGEN_GUARDED; /* at which a worker was last placed */
    uint64_t tuned_at BUNDLEGEN_GUARDED;
    uint64_t recalled_at BUNDLEGEN_GUARDED;
    uint64_t woken BUNDLEGEN_GUARDED;
    bundlegen_worker workers[BUNDLEGEN_MAX_WORKERS];
    bundlegen_channels channels;
};

BUNDLEGEN_INLINE BUNDLEGEN_LOCKED void bundlegen_pool_set_tuner(bundlegen_pool *pool,
                                                                bundlegen_tuner tuner)
{
    pool->tuner = tuner;
    BUNDLEGEN_STORE(pool->wants_workers, tuner.workers != 0);
}
