#include "enclave/ecall_batch.h"

#include "base/size.h"
#include "marshal/callee.h"
#include "marshal/column.h"
#include "marshal/frame.h"
#include "marshal/loop_guard.h"

/* Calls without pointers run in chunks, whose arguments and results fit the first-level cache. */
#define BUNDLEGEN_CHUNK_BYTES 12288

typedef struct {
    const bundlegen_function *function;
    const bundlegen_column *columns; /* private, and validated */
    size_t calls;
    size_t done;
    bundlegen_loop_guard guard;
} bundlegen_ecall_batch;

/* Whether a call may read an earlier call's result, which forbids reading a chunk ahead. */
static bundlegen_bool bundlegen_ecall_batch_reads_own_results(const bundlegen_ecall_batch *batch)
{
    const bundlegen_function *function = batch->function;
    if (!bundlegen_column_keeps_results(function, batch->columns))
        return 0;
    bundlegen_column results = batch->columns[0];
    uint64_t first_end = results.start + function->result_size;
    uint64_t last_end = first_end + (batch->calls - 1) * results.step;
    for (size_t i = 1; i < function->field_count; i++) {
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

/* Copies `rows` cells of `size` bytes into a dense column. One value for all is read only once. */
static void bundlegen_ecall_batch_read_column(void *to, bundlegen_column column, size_t first,
                                              size_t rows, size_t size)
{
    if (column.step == size) {
        bundlegen_port_read(to, bundlegen_column_host_cell(column, first), rows * size);
    } else if (column.step) {
        for (size_t i = 0; i < rows; i++)
            bundlegen_port_read(bundlegen_bytes_at(to, i * size),
                                bundlegen_column_host_cell(column, first + i), size);
    } else if (first == 0) {
        bundlegen_port_read(to, bundlegen_column_host_cell(column, 0), size);
        for (size_t have = 1; have < rows; have *= 2)
            memcpy(bundlegen_bytes_at(to, have * size), to,
                   bundlegen_size_min(have, rows - have) * size);
    }
}

static void bundlegen_ecall_batch_write_column(bundlegen_column column, size_t first,
                                               const void *from, size_t rows, size_t size)
{
    if (column.step == size) {
        bundlegen_port_write(bundlegen_column_host_cell(column, first), from, rows * size);
        return;
    }
    for (size_t i = 0; i < rows; i++)
        bundlegen_port_write(bundlegen_column_host_cell(column, first + i),
                             bundlegen_bytes_at(from, i * size), size);
}

/* Dense private columns for `*rows` calls, or NULL. */
static void **bundlegen_ecall_batch_allocate_chunk(const bundlegen_ecall_batch *batch,
                                                   bundlegen_arena *arena, size_t *rows)
{
    const bundlegen_function *function = batch->function;
    size_t row_bytes = 1;
    for (size_t i = 0; i < function->field_count; i++)
        row_bytes += function->fields[i].size;
    *rows = batch->calls;
    /* A multiple of eight rows, so that chunks meet at word boundaries. */
    if (*rows > BUNDLEGEN_CHUNK_BYTES || *rows * row_bytes > BUNDLEGEN_CHUNK_BYTES)
        *rows = bundlegen_size_min(*rows,
                                   bundlegen_size_round_up(BUNDLEGEN_CHUNK_BYTES / row_bytes, 8));
    void **chunk =
        *rows ? bundlegen_arena_allocate(arena, function->field_count * sizeof *chunk) : NULL;
    for (size_t i = 0; chunk && i < function->field_count; i++) {
        chunk[i] = bundlegen_arena_allocate_aligned(arena, *rows * function->fields[i].size,
                                                    BUNDLEGEN_CACHE_LINE);
        if (!chunk[i])
            return NULL;
    }
    return chunk;
}

static sgx_status_t bundlegen_ecall_batch_run_chunks(bundlegen_context *context,
                                                     bundlegen_ecall_batch *batch,
                                                     void *const *chunk, size_t chunk_rows)
{
    const bundlegen_function *function = batch->function;
    sgx_status_t status = SGX_SUCCESS;
    while (batch->done < batch->calls && status == SGX_SUCCESS) {
        if (batch->done && bundlegen_loop_guard_should_stop(&batch->guard))
            return BUNDLEGEN_ERROR_STOPPED;
        size_t rows = bundlegen_size_min(chunk_rows, batch->calls - batch->done);
        for (size_t i = 1; i < function->field_count; i++)
            bundlegen_ecall_batch_read_column(chunk[i], batch->columns[i], batch->done, rows,
                                              function->fields[i].size);
        rows = function->run_many(rows, chunk, context, &status);
        if (bundlegen_column_keeps_results(function, batch->columns))
            bundlegen_ecall_batch_write_column(batch->columns[0], batch->done, chunk[0], rows,
                                               function->result_size);
        batch->done += rows;
    }
    return status;
}

static sgx_status_t bundlegen_ecall_batch_run_singly(bundlegen_context *context,
                                                     bundlegen_ecall_batch *batch)
{
    const bundlegen_function *function = batch->function;
    void *frame = bundlegen_frame_allocate(&context->arena, function);
    if (!frame)
        return SGX_ERROR_OUT_OF_MEMORY;
    for (; batch->done < batch->calls; batch->done++) {
        if (batch->done && bundlegen_loop_guard_should_stop(&batch->guard))
            return BUNDLEGEN_ERROR_STOPPED;
        bundlegen_column_gather(frame, function, batch->columns, batch->done, BUNDLEGEN_IN_HOST);
        BUNDLEGEN_TRY(bundlegen_callee_run(context, function, frame));
        if (bundlegen_column_keeps_results(function, batch->columns))
            bundlegen_port_write(bundlegen_column_host_cell(batch->columns[0], batch->done), frame,
                                 function->result_size);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_ecall_batch_run(bundlegen_context *context,
                                                          const bundlegen_function *function,
                                                          const bundlegen_batch_request *request,
                                                          uint64_t *done)
{
    BUNDLEGEN_TRY(bundlegen_column_validate(function, request, BUNDLEGEN_IN_HOST));
    bundlegen_ecall_batch batch = {.function = function,
                                   .columns = request->columns,
                                   .calls = request->calls,
                                   .guard = bundlegen_loop_guard_start(context)};
    bundlegen_arena_mark mark = context->arena.top;
    size_t rows = 0;
    void **chunk = NULL;
    if (function->run_many && batch.calls > 1 && !bundlegen_ecall_batch_reads_own_results(&batch))
        chunk = bundlegen_ecall_batch_allocate_chunk(&batch, &context->arena, &rows);
    sgx_status_t status;
    if (chunk) {
        status = bundlegen_ecall_batch_run_chunks(context, &batch, chunk, rows);
    } else {
        bundlegen_arena_release(&context->arena, mark);
        status = bundlegen_ecall_batch_run_singly(context, &batch);
    }
    bundlegen_arena_release(&context->arena, mark);
    *done = batch.done;
    return status;
}
