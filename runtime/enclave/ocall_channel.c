#include "enclave/ocall_channel.h"

#include <errno.h>

#include "base/atomic.h"
#include "enclave/host_regions.h"

static struct {
    int is_taken;
    bundlegen_mailbox_sender sender;
} BUNDLEGEN_CACHE_ALIGNED bundlegen_ocall_channel_states[BUNDLEGEN_CHANNELS];

BUNDLEGEN_INTERNAL_INLINE bundlegen_mailbox_sender *bundlegen_ocall_channel_try_take(size_t index)
{
    int *is_taken = &bundlegen_ocall_channel_states[index].is_taken;
    /* Acquires the sender from bundlegen_ocall_channel_return. */
    if (BUNDLEGEN_LOAD(*is_taken) || BUNDLEGEN_ACQUIRE_EXCHANGE(*is_taken, 1))
        return NULL;
    return &bundlegen_ocall_channel_states[index].sender;
}

BUNDLEGEN_INLINE void bundlegen_ocall_channel_return(size_t index)
{
    /* Releases the sender to the next bundlegen_ocall_channel_try_take. */
    BUNDLEGEN_RELEASE(bundlegen_ocall_channel_states[index].is_taken, 0);
}

BUNDLEGEN_INTERNAL void bundlegen_ocall_channel_return_ring(size_t index, uint64_t last_number)
{
    bundlegen_ocall_channel_states[index].sender.number = last_number;
    bundlegen_ocall_channel_return(index);
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_ocall_channel bundlegen_ocall_channel_open(void)
{
    bundlegen_host_ptr shared = bundlegen_host_regions_get()->ocall_channels;
    /* The runtime has no thread-locals, but errno's address brings a thread to the same mailbox. */
    size_t index = (bundlegen_bytes_mix(0, (uintptr_t)&errno) >> 32) * BUNDLEGEN_MAILBOXES >> 32;
    for (size_t tries = 0; bundlegen_port_address(shared) && tries < BUNDLEGEN_MAILBOXES; tries++) {
        if (bundlegen_ocall_channel_try_take(index))
            return (bundlegen_ocall_channel){.shared = shared, .index = index};
        index = (index + 1) % BUNDLEGEN_MAILBOXES;
    }
    return (bundlegen_ocall_channel){.index = BUNDLEGEN_NO_CHANNEL};
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_ocall_channel_close(bundlegen_ocall_channel *channel)
{
    bundlegen_ocall_channel_free_staging(channel);
    if (channel->index != BUNDLEGEN_NO_CHANNEL)
        bundlegen_ocall_channel_return(channel->index);
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_host_ptr
bundlegen_ocall_channel_staging(bundlegen_ocall_channel *channel, size_t bytes)
{
    if (channel->index != BUNDLEGEN_NO_CHANNEL && bytes <= BUNDLEGEN_STAGING_BYTES)
        return bundlegen_channel_staging(channel->shared, channel->index);
    channel->own_staging = bundlegen_port_allocate_staging(bytes);
    return channel->own_staging;
}

BUNDLEGEN_INTERNAL_INLINE void
bundlegen_ocall_channel_free_staging(bundlegen_ocall_channel *channel)
{
    if (bundlegen_port_address(channel->own_staging))
        bundlegen_port_free_staging(channel->own_staging);
    channel->own_staging = BUNDLEGEN_HOST_NULL;
}

/* A worker has claimed the call. If that blocks, this thread sleeps outside the enclave. */
static BUNDLEGEN_COLD sgx_status_t bundlegen_ocall_channel_await(
    const bundlegen_ocall_channel *channel, uint64_t number, uint64_t *reply)
{
    bundlegen_host_ptr slot =
        bundlegen_mailbox_slot(bundlegen_channel_mailbox(channel->shared, channel->index));
    *reply = bundlegen_slot_spin(slot, BUNDLEGEN_CHANNEL_SETTING(channel->shared, spin_pauses));
    while (!bundlegen_wire_is_reply(*reply)) {
        bundlegen_await_request request = {.number = number, .blocks = 1};
        BUNDLEGEN_TRY(bundlegen_message_request(BUNDLEGEN_REQUEST_AWAIT, channel->index, &request,
                                                sizeof request, NULL));
        *reply = bundlegen_slot_header(slot);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t
bundlegen_ocall_channel_send(const bundlegen_ocall_channel *channel,
                             const bundlegen_function *function, const bundlegen_message *message)
{
    size_t index = channel->index;
    if (index == BUNDLEGEN_NO_CHANNEL || function->flags & BUNDLEGEN_DIRECT)
        return bundlegen_message_send(message, function->sdk_id, index);
    bundlegen_mailbox_sender *sender = &bundlegen_ocall_channel_states[index].sender;
    if (!bundlegen_mailbox_should_send(sender, channel->shared, index))
        return bundlegen_message_send(message, function->sdk_id, index);

    bundlegen_host_ptr mailbox = bundlegen_channel_mailbox(channel->shared, index);
    bundlegen_host_ptr slot = bundlegen_mailbox_slot(mailbox);
    uint64_t pauses = BUNDLEGEN_CHANNEL_SETTING(channel->shared, claim_pauses);
    bundlegen_mailbox_send(sender, mailbox, message->kind, message->subject, message->payload,
                           message->words);
    uint64_t reply = bundlegen_slot_spin(slot, pauses);
    if (!BUNDLEGEN_LIKELY(bundlegen_wire_is_reply(reply))) {
        if (bundlegen_mailbox_withdraw(sender, mailbox))
            return bundlegen_message_send(message, function->sdk_id, index);
        BUNDLEGEN_TRY(bundlegen_ocall_channel_await(channel, sender->number, &reply));
    }
    sender->backoff = 0;
    bundlegen_port_read_words(message->answer, bundlegen_slot_payload(slot), message->answer_words);
    return bundlegen_wire_status(reply);
}
