#include "enclave/ocall.h"

#include "enclave/ocall_channel.h"
#include "marshal/caller.h"
#include "marshal/frame.h"
#if BUNDLEGEN_HAS_OCALL_CACHES
#include "enclave/ocall_cache.h"
#endif

/* For a frame that fits the slot. */
BUNDLEGEN_INLINE sgx_status_t bundlegen_ocall_send_frame(bundlegen_ocall_channel *channel,
                                                         const bundlegen_function *function,
                                                         void *frame)
{
    /* The answer's last word may also hold arguments, which the host must not replace. */
    bundlegen_payload reply;
    size_t answer_size = bundlegen_frame_answer_size(function);
    bundlegen_message message = {
        .kind = BUNDLEGEN_REQUEST_CALL,
        .subject = function->id,
        .payload = frame,
        .words = function->frame_size / 8,
        .answer = &reply,
        .answer_words = bundlegen_size_in_words(answer_size),
    };
    BUNDLEGEN_TRY(bundlegen_ocall_channel_send(channel, function, &message));
    bundlegen_bytes_move(frame, &reply, answer_size);
    return SGX_SUCCESS;
}

/* For a function that has buffers or a large frame. */
static sgx_status_t bundlegen_ocall_send_staged(bundlegen_ocall_channel *channel,
                                                bundlegen_arena *arena,
                                                const bundlegen_function *function, void *frame)
{
    bundlegen_outgoing_call call;
    BUNDLEGEN_TRY(bundlegen_caller_measure(&call, function, frame, arena));
    channel->bytes = call.bytes;
    size_t frame_bytes = bundlegen_size_round_up(function->frame_size, BUNDLEGEN_CACHE_LINE);
    bundlegen_host_ptr staging = bundlegen_ocall_channel_staging(channel, frame_bytes + call.bytes);
    if (!bundlegen_port_address(staging))
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_caller_pack(&call, bundlegen_port_offset(staging, frame_bytes));
    if (function->frame_size <= BUNDLEGEN_PAYLOAD_BYTES) {
        BUNDLEGEN_TRY(bundlegen_ocall_send_frame(channel, function, frame));
        return bundlegen_caller_take_reply(&call, arena, BUNDLEGEN_HOST_NULL);
    }
    bundlegen_port_write_padded(staging, frame, function->frame_size);
    bundlegen_message message = {
        .kind = BUNDLEGEN_REQUEST_CALL, .subject = function->id, .payload = &staging, .words = 1};
    BUNDLEGEN_TRY(bundlegen_ocall_channel_send(channel, function, &message));
    return bundlegen_caller_take_reply(&call, arena, staging);
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ocall_send(const bundlegen_function *function,
                                                     void *frame)
{
    bundlegen_ocall_channel channel = bundlegen_ocall_channel_open();
    sgx_status_t status;
    if (function->buffer_count || function->frame_size > BUNDLEGEN_PAYLOAD_BYTES) {
        bundlegen_arena arena;
        bundlegen_arena_init(&arena);
        status = bundlegen_ocall_send_staged(&channel, &arena, function, frame);
        bundlegen_arena_destroy(&arena);
    } else {
        status = bundlegen_ocall_send_frame(&channel, function, frame);
        if (status == SGX_SUCCESS)
            bundlegen_frame_adopt_errno(bundlegen_frame_errno(function, frame));
    }
    bundlegen_ocall_channel_close(&channel);
#if BUNDLEGEN_HAS_OCALL_CACHES
    if (function->invalidate)
        bundlegen_ocall_cache_note_write(function, status == SGX_SUCCESS ? frame : NULL);
#endif
    return status;
}
