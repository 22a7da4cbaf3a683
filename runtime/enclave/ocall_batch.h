/* Batches of ocalls, sent in loads that fit a mailbox's staging memory. */
#ifndef BUNDLEGEN_OCALL_BATCH_H
#define BUNDLEGEN_OCALL_BATCH_H

#include "enclave/ocall.h"

#include "common/column.h"

#define BUNDLEGEN_LOAD_CALLS 256

typedef struct {
    uintptr_t start, end;
} bundlegen_span;

typedef struct {
    const bundlegen_function *function;
    const bundlegen_column *columns;
    size_t done;
    bundlegen_lease lease;
    bundlegen_arena arena;
    bundlegen_parcel *parcels; /* of the present load */
    size_t count;
    size_t bytes;
    bundlegen_span *written; /* what the load will write: by its results, then by each buffer */
} bundlegen_shipment;

BUNDLEGEN_STATIC bundlegen_bool bundlegen_will_change(const bundlegen_shipment *shipment,
                                                      const void *start, size_t size)
{
    for (size_t i = 0; i <= shipment->function->buffer_count; i++)
        if ((uintptr_t)start < shipment->written[i].end &&
            shipment->written[i].start < (uintptr_t)start + size)
            return 1;
    return 0;
}

/* Whether the call reads an output of the load, and so has to wait for the next. */
BUNDLEGEN_STATIC bundlegen_bool bundlegen_depends(const bundlegen_shipment *shipment,
                                                  const bundlegen_parcel *parcel, size_t row)
{
    const bundlegen_function *function = shipment->function;
    bundlegen_bool depends = 0;
    for (size_t i = 1; i < function->field_count; i++)
        if (!bundlegen_gives_address(&function->fields[i], shipment->columns[i]))
            depends |= bundlegen_will_change(shipment, bundlegen_cell_of(shipment->columns[i], row),
                                             function->fields[i].size);
    for (size_t i = 0; i < function->buffer_count; i++) {
        const bundlegen_buffer *buffer = &parcel->buffers[i];
        if (buffer->flags & BUNDLEGEN_IN)
            depends |= bundlegen_will_change(shipment, buffer->origin, buffer->bytes);
        for (size_t m = 0; m < buffer->member_count; m++)
            depends |= bundlegen_will_change(shipment, buffer->members[m].origin,
                                             buffer->members[m].bytes);
    }
    return depends;
}

BUNDLEGEN_STATIC void bundlegen_widen(bundlegen_span *span, const void *start, size_t size)
{
    if (!size)
        return;
    span->start = bundlegen_min(span->end ? span->start : UINTPTR_MAX, (uintptr_t)start);
    if (span->end < (uintptr_t)start + size)
        span->end = (uintptr_t)start + size;
}

BUNDLEGEN_STATIC void bundlegen_note_outputs(bundlegen_shipment *shipment,
                                             const bundlegen_parcel *parcel, size_t row)
{
    const bundlegen_function *function = shipment->function;
    if (bundlegen_keeps_results(function, shipment->columns))
        bundlegen_widen(shipment->written, bundlegen_cell_of(shipment->columns[0], row),
                        function->result_size);
    for (size_t i = 0; i < function->buffer_count; i++) {
        const bundlegen_buffer *buffer = &parcel->buffers[i];
        if (!(buffer->flags & BUNDLEGEN_OUT))
            continue;
        bundlegen_widen(&shipment->written[i + 1], buffer->origin, buffer->bytes);
        for (size_t m = 0; m < buffer->member_count; m++)
            bundlegen_widen(&shipment->written[i + 1], buffer->members[m].origin,
                            buffer->members[m].bytes);
    }
}

