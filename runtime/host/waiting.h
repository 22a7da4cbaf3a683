/*
 * Waiting for a worker, once spinning has gone on too long. A waiter sleeps for a sixteenth of the
 * time that it has waited and looks again, so nobody has to wake it, and no wake-up can be lost.
 */
#ifndef BUNDLEGEN_WAITING_H
#define BUNDLEGEN_WAITING_H

#include "host/tuning.h"

/* With BUNDLEGEN_MODE_SWITCHLESS, how long a call waits to be taken. */
#define BUNDLEGEN_LONG_PATIENCE (20 * BUNDLEGEN_MILLISECOND)

/* Gives the enclave's fate once no worker can answer any more. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_doze(bundlegen_pool *pool, uint64_t since)
{
    uint64_t now = bundlegen_now(), waited = now - since;
    sgx_status_t fate = BUNDLEGEN_ACQUIRE(pool->session->fate);
    if (fate) {
        bundlegen_lock_all();
        bundlegen_bool is_served = bundlegen_is_served(pool);
        bundlegen_unlock_all();
        if (!is_served)
            return fate;
    }
    if (waited > BUNDLEGEN_SPIN_NS) {
        bundlegen_tune_if_due(pool, now);
        bundlegen_sleep(bundlegen_size_min(waited / 16, 4 * BUNDLEGEN_MILLISECOND));
    } else if (BUNDLEGEN_LOAD(pool->is_crowded)) {
        bundlegen_yield();
    } else {
        bundlegen_port_pause();
    }
    return SGX_SUCCESS;
}

/* For a call that a worker has taken. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_await_reply(bundlegen_pool *pool,
                                                      const bundlegen_slot *slot)
{
    sgx_status_t fate = SGX_SUCCESS;
    for (uint64_t since = bundlegen_now();
         !bundlegen_wire_is_reply(BUNDLEGEN_ACQUIRE(slot->header));) {
        BUNDLEGEN_TRY(fate);
        fate = bundlegen_doze(pool, since);
    }
    return SGX_SUCCESS;
}

/* Runs a stream's calls up to `number` on this thread, or waits while a worker does. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_settle(bundlegen_pool *pool, size_t channel,
                                                 uint64_t number, bundlegen_bool blocks)
{
    const bundlegen_ring *ring = &pool->exchange->rings[channel % BUNDLEGEN_RINGS];
    const bundlegen_slot *slot = &ring->slots[number % BUNDLEGEN_RING_SLOTS];
    bundlegen_bool insists = bundlegen_mode_now() == BUNDLEGEN_MODE_SWITCHLESS;
    uint64_t since = bundlegen_now();
    while (bundlegen_wire_is_request(BUNDLEGEN_ACQUIRE(slot->header), number)) {
        bundlegen_bool is_coming = insists &&
                                   bundlegen_channel_has_worker(pool->exchange, channel) &&
                                   bundlegen_now() - since < BUNDLEGEN_LONG_PATIENCE;
        uint64_t calls = 0;
        if (!is_coming && BUNDLEGEN_ACQUIRE(ring->ticket) % 2 == 0) {
            sgx_status_t status = pool->flush(pool, channel, &calls);
            if (status != SGX_ERROR_OUT_OF_TCS)
                BUNDLEGEN_TRY(status);
            __atomic_fetch_add(&pool->meters[channel].fallback, calls, __ATOMIC_RELEASE);
        }
        if (!blocks)
            break;
        if (!calls)
            BUNDLEGEN_TRY(bundlegen_doze(pool, since));
    }
    return SGX_SUCCESS;
}

/* Runs all that the pool's streams hold now. Their owners deliver the outputs, if they still can.
 */
BUNDLEGEN_INTERNAL void bundlegen_settle_all(bundlegen_pool *pool)
{
    for (size_t channel = BUNDLEGEN_MAILBOXES; pool->exchange && channel < BUNDLEGEN_CHANNELS;
         channel++) {
        const bundlegen_ring *ring = &pool->exchange->rings[channel % BUNDLEGEN_RINGS];
        uint64_t taken = BUNDLEGEN_ACQUIRE(ring->ticket) / 2, last = taken;
        while (last - taken < BUNDLEGEN_RING_SLOTS &&
               BUNDLEGEN_ACQUIRE(ring->slots[(last + 1) % BUNDLEGEN_RING_SLOTS].header) >> 32 ==
                   (uint32_t)(last + 1))
            last++;
        bundlegen_settle(pool, channel, last, 1);
    }
}

#endif
