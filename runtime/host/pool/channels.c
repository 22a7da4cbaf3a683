#include "host/pool/channels.h"

#include "host/process.h"
#include "transport/channel.h"
#include "transport/slot.h"

BUNDLEGEN_INTERNAL void bundlegen_channels_map(bundlegen_channels *channels)
{
    channels->shared = bundlegen_system_map(sizeof *channels->shared, BUNDLEGEN_MAP_PRIVATE);
    channels->barred = bundlegen_process.verify.is_on ? BUNDLEGEN_ALL_RINGS : 0;
    if (!channels->shared)
        return;
    channels->shared->process = (uint64_t)BUNDLEGEN_LOAD(bundlegen_process.id);
    channels->shared->most_bytes = UINT64_MAX;
    channels->shared->wants_consulting =
        bundlegen_process.verify.is_on || bundlegen_process.verifies_caches;
}

BUNDLEGEN_INTERNAL void bundlegen_channels_unmap(bundlegen_channels *channels)
{
    if (!channels->shared)
        return;
    for (size_t channel = 0; channel < BUNDLEGEN_CHANNELS; channel++) {
        void *staging = bundlegen_channel_staging(channels->shared, channel);
        if (staging)
            bundlegen_system_unmap(staging, BUNDLEGEN_STAGING_BYTES);
    }
    bundlegen_system_unmap(channels->shared, sizeof *channels->shared);
}

BUNDLEGEN_INTERNAL void *bundlegen_channels_get_staging(bundlegen_channel_memory *shared,
                                                        size_t channel)
{
    void *staging = bundlegen_channel_staging(shared, channel);
    if (BUNDLEGEN_LIKELY(staging))
        return staging;
    staging = bundlegen_system_map(BUNDLEGEN_STAGING_BYTES, BUNDLEGEN_MAP_PRIVATE);
    bundlegen_channels_set(&shared->infos[channel].staging, (uintptr_t)staging);
    return staging;
}

static void bundlegen_channels_fail_call(bundlegen_slot *slot)
{
    if (bundlegen_wire_is_reply(slot->header))
        return;
    slot->payload.answer = 0;
    bundlegen_slot_reply(slot, slot->header, SGX_ERROR_ENCLAVE_LOST);
}

BUNDLEGEN_INTERNAL void bundlegen_channels_fail_pending(bundlegen_channels *channels)
{
    for (size_t channel = 0; channel < BUNDLEGEN_MAILBOXES; channel++) {
        bundlegen_mailbox *mailbox = &channels->shared->mailboxes[channel];
        bundlegen_channels_fail_call(&mailbox->slot);
        bundlegen_channels_set(&mailbox->ticket, bundlegen_wire_ticket(mailbox->slot.header));
    }
    for (size_t channel = BUNDLEGEN_MAILBOXES; channel < BUNDLEGEN_CHANNELS; channel++) {
        bundlegen_ring *ring = bundlegen_channels_ring(channels, channel);
        uint64_t last = bundlegen_channels_last_submitted(ring);
        for (size_t i = 0; last && i < BUNDLEGEN_RING_SLOTS; i++)
            bundlegen_channels_fail_call(&ring->slots[i]);
        bundlegen_channels_set(&ring->ticket, 2 * last);
    }
}

BUNDLEGEN_INTERNAL size_t bundlegen_channels_take(bundlegen_channels *channels, uint64_t among,
                                                  const void *thread)
{
    uint64_t available = among & ~channels->taken;
    if (!available)
        return BUNDLEGEN_NO_CHANNEL;
    size_t channel = (size_t)__builtin_ctzll(available);
    BUNDLEGEN_STORE(channels->taken, channels->taken | bundlegen_wire_channel_bit(channel));
    channels->uses[channel].thread = thread;
    return channel;
}

BUNDLEGEN_INTERNAL void bundlegen_channels_return(bundlegen_channels *channels, size_t channel)
{
    BUNDLEGEN_STORE(channels->taken, channels->taken & ~bundlegen_wire_channel_bit(channel));
}

BUNDLEGEN_INTERNAL uint64_t bundlegen_channels_count_served(const bundlegen_channels *channels,
                                                            size_t channel)
{
    const bundlegen_meter *meter = &channels->meters[channel];
    if (!(bundlegen_wire_channel_bit(channel) & BUNDLEGEN_ALL_RINGS))
        return BUNDLEGEN_LOAD(meter->switchless);
    if (!channels->uses[channel].active_at) /* spares the page of a ring never used */
        return 0;
    /* Acquires the ticket's advance from bundlegen_wait_for_stream, so this cannot be negative. */
    uint64_t flushed = BUNDLEGEN_ACQUIRE(meter->fallback);
    return BUNDLEGEN_LOAD(bundlegen_channels_ring(channels, channel)->ticket) / 2 - flushed;
}

BUNDLEGEN_INTERNAL void bundlegen_channels_sample(bundlegen_channels *channels, uint64_t since,
                                                  bundlegen_tuner_sample *sample)
{
    uint64_t mailbox_calls = 0;
    channels->active = 0;
    for (size_t channel = 0; channel < BUNDLEGEN_CHANNELS; channel++) {
        bundlegen_channel_use *use = &channels->uses[channel];
        const bundlegen_meter *meter = &channels->meters[channel];
        uint64_t served = bundlegen_channels_count_served(channels, channel);
        uint64_t fresh = served + BUNDLEGEN_LOAD(meter->fallback) - use->calls;
        sample->served += served;
        use->calls += fresh;
        sample->fresh_calls += fresh;
        if (fresh)
            use->active_at = sample->now;
        if (!use->active_at)
            continue;
        bundlegen_bool is_active = sample->now - use->active_at < BUNDLEGEN_LATELY;
        if (channel < BUNDLEGEN_MAILBOXES) {
            sample->work_ns += fresh * BUNDLEGEN_LOAD(meter->work_ns);
            sample->gap_ns += fresh * BUNDLEGEN_LOAD(meter->gap_ns);
            mailbox_calls += fresh;
        } else if (bundlegen_channel_has_worker(channels->shared, channel)) {
            is_active = 1; /* the stream may be in the middle of long calls */
        }
        if (is_active)
            channels->active |= bundlegen_wire_channel_bit(channel);
    }
    channels->active &= ~BUNDLEGEN_LOAD(channels->barred);
    sample->callers = (unsigned)__builtin_popcountll(channels->active & BUNDLEGEN_ALL_MAILBOXES);
    sample->streams = (unsigned)__builtin_popcountll(channels->active & BUNDLEGEN_ALL_RINGS);
    if (mailbox_calls) {
        sample->work_ns /= mailbox_calls;
        sample->gap_ns /= mailbox_calls;
    }
    uint64_t microseconds = (sample->now - since) / BUNDLEGEN_MICROSECOND + 1;
    sample->calls_per_second = mailbox_calls * 1000000 / microseconds;
}

BUNDLEGEN_INTERNAL uint64_t bundlegen_channels_last_submitted(const bundlegen_ring *ring)
{
    uint64_t claimed = BUNDLEGEN_LOAD(ring->ticket) / 2;
    uint64_t last = claimed;
    for (; last - claimed < BUNDLEGEN_RING_SLOTS; last++) {
        uint64_t header = BUNDLEGEN_LOAD(ring->slots[(last + 1) % BUNDLEGEN_RING_SLOTS].header);
        if (bundlegen_wire_number(header) != (uint32_t)(last + 1))
            break;
    }
    return last;
}
