/* Turns what the graph macros and the generated builders say into steps. */
#ifndef BUNDLEGEN_BUILDER_H
#define BUNDLEGEN_BUILDER_H

#include "host/graph.h"

#define BUNDLEGEN_WORD_TYPE 8
#define BUNDLEGEN_INT_TYPE (BUNDLEGEN_SIGNED | 4)
#define BUNDLEGEN_AND BUNDLEGEN_OPERATORS
#define BUNDLEGEN_OR (BUNDLEGEN_OPERATORS + 1)

BUNDLEGEN_INLINE size_t bundlegen_size_of_type(unsigned type)
{
    return type % BUNDLEGEN_SIGNED;
}

BUNDLEGEN_INLINE size_t bundlegen_constant(bundlegen_graph *graph, const void *value, size_t size)
{
    size_t place = bundlegen_reserve(graph, size);
    if (!graph->error)
        bundlegen_bytes_move(graph->memory + place, value, size);
    return place;
}

/* Has an operand's value put at `to`, which nothing else writes. */
BUNDLEGEN_INLINE void bundlegen_bring(bundlegen_graph *graph, size_t to, const void *pointer,
                                      size_t size)
{
    bundlegen_operand from = bundlegen_decode(graph, pointer, size);
    if (!pointer)
        bundlegen_spoil(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    if (graph->error)
        return;
    if (from.kind == BUNDLEGEN_CONSTANT)
        bundlegen_bytes_move(graph->memory + to, graph->memory + from.offset, size);
    else if (from.kind == BUNDLEGEN_VARIABLE)
        bundlegen_emit(graph, BUNDLEGEN_DO_MOVE, 0, to, from.offset, size, 0);
    else
        bundlegen_emit(
            graph, from.kind == BUNDLEGEN_INDIRECTION ? BUNDLEGEN_DO_LOAD_AT : BUNDLEGEN_DO_LOAD, 0,
            to, from.base, size, from.offset);
}

/* The place in the graph's memory that has the operand's value. */
BUNDLEGEN_INTERNAL size_t bundlegen_place_of(bundlegen_graph *graph, const void *pointer,
                                             size_t size)
{
    bundlegen_operand operand = bundlegen_decode(graph, pointer, size);
    if (operand.kind == BUNDLEGEN_CONSTANT || operand.kind == BUNDLEGEN_VARIABLE)
        return operand.offset;
    size_t place = bundlegen_reserve(graph, size);
    bundlegen_bring(graph, place, pointer, size);
    return place;
}

BUNDLEGEN_INTERNAL size_t bundlegen_emit_compute(bundlegen_graph *graph, size_t to, unsigned type,
                                                 unsigned operation, size_t a, unsigned a_type,
                                                 size_t b, unsigned b_type)
{
    bundlegen_emit(graph, BUNDLEGEN_DO_COMPUTE, type, to, a, b,
                   BUNDLEGEN_OPERATION(operation, a_type % 32, b_type % 32));
    return to;
}

/* An integer as a whole word, or with `operation` as its comparison with zero. */
BUNDLEGEN_INTERNAL size_t bundlegen_against_zero(bundlegen_graph *graph, size_t to,
                                                 unsigned operation, size_t place, unsigned type)
{
    return bundlegen_emit_compute(graph, to, BUNDLEGEN_WORD_TYPE, operation, place, type,
                                  BUNDLEGEN_ZERO, BUNDLEGEN_WORD_TYPE);
}

BUNDLEGEN_INTERNAL size_t bundlegen_emit_unless(bundlegen_graph *graph, size_t place, unsigned type,
                                                size_t target)
{
    return bundlegen_emit(graph, BUNDLEGEN_DO_UNLESS, type, 0, place, 0, target);
}

BUNDLEGEN_INTERNAL void bundlegen_land(bundlegen_graph *graph, size_t jump)
{
    if (jump && !graph->error)
        graph->steps[jump - 1].operand = graph->step_count;
}

BUNDLEGEN_INTERNAL void bundlegen_open(bundlegen_graph *graph, bundlegen_opening opening)
{
    if (graph->depth == BUNDLEGEN_GRAPH_MAX_DEPTH)
        bundlegen_spoil(graph, BUNDLEGEN_ERROR_GRAPH_TOO_DEEP);
    else
        graph->open[graph->depth++] = opening;
}

BUNDLEGEN_INTERNAL void bundlegen_increment(bundlegen_graph *graph, size_t place)
{
    bundlegen_emit(graph, BUNDLEGEN_DO_INDEX, BUNDLEGEN_WORD_TYPE, place, place, BUNDLEGEN_ONE, 1);
}

BUNDLEGEN_INTERNAL void bundlegen_end_block(bundlegen_graph *graph)
{
    bundlegen_opening block = graph->open[--graph->depth];
    if (block.kind == BUNDLEGEN_IN_LOOP && block.place)
        bundlegen_increment(graph, block.place);
    if (block.kind == BUNDLEGEN_IN_LOOP)
        bundlegen_emit_unless(graph, BUNDLEGEN_ZERO, BUNDLEGEN_WORD_TYPE, block.top);
    bundlegen_land(graph, block.exit);
}

BUNDLEGEN_PUBLIC void bundlegen_build(bundlegen_graph *graph, bundlegen_construct construct,
                                      const void *operand, unsigned type)
{
    if (!bundlegen_is_sound(graph))
        return;
    size_t place = type ? bundlegen_place_of(graph, operand, bundlegen_size_of_type(type)) : 0;
    size_t next = graph->step_count;
    if (construct == BUNDLEGEN_BUILD_IF) {
        size_t exit = bundlegen_emit_unless(graph, place, type, 0);
        bundlegen_open(graph, (bundlegen_opening){BUNDLEGEN_IN_IF, exit, 0, 0, 0, 0});
    } else if (construct == BUNDLEGEN_BUILD_ELSE && graph->depth) {
        size_t exit = bundlegen_emit_unless(graph, BUNDLEGEN_ZERO, BUNDLEGEN_WORD_TYPE, 0);
        bundlegen_land(graph, graph->open[graph->depth - 1].exit);
        graph->open[graph->depth - 1].exit = exit;
    } else if (construct == BUNDLEGEN_BUILD_LOOP) {
        bundlegen_open(graph, (bundlegen_opening){BUNDLEGEN_IN_LOOP, 0, next, 0, 0, 0});
    } else if (construct == BUNDLEGEN_BUILD_TEST && graph->depth) {
        graph->open[graph->depth - 1].exit = bundlegen_emit_unless(graph, place, type, 0);
    } else if (construct == BUNDLEGEN_BUILD_END && graph->depth) {
        bundlegen_end_block(graph);
    } else if (construct == BUNDLEGEN_BUILD_ASSERT) {
        bundlegen_emit_unless(graph, place, type, next + 2);
        bundlegen_emit_unless(graph, BUNDLEGEN_ZERO, BUNDLEGEN_WORD_TYPE, next + 3);
        bundlegen_emit(graph, BUNDLEGEN_DO_FAIL, 0, 0, 0, 0, 0);
    } else if (construct == BUNDLEGEN_BUILD_RETURN) {
        bundlegen_emit(graph, BUNDLEGEN_DO_RETURN, type, 0, place, 0, 0);
    } else if (construct == BUNDLEGEN_BUILD_INCREMENT) {
        bundlegen_increment(graph, place);
    } else {
        bundlegen_spoil(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    }
}

BUNDLEGEN_PUBLIC void *bundlegen_build_value(bundlegen_graph *graph, const void *value, size_t size)
{
    size_t place = bundlegen_is_sound(graph) ? bundlegen_constant(graph, value, size) : 0;
    return bundlegen_handle(graph, BUNDLEGEN_CONSTANT, 0, place);
}

/* It is zeroed whenever the graph passes its declaration. */
BUNDLEGEN_PUBLIC void *bundlegen_build_local(bundlegen_graph *graph, size_t size)
{
    size_t place = bundlegen_is_sound(graph) ? bundlegen_reserve(graph, size) : 0;
    if (place && graph->depth) {
        size_t zeros = size <= 8 ? BUNDLEGEN_ZERO : bundlegen_reserve(graph, size);
        bundlegen_emit(graph, BUNDLEGEN_DO_MOVE, 0, place, zeros, size, 0);
    }
    return bundlegen_handle(graph, BUNDLEGEN_VARIABLE, 0, place);
}

/* The count is read once. A negative one gives no rounds. */
BUNDLEGEN_INTERNAL size_t bundlegen_count_of(bundlegen_graph *graph, size_t to, const void *count,
                                             unsigned type)
{
    size_t place = bundlegen_place_of(graph, count, bundlegen_size_of_type(type));
    if (!(type & BUNDLEGEN_SIGNED))
        return bundlegen_against_zero(graph, to, BUNDLEGEN_BIT_OR, place, type);
    bundlegen_emit_compute(graph, to, BUNDLEGEN_SIGNED | 8, BUNDLEGEN_GREATER, place, type,
                           BUNDLEGEN_ZERO, BUNDLEGEN_WORD_TYPE);
    return bundlegen_emit_compute(graph, to, BUNDLEGEN_WORD_TYPE, BUNDLEGEN_TIMES, place, type, to,
                                  BUNDLEGEN_WORD_TYPE);
}

BUNDLEGEN_PUBLIC const size_t *bundlegen_build_for(bundlegen_graph *graph, const void *count,
                                                   unsigned type)
{
    size_t index = 0;
    if (bundlegen_is_sound(graph)) {
        index = bundlegen_reserve(graph, 24);
        size_t limit = bundlegen_count_of(graph, index + 8, count, type), goes_on = index + 16;
        bundlegen_emit(graph, BUNDLEGEN_DO_MOVE, 0, index, BUNDLEGEN_ZERO, 8, 0);
        size_t top = graph->step_count;
        bundlegen_emit_compute(graph, goes_on, BUNDLEGEN_WORD_TYPE, BUNDLEGEN_LESS, index,
                               BUNDLEGEN_WORD_TYPE, limit, BUNDLEGEN_WORD_TYPE);
        size_t exit = bundlegen_emit_unless(graph, goes_on, BUNDLEGEN_WORD_TYPE, 0);
        bundlegen_open(graph, (bundlegen_opening){BUNDLEGEN_IN_LOOP, exit, top, index, 0, 0});
    }
    return bundlegen_handle(graph, BUNDLEGEN_VARIABLE, 0, index);
}

BUNDLEGEN_PUBLIC void *bundlegen_build_index(bundlegen_graph *graph, const void *array, size_t step,
                                             const void *index, unsigned type)
{
    if (!bundlegen_is_sound(graph))
        return bundlegen_handle(graph, BUNDLEGEN_INDIRECTION, 0, 0);
    bundlegen_operand start = bundlegen_decode(graph, array, 0);
    if (start.kind == BUNDLEGEN_HOST_ADDRESS) {
        start.base = bundlegen_constant(graph, &start.offset, 8);
        start.offset = 0;
    } else if (start.kind != BUNDLEGEN_INDIRECTION) { /* arrays lie in the host's memory */
        bundlegen_spoil(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    }
    size_t position = bundlegen_place_of(graph, index, bundlegen_size_of_type(type));
    size_t address = bundlegen_reserve(graph, 8);
    bundlegen_emit(graph, BUNDLEGEN_DO_INDEX, type, address, start.base, position, step);
    return bundlegen_handle(graph, BUNDLEGEN_INDIRECTION, address, start.offset);
}

BUNDLEGEN_PUBLIC void *bundlegen_build_target(bundlegen_graph *graph, const void *pointer)
{
    size_t address = bundlegen_is_sound(graph) ? bundlegen_reserve(graph, 8) : 0;
    if (address)
        bundlegen_bring(graph, address, pointer, 8);
    return bundlegen_handle(graph, BUNDLEGEN_INDIRECTION, address, 0);
}

BUNDLEGEN_PUBLIC void bundlegen_build_left(bundlegen_graph *graph, const char *symbol,
                                           const void *left, unsigned type)
{
    static const char symbols[][3] = {"+",  "-",  "*",  "/", "%",  "&", "|",  "^",  "<<",
                                      ">>", "==", "!=", "<", "<=", ">", ">=", "&&", "||"};
    if (!bundlegen_is_sound(graph))
        return;
    unsigned operation = 0;
    while (operation <= BUNDLEGEN_OR && strcmp(symbol, symbols[operation]) != 0)
        operation++;
    if (operation > BUNDLEGEN_OR)
        bundlegen_spoil(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    size_t place = bundlegen_place_of(graph, left, bundlegen_size_of_type(type)), exit = 0;
    if (operation >= BUNDLEGEN_AND) {
        size_t truth = bundlegen_reserve(graph, 16), goes_on = truth;
        bundlegen_against_zero(graph, truth, BUNDLEGEN_UNEQUAL, place, type);
        if (operation == BUNDLEGEN_OR)
            goes_on = bundlegen_against_zero(graph, truth + 8, BUNDLEGEN_EQUAL, place, type);
        exit = bundlegen_emit_unless(graph, goes_on, BUNDLEGEN_WORD_TYPE, 0);
        place = truth;
    }
    bundlegen_open(graph,
                   (bundlegen_opening){BUNDLEGEN_IN_OPERATOR, exit, 0, place, type, operation});
}

/* C's usual arithmetic conversions. */
BUNDLEGEN_INTERNAL unsigned bundlegen_common_type(unsigned a, unsigned b)
{
    a = bundlegen_size_of_type(a) < 4 ? BUNDLEGEN_INT_TYPE : a % 32;
    b = bundlegen_size_of_type(b) < 4 ? BUNDLEGEN_INT_TYPE : b % 32;
    if (bundlegen_size_of_type(a) == bundlegen_size_of_type(b))
        return a & b;
    return bundlegen_size_of_type(a) > bundlegen_size_of_type(b) ? a : b;
}

BUNDLEGEN_PUBLIC void *bundlegen_build_right(bundlegen_graph *graph, const void *right,
                                             unsigned type)
{
    if (!bundlegen_is_sound(graph) || !graph->depth)
        return bundlegen_handle(graph, BUNDLEGEN_VARIABLE, 0, 0);
    bundlegen_opening left = graph->open[--graph->depth];
    size_t place = bundlegen_place_of(graph, right, bundlegen_size_of_type(type));
    if (left.operation >= BUNDLEGEN_AND) {
        bundlegen_against_zero(graph, left.place, BUNDLEGEN_UNEQUAL, place, type);
        bundlegen_land(graph, left.exit);
        return bundlegen_handle(graph, BUNDLEGEN_VARIABLE, 0, left.place);
    }
    bundlegen_bool has_pointer =
        left.type == BUNDLEGEN_TYPE_POINTER || type == BUNDLEGEN_TYPE_POINTER;
    if (has_pointer && left.operation < BUNDLEGEN_EQUAL)
        bundlegen_spoil(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    bundlegen_bool is_shift =
        left.operation == BUNDLEGEN_SHIFT_LEFT || left.operation == BUNDLEGEN_SHIFT_RIGHT;
    size_t result =
        bundlegen_emit_compute(graph, bundlegen_reserve(graph, 8),
                               bundlegen_common_type(left.type, is_shift ? left.type : type),
                               left.operation, left.place, left.type, place, type);
    return bundlegen_handle(graph, BUNDLEGEN_VARIABLE, 0, result);
}

BUNDLEGEN_PUBLIC void bundlegen_build_set(bundlegen_graph *graph, void *place, size_t size,
                                          unsigned type, const void *value, size_t value_size,
                                          unsigned value_type)
{
    if (!bundlegen_is_sound(graph))
        return;
    bundlegen_operand to = bundlegen_decode(graph, place, size);
    if (!place || to.kind == BUNDLEGEN_CONSTANT || !type != !value_type ||
        (!type && size != value_size))
        bundlegen_spoil(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    size_t from = bundlegen_place_of(graph, value, value_size);
    if (type == BUNDLEGEN_TYPE_BOOL || size > value_size)
        from = bundlegen_against_zero(
            graph, bundlegen_reserve(graph, 8),
            type == BUNDLEGEN_TYPE_BOOL ? BUNDLEGEN_UNEQUAL : BUNDLEGEN_BIT_OR, from, value_type);
    if (to.kind == BUNDLEGEN_VARIABLE)
        bundlegen_emit(graph, BUNDLEGEN_DO_MOVE, 0, to.offset, from, size, 0);
    else
        bundlegen_emit(
            graph, to.kind == BUNDLEGEN_INDIRECTION ? BUNDLEGEN_DO_STORE_AT : BUNDLEGEN_DO_STORE, 0,
            from, to.base, size, to.offset);
}

#endif
