#include "marshal/column.h"

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_column_validate(const bundlegen_function *function,
                                                          const bundlegen_batch_request *request,
                                                          bundlegen_region region)
{
    size_t first = bundlegen_column_keeps_results(function, request->columns) ? 0 : 1;
    for (size_t i = first; request->calls && i < function->field_count; i++) {
        const bundlegen_field *field = &function->fields[i];
        bundlegen_column column = request->columns[i];
        size_t extent = 0;
        if (bundlegen_column_gives_address(field, column))
            continue;
        BUNDLEGEN_REQUIRE(column.start != 0);
        BUNDLEGEN_REQUIRE(field->flags & BUNDLEGEN_POINTER || !(column.step & BUNDLEGEN_INDIRECT));
        BUNDLEGEN_REQUIRE(
            !__builtin_mul_overflow(request->calls - 1, bundlegen_column_step(column), &extent));
        BUNDLEGEN_REQUIRE(!__builtin_add_overflow(extent, field->size, &extent));
        if (region == BUNDLEGEN_IN_HOST)
            BUNDLEGEN_REQUIRE(
                bundlegen_port_is_host_range(bundlegen_column_host_cell(column, 0), extent));
    }
    bundlegen_port_fence();
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_column_gather(void *frame,
                                                       const bundlegen_function *function,
                                                       const bundlegen_column *columns, size_t row,
                                                       bundlegen_region region)
{
    memset(frame, 0, function->frame_size);
    for (size_t i = 1; i < function->field_count; i++) {
        const bundlegen_field *field = &function->fields[i];
        void *argument = bundlegen_bytes_at(frame, field->offset);
        if (bundlegen_column_gives_address(field, columns[i]))
            bundlegen_bytes_put_word(argument, bundlegen_column_address(columns[i], row));
        else if (region == BUNDLEGEN_IN_HOST)
            bundlegen_port_read(argument, bundlegen_column_host_cell(columns[i], row), field->size);
        else
            bundlegen_bytes_move(argument, bundlegen_column_cell(columns[i], row), field->size);
    }
    if (function->clear_padding)
        function->clear_padding(frame);
}
