/* The columns of a batch, from which the frames of its calls are made. */
#pragma once

#include "abi/requests.h"
#include "marshal/buffer.h"

/* The size of the function's bundlegen_batch_request. */
BUNDLEGEN_INLINE size_t bundlegen_column_request_words(const bundlegen_function *function)
{
    return (sizeof(bundlegen_batch_request) + function->field_count * sizeof(bundlegen_column)) / 8;
}

BUNDLEGEN_INLINE size_t bundlegen_column_step(bundlegen_column column)
{
    return column.step & ~BUNDLEGEN_INDIRECT;
}

BUNDLEGEN_INLINE uint64_t bundlegen_column_address(bundlegen_column column, size_t row)
{
    return column.start + row * bundlegen_column_step(column);
}

/* For a column in our own memory. */
BUNDLEGEN_INLINE void *bundlegen_column_cell(bundlegen_column column, size_t row)
{
    return (void *)(uintptr_t)bundlegen_column_address(column, row);
}

BUNDLEGEN_INLINE bundlegen_host_ptr bundlegen_column_host_cell(bundlegen_column column, size_t row)
{
    return bundlegen_port_host_ptr(bundlegen_column_address(column, row));
}

/* Whether the argument is the cell's address, and not what the cell holds. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_column_gives_address(const bundlegen_field *field,
                                                               bundlegen_column column)
{
    return field->flags & BUNDLEGEN_POINTER && !(column.step & BUNDLEGEN_INDIRECT);
}

BUNDLEGEN_INLINE bundlegen_bool bundlegen_column_keeps_results(const bundlegen_function *function,
                                                               const bundlegen_column *columns)
{
    return function->result_size && columns[0].start;
}

/*
 * Checks the private copy of a request, and fences. With BUNDLEGEN_IN_HOST, every cell that will be
 * read or written must lie in the host's memory. Buffers are validated later, call by call.
 */
BUNDLEGEN_INTERNAL BUNDLEGEN_MUST_USE sgx_status_t
bundlegen_column_validate(const bundlegen_function *function,
                          const bundlegen_batch_request *request, bundlegen_region region);

/* Makes the frame of one call from validated columns. */
BUNDLEGEN_INTERNAL_INLINE void bundlegen_column_gather(void *frame,
                                                       const bundlegen_function *function,
                                                       const bundlegen_column *columns, size_t row,
                                                       bundlegen_region region);
