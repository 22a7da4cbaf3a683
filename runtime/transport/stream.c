#include "transport/stream.h"

#include <stdlib.h>

#include "marshal/frame.h"
#include "transport/channel.h"
#include "transport/slot.h"

BUNDLEGEN_INTERNAL void bundlegen_stream_init(bundlegen_stream *stream, bundlegen_host_ptr shared,
                                              size_t channel, uint64_t last_number)
{
    memset(stream, 0, offsetof(bundlegen_stream, arena));
    stream->shared = shared;
    if (bundlegen_port_address(shared))
        stream->ring = bundlegen_channel_ring(shared, channel);
    stream->channel = channel;
    stream->submitted = stream->delivered = last_number;
    bundlegen_arena_init(&stream->arena);
    stream->empty = stream->arena.top;
}

BUNDLEGEN_INLINE bundlegen_bool bundlegen_stream_has_worker(const bundlegen_stream *stream)
{
    return bundlegen_channel_has_worker(stream->shared, stream->channel);
}

/* Gives a call's result and status to the user. `answer` is the start of its frame. */
BUNDLEGEN_INLINE void bundlegen_stream_complete(bundlegen_stream *stream,
                                                const bundlegen_submission *submission,
                                                const void *answer, sgx_status_t status)
{
    const bundlegen_function *function = submission->call.function;
    if (status == BUNDLEGEN_PENDING) /* only a lying host says so */
        status = SGX_ERROR_UNEXPECTED;
    if (status == SGX_SUCCESS && submission->result)
        bundlegen_bytes_move(submission->result, answer, function->result_size);
    if (stream->first_failure == SGX_SUCCESS)
        stream->first_failure = status;
    if (submission->future) {
        submission->future->status = status;
        if (status == SGX_SUCCESS)
            submission->future->error_number = bundlegen_frame_errno(function, answer);
    }
}

BUNDLEGEN_INLINE void bundlegen_stream_deliver_next(bundlegen_stream *stream, sgx_status_t status)
{
    uint64_t number = ++stream->delivered;
    const bundlegen_submission *submission = &stream->submissions[number % BUNDLEGEN_RING_SLOTS];
    const bundlegen_outgoing_call *call = &submission->call;
    bundlegen_host_ptr answer =
        bundlegen_slot_payload(bundlegen_channel_ring_slot(stream->ring, number));
    if (!call->frame) {
        bundlegen_payload reply;
        bundlegen_port_read_words(
            &reply, answer, bundlegen_size_in_words(bundlegen_frame_answer_size(call->function)));
        bundlegen_stream_complete(stream, submission, &reply, status);
        return;
    }
    if (status == SGX_SUCCESS) {
        if (bundlegen_port_address(submission->staged_frame))
            answer = submission->staged_frame;
        bundlegen_port_read(call->frame, answer, bundlegen_frame_answer_size(call->function));
        status = bundlegen_caller_unpack(call, &stream->arena);
    }
    bundlegen_stream_complete(stream, submission, call->frame, status);
    if (bundlegen_port_address(submission->own_staging))
        bundlegen_port_free_staging(submission->own_staging);
}

/* Delivers finished calls up to number `last`, and gives whether that one is among them. */
static bundlegen_bool bundlegen_stream_deliver(bundlegen_stream *stream, uint64_t last)
{
    /* After a fork the host sets the count anew, so an older future's number may lie beyond it. */
    while (stream->delivered < last && stream->delivered < stream->submitted) {
        uint64_t header =
            bundlegen_slot_header(bundlegen_channel_ring_slot(stream->ring, stream->delivered + 1));
        bundlegen_bool is_done = bundlegen_wire_is_reply(header);
        if (!is_done && !stream->terminal_status)
            return 0;
        bundlegen_stream_deliver_next(stream, is_done ? bundlegen_wire_status(header)
                                                      : stream->terminal_status);
    }
    return 1;
}

BUNDLEGEN_INTERNAL void bundlegen_stream_deliver_or_lose(bundlegen_stream *stream,
                                                         bundlegen_bool has_replies)
{
    while (has_replies && stream->delivered < stream->submitted) {
        uint64_t number = stream->delivered + 1;
        uint64_t header = bundlegen_slot_header(bundlegen_channel_ring_slot(stream->ring, number));
        if (!bundlegen_wire_is_reply(header) || bundlegen_wire_number(header) != (uint32_t)number)
            break;
        bundlegen_stream_deliver_next(stream, bundlegen_wire_status(header));
    }
    /* Their slots and staging may lie in memory that only the other process has. */
    while (stream->delivered < stream->submitted)
        bundlegen_stream_complete(stream,
                                  &stream->submissions[++stream->delivered % BUNDLEGEN_RING_SLOTS],
                                  NULL, SGX_ERROR_ENCLAVE_LOST);
}