/* A call that fails here ends the load, and fails again as the first of the next. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_assemble(bundlegen_shipment *shipment, size_t most)
{
    const bundlegen_function *function = shipment->function;
    memset(shipment->written, 0, (function->buffer_count + 1) * sizeof *shipment->written);
    for (shipment->count = shipment->bytes = 0; shipment->count < most; shipment->count++) {
        size_t row = shipment->done + shipment->count;
        bundlegen_parcel *parcel = &shipment->parcels[shipment->count];
        void *frame = bundlegen_take_frame(&shipment->arena, function);
        sgx_status_t status = SGX_ERROR_OUT_OF_MEMORY;
        if (frame) {
            bundlegen_gather(frame, function, shipment->columns, row, 0);
            status = bundlegen_parcel_start(parcel, function, frame, &shipment->arena);
        }
        if (status != SGX_SUCCESS)
            return shipment->count ? SGX_SUCCESS : status;
        size_t bytes =
            shipment->bytes + bundlegen_staged_size(function->frame_size) + parcel->bytes;
        if (shipment->count &&
            (bytes > BUNDLEGEN_STAGING || bundlegen_depends(shipment, parcel, row)))
            break;
        bundlegen_note_outputs(shipment, parcel, row);
        shipment->bytes = bytes;
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_dispatch_load(bundlegen_shipment *shipment)
{
    const bundlegen_function *function = shipment->function;
    size_t stride = bundlegen_staged_size(function->frame_size);
    void *frames = bundlegen_staging_of(&shipment->lease, shipment->bytes);
    if (!frames)
        return SGX_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0, used = shipment->count * stride; i < shipment->count; i++) {
        const bundlegen_parcel *parcel = &shipment->parcels[i];
        bundlegen_pack(parcel, bundlegen_at(frames, used));
        bundlegen_peer_write_padded(bundlegen_at(frames, i * stride), parcel->frame,
                                    function->frame_size);
        used += parcel->bytes;
    }
    bundlegen_word words[3] = {0, shipment->count, (uintptr_t)frames};
    sgx_status_t status =
        bundlegen_cross_out(&shipment->lease, function, BUNDLEGEN_BATCH, words, 3, words, 1);
    BUNDLEGEN_REQUIRE(status == SGX_SUCCESS ? words[0] == shipment->count
                                            : words[0] < shipment->count);
    bundlegen_fence();
    for (size_t i = 0; i < words[0]; i++, shipment->done++) {
        const bundlegen_parcel *parcel = &shipment->parcels[i];
        BUNDLEGEN_TRY(bundlegen_accept(parcel, &shipment->arena, bundlegen_at(frames, i * stride)));
        if (bundlegen_keeps_results(function, shipment->columns))
            bundlegen_move(bundlegen_cell_of(shipment->columns[0], shipment->done), parcel->frame,
                           function->result_size);
    }
    return status;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_ship_all(bundlegen_shipment *shipment, size_t calls)
{
    const bundlegen_function *function = shipment->function;
    BUNDLEGEN_TRY(bundlegen_check_columns(function, shipment->columns, calls, 0));
    size_t most = bundlegen_min(calls, BUNDLEGEN_LOAD_CALLS);
    shipment->written =
        bundlegen_take(&shipment->arena, (function->buffer_count + 1) * sizeof(bundlegen_span));
    while (
        !(shipment->parcels = bundlegen_take(&shipment->arena, most * sizeof(bundlegen_parcel))) &&
        most > 1)
        most /= 2;
    if (!shipment->written || !shipment->parcels)
        return SGX_ERROR_OUT_OF_MEMORY;
    bundlegen_arena_mark mark = shipment->arena.top;
    while (shipment->done < calls) {
        BUNDLEGEN_TRY(bundlegen_assemble(shipment, bundlegen_min(most, calls - shipment->done)));
        BUNDLEGEN_TRY(bundlegen_dispatch_load(shipment));
        bundlegen_drop_overflow(&shipment->lease);
        bundlegen_give_back(&shipment->arena, mark);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_ocall_batch(const bundlegen_function *function,
                                                    const bundlegen_word *request, size_t *done)
{
    bundlegen_shipment shipment;
    shipment.function = function;
    shipment.columns = (const bundlegen_column *)(request + 1);
    shipment.done = 0;
    shipment.lease = bundlegen_take_lease();
    bundlegen_arena_start(&shipment.arena);
    sgx_status_t status = bundlegen_ship_all(&shipment, request[0]);
    bundlegen_arena_end(&shipment.arena);
    bundlegen_end_lease(&shipment.lease);
    if (done)
        *done = shipment.done;
    return status;
}

#endif
