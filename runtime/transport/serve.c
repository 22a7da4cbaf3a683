#include "transport/serve.h"

#include "transport/channel.h"
#include "transport/slot.h"

/* A destroy waits for threads inside, so even a busy worker leaves after this many rounds. */
#define BUNDLEGEN_SERVE_ROUNDS 65536
/* The most calls of a ring that are claimed at once. */
#define BUNDLEGEN_SERVE_RUN_LENGTH 32

/* Gives the number of calls that it ran. */
BUNDLEGEN_INLINE size_t bundlegen_serve_mailbox(bundlegen_server *server,
                                                bundlegen_host_ptr mailbox, size_t channel)
{
    bundlegen_host_ptr ticket = BUNDLEGEN_HOST_MEMBER(mailbox, bundlegen_mailbox, ticket);
    bundlegen_host_ptr slot = BUNDLEGEN_HOST_MEMBER(mailbox, bundlegen_mailbox, slot);
    /* The ticket is read first: if it is still the same at the swap, so is the call. */
    uint64_t last = bundlegen_port_load(ticket);
    uint64_t header = bundlegen_slot_header(slot);
    if (!bundlegen_wire_is_request(header, last / 2 + 1) || bundlegen_port_has_crashed())
        return 0;
    /* The caller's bundlegen_mailbox_withdraw may win this. */
    if (!bundlegen_port_swap(ticket, last, bundlegen_wire_ticket(header)))
        return 0;
    bundlegen_slot_reply(slot, header,
                         bundlegen_port_handle_request(server, channel, slot, header));
    return 1;
}

/* Claims a run of calls at once, so that their cache lines are fetched side by side. */
static size_t bundlegen_serve_ring(bundlegen_server *server, bundlegen_host_ptr ring,
                                   size_t channel)
{
    uint64_t headers[BUNDLEGEN_SERVE_RUN_LENGTH];
    bundlegen_host_ptr ticket = BUNDLEGEN_HOST_MEMBER(ring, bundlegen_ring, ticket);
    uint64_t last = bundlegen_port_load(ticket);
    uint64_t first = last / 2 + 1;
    size_t count = 0;
    for (; last % 2 == 0 && count < BUNDLEGEN_SERVE_RUN_LENGTH; count++) {
        headers[count] = bundlegen_slot_header(bundlegen_channel_ring_slot(ring, first + count));
        if (!bundlegen_wire_is_request(headers[count], first + count))
            break;
    }
    /* An odd ticket keeps other threads out, and so the calls in order. */
    if (!count || bundlegen_port_has_crashed() ||
        !bundlegen_port_swap(ticket, last, last + 2 * count + 1))
        return 0;
    for (size_t i = 0; i < count; i++) {
        bundlegen_host_ptr slot = bundlegen_channel_ring_slot(ring, first + i);
        sgx_status_t status = bundlegen_port_handle_request(server, channel, slot, headers[i]);
        bundlegen_slot_reply(slot, headers[i], status);
    }
    /* Releases the effects of these calls to the swap above, in whichever thread runs the next. */
    bundlegen_port_store(ticket, last + 2 * count);
    return count;
}

BUNDLEGEN_INTERNAL size_t bundlegen_serve_flush(bundlegen_server *server, bundlegen_host_ptr ring,
                                                size_t channel)
{
    size_t total = 0;
    for (size_t run = 0; run < BUNDLEGEN_RING_SLOTS / BUNDLEGEN_SERVE_RUN_LENGTH; run++)
        total += bundlegen_serve_ring(server, ring, channel);
    return total;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_serve_channels(bundlegen_server *server,
                                                           bundlegen_host_ptr shared, size_t worker)
{
    uint64_t leave_count = BUNDLEGEN_CHANNEL_SETTING(shared, leave_count);
    uint64_t spin_pauses = BUNDLEGEN_CHANNEL_SETTING(shared, spin_pauses);
    uint64_t idle_rounds = 0;
    for (size_t round = 0; round < BUNDLEGEN_SERVE_ROUNDS; round++) {
        uint64_t channels = BUNDLEGEN_CHANNEL_SETTING(shared, worker_channels[worker]);
        if (!channels || BUNDLEGEN_CHANNEL_SETTING(shared, leave_count) != leave_count)
            break;
        size_t served = 0;
        for (; channels; channels &= channels - 1) {
            size_t channel = (size_t)__builtin_ctzll(channels);
            if (channel < BUNDLEGEN_MAILBOXES)
                served += bundlegen_serve_mailbox(
                    server, bundlegen_channel_mailbox(shared, channel), channel);
            else
                served +=
                    bundlegen_serve_ring(server, bundlegen_channel_ring(shared, channel), channel);
        }
        if (round % 64 == 0 && bundlegen_port_has_crashed())
            break;
        bundlegen_port_between_rounds(server);
        idle_rounds = served ? 0 : idle_rounds + 1;
        if (idle_rounds > spin_pauses)
            return 1;
        if (!served)
            bundlegen_port_pause();
    }
    return 0;
}
