/* Marked ocalls: through a mailbox to a host worker, or else by an ordinary ocall. */
#ifndef BUNDLEGEN_OCALL_H
#define BUNDLEGEN_OCALL_H

#include "enclave/bridge.h"
#include "enclave/envelope.h"

typedef struct {
    int is_leased;
    bundlegen_sender sender;
} BUNDLEGEN_APART bundlegen_outlet;

static bundlegen_outlet bundlegen_outlets[BUNDLEGEN_CHANNELS];

/* A mailbox and its staging memory, for the length of one call or batch. */
typedef struct {
    bundlegen_exchange *exchange;
    size_t channel; /* BUNDLEGEN_CHANNELS if none was free */
    void *overflow;
} bundlegen_lease;

BUNDLEGEN_HOT bundlegen_bool bundlegen_try_lease(size_t channel)
{
    int *is_leased = &bundlegen_outlets[channel].is_leased;
    return !BUNDLEGEN_LOAD(*is_leased) && !__atomic_exchange_n(is_leased, 1, __ATOMIC_ACQUIRE);
}

BUNDLEGEN_HOT bundlegen_lease bundlegen_take_lease(void)
{
    bundlegen_exchange *exchange = bundlegen_attached()->ocalls;
    /* The runtime has no thread-locals, but errno's address brings a thread to the same mailbox. */
    size_t channel = (bundlegen_mix(0, (uintptr_t)&errno) >> 32) * BUNDLEGEN_MAILBOXES >> 32;
    for (size_t tries = 0; exchange && tries < BUNDLEGEN_MAILBOXES; tries++) {
        if (bundlegen_try_lease(channel))
            return (bundlegen_lease){exchange, channel, NULL};
        channel = (channel + 1) % BUNDLEGEN_MAILBOXES;
    }
    return (bundlegen_lease){NULL, BUNDLEGEN_CHANNELS, NULL};
}

BUNDLEGEN_HOT void bundlegen_drop_overflow(bundlegen_lease *lease)
{
    if (lease->overflow)
        bundlegen_free_staging(lease->overflow);
    lease->overflow = NULL;
}

BUNDLEGEN_HOT void bundlegen_end_lease(bundlegen_lease *lease)
{
    bundlegen_drop_overflow(lease);
    if (lease->exchange)
        BUNDLEGEN_RELEASE(bundlegen_outlets[lease->channel].is_leased, 0);
}

BUNDLEGEN_HOT void *bundlegen_staging_of(bundlegen_lease *lease, size_t bytes)
{
    if (lease->exchange && bytes <= BUNDLEGEN_STAGING)
        return lease->exchange->staging[lease->channel];
    return lease->overflow = bundlegen_allocate_staging(bytes);
}

/* A worker has the call. If it blocks, this thread sleeps outside. */
BUNDLEGEN_COLD sgx_status_t bundlegen_await_host(const bundlegen_lease *lease, uint64_t number,
                                                 uint64_t *reply)
{
    const bundlegen_slot *slot = &lease->exchange->mailboxes[lease->channel].slot;
    *reply = bundlegen_spin(slot, bundlegen_peer_load(&lease->exchange->spin_limit));
    while (!bundlegen_is_reply(*reply)) {
        bundlegen_word words[2] = {number, 1};
        BUNDLEGEN_TRY(bundlegen_ask_host(BUNDLEGEN_AWAIT, lease->channel, words));
        *reply = bundlegen_peer_load(&slot->header);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_HOT sgx_status_t bundlegen_cross_out(const bundlegen_lease *lease,
                                               const bundlegen_function *function,
                                               bundlegen_kind kind, const void *words, size_t count,
                                               void *answer, size_t answer_count)
{
    bundlegen_sender *sender = lease->exchange ? &bundlegen_outlets[lease->channel].sender : NULL;
    if (sender && !(function->flags & BUNDLEGEN_DIRECT) &&
        bundlegen_should_post(sender, lease->exchange, lease->channel)) {
        bundlegen_mailbox *mailbox = &lease->exchange->mailboxes[lease->channel];
        uint64_t patience = bundlegen_peer_load(&lease->exchange->patience);
        bundlegen_fill(&mailbox->slot, bundlegen_header(++sender->number, kind, function->id),
                       words, count);
        uint64_t reply = bundlegen_spin(&mailbox->slot, patience);
        if (bundlegen_is_reply(reply) || !bundlegen_withdraw(sender, mailbox)) {
            if (!bundlegen_is_reply(reply))
                BUNDLEGEN_TRY(bundlegen_await_host(lease, sender->number, &reply));
            sender->backoff = 0;
            bundlegen_peer_read_words(answer, mailbox->slot.payload, answer_count);
            return bundlegen_status_of(reply);
        }
    }
    /* Under its own id, so that its allow() list holds. */
    return bundlegen_send(function->sdk_id, lease->channel, bundlegen_header(0, kind, function->id),
                          words, count, answer, answer_count);
}

BUNDLEGEN_HOT sgx_status_t bundlegen_cross_with_frame(const bundlegen_lease *lease,
                                                      const bundlegen_function *function,
                                                      void *frame)
{
    /* The answer's last word may also hold arguments, which the host must not replace. */
    bundlegen_word words[BUNDLEGEN_PAYLOAD_WORDS];
    size_t answer_size = bundlegen_answer_size(function);
    BUNDLEGEN_TRY(bundlegen_cross_out(lease, function, BUNDLEGEN_CALL, frame,
                                      function->frame_size / 8, words,
                                      bundlegen_words_in(answer_size)));
    bundlegen_move(frame, words, answer_size);
    return SGX_SUCCESS;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_ship(bundlegen_lease *lease, bundlegen_arena *arena,
                                             const bundlegen_function *function, void *frame)
{
    bundlegen_parcel parcel;
    BUNDLEGEN_TRY(bundlegen_parcel_start(&parcel, function, frame, arena));
    size_t frame_bytes = bundlegen_round_up(function->frame_size, BUNDLEGEN_LINE);
    void *staging = bundlegen_staging_of(lease, frame_bytes + parcel.bytes);
    if (!staging)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_pack(&parcel, bundlegen_at(staging, frame_bytes));
    if (function->frame_size <= BUNDLEGEN_PAYLOAD) {
        BUNDLEGEN_TRY(bundlegen_cross_with_frame(lease, function, frame));
        return bundlegen_accept(&parcel, arena, NULL);
    }
    bundlegen_word address = (uintptr_t)staging;
    bundlegen_peer_write_padded(staging, frame, function->frame_size);
    BUNDLEGEN_TRY(bundlegen_cross_out(lease, function, BUNDLEGEN_CALL, &address, 1, NULL, 0));
    return bundlegen_accept(&parcel, arena, staging);
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_ocall(const bundlegen_function *function, void *frame)
{
    bundlegen_lease lease = bundlegen_take_lease();
    sgx_status_t status;
    if (function->buffer_count || function->frame_size > BUNDLEGEN_PAYLOAD) {
        bundlegen_arena arena;
        bundlegen_arena_start(&arena);
        status = bundlegen_ship(&lease, &arena, function, frame);
        bundlegen_arena_end(&arena);
    } else {
        status = bundlegen_cross_with_frame(&lease, function, frame);
        if (status == SGX_SUCCESS)
            bundlegen_adopt_errno(bundlegen_errno_in(function, frame));
    }
    bundlegen_end_lease(&lease);
    return status;
}

#endif
