/* The nodes of a graph that call a function: behind NAME_node and NAME_map. */
#ifndef BUNDLEGEN_NODES_H
#define BUNDLEGEN_NODES_H

#include "host/builder.h"

BUNDLEGEN_INLINE bundlegen_bool bundlegen_enlist(bundlegen_graph *graph,
                                                 const bundlegen_interface *interface,
                                                 const bundlegen_function *function)
{
    if (!bundlegen_is_sound(graph))
        return 0;
    if (graph->interface && graph->interface->hash != interface->hash)
        bundlegen_spoil(graph, BUNDLEGEN_ERROR_MISMATCH);
    graph->interface = interface;
    graph->is_direct = graph->is_direct || function->flags & BUNDLEGEN_DIRECT;
    return 1;
}

/* Puts a pointer argument at `slot`. Gives 1 if it is an offset in the graph's memory. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_bring_pointer(bundlegen_graph *graph, size_t slot,
                                                          const void *pointer,
                                                          bundlegen_bool may_be_local)
{
    bundlegen_operand target = bundlegen_decode(graph, pointer, 0);
    bundlegen_bool is_local =
        target.kind == BUNDLEGEN_CONSTANT || target.kind == BUNDLEGEN_VARIABLE;
    if (is_local && !may_be_local)
        bundlegen_spoil(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    if (target.kind == BUNDLEGEN_INDIRECTION)
        bundlegen_emit(graph, BUNDLEGEN_DO_INDEX, BUNDLEGEN_WORD_TYPE, slot, target.base,
                       BUNDLEGEN_ONE, target.offset);
    else if (!graph->error)
        bundlegen_bytes_put_word(graph->memory + slot, target.offset);
    return is_local;
}

/* `operands` has one for each parameter, after an unused first. Gives the handle of the result. */
BUNDLEGEN_INTERNAL void *bundlegen_graph_node_add(bundlegen_graph *graph,
                                                  const bundlegen_interface *interface,
                                                  const bundlegen_function *function,
                                                  const bundlegen_word *operands)
{
    if (!bundlegen_enlist(graph, interface, function))
        return bundlegen_handle(graph, BUNDLEGEN_VARIABLE, 0, 0);
    size_t frame = bundlegen_reserve(graph, function->frame_size);
    uint64_t local = 0, bit = 1;
    for (size_t i = 1; i < function->field_count; i++) {
        const bundlegen_field *field = &function->fields[i];
        const void *operand = (const void *)(uintptr_t)operands[i];
        bundlegen_bool is_copied = field->flags & BUNDLEGEN_COPIED;
        if (!(field->flags & BUNDLEGEN_POINTER))
            bundlegen_bring(graph, frame + field->offset, operand, field->size);
        else if (bundlegen_bring_pointer(graph, frame + field->offset, operand,
                                         is_copied && bit && !(field->flags & BUNDLEGEN_DEEP)))
            local |= bit;
        bit <<= is_copied;
    }
    bundlegen_emit(graph, BUNDLEGEN_DO_CALL, 0, 0, frame, function->id, local);
    return bundlegen_handle(graph, BUNDLEGEN_VARIABLE, 0, frame);
}

/* For columns that start at handles: a loop around one node. */
BUNDLEGEN_INTERNAL void bundlegen_add_loop(bundlegen_graph *graph,
                                           const bundlegen_interface *interface,
                                           const bundlegen_function *function,
                                           bundlegen_word *request)
{
    const size_t *index =
        bundlegen_build_for(graph, (const void *)(uintptr_t)request[0], BUNDLEGEN_WORD_TYPE);
    /* The operands replace the request's words, each after its column has been read. */
    for (size_t i = 0; i < function->field_count; i++) {
        bundlegen_column column = ((const bundlegen_column *)(request + 1))[i];
        void *cell = bundlegen_column_cell(column, 0);
        if (bundlegen_column_step(column) && (i || cell))
            cell = bundlegen_build_index(graph, cell, bundlegen_column_step(column), index,
                                         BUNDLEGEN_WORD_TYPE);
        if (column.step & BUNDLEGEN_INDIRECT)
            cell = bundlegen_build_target(graph, cell);
        request[i] = (uintptr_t)cell;
    }
    const void *result = bundlegen_graph_node_add(graph, interface, function, request);
    if (request[0])
        bundlegen_build_set(graph, (void *)(uintptr_t)request[0], function->result_size, 0, result,
                            function->result_size, 0);
    BUNDLEGEN_MARK(graph, END);
}

/* `request` is that of a batch, but its count is an operand. */
BUNDLEGEN_INTERNAL void bundlegen_graph_node_add_map(bundlegen_graph *graph,
                                                     const bundlegen_interface *interface,
                                                     const bundlegen_function *function,
                                                     bundlegen_word *request)
{
    if (!bundlegen_enlist(graph, interface, function))
        return;
    for (size_t i = 0; i < function->field_count; i++)
        if (bundlegen_decode(graph, (const void *)(uintptr_t)request[1 + 2 * i], 0).kind) {
            bundlegen_add_loop(graph, interface, function, request);
            return;
        }
    size_t place = bundlegen_constant(graph, request, 8 * bundlegen_column_request_words(function));
    bundlegen_bring(graph, place, (const void *)(uintptr_t)request[0], 8);
    bundlegen_emit(graph, BUNDLEGEN_DO_BATCH, 0, 0, place, function->id, 0);
}

#endif