/* Waits until the calls up to number `last` are delivered. */
static void bundlegen_stream_finish(bundlegen_stream *stream, uint64_t last)
{
    while (!bundlegen_stream_deliver(stream, last)) {
        uint64_t before = stream->delivered;
        if (bundlegen_stream_has_worker(stream)) {
            /* Watching the last slot leaves the cache lines before it to the worker. */
            bundlegen_slot_spin(bundlegen_channel_ring_slot(stream->ring, last),
                                BUNDLEGEN_CHANNEL_SETTING(stream->shared, claim_pauses));
            bundlegen_stream_deliver(stream, last);
        }
        if (stream->delivered == before) {
            stream->has_requested_worker = 0;
            stream->terminal_status = bundlegen_port_stream_flush(stream, last, 1);
        }
    }
}

/* Also frees their staging and private memory. */
static void bundlegen_stream_finish_all(bundlegen_stream *stream)
{
    bundlegen_stream_finish(stream, stream->submitted);
    bundlegen_arena_release(&stream->arena, stream->empty);
    stream->staged_bytes = 0;
}

/* Makes a private copy of the frame, and measures its buffers. */
BUNDLEGEN_INLINE sgx_status_t bundlegen_stream_measure(bundlegen_stream *stream,
                                                       bundlegen_outgoing_call *call,
                                                       const void *arguments)
{
    void *frame = bundlegen_frame_allocate(&stream->arena, call->function);
    if (!frame)
        return SGX_ERROR_OUT_OF_MEMORY;
    memcpy(frame, arguments, call->function->frame_size);
    return bundlegen_caller_measure(call, call->function, frame, &stream->arena);
}

