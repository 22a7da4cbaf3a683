#include "enclave/ocall_batch.h"

#include "enclave/ocall_channel.h"
#include "marshal/caller.h"
#include "marshal/column.h"
#include "marshal/frame.h"

#define BUNDLEGEN_CHUNK_CALLS 256

typedef struct {
    uintptr_t start, end;
} bundlegen_address_range;

typedef struct {
    const bundlegen_function *function;
    const bundlegen_column *columns;
    size_t done;
    bundlegen_ocall_channel channel;
    bundlegen_arena arena;

    /* The present chunk */
    bundlegen_outgoing_call *calls;
    size_t count;
    size_t bytes;                     /* of staging memory */
    bundlegen_address_range *written; /* by its results, then by each of its buffers */
} bundlegen_ocall_batch;

static bundlegen_bool bundlegen_ocall_batch_will_write(const bundlegen_ocall_batch *batch,
                                                       const void *start, size_t size)
{
    for (size_t i = 0; i <= batch->function->buffer_count; i++)
        if ((uintptr_t)start < batch->written[i].end &&
            batch->written[i].start < (uintptr_t)start + size)
            return 1;
    return 0;
}

/* Whether the call reads an output of the chunk, and so has to wait for the next. */
static bundlegen_bool bundlegen_ocall_batch_depends(const bundlegen_ocall_batch *batch,
                                                    const bundlegen_outgoing_call *call, size_t row)
{
    const bundlegen_function *function = batch->function;
    bundlegen_bool depends = 0;
    for (size_t i = 1; i < function->field_count; i++)
        if (!bundlegen_column_gives_address(&function->fields[i], batch->columns[i]))
            depends |= bundlegen_ocall_batch_will_write(
                batch, bundlegen_column_cell(batch->columns[i], row), function->fields[i].size);
    for (size_t i = 0; i < function->buffer_count; i++) {
        const bundlegen_buffer *buffer = &call->buffers[i];
        if (buffer->declared.flags & BUNDLEGEN_IN)
            depends |= bundlegen_ocall_batch_will_write(batch, buffer->origin, buffer->bytes);
        for (size_t m = 0; m < buffer->member_count; m++)
            depends |= bundlegen_ocall_batch_will_write(batch, buffer->members[m].origin,
                                                        buffer->members[m].bytes);
    }
    return depends;
}

static void bundlegen_ocall_batch_widen(bundlegen_address_range *range, const void *start,
                                        size_t size)
{
    if (!size)
        return;
    if (!range->end || (uintptr_t)start < range->start)
        range->start = (uintptr_t)start;
    if (range->end < (uintptr_t)start + size)
        range->end = (uintptr_t)start + size;
}

