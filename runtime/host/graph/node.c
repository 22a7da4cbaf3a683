#include "host/graph/node.h"

#include "host/connect.h"
#include "marshal/column.h"

/* Ties the graph to the function's interface, and gives whether building goes on. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_graph_node_accept(bundlegen_graph *graph,
                                                            const bundlegen_interface *interface,
                                                            const bundlegen_function *function)
{
    if (!bundlegen_storage_is_open(graph))
        return 0;
    if (graph->interface && graph->interface->hash != interface->hash)
        bundlegen_storage_set_error(graph, BUNDLEGEN_ERROR_MISMATCH);
    graph->interface = interface;
    graph->connect = bundlegen_connect_search;
    graph->is_direct = graph->is_direct || function->flags & BUNDLEGEN_DIRECT;
    return 1;
}

/* Puts a pointer argument at `place`. Gives 1 if it is an offset in the graph's memory. */
static bundlegen_bool bundlegen_graph_node_pass_pointer(bundlegen_graph *graph, size_t place,
                                                        const void *pointer,
                                                        bundlegen_bool may_be_local)
{
    bundlegen_operand target = bundlegen_storage_decode(graph, pointer, 0);
    bundlegen_bool is_local =
        target.kind == BUNDLEGEN_OPERAND_CONSTANT || target.kind == BUNDLEGEN_OPERAND_VARIABLE;
    if (is_local && !may_be_local)
        bundlegen_storage_set_error(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    if (target.kind == BUNDLEGEN_OPERAND_INDIRECT)
        bundlegen_storage_add_step(graph, BUNDLEGEN_DO_INDEX, BUNDLEGEN_TYPE_WORD, place,
                                   target.base, BUNDLEGEN_PLACE_ONE, target.offset);
    else if (!graph->error)
        bundlegen_bytes_put_word(graph->memory + place,
                                 is_local ? BUNDLEGEN_LOCAL_POINTER(target.offset, target.base)
                                          : target.offset);
    return is_local;
}

BUNDLEGEN_INTERNAL void *bundlegen_graph_node_add(bundlegen_graph *graph,
                                                  const bundlegen_interface *interface,
                                                  const bundlegen_function *function,
                                                  const bundlegen_word *operands)
{
    if (!bundlegen_graph_node_accept(graph, interface, function))
        return bundlegen_storage_handle(graph, BUNDLEGEN_OPERAND_VARIABLE, 0, 0);
    size_t frame = bundlegen_storage_add_zeros(graph, function->frame_size);
    uint64_t local = 0, bit = 1;
    for (size_t i = 1; i < function->field_count; i++) {
        const bundlegen_field *field = &function->fields[i];
        const void *operand = (const void *)(uintptr_t)operands[i];
        bundlegen_bool is_copied = field->flags & BUNDLEGEN_COPIED;
        if (!(field->flags & BUNDLEGEN_POINTER))
            bundlegen_storage_add_load(graph, frame + field->offset, operand, field->size);
        else if (bundlegen_graph_node_pass_pointer(graph, frame + field->offset, operand,
                                                   is_copied && bit &&
                                                       !(field->flags & BUNDLEGEN_DEEP)))
            local |= bit;
        bit <<= is_copied;
    }
    bundlegen_storage_add_step(graph, BUNDLEGEN_DO_CALL, 0, 0, frame, function->id, local);
    return bundlegen_storage_object_handle(graph, BUNDLEGEN_OPERAND_VARIABLE, frame,
                                           function->result_size);
}

/* For columns that start at handles: a loop around one node. */
static void bundlegen_graph_node_add_loop(bundlegen_graph *graph,
                                          const bundlegen_interface *interface,
                                          const bundlegen_function *function,
                                          bundlegen_word *request)
{
    const size_t *index =
        bundlegen_build_for(graph, (const void *)(uintptr_t)request[0], BUNDLEGEN_TYPE_WORD);
    /* The operands replace the request's words, each after its column has been read. */
    for (size_t i = 0; i < function->field_count; i++) {
        bundlegen_column column = ((const bundlegen_batch_request *)request)->columns[i];
        void *cell = bundlegen_column_cell(column, 0);
        if (bundlegen_column_step(column) && (i || cell))
            cell = bundlegen_build_index(graph, cell, bundlegen_column_step(column), index,
                                         BUNDLEGEN_TYPE_WORD);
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

BUNDLEGEN_INTERNAL void bundlegen_graph_node_add_map(bundlegen_graph *graph,
                                                     const bundlegen_interface *interface,
                                                     const bundlegen_function *function,
                                                     bundlegen_word *request)
{
    if (!bundlegen_graph_node_accept(graph, interface, function))
        return;
    const bundlegen_batch_request *batch = (const bundlegen_batch_request *)request;
    for (size_t i = 0; i < function->field_count; i++)
        if (bundlegen_storage_decode(graph, bundlegen_column_cell(batch->columns[i], 0), 0).kind !=
            BUNDLEGEN_OPERAND_HOST) {
            bundlegen_graph_node_add_loop(graph, interface, function, request);
            return;
        }
    size_t place = bundlegen_storage_add_constant(graph, request,
                                                  8 * bundlegen_column_request_words(function));
    bundlegen_storage_add_load(graph, place, (const void *)(uintptr_t)request[0], 8);
    bundlegen_storage_add_step(graph, BUNDLEGEN_DO_BATCH, 0, 0, place, function->id, 0);
}
