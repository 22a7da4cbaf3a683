/* Runs a batch of ecalls straight from the caller's arrays, in bounded memory. */
#ifndef BUNDLEGEN_BATCH_H
#define BUNDLEGEN_BATCH_H

#include "enclave/boundary.h"

#include "common/column.h"
#include "common/invoke.h"
#include "common/watch.h"

/* Of arguments and results held at a time: they should stay in the first-level cache. */
#define BUNDLEGEN_CHUNK_BYTES 12288

typedef struct {
    const bundlegen_function *function;
    const bundlegen_column *columns; /* private, and checked */
    size_t calls;
    size_t done;
    bundlegen_watch watch;
} bundlegen_batch;

/* Whether a call may read an earlier call's result, which forbids reading ahead. */
BUNDLEGEN_STATIC bundlegen_bool bundlegen_feeds_itself(const bundlegen_batch *batch)
{
    const bundlegen_function *function = batch->function;
    bundlegen_column results = batch->columns[0];
    uint64_t first_end = results.start + function->result_size;
    uint64_t last_end = first_end + (batch->calls - 1) * results.step;
    for (size_t i = 1;
         bundlegen_keeps_results(function, batch->columns) && i < function->field_count; i++) {
        bundlegen_column input = batch->columns[i];
        uint64_t input_end =
            input.start + (batch->calls - 1) * input.step + function->fields[i].size;
        bundlegen_bool is_apart = input_end <= results.start || last_end <= input.start;
        bundlegen_bool is_ahead =
            input.step == results.step && input.start + input.step >= first_end;
        if (!is_apart && !is_ahead)
            return 1;
    }
    return 0;
}

BUNDLEGEN_STATIC void bundlegen_read_column(void *to, bundlegen_column column, size_t first,
                                            size_t rows, size_t size)
{
    if (column.step == size) {
        bundlegen_peer_read(to, bundlegen_cell_of(column, first), rows * size);
    } else if (column.step) {
        for (size_t i = 0; i < rows; i++)
            bundlegen_peer_read(bundlegen_at(to, i * size), bundlegen_cell_of(column, first + i),
                                size);
    } else if (!first) {
        bundlegen_peer_read(to, bundlegen_cell_of(column, 0), size);
        for (size_t have = 1; have < rows; have *= 2)
            memcpy(bundlegen_at(to, have * size), to, bundlegen_min(have, rows - have) * size);
    }
}

BUNDLEGEN_STATIC void bundlegen_write_column(bundlegen_column column, size_t first,
                                             const void *from, size_t rows, size_t size)
{
    if (column.step == size)
        bundlegen_peer_write(bundlegen_cell_of(column, first), from, rows * size);
    else
        for (size_t i = 0; i < rows; i++)
            bundlegen_peer_write(bundlegen_cell_of(column, first + i), bundlegen_at(from, i * size),
                                 size);
}

/* Dense private columns for `*rows` calls, or NULL. */
BUNDLEGEN_STATIC void **bundlegen_take_chunk(const bundlegen_batch *batch, bundlegen_arena *arena,
                                             size_t *rows)
{
    const bundlegen_function *function = batch->function;
    size_t row_bytes = 1;
    for (size_t i = 0; i < function->field_count; i++)
        row_bytes += function->fields[i].size;
    *rows = batch->calls;
    /* A multiple of eight rows, so that chunks meet at word boundaries. */
    if (*rows > BUNDLEGEN_CHUNK_BYTES || *rows * row_bytes > BUNDLEGEN_CHUNK_BYTES)
        *rows = bundlegen_min(*rows, bundlegen_round_up(BUNDLEGEN_CHUNK_BYTES / row_bytes, 8));
    void **chunk = *rows ? bundlegen_take(arena, function->field_count * sizeof *chunk) : NULL;
    for (size_t i = 0; chunk && i < function->field_count; i++) {
        chunk[i] = bundlegen_take_aligned(arena, *rows * function->fields[i].size, BUNDLEGEN_LINE);
        if (!chunk[i])
            return NULL;
    }
    return chunk;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_run_chunks(bundlegen_call *call, bundlegen_batch *batch,
                                                   void *const *chunk, size_t chunk_rows)
{
    const bundlegen_function *function = batch->function;
    sgx_status_t status = SGX_SUCCESS;
    while (batch->done < batch->calls && status == SGX_SUCCESS) {
        if (batch->done && bundlegen_should_stop(&batch->watch))
            return BUNDLEGEN_ERROR_STOPPED;
        size_t rows = bundlegen_min(chunk_rows, batch->calls - batch->done);
        for (size_t i = 1; i < function->field_count; i++)
            bundlegen_read_column(chunk[i], batch->columns[i], batch->done, rows,
                                  function->fields[i].size);
        rows = function->map(rows, chunk, call, &status);
        if (bundlegen_keeps_results(function, batch->columns))
            bundlegen_write_column(batch->columns[0], batch->done, chunk[0], rows,
                                   function->result_size);
        batch->done += rows;
    }
    return status;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_run_rows(bundlegen_call *call, bundlegen_batch *batch)
{
    const bundlegen_function *function = batch->function;
    void *frame = bundlegen_take_frame(&call->arena, function);
    if (!frame)
        return SGX_ERROR_OUT_OF_MEMORY;
    for (; batch->done < batch->calls; batch->done++) {
        if (batch->done && bundlegen_should_stop(&batch->watch))
            return BUNDLEGEN_ERROR_STOPPED;
        bundlegen_gather(frame, function, batch->columns, batch->done, 1);
        BUNDLEGEN_TRY(bundlegen_invoke(call, function, frame, NULL));
        if (bundlegen_keeps_results(function, batch->columns))
            bundlegen_peer_write(bundlegen_cell_of(batch->columns[0], batch->done), frame,
                                 function->result_size);
    }
    return SGX_SUCCESS;
}

/* `request` is private: the count of calls, then the columns. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_run_batch(bundlegen_call *call,
                                                  const bundlegen_function *function,
                                                  const bundlegen_word *request, uint64_t *done)
{
    bundlegen_batch batch = {function, (const bundlegen_column *)(request + 1), request[0], 0,
                             bundlegen_watch_start(call)};
    BUNDLEGEN_TRY(bundlegen_check_columns(function, batch.columns, batch.calls, 1));
    bundlegen_arena_mark mark = call->arena.top;
    size_t rows = 0;
    void **chunk = NULL;
    if (function->map && batch.calls > 1 && !bundlegen_feeds_itself(&batch))
        chunk = bundlegen_take_chunk(&batch, &call->arena, &rows);
    if (!chunk)
        bundlegen_give_back(&call->arena, mark);
    sgx_status_t status =
        chunk ? bundlegen_run_chunks(call, &batch, chunk, rows) : bundlegen_run_rows(call, &batch);
    bundlegen_give_back(&call->arena, mark);
    *done = batch.done;
    return status;
}

#endif
