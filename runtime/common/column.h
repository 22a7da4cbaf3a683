/* The columns of a batch. */
#ifndef BUNDLEGEN_COLUMN_H
#define BUNDLEGEN_COLUMN_H

#include "common/function.h"
#include "common/wire.h"

/* A batch is asked for with these words: the count of calls, then a column for each field. */
BUNDLEGEN_HOT size_t bundlegen_batch_words(const bundlegen_function *function)
{
    return 1 + 2 * function->field_count;
}

BUNDLEGEN_HOT size_t bundlegen_step_of(bundlegen_column column)
{
    return column.step & ~BUNDLEGEN_INDIRECT;
}

BUNDLEGEN_HOT void *bundlegen_cell_of(bundlegen_column column, size_t row)
{
    return (void *)(uintptr_t)(column.start + row * bundlegen_step_of(column));
}

/* Whether the argument is the cell's address, not what the cell holds. */
BUNDLEGEN_HOT bundlegen_bool bundlegen_gives_address(const bundlegen_field *field,
                                                     bundlegen_column column)
{
    return field->flags & BUNDLEGEN_ADDRESS && !(column.step & BUNDLEGEN_INDIRECT);
}

BUNDLEGEN_HOT bundlegen_bool bundlegen_keeps_results(const bundlegen_function *function,
                                                     const bundlegen_column *columns)
{
    return function->result_size && columns[0].start;
}

/* Checks that every cell can be read or written: in the peer's memory, if `in_peer`. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_check_columns(const bundlegen_function *function,
                                                      const bundlegen_column *columns, size_t calls,
                                                      bundlegen_bool in_peer)
{
    for (size_t i = !bundlegen_keeps_results(function, columns); i < function->field_count; i++) {
        const bundlegen_field *field = &function->fields[i];
        size_t extent = 0;
        if (!calls || bundlegen_gives_address(field, columns[i]))
            continue;
        if (!columns[i].start ||
            (columns[i].step & BUNDLEGEN_INDIRECT && !(field->flags & BUNDLEGEN_ADDRESS)))
            return SGX_ERROR_INVALID_PARAMETER;
        BUNDLEGEN_REQUIRE(
            !__builtin_mul_overflow(calls - 1, bundlegen_step_of(columns[i]), &extent));
        BUNDLEGEN_REQUIRE(!__builtin_add_overflow(extent, field->size, &extent));
        BUNDLEGEN_REQUIRE(!in_peer ||
                          bundlegen_peer_holds(bundlegen_cell_of(columns[i], 0), extent));
    }
    bundlegen_fence();
    return SGX_SUCCESS;
}

/* Makes the frame of one call from checked columns. */
BUNDLEGEN_HOT void bundlegen_gather(void *frame, const bundlegen_function *function,
                                    const bundlegen_column *columns, size_t row,
                                    bundlegen_bool in_peer)
{
    memset(frame, 0, function->frame_size);
    for (size_t i = 1; i < function->field_count; i++) {
        const bundlegen_field *field = &function->fields[i];
        void *cell = bundlegen_cell_of(columns[i], row);
        void *argument = bundlegen_at(frame, field->offset);
        if (bundlegen_gives_address(field, columns[i]))
            bundlegen_put_word(argument, (uintptr_t)cell);
        else if (in_peer)
            bundlegen_peer_read(argument, cell, field->size);
        else
            bundlegen_move(argument, cell, field->size);
    }
}

#endif
