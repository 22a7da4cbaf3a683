/*
 * Streams, the same on both sides. Inputs are staged at submission; outputs are delivered by the
 * owner's own calls, so nothing writes the user's memory behind its back. Needs a side's
 * boundary.h.
 */
#ifndef BUNDLEGEN_STREAM_H
#define BUNDLEGEN_STREAM_H

#include "common/parcel.h"
#include "common/post.h"

typedef struct {
    bundlegen_parcel parcel; /* without a frame if it has no buffers and fits the slot */
    void *result;
    bundlegen_future *future;
    void *staged_frame;
    void *overflow; /* staging memory of its own */
} bundlegen_submission;

struct bundlegen_stream {
    void *owner; /* for the side's own use */
    bundlegen_exchange *exchange;
    bundlegen_ring *ring;
    size_t channel;
    uint64_t submitted; /* call numbers */
    uint64_t delivered;
    size_t staged; /* bytes in use since it was last empty */
    sgx_status_t first_failure;
    sgx_status_t loss;
    bundlegen_bool has_asked; /* for a worker, and got none */
    bundlegen_arena_mark empty;
    bundlegen_arena arena;
    bundlegen_submission submissions[BUNDLEGEN_RING_SLOTS];
};

/* Each side supplies these, and ahead of this file bundlegen_allocate_staging and its free. */
static sgx_status_t bundlegen_stream_may_run(const bundlegen_stream *stream);
static void bundlegen_stream_ask_for_worker(bundlegen_stream *stream);
/* Runs what no worker has taken, and may block until call `number` is done. Failure is final. */
static sgx_status_t bundlegen_stream_push(bundlegen_stream *stream, uint64_t number,
                                          bundlegen_bool blocks);
static sgx_status_t bundlegen_stream_call_now(bundlegen_stream *stream,
                                              const bundlegen_function *function, void *frame);
static void bundlegen_stream_release(bundlegen_stream *stream);

BUNDLEGEN_STATIC void bundlegen_stream_start(bundlegen_stream *stream, bundlegen_exchange *exchange,
                                             size_t channel, uint64_t last_number)
{
    memset(stream, 0, offsetof(bundlegen_stream, arena));
    stream->exchange = exchange;
    stream->ring = &exchange->rings[channel - BUNDLEGEN_MAILBOXES];
    stream->channel = channel;
    stream->submitted = stream->delivered = last_number;
    bundlegen_arena_start(&stream->arena);
    stream->empty = stream->arena.top;
}

BUNDLEGEN_HOT bundlegen_slot *bundlegen_stream_slot(const bundlegen_stream *stream, uint64_t number)
{
    return &stream->ring->slots[number % BUNDLEGEN_RING_SLOTS];
}

BUNDLEGEN_HOT void bundlegen_conclude(bundlegen_stream *stream, const bundlegen_submission *call,
                                      const void *answer, sgx_status_t status)
{
    const bundlegen_function *function = call->parcel.function;
    if (status == BUNDLEGEN_PENDING) /* only a lying host says so */
        status = SGX_ERROR_UNEXPECTED;
    if (status == SGX_SUCCESS && call->result)
        bundlegen_move(call->result, answer, function->result_size);
    if (stream->first_failure == SGX_SUCCESS)
        stream->first_failure = status;
    if (call->future) {
        call->future->status = status;
        if (status == SGX_SUCCESS)
            call->future->error_number = bundlegen_errno_in(function, answer);
    }
}

BUNDLEGEN_HOT void bundlegen_deliver_next(bundlegen_stream *stream, sgx_status_t status)
{
    uint64_t number = ++stream->delivered;
    const bundlegen_submission *call = &stream->submissions[number % BUNDLEGEN_RING_SLOTS];
    const bundlegen_word *reply = bundlegen_stream_slot(stream, number)->payload;
    bundlegen_word words[BUNDLEGEN_PAYLOAD_WORDS];
    if (!call->parcel.frame) {
        bundlegen_peer_read_words(words, reply, BUNDLEGEN_PAYLOAD_WORDS);
        bundlegen_conclude(stream, call, words, status);
        return;
    }
    if (status == SGX_SUCCESS) {
        bundlegen_peer_read(call->parcel.frame, call->staged_frame ? call->staged_frame : reply,
                            bundlegen_answer_size(call->parcel.function));
        status = bundlegen_unpack(&call->parcel, &stream->arena);
    }
    bundlegen_conclude(stream, call, call->parcel.frame, status);
    if (call->overflow)
        bundlegen_free_staging(call->overflow);
}

