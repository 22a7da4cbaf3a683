/* The life of worker threads. None outlives its enclave, or keeps a TCS that a caller needs. */
#pragma once

#include "host/pool/pool.h"

#define BUNDLEGEN_WORKERS_AWAKE (BUNDLEGEN_WORKER_READY | BUNDLEGEN_WORKER_SERVING)

/* How many are in one of those states. The calling thread does not count, nor one that waits for
 * it. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED unsigned bundlegen_workers_count(const bundlegen_pool *pool,
                                                                     unsigned states);
/* Whether some other thread may be running a call of this pool. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED bundlegen_bool
bundlegen_workers_are_serving(const bundlegen_pool *pool);

/* Shares the active channels out among as many workers as the tuner wants. It wakes none. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_workers_assign(bundlegen_pool *pool);
/* Starts or wakes the worker that has this channel, if any has. */
BUNDLEGEN_INTERNAL BUNDLEGEN_RELOCKS void bundlegen_workers_wake(bundlegen_pool *pool,
                                                                 size_t channel);

/* Has each finish its present call and come out. It then goes back in, unless a fork is under way.
 */
BUNDLEGEN_INTERNAL void bundlegen_workers_recall(bundlegen_pool *pool);
/* After a fork, in the parent. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_workers_resume(bundlegen_pool *pool);

/* Its thread is ending, because of `status` or within the user's code. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_workers_finish(bundlegen_worker *worker,
                                                                  sgx_status_t status);

/* Tells all to end, and does not wait. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_workers_retire(bundlegen_pool *pool);
/* Ends all. One that the user's code keeps past `deadline` is left to end by itself. */
BUNDLEGEN_INTERNAL BUNDLEGEN_RELOCKS void bundlegen_workers_stop(bundlegen_pool *pool,
                                                                 uint64_t deadline);

/*
 * After a lack of TCSs: ends workers until one has given its TCS back, and gives whether another
 * try makes sense. `joined` is the pool's count from before the try that failed.
 */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED BUNDLEGEN_COLD bundlegen_bool
bundlegen_workers_free_tcs(bundlegen_pool *pool, uint64_t joined);
