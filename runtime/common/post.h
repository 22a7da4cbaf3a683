/* A caller's end of a mailbox, the same on both sides. Needs a side's boundary.h. */
#ifndef BUNDLEGEN_POST_H
#define BUNDLEGEN_POST_H

#include "common/wire.h"

#define BUNDLEGEN_MAX_BACKOFF 64

/* Private to the caller. */
typedef struct {
    uint64_t number;  /* of its last call */
    unsigned backoff; /* grows while calls have to be withdrawn */
    unsigned skips;   /* calls still to make without trying a worker */
} bundlegen_sender;

BUNDLEGEN_HOT bundlegen_bool bundlegen_is_attended(const bundlegen_exchange *exchange,
                                                   size_t channel)
{
    return (bundlegen_peer_load(&exchange->attended) & bundlegen_bit(channel)) != 0;
}

BUNDLEGEN_HOT bundlegen_bool bundlegen_should_post(bundlegen_sender *sender,
                                                   const bundlegen_exchange *exchange,
                                                   size_t channel)
{
    if (BUNDLEGEN_LIKELY(!sender->skips))
        return bundlegen_is_attended(exchange, channel);
    sender->skips--;
    return 0;
}

BUNDLEGEN_HOT void bundlegen_fill(bundlegen_slot *slot, uint64_t header, const void *payload,
                                  size_t words)
{
    for (size_t i = 0; i < words; i++)
        bundlegen_peer_store(&slot->payload[i], bundlegen_get_halves(bundlegen_at(payload, 8 * i)));
    /* Releases the payload to the worker's load of the header. */
    bundlegen_peer_store(&slot->header, header);
}

/* Gives the last header seen, which is a reply unless the pauses ran out. */
BUNDLEGEN_HOT uint64_t bundlegen_spin(const bundlegen_slot *slot, uint64_t pauses)
{
    uint64_t header;
    while (!bundlegen_is_reply(header = bundlegen_peer_load(&slot->header)) && pauses--)
        bundlegen_pause();
    return header;
}

BUNDLEGEN_HOT bundlegen_bool bundlegen_is_taken(const bundlegen_sender *sender,
                                                const bundlegen_mailbox *mailbox)
{
    return bundlegen_peer_load(&mailbox->ticket) == 2 * sender->number;
}

/* If this succeeds, no worker has run the call, and none will (guarantee 2). */
BUNDLEGEN_STATIC bundlegen_bool bundlegen_withdraw(bundlegen_sender *sender,
                                                   bundlegen_mailbox *mailbox)
{
    if (!bundlegen_peer_swap(&mailbox->ticket, 2 * sender->number - 2, 2 * sender->number))
        return 0;
    sender->skips = sender->backoff;
    sender->backoff = (unsigned)bundlegen_min(2 * sender->backoff + 1, BUNDLEGEN_MAX_BACKOFF);
    return 1;
}

#endif
