#include "host/pool/wait.h"

#include "host/pool/schedule.h"
#include "host/pool/workers.h"
#include "host/session.h"
#include "transport/slot.h"

/* One round of a wait. Gives the enclave's terminal status once no worker can answer any more. */
static BUNDLEGEN_UNLOCKED sgx_status_t bundlegen_wait_back_off(bundlegen_pool *pool, uint64_t since)
{
    sgx_status_t terminal_status = BUNDLEGEN_LOAD(pool->session->terminal_status);
    if (terminal_status) {
        bundlegen_lock_take();
        bundlegen_bool may_answer = bundlegen_workers_are_serving(pool);
        bundlegen_lock_drop();
        if (!may_answer)
            return terminal_status;
    }
    uint64_t now = bundlegen_system_now(), waited = now - since;
    if (waited > BUNDLEGEN_SPIN_NS) {
        bundlegen_schedule_tune_if_due(pool, now);
        bundlegen_system_sleep(bundlegen_size_min(waited / 16, 4 * BUNDLEGEN_MILLISECOND));
    } else if (BUNDLEGEN_LOAD(pool->is_crowded)) {
        bundlegen_system_yield();
    } else {
        bundlegen_port_pause();
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_wait_for_reply(bundlegen_pool *pool, bundlegen_slot *slot)
{
    uint64_t since = bundlegen_system_now();
    sgx_status_t status = SGX_SUCCESS;
    /* After a failure it looks once more, for a reply that the last worker has left. */
    while (!bundlegen_wire_is_reply(bundlegen_slot_header(slot))) {
        BUNDLEGEN_TRY(status);
        status = bundlegen_wait_back_off(pool, since);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_wait_for_stream(bundlegen_pool *pool, size_t channel,
                                                          uint64_t number, bundlegen_bool blocks)
{
    bundlegen_ring *ring = bundlegen_channels_ring(&pool->channels, channel);
    bundlegen_slot *slot = &ring->slots[number % BUNDLEGEN_RING_SLOTS];
    bundlegen_bool insists = bundlegen_process_mode() == BUNDLEGEN_MODE_SWITCHLESS;
    uint64_t since = bundlegen_system_now();
    while (bundlegen_wire_is_request(bundlegen_slot_header(slot), number)) {
        bundlegen_bool expects_worker =
            insists && bundlegen_channel_has_worker(pool->channels.shared, channel) &&
            bundlegen_system_now() - since < BUNDLEGEN_INSIST_TIME;
        bundlegen_bool is_running = BUNDLEGEN_LOAD(ring->ticket) % 2;
        uint64_t calls = 0;
        if (!expects_worker && !is_running) {
            sgx_status_t status = pool->direction.flush(pool, channel, &calls);
            if (status != SGX_ERROR_OUT_OF_TCS)
                BUNDLEGEN_TRY(status);
            /* Releases the ticket's advance to bundlegen_channels_count_served. */
            __atomic_fetch_add(&pool->channels.meters[channel].fallback, calls, __ATOMIC_RELEASE);
        }
        if (!blocks)
            break;
        if (!calls)
            BUNDLEGEN_TRY(bundlegen_wait_back_off(pool, since));
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL void bundlegen_wait_for_all_streams(bundlegen_pool *pool)
{
    if (!pool->channels.shared)
        return;
    for (size_t channel = BUNDLEGEN_MAILBOXES; channel < BUNDLEGEN_CHANNELS; channel++) {
        const bundlegen_ring *ring = bundlegen_channels_ring(&pool->channels, channel);
        bundlegen_wait_for_stream(pool, channel, bundlegen_channels_last_submitted(ring), 1);
    }
}
