#include "host/pool/wait.h"

#include "host/pool/schedule.h"
#include "host/pool/workers.h"
#include "host/session.h"
#include "transport/slot.h"

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_wait_check(bundlegen_pool *pool)
{
    sgx_status_t terminal_status = BUNDLEGEN_LOAD(pool->session->terminal_status);
    if (!terminal_status)
        return SGX_SUCCESS;
    bundlegen_lock_take();
    bundlegen_bool may_answer = bundlegen_workers_are_serving(pool);
    bundlegen_lock_drop();
    return may_answer ? SGX_SUCCESS : terminal_status;
}

BUNDLEGEN_INTERNAL void bundlegen_wait_spin_once(const bundlegen_pool *pool)
{
    if (BUNDLEGEN_LOAD(pool->is_crowded))
        bundlegen_system_yield();
    else
        bundlegen_port_pause();
}

BUNDLEGEN_INTERNAL uint64_t bundlegen_wait_sleep_time(bundlegen_pool *pool, uint64_t since)
{
    uint64_t now = bundlegen_system_now();
    bundlegen_schedule_tune_if_due(pool, now);
    return bundlegen_size_min((now - since) / 16, 4 * BUNDLEGEN_MILLISECOND);
}

BUNDLEGEN_INTERNAL void bundlegen_wait_back_off(bundlegen_pool *pool, uint64_t since)
{
    if (bundlegen_system_now() - since > BUNDLEGEN_SPIN_NS)
        bundlegen_system_sleep(bundlegen_wait_sleep_time(pool, since));
    else
        bundlegen_wait_spin_once(pool);
}

/* Under `bundlegen verify`, a call outwaits a busy machine, and wakes a worker that fell asleep. */
static BUNDLEGEN_COLD void bundlegen_wait_for_forced_claim(bundlegen_pool *pool, size_t channel,
                                                           uint64_t sent)
{
    /* It halves when it runs out, since every worker may be blocked for good. */
    static uint64_t patience = BUNDLEGEN_SECOND;
    bundlegen_mailbox *mailbox = &pool->channels.shared->mailboxes[channel];
    uint64_t since = bundlegen_system_now(), limit = BUNDLEGEN_LOAD(patience);
    while (!bundlegen_mailbox_is_claimed(mailbox, sent) && BUNDLEGEN_LOAD(pool->insists)) {
        if (bundlegen_system_now() - since > limit) {
            BUNDLEGEN_STORE(patience, limit / 2);
            return;
        }
        bundlegen_schedule_wake_if_needed(pool, channel);
        bundlegen_system_yield();
    }
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_wait_for_claim(bundlegen_pool *pool, size_t channel,
                                                           bundlegen_mailbox_sender *sender,
                                                           uint64_t sent)
{
    bundlegen_mailbox *mailbox = &pool->channels.shared->mailboxes[channel];
    if (bundlegen_process.verify.is_on)
        bundlegen_wait_for_forced_claim(pool, channel, sent);
    bundlegen_bool insists = BUNDLEGEN_LOAD(pool->insists);
    uint64_t since = bundlegen_system_now(), waited = 0;
    while (!bundlegen_mailbox_is_claimed(mailbox, sent) &&
           bundlegen_channel_has_worker(pool->channels.shared, channel)) {
        /* The worker may be waiting for this very CPU. */
        if (insists || BUNDLEGEN_LOAD(pool->is_crowded))
            bundlegen_system_yield();
        waited = bundlegen_system_now() - since;
        if (!insists || waited > BUNDLEGEN_INSIST_TIME)
            break;
    }
    if (insists && waited) {
        BUNDLEGEN_ADD(pool->lost_ns, waited);
        bundlegen_schedule_tune_if_due(pool, since + waited);
    }
    return bundlegen_mailbox_is_claimed(mailbox, sent) ||
           !bundlegen_mailbox_withdraw(sender, mailbox, sent);
}

BUNDLEGEN_INTERNAL uint64_t bundlegen_wait_for_turn(bundlegen_pool *pool, bundlegen_slot *slot,
                                                    uint64_t written)
{
    uint64_t seen = bundlegen_slot_spin_while(slot, written,
                                              BUNDLEGEN_LOAD(pool->channels.shared->claim_pauses));
    if (BUNDLEGEN_LIKELY(seen != written))
        return seen;
    uint64_t since = bundlegen_system_now();
    /* After a failure it looks once more, for a reply that the last worker has left. */
    for (sgx_status_t failure = SGX_SUCCESS; (seen = bundlegen_slot_header(slot)) == written;) {
        if (failure != SGX_SUCCESS) {
            slot->payload.answer = 0;
            return bundlegen_wire_header(0, BUNDLEGEN_REPLY, failure);
        }
        failure = bundlegen_wait_check(pool);
        bundlegen_wait_back_off(pool, since);
    }
    return seen;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_wait_for_stream(bundlegen_pool *pool, size_t channel,
                                                          uint64_t number, bundlegen_bool blocks)
{
    bundlegen_ring *ring = bundlegen_channels_ring(&pool->channels, channel);
    bundlegen_slot *slot = &ring->slots[number % BUNDLEGEN_RING_SLOTS];
    bundlegen_bool insists = BUNDLEGEN_LOAD(pool->insists);
    uint64_t since = bundlegen_system_now(), last_round = since;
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
        if (!calls) {
            BUNDLEGEN_TRY(bundlegen_wait_check(pool));
            bundlegen_wait_back_off(pool, since);
        }
        uint64_t now = bundlegen_system_now();
        if (expects_worker && !is_running)
            BUNDLEGEN_ADD(pool->lost_ns, now - last_round);
        last_round = now;
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL void bundlegen_wait_for_all_streams(bundlegen_pool *pool, uint64_t deadline)
{
    if (!pool->channels.shared)
        return;
    for (size_t channel = BUNDLEGEN_MAILBOXES; channel < BUNDLEGEN_CHANNELS; channel++) {
        const bundlegen_ring *ring = bundlegen_channels_ring(&pool->channels, channel);
        uint64_t last = bundlegen_channels_last_submitted(ring), since = bundlegen_system_now();
        const bundlegen_word *header = &ring->slots[last % BUNDLEGEN_RING_SLOTS].header;
        while (bundlegen_wait_for_stream(pool, channel, last, 0) == SGX_SUCCESS &&
               bundlegen_wire_is_request(BUNDLEGEN_LOAD(*header), last) &&
               bundlegen_wait_check(pool) == SGX_SUCCESS && bundlegen_system_now() < deadline)
            bundlegen_wait_back_off(pool, since);
    }
}