/* Copies a call's buffers to staging memory, and its frame too if that does not fit the slot. */
static sgx_status_t bundlegen_stream_stage(bundlegen_stream *stream,
                                           bundlegen_submission *submission, const void *arguments)
{
    bundlegen_outgoing_call *call = &submission->call;
    size_t frame_size = call->function->frame_size;
    size_t frame_bytes = bundlegen_caller_staged_size(frame_size);
    /* Private memory is charged as staging too, which bounds it. */
    size_t overhead = frame_bytes + (call->function->buffer_count + 1) * sizeof(bundlegen_buffer);
    size_t bytes, charge;
    for (;;) {
        sgx_status_t status = bundlegen_stream_measure(stream, call, arguments);
        bytes = overhead + call->bytes;
        charge = bytes > BUNDLEGEN_STAGING_BYTES ? BUNDLEGEN_STAGING_BYTES / 8 : bytes;
        if (status == SGX_SUCCESS && stream->staged_bytes + charge <= BUNDLEGEN_STAGING_BYTES)
            break;
        bundlegen_bool was_empty = !stream->staged_bytes;
        bundlegen_stream_finish_all(stream);
        BUNDLEGEN_TRY(stream->terminal_status);
        if (was_empty)
            return status;
    }
    size_t offset = stream->staged_bytes;
    stream->staged_bytes += bundlegen_caller_staged_size(charge);
    bundlegen_host_ptr staging = BUNDLEGEN_HOST_NULL;
    if (bytes <= BUNDLEGEN_STAGING_BYTES)
        staging = bundlegen_port_get_staging(stream->shared, stream->channel);
    if (bundlegen_port_address(staging))
        staging = bundlegen_port_offset(staging, offset);
    else
        staging = submission->own_staging = bundlegen_port_allocate_staging(bytes);
    if (!bundlegen_port_address(staging))
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_caller_pack(call, bundlegen_port_offset(staging, frame_bytes));
    if (frame_size > BUNDLEGEN_PAYLOAD_BYTES) {
        submission->staged_frame = staging;
        bundlegen_port_write_padded(staging, call->frame, frame_size);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_stream_enqueue(bundlegen_stream *stream,
                                                       bundlegen_submission *submission,
                                                       const void *frame)
{
    const bundlegen_function *function = submission->call.function;
    const void *payload = frame;
    size_t words = function->frame_size / 8;
    if (words > BUNDLEGEN_PAYLOAD_WORDS) {
        BUNDLEGEN_TRY(bundlegen_stream_stage(stream, submission, frame));
        payload = &submission->staged_frame;
        words = 1;
    } else if (function->buffer_count) {
        BUNDLEGEN_TRY(bundlegen_stream_stage(stream, submission, frame));
        payload = submission->call.frame;
    }
    uint64_t number = ++stream->submitted;
    bundlegen_slot_fill(bundlegen_channel_ring_slot(stream->ring, number),
                        bundlegen_wire_header(number, BUNDLEGEN_REQUEST_CALL, function->id),
                        payload, words);
    if (submission->future)
        submission->future->number = number;
    if (bundlegen_stream_has_worker(stream)) {
        stream->has_requested_worker = 0;
    } else if (!stream->has_requested_worker) {
        bundlegen_port_stream_request_worker(stream);
        stream->has_requested_worker = !bundlegen_stream_has_worker(stream);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_stream_accept(bundlegen_stream *stream,
                                                      bundlegen_future *future, void *result,
                                                      const bundlegen_function *function,
                                                      void *frame)
{
    BUNDLEGEN_REQUIRE(stream != NULL);
    BUNDLEGEN_TRY(bundlegen_port_stream_may_run(stream));
    /* An ocall's caches are dropped when it returns, so that must be now. */
    bundlegen_bool runs_now = function->flags & BUNDLEGEN_DIRECT || function->invalidate ||
                              !bundlegen_port_address(stream->shared);
    if (runs_now)
        bundlegen_stream_finish(stream, stream->submitted);
    else if (stream->submitted - stream->delivered == BUNDLEGEN_RING_SLOTS)
        bundlegen_stream_finish(stream, stream->delivered + BUNDLEGEN_RING_SLOTS / 4);
    BUNDLEGEN_TRY(stream->terminal_status);
    bundlegen_submission *submission =
        &stream->submissions[(stream->submitted + 1) % BUNDLEGEN_RING_SLOTS];
    *submission =
        (bundlegen_submission){.call.function = function, .result = result, .future = future};
    if (!runs_now)
        return bundlegen_stream_enqueue(stream, submission, frame);
    sgx_status_t status = bundlegen_port_stream_call_now(stream, function, frame);
    bundlegen_stream_complete(stream, submission, frame, status);
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_stream_submit(bundlegen_stream *stream,
                                                        bundlegen_future *future, void *result,
                                                        const bundlegen_function *function,
                                                        void *frame)
{
    if (future)
        *future = (bundlegen_future){stream, 0, BUNDLEGEN_PENDING, BUNDLEGEN_NO_ERRNO};
    sgx_status_t refusal = bundlegen_stream_accept(stream, future, result, function, frame);
    if (refusal != SGX_SUCCESS && future)
        future->status = refusal;
    return refusal;
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_poll(bundlegen_future *future)
{
    BUNDLEGEN_REQUIRE(future != NULL);
    bundlegen_stream *stream = future->stream;
    if (future->status == BUNDLEGEN_PENDING) {
        BUNDLEGEN_TRY(bundlegen_port_stream_may_run(stream));
        if (!bundlegen_stream_deliver(stream, future->number) &&
            !bundlegen_stream_has_worker(stream)) {
            stream->has_requested_worker = 0;
            stream->terminal_status = bundlegen_port_stream_flush(stream, future->number, 0);
        }
        bundlegen_stream_deliver(stream, stream->submitted);
    }
    bundlegen_frame_adopt_errno(future->error_number);
    return future->status;
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_wait(bundlegen_future *future)
{
    BUNDLEGEN_REQUIRE(future != NULL);
    if (future->status == BUNDLEGEN_PENDING) {
        BUNDLEGEN_TRY(bundlegen_port_stream_may_run(future->stream));
        bundlegen_stream_finish(future->stream, future->number);
    }
    bundlegen_frame_adopt_errno(future->error_number);
    return future->status;
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_stream_drain(bundlegen_stream *stream)
{
    BUNDLEGEN_REQUIRE(stream != NULL);
    BUNDLEGEN_TRY(bundlegen_port_stream_may_run(stream));
    bundlegen_stream_finish_all(stream);
    sgx_status_t failure = stream->first_failure;
    stream->first_failure = SGX_SUCCESS;
    return failure;
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_stream_close(bundlegen_stream *stream)
{
    if (!stream)
        return SGX_SUCCESS;
    BUNDLEGEN_TRY(bundlegen_port_stream_may_run(stream));
    /* Not a drain, which could be refused in its turn, and leave futures that point here. */
    bundlegen_stream_finish_all(stream);
    sgx_status_t failure = stream->first_failure;
    bundlegen_arena_destroy(&stream->arena);
    bundlegen_port_stream_release(stream);
    free(stream);
    return failure;
}