/* Delivers finished calls up to `last`, and gives whether that one is among them. */
BUNDLEGEN_STATIC bundlegen_bool bundlegen_deliver(bundlegen_stream *stream, uint64_t last)
{
    while (stream->delivered < last) {
        uint64_t header =
            bundlegen_peer_load(&bundlegen_stream_slot(stream, stream->delivered + 1)->header);
        if (!bundlegen_is_reply(header) && !stream->loss)
            return 0;
        bundlegen_deliver_next(stream, bundlegen_is_reply(header) ? bundlegen_status_of(header)
                                                                  : stream->loss);
    }
    return 1;
}

BUNDLEGEN_STATIC void bundlegen_finish(bundlegen_stream *stream, uint64_t last)
{
    while (!bundlegen_deliver(stream, last)) {
        /* Watching the last slot leaves the lines before it to the worker. */
        uint64_t before = stream->delivered;
        if (bundlegen_is_attended(stream->exchange, stream->channel)) {
            bundlegen_spin(bundlegen_stream_slot(stream, last),
                           bundlegen_peer_load(&stream->exchange->patience));
            bundlegen_deliver(stream, last);
        }
        if (stream->delivered == before) {
            stream->has_asked = 0;
            stream->loss = bundlegen_stream_push(stream, last, 1);
        }
    }
}

BUNDLEGEN_STATIC void bundlegen_empty(bundlegen_stream *stream)
{
    bundlegen_finish(stream, stream->submitted);
    bundlegen_give_back(&stream->arena, stream->empty);
    stream->staged = 0;
}

/* Copies a call's frame and buffers, and gives the payload for its slot. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_stage(bundlegen_stream *stream, bundlegen_submission *call,
                                              const void *arguments)
{
    const bundlegen_function *function = call->parcel.function;
    size_t frame_bytes = bundlegen_staged_size(function->frame_size);
    /* Private memory counts as staging too, which bounds it. */
    size_t overhead = frame_bytes + (function->buffer_count + 1) * sizeof(bundlegen_buffer);
    for (;;) {
        void *frame = bundlegen_take_frame(&stream->arena, function);
        sgx_status_t status = frame ? SGX_SUCCESS : SGX_ERROR_OUT_OF_MEMORY;
        if (frame)
            status = bundlegen_parcel_start(&call->parcel, function,
                                            memcpy(frame, arguments, function->frame_size),
                                            &stream->arena);
        size_t bytes = overhead + call->parcel.bytes;
        size_t charge = bytes > BUNDLEGEN_STAGING ? BUNDLEGEN_STAGING / 8 : bytes;
        bundlegen_bool fits = status == SGX_SUCCESS && stream->staged + charge <= BUNDLEGEN_STAGING;
        if (!fits) {
            bundlegen_bool was_empty = !stream->staged;
            bundlegen_empty(stream);
            if (stream->loss || (status != SGX_SUCCESS && was_empty))
                return stream->loss ? stream->loss : status;
            continue;
        }
        void *staging = bundlegen_at(stream->exchange->staging[stream->channel], stream->staged);
        stream->staged += bundlegen_staged_size(charge);
        if (bytes > BUNDLEGEN_STAGING)
            staging = call->overflow = bundlegen_allocate_staging(bytes);
        if (!staging)
            return SGX_ERROR_OUT_OF_MEMORY;
        bundlegen_pack(&call->parcel, bundlegen_at(staging, frame_bytes));
        if (function->frame_size > BUNDLEGEN_PAYLOAD) {
            call->staged_frame = staging;
            bundlegen_peer_write_padded(staging, frame, function->frame_size);
        }
        return SGX_SUCCESS;
    }
}

