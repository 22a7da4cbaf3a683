/*
 * Waiting for a worker, once the first spin is over. A waiter sleeps for a sixteenth of the time
 * that it has waited and looks again. So nobody has to wake it, and no wake-up can be lost.
 */
#pragma once

#include "host/pool/pool.h"

/* With BUNDLEGEN_MODE_SWITCHLESS, how long a call waits to be claimed. */
#define BUNDLEGEN_INSIST_TIME (20 * BUNDLEGEN_MILLISECOND)

/* For a call that a worker has claimed. It fails only if no reply can come any more. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED sgx_status_t bundlegen_wait_for_reply(bundlegen_pool *pool,
                                                                            bundlegen_slot *slot);

/* Runs a stream's calls on this thread. If it `blocks`, it goes on until call `number` is done. */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED sgx_status_t bundlegen_wait_for_stream(bundlegen_pool *pool,
                                                                             size_t channel,
                                                                             uint64_t number,
                                                                             bundlegen_bool blocks);

/* Runs all that the pool's streams hold now. Their owners deliver the outputs, if they still can.
 */
BUNDLEGEN_INTERNAL BUNDLEGEN_UNLOCKED void bundlegen_wait_for_all_streams(bundlegen_pool *pool);
