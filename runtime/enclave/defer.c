#include "enclave/defer.h"

#include "enclave/home.h"
#include "enclave/host_regions.h"
#include "enclave/ocall.h"
#include "include/bundlegen_enclave.h"
#include "marshal/caller.h"
#include "port/enclave_sgx.h"
#include "transport/channel.h"

/* What the host says is the address of the calling thread's queue, or 0. */
BUNDLEGEN_INLINE uint64_t bundlegen_defer_look_up(bundlegen_host_ptr shared)
{
    const bundlegen_home *home = bundlegen_home_find();
    if (home)
        return bundlegen_port_load(home->queue_address);
    uint64_t stack = bundlegen_port_host_stack();
    uint64_t rows = BUNDLEGEN_CHANNEL_SETTING(shared, queue_rows);
    for (size_t row = 0; row < BUNDLEGEN_QUEUES && row < rows; row++) {
        uint64_t start = BUNDLEGEN_CHANNEL_SETTING(shared, queues[row].stack);
        if (stack - start >= BUNDLEGEN_CHANNEL_SETTING(shared, queues[row].stack_size))
            continue;
        /* The range is not enough, since a coroutine takes its stack along to another thread. */
        uint64_t lowest = BUNDLEGEN_CHANNEL_SETTING(shared, queues[row].ecall_stack);
        if (stack - lowest < BUNDLEGEN_QUEUE_STACK_BYTES)
            return BUNDLEGEN_CHANNEL_SETTING(shared, queues[row].queue);
    }
    return 0;
}

/* Gives a checked bundlegen_queue, or BUNDLEGEN_HOST_NULL. */
BUNDLEGEN_INLINE bundlegen_host_ptr bundlegen_defer_find_queue(void)
{
    bundlegen_host_ptr shared = bundlegen_host_regions_get()->ocall_channels;
    if (!bundlegen_port_address(shared))
        return BUNDLEGEN_HOST_NULL;
    bundlegen_host_ptr queue = bundlegen_port_host_ptr(bundlegen_defer_look_up(shared));
    BUNDLEGEN_REQUIRE_OR(bundlegen_port_is_host_words(queue, sizeof(bundlegen_queue)),
                         BUNDLEGEN_HOST_NULL);
    bundlegen_port_fence();
    return queue;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_defer_is_pending(void)
{
    bundlegen_host_ptr queue = bundlegen_defer_find_queue();
    return bundlegen_port_address(queue) &&
           bundlegen_port_load(BUNDLEGEN_HOST_MEMBER(queue, bundlegen_queue, used));
}

/* Gives whether the call has fitted. If not, its frame is as it was. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_defer_append(bundlegen_host_ptr queue,
                                                       const bundlegen_outgoing_call *call)
{
    const bundlegen_function *function = call->function;
    bundlegen_host_ptr used_word = BUNDLEGEN_HOST_MEMBER(queue, bundlegen_queue, used);
    size_t head =
        sizeof(bundlegen_queued_call) + bundlegen_caller_staged_size(function->frame_size);
    size_t size = head + call->bytes;
    /* The mask keeps the offset aligned and within the queue, even in speculation. */
    size_t used = bundlegen_port_load(used_word) & (BUNDLEGEN_QUEUE_BYTES - BUNDLEGEN_ALIGNMENT);
    BUNDLEGEN_REQUIRE_OR(size < BUNDLEGEN_QUEUE_BYTES - used, 0);
    bundlegen_port_fence();
    bundlegen_host_ptr record = BUNDLEGEN_HOST_MEMBER(queue, bundlegen_queue, records[used]);
    bundlegen_queued_call queued = {.id = function->id, .size = size};
    bundlegen_port_write_words(record, &queued, sizeof queued / 8);
    if (function->buffer_count)
        bundlegen_caller_pack(call, bundlegen_port_offset(record, head));
    bundlegen_port_write_padded(bundlegen_port_offset(record, sizeof queued), call->frame,
                                function->frame_size);
    /* Releases the record to the host's bundlegen_queue_run. */
    bundlegen_port_store(used_word, used + size);
    return 1;
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_defer_send(const bundlegen_function *function,
                                                            void *frame)
{
    bundlegen_host_ptr queue = bundlegen_defer_find_queue();
    bundlegen_bool is_queued = 0;
    if (bundlegen_port_address(queue) &&
        bundlegen_message_consult(function, BUNDLEGEN_MAY_DEFER) == BUNDLEGEN_GO_AHEAD) {
        bundlegen_arena arena;
        bundlegen_outgoing_call call;
        bundlegen_arena_init(&arena);
        is_queued = bundlegen_caller_measure(&call, function, frame, &arena) == SGX_SUCCESS &&
                    bundlegen_defer_append(queue, &call);
        bundlegen_arena_destroy(&arena);
    }
    return BUNDLEGEN_LIKELY(is_queued) ? SGX_SUCCESS : bundlegen_ocall_send(function, frame);
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_flush_deferred(void)
{
    if (!bundlegen_defer_is_pending())
        return SGX_SUCCESS;
    return bundlegen_message_request(BUNDLEGEN_REQUEST_RUN_QUEUE, BUNDLEGEN_NO_CHANNEL, NULL, 0,
                                     NULL);
}
