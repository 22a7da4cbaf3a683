/* A worker's loop, the same on both sides. Needs a side's boundary.h. */
#ifndef BUNDLEGEN_SERVE_H
#define BUNDLEGEN_SERVE_H

#include "common/function.h"
#include "common/wire.h"

/* A destroy waits for threads inside, so even a busy worker leaves after this many rounds. */
#define BUNDLEGEN_STAY_ROUNDS 65536
#define BUNDLEGEN_RUN_LENGTH 32

typedef struct bundlegen_server bundlegen_server;

/* Each side supplies these: to do what a slot asks, and what it has to between rounds. */
static inline sgx_status_t bundlegen_perform(bundlegen_server *server, size_t channel,
                                             bundlegen_slot *slot, uint64_t header);
static inline void bundlegen_between_rounds(bundlegen_server *server);

BUNDLEGEN_HOT void bundlegen_reply(bundlegen_slot *slot, uint64_t request, sgx_status_t status)
{
    /* Releases the outputs to the caller's load of the header. */
    bundlegen_peer_store(&slot->header, bundlegen_header(request >> 32, BUNDLEGEN_REPLY, status));
}

BUNDLEGEN_HOT size_t bundlegen_serve_mailbox(bundlegen_server *server, bundlegen_mailbox *mailbox,
                                             size_t channel)
{
    /* The ticket is read first: if it is still the same below, so is the call. */
    uint64_t ticket = bundlegen_peer_load(&mailbox->ticket);
    uint64_t header = bundlegen_peer_load(&mailbox->slot.header);
    if (!bundlegen_is_request(header, ticket / 2 + 1) || bundlegen_has_crashed() ||
        !bundlegen_peer_swap(&mailbox->ticket, ticket, ticket + 2))
        return 0;
    bundlegen_reply(&mailbox->slot, header,
                    bundlegen_perform(server, channel, &mailbox->slot, header));
    return 1;
}

/* Claims a run of calls at once, so that their lines are fetched side by side. */
BUNDLEGEN_STATIC size_t bundlegen_serve_ring(bundlegen_server *server, bundlegen_ring *ring,
                                             size_t channel)
{
    uint64_t headers[BUNDLEGEN_RUN_LENGTH];
    uint64_t ticket = bundlegen_peer_load(&ring->ticket);
    uint64_t first = ticket / 2 + 1;
    size_t count = 0;
    for (; ticket % 2 == 0 && count < BUNDLEGEN_RUN_LENGTH; count++) {
        headers[count] =
            bundlegen_peer_load(&ring->slots[(first + count) % BUNDLEGEN_RING_SLOTS].header);
        if (!bundlegen_is_request(headers[count], first + count))
            break;
    }
    if (!count || bundlegen_has_crashed() ||
        !bundlegen_peer_swap(&ring->ticket, ticket, ticket + 2 * count + 1))
        return 0;
    for (size_t i = 0; i < count; i++) {
        bundlegen_slot *slot = &ring->slots[(first + i) % BUNDLEGEN_RING_SLOTS];
        bundlegen_reply(slot, headers[i], bundlegen_perform(server, channel, slot, headers[i]));
    }
    bundlegen_peer_store(&ring->ticket, ticket + 2 * count);
    return count;
}

/* Runs what a stream holds, for its owner, and gives the number of calls. */
BUNDLEGEN_STATIC size_t bundlegen_flush(bundlegen_server *server, bundlegen_ring *ring,
                                        size_t channel)
{
    size_t total = 0;
    for (size_t run = 0; run < BUNDLEGEN_RING_SLOTS / BUNDLEGEN_RUN_LENGTH; run++)
        total += bundlegen_serve_ring(server, ring, channel);
    return total;
}

/* Gives 1 if it ended for lack of work. */
BUNDLEGEN_STATIC bundlegen_bool bundlegen_serve(bundlegen_server *server,
                                                bundlegen_exchange *exchange, size_t worker)
{
    uint64_t recall = bundlegen_peer_load(&exchange->recall);
    uint64_t spin_limit = bundlegen_peer_load(&exchange->spin_limit);
    uint64_t idle = 0;
    for (size_t round = 0; round < BUNDLEGEN_STAY_ROUNDS; round++) {
        uint64_t channels = bundlegen_peer_load(&exchange->orders[worker]);
        if (!channels || bundlegen_peer_load(&exchange->recall) != recall)
            break;
        size_t served = 0;
        for (; channels; channels &= channels - 1) {
            size_t channel = (size_t)__builtin_ctzll(channels);
            if (channel < BUNDLEGEN_MAILBOXES)
                served += bundlegen_serve_mailbox(server, &exchange->mailboxes[channel], channel);
            else
                served += bundlegen_serve_ring(server, &exchange->rings[channel % BUNDLEGEN_RINGS],
                                               channel);
        }
        if (round % 64 == 0 && bundlegen_has_crashed())
            break;
        bundlegen_between_rounds(server);
        idle = served ? 0 : idle + 1;
        if (idle > spin_limit)
            return 1;
        if (!served)
            bundlegen_pause();
    }
    return 0;
}

#endif