BUNDLEGEN_HOT sgx_status_t bundlegen_enqueue(bundlegen_stream *stream, bundlegen_submission *call,
                                             const void *frame)
{
    const bundlegen_function *function = call->parcel.function;
    size_t words = function->frame_size / 8;
    if (function->buffer_count || words > BUNDLEGEN_PAYLOAD_WORDS) {
        BUNDLEGEN_TRY(bundlegen_stage(stream, call, frame));
        frame = call->staged_frame ? &call->staged_frame : call->parcel.frame;
        words = call->staged_frame ? 1 : words;
    }
    uint64_t number = ++stream->submitted;
    bundlegen_fill(bundlegen_stream_slot(stream, number),
                   bundlegen_header(number, BUNDLEGEN_CALL, function->id), frame, words);
    if (call->future)
        call->future->number = number;
    if (bundlegen_is_attended(stream->exchange, stream->channel)) {
        stream->has_asked = 0;
    } else if (!stream->has_asked) {
        bundlegen_stream_ask_for_worker(stream);
        stream->has_asked = !bundlegen_is_attended(stream->exchange, stream->channel);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_HOT sgx_status_t bundlegen_admit(bundlegen_stream *stream, bundlegen_future *future,
                                           void *result, const bundlegen_function *function,
                                           void *frame)
{
    BUNDLEGEN_TRY(stream ? bundlegen_stream_may_run(stream) : SGX_ERROR_INVALID_PARAMETER);
    if (function->flags & BUNDLEGEN_DIRECT)
        bundlegen_finish(stream, stream->submitted);
    else if (stream->submitted - stream->delivered == BUNDLEGEN_RING_SLOTS)
        bundlegen_finish(stream, stream->delivered + BUNDLEGEN_RING_SLOTS / 4);
    BUNDLEGEN_TRY(stream->loss);
    bundlegen_submission *call =
        &stream->submissions[(stream->submitted + 1) % BUNDLEGEN_RING_SLOTS];
    *call = (bundlegen_submission){{function, NULL, NULL, 0}, result, future, NULL, NULL};
    if (!(function->flags & BUNDLEGEN_DIRECT))
        return bundlegen_enqueue(stream, call, frame);
    bundlegen_conclude(stream, call, frame, bundlegen_stream_call_now(stream, function, frame));
    return SGX_SUCCESS;
}

/* A call that is refused has not run, and its future has the same status. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_submit(bundlegen_stream *stream, bundlegen_future *future,
                                               void *result, const bundlegen_function *function,
                                               void *frame)
{
    if (future)
        *future = (bundlegen_future){stream, 0, BUNDLEGEN_PENDING, BUNDLEGEN_NO_ERRNO};
    sgx_status_t refusal = bundlegen_admit(stream, future, result, function, frame);
    if (refusal != SGX_SUCCESS && future)
        future->status = refusal;
    return refusal;
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_poll(bundlegen_future *future)
{
    if (!future)
        return SGX_ERROR_INVALID_PARAMETER;
    bundlegen_stream *stream = future->stream;
    if (future->status == BUNDLEGEN_PENDING) {
        BUNDLEGEN_TRY(bundlegen_stream_may_run(stream));
        if (!bundlegen_deliver(stream, future->number) &&
            !bundlegen_is_attended(stream->exchange, stream->channel)) {
            stream->has_asked = 0;
            stream->loss = bundlegen_stream_push(stream, future->number, 0);
        }
        bundlegen_deliver(stream, stream->submitted);
    }
    bundlegen_adopt_errno(future->error_number);
    return future->status;
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_wait(bundlegen_future *future)
{
    if (!future)
        return SGX_ERROR_INVALID_PARAMETER;
    if (future->status == BUNDLEGEN_PENDING) {
        BUNDLEGEN_TRY(bundlegen_stream_may_run(future->stream));
        bundlegen_finish(future->stream, future->number);
    }
    bundlegen_adopt_errno(future->error_number);
    return future->status;
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_stream_drain(bundlegen_stream *stream)
{
    BUNDLEGEN_TRY(stream ? bundlegen_stream_may_run(stream) : SGX_ERROR_INVALID_PARAMETER);
    bundlegen_empty(stream);
    sgx_status_t failure = stream->first_failure;
    stream->first_failure = SGX_SUCCESS;
    return failure;
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_stream_close(bundlegen_stream *stream)
{
    if (!stream)
        return SGX_SUCCESS;
    BUNDLEGEN_TRY(bundlegen_stream_may_run(stream));
    sgx_status_t failure = bundlegen_stream_drain(stream);
    bundlegen_arena_end(&stream->arena);
    bundlegen_stream_release(stream);
    free(stream);
    return failure;
}

#endif
