/*
 * Waiting for a worker, once the first spin is over. A waiter sleeps for a sixteenth of the time
 * that it has waited and looks again. So nobody has to wake it, and no wake-up can be lost.
 */
#pragma once

#include "host/pool/pool.h"
#include "transport/mailbox.h"

/* Where a pool insists on workers, how long a call waits to be claimed. */
#define BUNDLEGEN_INSIST_TIME (20 * BUNDLEGEN_MILLISECOND)

/* Gives the enclave's terminal status once no worker can answer any more. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED sgx_status_t bundlegen_wait_check(bundlegen_pool *pool);
BUNDLEGEN_INTERNAL void bundlegen_wait_spin_once(const bundlegen_pool *pool);
/* How long to sleep in a wait that began at `since`. It keeps the pool tuned meanwhile. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED uint64_t bundlegen_wait_sleep_time(bundlegen_pool *pool,
                                                                         uint64_t since);
/* One round of such a wait: a spin at first, and later a sleep. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED void bundlegen_wait_back_off(bundlegen_pool *pool,
                                                                   uint64_t since);

/* Gives whether a worker has claimed the call with the header `sent`. If not, it is withdrawn. */
BUNDLEGEN_INTERNAL BUNDLEGEN_COLD bundlegen_bool bundlegen_wait_for_claim(
    bundlegen_pool *pool, size_t channel, bundlegen_mailbox_sender *sender, uint64_t sent);

/* Gives the header that follows `written`. If none can come, it makes up a reply that says why. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED uint64_t bundlegen_wait_for_turn(bundlegen_pool *pool,
                                                                       bundlegen_slot *slot,
                                                                       uint64_t written);

/* Runs a stream's calls on this thread. If it `blocks`, it goes on until call `number` is done. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED sgx_status_t bundlegen_wait_for_stream(bundlegen_pool *pool,
                                                                             size_t channel,
                                                                             uint64_t number,
                                                                             bundlegen_bool blocks);

/*
 * Runs all that the pool's streams hold now, and waits for workers until `deadline`. The streams'
 * owners deliver the outputs, if they still can.
 */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED void bundlegen_wait_for_all_streams(bundlegen_pool *pool,
                                                                          uint64_t deadline);
