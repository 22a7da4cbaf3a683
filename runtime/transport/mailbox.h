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

/*
 * Gives the header that it has written. The number comes from the slot, since after a fork the
 * enclave has one mailbox in each process. A wrong number can only keep the call from a worker.
 */
BUNDLEGEN_INLINE uint64_t bundlegen_mailbox_send(bundlegen_host_ptr mailbox, bundlegen_kind kind,
                                                 uint32_t subject, const void *payload,
                                                 size_t words)
{
    bundlegen_host_ptr slot = bundlegen_mailbox_slot(mailbox);
    uint64_t number = (uint64_t)bundlegen_wire_number(bundlegen_slot_header(slot)) + 1;
    uint64_t sent = bundlegen_wire_header(number, kind, subject);
    bundlegen_slot_fill(slot, sent, payload, words);
    return sent;
}

/* Whether a worker has claimed the call with that header. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_mailbox_is_claimed(bundlegen_host_ptr mailbox,
                                                             uint64_t sent)
{
    return bundlegen_port_load(BUNDLEGEN_HOST_MEMBER(mailbox, bundlegen_mailbox, ticket)) ==
           bundlegen_wire_ticket(sent);
}

/*
 * Claims the call for its own caller. It races with the swap in bundlegen_serve_mailbox, and only
 * one of them wins. So if this gives 1, no worker has run the call, and none will.
 */
BUNDLEGEN_INLINE BUNDLEGEN_MUST_USE bundlegen_bool bundlegen_mailbox_withdraw(
    bundlegen_mailbox_sender *sender, bundlegen_host_ptr mailbox, uint64_t sent)
{
    bundlegen_host_ptr ticket = BUNDLEGEN_HOST_MEMBER(mailbox, bundlegen_mailbox, ticket);
    uint64_t before = (uint64_t)2 * (uint32_t)(bundlegen_wire_number(sent) - 1);
    if (!bundlegen_port_swap(ticket, before, bundlegen_wire_ticket(sent)))
        return 0;
    sender->skips = sender->backoff;
    sender->backoff = (unsigned)bundlegen_size_min(2 * sender->backoff + 1, BUNDLEGEN_MAX_BACKOFF);
    return 1;
}
