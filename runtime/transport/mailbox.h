/*
 * The caller's end of a mailbox. It sends a call and spins. If no worker claims the call in time,
 * the caller withdraws it, and makes an ordinary transition instead.
 */
#pragma once

#include "base/size.h"
#include "transport/channel.h"
#include "transport/slot.h"

#define BUNDLEGEN_MAX_BACKOFF 64

/* Private to the caller. */
typedef struct {
    uint64_t number;  /* of its last call */
    unsigned backoff; /* grows while calls have to be withdrawn */
    unsigned skips;   /* calls still to make without trying a worker */
} bundlegen_mailbox_sender;

BUNDLEGEN_INLINE bundlegen_host_ptr bundlegen_mailbox_slot(bundlegen_host_ptr mailbox)
{
    return BUNDLEGEN_HOST_MEMBER(mailbox, bundlegen_mailbox, slot);
}

/* Whether a worker is worth trying for the next call. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_mailbox_should_send(bundlegen_mailbox_sender *sender,
                                                              bundlegen_host_ptr shared,
                                                              size_t channel)
{
    if (BUNDLEGEN_LIKELY(!sender->skips))
        return bundlegen_channel_has_worker(shared, channel);
    sender->skips--;
    return 0;
}

BUNDLEGEN_INLINE void bundlegen_mailbox_send(bundlegen_mailbox_sender *sender,
                                             bundlegen_host_ptr mailbox, bundlegen_kind kind,
                                             uint32_t subject, const void *payload, size_t words)
{
    bundlegen_slot_fill(bundlegen_mailbox_slot(mailbox),
                        bundlegen_wire_header(++sender->number, kind, subject), payload, words);
}

/* Whether a worker has claimed the last call. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_mailbox_is_claimed(const bundlegen_mailbox_sender *sender,
                                                             bundlegen_host_ptr mailbox)
{
    return bundlegen_port_load(BUNDLEGEN_HOST_MEMBER(mailbox, bundlegen_mailbox, ticket)) ==
           2 * sender->number;
}

/*
 * Claims the last call for its own caller. It races with the swap in bundlegen_serve_mailbox, and
 * only one of them wins. So if this gives 1, no worker has run the call, and none will.
 */
BUNDLEGEN_INLINE BUNDLEGEN_MUST_USE bundlegen_bool
bundlegen_mailbox_withdraw(bundlegen_mailbox_sender *sender, bundlegen_host_ptr mailbox)
{
    bundlegen_host_ptr ticket = BUNDLEGEN_HOST_MEMBER(mailbox, bundlegen_mailbox, ticket);
    if (!bundlegen_port_swap(ticket, 2 * sender->number - 2, 2 * sender->number))
        return 0;
    sender->skips = sender->backoff;
    sender->backoff = (unsigned)bundlegen_size_min(2 * sender->backoff + 1, BUNDLEGEN_MAX_BACKOFF);
    return 1;
}
