#include "enclave/ocall_channel.h"

#include "base/atomic.h"
#include "enclave/home.h"
#include "enclave/host_regions.h"
#include "port/enclave_sgx.h"
#if BUNDLEGEN_HAS_DEFERRED_OCALLS
#include "enclave/defer.h"
#endif

static struct {
    int is_taken;
    bundlegen_mailbox_sender sender;
} BUNDLEGEN_CACHE_ALIGNED bundlegen_ocall_channel_states[BUNDLEGEN_CHANNELS];

/* The thread that each mailbox is kept for. It is only a hint, so that threads keep apart. */
static uintptr_t bundlegen_ocall_channel_usual_threads[BUNDLEGEN_MAILBOXES];

BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_ocall_channel_try_take(size_t index)
{
    int *is_taken = &bundlegen_ocall_channel_states[index].is_taken;
    /* Acquires the sender from bundlegen_ocall_channel_return. */
    return !BUNDLEGEN_LOAD(*is_taken) && !BUNDLEGEN_ACQUIRE_EXCHANGE(*is_taken, 1);
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_ocall_channel_return(size_t index)
{
    /* Releases the sender to the next bundlegen_ocall_channel_try_take. */
    BUNDLEGEN_RELEASE(bundlegen_ocall_channel_states[index].is_taken, 0);
}

BUNDLEGEN_INLINE size_t bundlegen_ocall_channel_usual_mailbox(void)
{
    uintptr_t thread = bundlegen_port_thread();
    size_t index = (bundlegen_bytes_mix(0, thread) >> 32) * BUNDLEGEN_MAILBOXES >> 32;
    for (size_t tries = 0; tries < BUNDLEGEN_MAILBOXES; tries++) {
        uintptr_t usual = BUNDLEGEN_LOAD(bundlegen_ocall_channel_usual_threads[index]);
        if (!usual)
            BUNDLEGEN_STORE(bundlegen_ocall_channel_usual_threads[index], thread);
        if (BUNDLEGEN_LIKELY(usual == thread || !usual))
            break;
        index = (index + 1) % BUNDLEGEN_MAILBOXES;
    }
    return index;
}

/* Gives whether the thread holds a mailbox now. */
BUNDLEGEN_INLINE bundlegen_bool
bundlegen_ocall_channel_take_mailbox(bundlegen_ocall_channel *channel)
{
    if (channel->index != BUNDLEGEN_NO_CHANNEL || !bundlegen_port_address(channel->shared))
        return channel->index != BUNDLEGEN_NO_CHANNEL;
    size_t index = bundlegen_ocall_channel_usual_mailbox();
    for (size_t tries = 0; tries < BUNDLEGEN_MAILBOXES; tries++) {
        if (bundlegen_ocall_channel_try_take(index)) {
            channel->index = index;
            return 1;
        }
        index = (index + 1) % BUNDLEGEN_MAILBOXES;
    }
    return 0;
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_ocall_channel bundlegen_ocall_channel_open(void)
{
    return (bundlegen_ocall_channel){.shared = bundlegen_host_regions_get()->ocall_channels,
                                     .index = BUNDLEGEN_NO_CHANNEL};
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
    bundlegen_host_ptr staging = BUNDLEGEN_HOST_NULL;
    if (bytes <= BUNDLEGEN_STAGING_BYTES && bundlegen_ocall_channel_take_mailbox(channel))
        staging = bundlegen_port_get_staging(channel->shared, channel->index);
    if (!bundlegen_port_address(staging))
        staging = channel->own_staging = bundlegen_port_allocate_staging(bytes);
    return staging;
}

BUNDLEGEN_INTERNAL_INLINE void
bundlegen_ocall_channel_free_staging(bundlegen_ocall_channel *channel)
{
    if (bundlegen_port_address(channel->own_staging))
        bundlegen_port_free_staging(channel->own_staging);
    channel->own_staging = BUNDLEGEN_HOST_NULL;
}

/* A worker acts for the mailbox's owner. An ordinary ocall makes the calling thread the owner. */
BUNDLEGEN_INLINE bundlegen_bool
bundlegen_ocall_channel_is_owner(const bundlegen_ocall_channel *channel)
{
    uint64_t start = BUNDLEGEN_CHANNEL_SETTING(channel->shared, infos[channel->index].owner_stack);
    uint64_t size =
        BUNDLEGEN_CHANNEL_SETTING(channel->shared, infos[channel->index].owner_stack_size);
    return bundlegen_port_host_stack() - start < size;
}

/* A worker has claimed the call. If that blocks, this thread sleeps outside the enclave. */
static BUNDLEGEN_COLD sgx_status_t
bundlegen_ocall_channel_await(const bundlegen_ocall_channel *channel, uint64_t *reply)
{
    bundlegen_host_ptr slot =
        bundlegen_mailbox_slot(bundlegen_channel_mailbox(channel->shared, channel->index));
    *reply = bundlegen_slot_spin(slot, BUNDLEGEN_CHANNEL_SETTING(channel->shared, spin_pauses));
    while (!bundlegen_wire_is_reply(*reply)) {
        BUNDLEGEN_TRY(
            bundlegen_message_request(BUNDLEGEN_REQUEST_AWAIT, channel->index, NULL, 0, NULL));
        *reply = bundlegen_slot_header(slot);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t
bundlegen_ocall_channel_send(bundlegen_ocall_channel *channel, const bundlegen_function *function,
                             const bundlegen_message *message)
{
    if (function->flags & BUNDLEGEN_DIRECT)
        return bundlegen_message_send(message, function->sdk_id, channel->index);
    const bundlegen_home *home = bundlegen_home_find();
    if (home)
        return bundlegen_home_send(home, message);
    if (!bundlegen_ocall_channel_take_mailbox(channel))
        return bundlegen_message_send(message, function->sdk_id, BUNDLEGEN_NO_CHANNEL);
    size_t index = channel->index;
    bundlegen_mailbox_sender *sender = &bundlegen_ocall_channel_states[index].sender;
    bundlegen_bool is_too_large =
        channel->bytes > BUNDLEGEN_SMALL_CALL_BYTES &&
        channel->bytes > BUNDLEGEN_CHANNEL_SETTING(channel->shared, most_bytes);
    if (is_too_large || !bundlegen_mailbox_should_send(sender, channel->shared, index) ||
        !bundlegen_ocall_channel_is_owner(channel))
        return bundlegen_message_send(message, function->sdk_id, index);

#if BUNDLEGEN_HAS_DEFERRED_OCALLS
    if (bundlegen_defer_is_pending())
        return bundlegen_message_send(message, function->sdk_id, index);
#endif

    bundlegen_host_ptr mailbox = bundlegen_channel_mailbox(channel->shared, index);
    bundlegen_host_ptr slot = bundlegen_mailbox_slot(mailbox);
    uint64_t pauses = BUNDLEGEN_CHANNEL_SETTING(channel->shared, claim_pauses);
    uint64_t sent = bundlegen_mailbox_send(mailbox, message->kind, message->subject,
                                           message->payload, message->words);
    uint64_t reply = bundlegen_slot_spin(slot, pauses);
    if (!BUNDLEGEN_LIKELY(bundlegen_wire_is_reply(reply))) {
        if (bundlegen_mailbox_withdraw(sender, mailbox, sent))
            return bundlegen_message_send(message, function->sdk_id, index);
        BUNDLEGEN_TRY(bundlegen_ocall_channel_await(channel, &reply));
    }
    sender->backoff = 0;
    bundlegen_port_read_words(message->answer, bundlegen_slot_payload(slot), message->answer_words);
    return bundlegen_wire_status(reply);
}