static void bundlegen_ocall_batch_note_outputs(bundlegen_ocall_batch *batch,
                                               const bundlegen_outgoing_call *call, size_t row)
{
    const bundlegen_function *function = batch->function;
    if (bundlegen_column_keeps_results(function, batch->columns))
        bundlegen_ocall_batch_widen(&batch->written[0],
                                    bundlegen_column_cell(batch->columns[0], row),
                                    function->result_size);
    for (size_t i = 0; i < function->buffer_count; i++) {
        const bundlegen_buffer *buffer = &call->buffers[i];
        if (!(buffer->declared.flags & BUNDLEGEN_OUT))
            continue;
        bundlegen_ocall_batch_widen(&batch->written[i + 1], buffer->origin, buffer->bytes);
        for (size_t m = 0; m < buffer->member_count; m++)
            bundlegen_ocall_batch_widen(&batch->written[i + 1], buffer->members[m].origin,
                                        buffer->members[m].bytes);
    }
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_ocall_batch_measure(bundlegen_ocall_batch *batch,
                                                            bundlegen_outgoing_call *call,
                                                            size_t row)
{
    void *frame = bundlegen_frame_allocate(&batch->arena, batch->function);
    if (!frame)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_column_gather(frame, batch->function, batch->columns, row, BUNDLEGEN_IN_OWN_MEMORY);
    return bundlegen_caller_measure(call, batch->function, frame, &batch->arena);
}

/* A call that is refused ends the chunk, and is refused again as the first of the next. */
static sgx_status_t bundlegen_ocall_batch_fill_chunk(bundlegen_ocall_batch *batch, size_t most)
{
    const bundlegen_function *function = batch->function;
    memset(batch->written, 0, (function->buffer_count + 1) * sizeof *batch->written);
    batch->bytes = 0;
    for (batch->count = 0; batch->count < most; batch->count++) {
        size_t row = batch->done + batch->count;
        bundlegen_outgoing_call *call = &batch->calls[batch->count];
        sgx_status_t status = bundlegen_ocall_batch_measure(batch, call, row);
        if (status != SGX_SUCCESS)
            return batch->count ? SGX_SUCCESS : status;
        size_t bytes =
            batch->bytes + bundlegen_caller_staged_size(function->frame_size) + call->bytes;
        if (batch->count &&
            (bytes > BUNDLEGEN_STAGING_BYTES || bundlegen_ocall_batch_depends(batch, call, row)))
            break;
        bundlegen_ocall_batch_note_outputs(batch, call, row);
        batch->bytes = bytes;
    }
    return SGX_SUCCESS;
}

/* The staging memory has all frames first, then all buffers. */
static sgx_status_t bundlegen_ocall_batch_send_chunk(bundlegen_ocall_batch *batch)
{
    const bundlegen_function *function = batch->function;
    size_t stride = bundlegen_caller_staged_size(function->frame_size);
    bundlegen_host_ptr frames = bundlegen_ocall_channel_staging(&batch->channel, batch->bytes);
    if (!bundlegen_port_address(frames))
        return SGX_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0, used = batch->count * stride; i < batch->count; i++) {
        const bundlegen_outgoing_call *call = &batch->calls[i];
        bundlegen_caller_pack(call, bundlegen_port_offset(frames, used));
        bundlegen_port_write_padded(bundlegen_port_offset(frames, i * stride), call->frame,
                                    function->frame_size);
        used += call->bytes;
    }

    uint64_t done = 0;
    bundlegen_ocall_batch_request request = {.done = 0, .calls = batch->count, .frames = frames};
    bundlegen_message message = {
        .kind = BUNDLEGEN_REQUEST_BATCH,
        .subject = function->id,
        .payload = &request,
        .words = sizeof request / 8,
        .answer = &done,
        .answer_words = 1,
    };
    sgx_status_t status = bundlegen_ocall_channel_send(&batch->channel, function, &message);
    BUNDLEGEN_REQUIRE(status == SGX_SUCCESS ? done == batch->count : done < batch->count);
    bundlegen_port_fence();

    for (size_t i = 0; i < done; i++, batch->done++) {
        const bundlegen_outgoing_call *call = &batch->calls[i];
        BUNDLEGEN_TRY(bundlegen_caller_take_reply(call, &batch->arena,
                                                  bundlegen_port_offset(frames, i * stride)));
        if (bundlegen_column_keeps_results(function, batch->columns))
            bundlegen_bytes_move(bundlegen_column_cell(batch->columns[0], batch->done), call->frame,
                                 function->result_size);
    }
    return status;
}

static sgx_status_t bundlegen_ocall_batch_send_all(bundlegen_ocall_batch *batch,
                                                   const bundlegen_batch_request *request)
{
    const bundlegen_function *function = batch->function;
    BUNDLEGEN_TRY(bundlegen_column_validate(function, request, BUNDLEGEN_IN_OWN_MEMORY));
    size_t calls = request->calls;
    size_t most = bundlegen_size_min(calls, BUNDLEGEN_CHUNK_CALLS);
    batch->written = bundlegen_arena_allocate(&batch->arena, (function->buffer_count + 1) *
                                                                 sizeof *batch->written);
    /* With little memory, the chunks are smaller. */
    while (!(batch->calls = bundlegen_arena_allocate(&batch->arena, most * sizeof *batch->calls)) &&
           most > 1)
        most /= 2;
    if (!batch->written || !batch->calls)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_arena_mark mark = batch->arena.top;
    while (batch->done < calls) {
        BUNDLEGEN_TRY(
            bundlegen_ocall_batch_fill_chunk(batch, bundlegen_size_min(most, calls - batch->done)));
        BUNDLEGEN_TRY(bundlegen_ocall_batch_send_chunk(batch));
        bundlegen_ocall_channel_free_staging(&batch->channel);
        bundlegen_arena_release(&batch->arena, mark);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ocall_batch_send(const bundlegen_function *function,
                                                           const void *request, size_t *done)
{
    const bundlegen_batch_request *typed = request;
    bundlegen_ocall_batch batch;
    batch.function = function;
    batch.columns = typed->columns;
    batch.done = 0;
    batch.channel = bundlegen_ocall_channel_open();
    bundlegen_arena_init(&batch.arena);
    sgx_status_t status = bundlegen_ocall_batch_send_all(&batch, typed);
    bundlegen_arena_destroy(&batch.arena);
    bundlegen_ocall_channel_close(&batch.channel);
    if (function->invalidate)
        function->invalidate(NULL, NULL);
    if (done)
        *done = batch.done;
    return status;
}
