/* Turns what the macros of bundlegen_graph.h say into steps. */
#include "host/graph/storage.h"

/* These two become jumps, so the enclave knows no such operators. */
#define BUNDLEGEN_AND BUNDLEGEN_OPERATORS
#define BUNDLEGEN_OR (BUNDLEGEN_OPERATORS + 1)

/* The place in the graph's memory that has the operand's value. */
static size_t bundlegen_build_place(bundlegen_graph *graph, const void *pointer, size_t size)
{
    bundlegen_operand operand = bundlegen_storage_decode(graph, pointer, size);
    if (operand.kind == BUNDLEGEN_OPERAND_CONSTANT || operand.kind == BUNDLEGEN_OPERAND_VARIABLE)
        return operand.offset;
    size_t place = bundlegen_storage_add_zeros(graph, size);
    bundlegen_storage_add_load(graph, place, pointer, size);
    return place;
}

static size_t bundlegen_build_compute(bundlegen_graph *graph, size_t to, unsigned type,
                                      unsigned operation, size_t a, unsigned a_type, size_t b,
                                      unsigned b_type)
{
    bundlegen_storage_add_step(graph, BUNDLEGEN_DO_COMPUTE, type, to, a, b,
                               BUNDLEGEN_OPERATION(operation, BUNDLEGEN_TYPE_INTEGER(a_type),
                                                   BUNDLEGEN_TYPE_INTEGER(b_type)));
    return to;
}

/* Computes `place OPERATION 0` as a whole word. With BUNDLEGEN_BIT_OR that just widens it. */
static size_t bundlegen_build_with_zero(bundlegen_graph *graph, size_t to, unsigned operation,
                                        size_t place, unsigned type)
{
    return bundlegen_build_compute(graph, to, BUNDLEGEN_TYPE_WORD, operation, place, type,
                                   BUNDLEGEN_PLACE_ZERO, BUNDLEGEN_TYPE_WORD);
}

static size_t bundlegen_build_jump_unless(bundlegen_graph *graph, size_t place, unsigned type,
                                          size_t target)
{
    return bundlegen_storage_add_step(graph, BUNDLEGEN_DO_UNLESS, type, 0, place, 0, target);
}

/* Has the step with this number, unless it is 0, jump to the next one that is added. */
static void bundlegen_build_resolve_jump(bundlegen_graph *graph, size_t jump)
{
    if (jump && !graph->error)
        graph->steps[jump - 1].operand = graph->step_count;
}

static void bundlegen_build_open_block(bundlegen_graph *graph, bundlegen_open_block opening)
{
    if (graph->depth == BUNDLEGEN_GRAPH_MAX_DEPTH)
        bundlegen_storage_set_error(graph, BUNDLEGEN_ERROR_GRAPH_TOO_DEEP);
    else
        graph->open[graph->depth++] = opening;
}

static void bundlegen_build_increment(bundlegen_graph *graph, size_t place)
{
    bundlegen_storage_add_step(graph, BUNDLEGEN_DO_INDEX, BUNDLEGEN_TYPE_WORD, place, place,
                               BUNDLEGEN_PLACE_ONE, 1);
}

static void bundlegen_build_end_block(bundlegen_graph *graph)
{
    bundlegen_open_block block = graph->open[--graph->depth];
    if (block.is_loop && block.place) /* its limit follows its counter */
        bundlegen_storage_add_step(graph, BUNDLEGEN_DO_NEXT, 0, block.place, block.place + 8, 0,
                                   block.top);
    else if (block.is_loop)
        bundlegen_build_jump_unless(graph, BUNDLEGEN_PLACE_ZERO, BUNDLEGEN_TYPE_WORD, block.top);
    bundlegen_build_resolve_jump(graph, block.exit);
}

BUNDLEGEN_PUBLIC void bundlegen_build(bundlegen_graph *graph, bundlegen_construct construct,
                                      const void *operand, unsigned type)
{
    if (!bundlegen_storage_is_open(graph))
        return;
    size_t place = type ? bundlegen_build_place(graph, operand, BUNDLEGEN_TYPE_SIZE(type)) : 0;
    size_t next = graph->step_count;
    if (construct == BUNDLEGEN_BUILD_IF) {
        size_t exit = bundlegen_build_jump_unless(graph, place, type, 0);
        bundlegen_build_open_block(graph, (bundlegen_open_block){.exit = exit});
    } else if (construct == BUNDLEGEN_BUILD_ELSE && graph->depth) {
        size_t exit =
            bundlegen_build_jump_unless(graph, BUNDLEGEN_PLACE_ZERO, BUNDLEGEN_TYPE_WORD, 0);
        bundlegen_build_resolve_jump(graph, graph->open[graph->depth - 1].exit);
        graph->open[graph->depth - 1].exit = exit;
    } else if (construct == BUNDLEGEN_BUILD_LOOP) {
        bundlegen_build_open_block(graph, (bundlegen_open_block){.is_loop = 1, .top = next});
    } else if (construct == BUNDLEGEN_BUILD_TEST && graph->depth) {
        graph->open[graph->depth - 1].exit = bundlegen_build_jump_unless(graph, place, type, 0);
    } else if (construct == BUNDLEGEN_BUILD_END && graph->depth) {
        bundlegen_build_end_block(graph);
    } else if (construct == BUNDLEGEN_BUILD_ASSERT) {
        bundlegen_build_jump_unless(graph, place, type, next + 2);
        bundlegen_build_jump_unless(graph, BUNDLEGEN_PLACE_ZERO, BUNDLEGEN_TYPE_WORD, next + 3);
        bundlegen_storage_add_step(graph, BUNDLEGEN_DO_FAIL, 0, 0, 0, 0, 0);
    } else if (construct == BUNDLEGEN_BUILD_RETURN) {
        bundlegen_storage_add_step(graph, BUNDLEGEN_DO_RETURN, type, 0, place, 0, 0);
    } else if (construct == BUNDLEGEN_BUILD_INCREMENT) {
        bundlegen_build_increment(graph, place);
    } else {
        bundlegen_storage_set_error(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    }
}

BUNDLEGEN_PUBLIC void *bundlegen_build_value(bundlegen_graph *graph, const void *value, size_t size)
{
    size_t place =
        bundlegen_storage_is_open(graph) ? bundlegen_storage_add_constant(graph, value, size) : 0;
    return bundlegen_storage_object_handle(graph, BUNDLEGEN_OPERAND_CONSTANT, place, size);
}

/* It is zeroed whenever the graph passes its declaration. */
BUNDLEGEN_PUBLIC void *bundlegen_build_local(bundlegen_graph *graph, size_t size)
{
    size_t place = bundlegen_storage_is_open(graph) ? bundlegen_storage_add_zeros(graph, size) : 0;
    if (place && graph->depth) {
        size_t zeros = size <= 8 ? BUNDLEGEN_PLACE_ZERO : bundlegen_storage_add_zeros(graph, size);
        bundlegen_storage_add_step(graph, BUNDLEGEN_DO_MOVE, 0, place, zeros, size, 0);
    }
    return bundlegen_storage_object_handle(graph, BUNDLEGEN_OPERAND_VARIABLE, place, size);
}

/* The count is read once. A negative one gives no rounds. */
static size_t bundlegen_build_count(bundlegen_graph *graph, size_t to, const void *count,
                                    unsigned type)
{
    size_t place = bundlegen_build_place(graph, count, BUNDLEGEN_TYPE_SIZE(type));
    if (!(type & BUNDLEGEN_SIGNED))
        return bundlegen_build_with_zero(graph, to, BUNDLEGEN_BIT_OR, place, type);
    bundlegen_build_compute(graph, to, BUNDLEGEN_SIGNED | 8, BUNDLEGEN_GREATER, place, type,
                            BUNDLEGEN_PLACE_ZERO, BUNDLEGEN_TYPE_WORD);
    return bundlegen_build_compute(graph, to, BUNDLEGEN_TYPE_WORD, BUNDLEGEN_TIMES, place, type, to,
                                   BUNDLEGEN_TYPE_WORD);
}

BUNDLEGEN_PUBLIC const size_t *bundlegen_build_for(bundlegen_graph *graph, const void *count,
                                                   unsigned type)
{
    size_t index = 0;
    if (bundlegen_storage_is_open(graph)) {
        index = bundlegen_storage_add_zeros(graph, 24);
        size_t limit = bundlegen_build_count(graph, index + 8, count, type), goes_on = index + 16;
        bundlegen_storage_add_step(graph, BUNDLEGEN_DO_MOVE, 0, index, BUNDLEGEN_PLACE_ZERO, 8, 0);
        bundlegen_build_compute(graph, goes_on, BUNDLEGEN_TYPE_WORD, BUNDLEGEN_LESS, index,
                                BUNDLEGEN_TYPE_WORD, limit, BUNDLEGEN_TYPE_WORD);
        size_t exit = bundlegen_build_jump_unless(graph, goes_on, BUNDLEGEN_TYPE_WORD, 0);
        bundlegen_build_open_block(
            graph, (bundlegen_open_block){
                       .is_loop = 1, .exit = exit, .top = graph->step_count, .place = index});
    }
    return bundlegen_storage_object_handle(graph, BUNDLEGEN_OPERAND_VARIABLE, index, 8);
}

BUNDLEGEN_PUBLIC void *bundlegen_build_index(bundlegen_graph *graph, const void *array, size_t step,
                                             const void *index, unsigned type)
{
    if (!bundlegen_storage_is_open(graph))
        return bundlegen_storage_handle(graph, BUNDLEGEN_OPERAND_INDIRECT, 0, 0);
    bundlegen_operand start = bundlegen_storage_decode(graph, array, 0);
    if (start.kind == BUNDLEGEN_OPERAND_HOST) {
        start.base = bundlegen_storage_add_constant(graph, &start.offset, 8);
        start.offset = 0;
    } else if (start.kind != BUNDLEGEN_OPERAND_INDIRECT) { /* arrays lie in the host's memory */
        bundlegen_storage_set_error(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    }
    size_t position = bundlegen_build_place(graph, index, BUNDLEGEN_TYPE_SIZE(type));
    size_t address = bundlegen_storage_add_zeros(graph, 8);
    bundlegen_storage_add_step(graph, BUNDLEGEN_DO_INDEX, type, address, start.base, position,
                               step);
    return bundlegen_storage_handle(graph, BUNDLEGEN_OPERAND_INDIRECT, address, start.offset);
}

BUNDLEGEN_PUBLIC void *bundlegen_build_target(bundlegen_graph *graph, const void *pointer)
{
    size_t address = bundlegen_storage_is_open(graph) ? bundlegen_storage_add_zeros(graph, 8) : 0;
    if (address)
        bundlegen_storage_add_load(graph, address, pointer, 8);
    return bundlegen_storage_handle(graph, BUNDLEGEN_OPERAND_INDIRECT, address, 0);
}

BUNDLEGEN_PUBLIC void bundlegen_build_left(bundlegen_graph *graph, const char *symbol,
                                           const void *left, unsigned type)
{
    static const char symbols[][3] = {"+",  "-",  "*",  "/", "%",  "&", "|",  "^",  "<<",
                                      ">>", "==", "!=", "<", "<=", ">", ">=", "&&", "||"};
    if (!bundlegen_storage_is_open(graph))
        return;
    unsigned operation = 0;
    while (operation <= BUNDLEGEN_OR && strcmp(symbol, symbols[operation]) != 0)
        operation++;
    if (operation > BUNDLEGEN_OR)
        bundlegen_storage_set_error(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    size_t place = bundlegen_build_place(graph, left, BUNDLEGEN_TYPE_SIZE(type)), exit = 0;
    if (operation >= BUNDLEGEN_AND) {
        size_t truth = bundlegen_storage_add_zeros(graph, 16), goes_on = truth;
        bundlegen_build_with_zero(graph, truth, BUNDLEGEN_UNEQUAL, place, type);
        if (operation == BUNDLEGEN_OR)
            goes_on = bundlegen_build_with_zero(graph, truth + 8, BUNDLEGEN_EQUAL, place, type);
        exit = bundlegen_build_jump_unless(graph, goes_on, BUNDLEGEN_TYPE_WORD, 0);
        place = truth;
    }
    bundlegen_build_open_block(
        graph,
        (bundlegen_open_block){.exit = exit, .place = place, .type = type, .operation = operation});
}

/* C's usual arithmetic conversions. */
static unsigned bundlegen_build_common_type(unsigned a, unsigned b)
{
    a = BUNDLEGEN_TYPE_SIZE(a) < 4 ? BUNDLEGEN_TYPE_INT : BUNDLEGEN_TYPE_INTEGER(a);
    b = BUNDLEGEN_TYPE_SIZE(b) < 4 ? BUNDLEGEN_TYPE_INT : BUNDLEGEN_TYPE_INTEGER(b);
    if (BUNDLEGEN_TYPE_SIZE(a) == BUNDLEGEN_TYPE_SIZE(b))
        return a & b;
    return BUNDLEGEN_TYPE_SIZE(a) > BUNDLEGEN_TYPE_SIZE(b) ? a : b;
}

BUNDLEGEN_PUBLIC void *bundlegen_build_right(bundlegen_graph *graph, const void *right,
                                             unsigned type)
{
    if (!bundlegen_storage_is_open(graph) || !graph->depth)
        return bundlegen_storage_handle(graph, BUNDLEGEN_OPERAND_VARIABLE, 0, 0);
    bundlegen_open_block left = graph->open[--graph->depth];
    size_t place = bundlegen_build_place(graph, right, BUNDLEGEN_TYPE_SIZE(type));
    if (left.operation >= BUNDLEGEN_AND) {
        bundlegen_build_with_zero(graph, left.place, BUNDLEGEN_UNEQUAL, place, type);
        bundlegen_build_resolve_jump(graph, left.exit);
        return bundlegen_storage_object_handle(graph, BUNDLEGEN_OPERAND_VARIABLE, left.place, 8);
    }
    bundlegen_bool has_pointer =
        left.type == BUNDLEGEN_TYPE_POINTER || type == BUNDLEGEN_TYPE_POINTER;
    if (has_pointer && left.operation < BUNDLEGEN_EQUAL)
        bundlegen_storage_set_error(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    bundlegen_bool is_shift =
        left.operation == BUNDLEGEN_SHIFT_LEFT || left.operation == BUNDLEGEN_SHIFT_RIGHT;
    size_t result =
        bundlegen_build_compute(graph, bundlegen_storage_add_zeros(graph, 8),
                                bundlegen_build_common_type(left.type, is_shift ? left.type : type),
                                left.operation, left.place, left.type, place, type);
    return bundlegen_storage_object_handle(graph, BUNDLEGEN_OPERAND_VARIABLE, result, 8);
}

BUNDLEGEN_PUBLIC void bundlegen_build_set(bundlegen_graph *graph, void *place, size_t size,
                                          unsigned type, const void *value, size_t value_size,
                                          unsigned value_type)
{
    if (!bundlegen_storage_is_open(graph))
        return;
    bundlegen_operand to = bundlegen_storage_decode(graph, place, size);
    if (!place || to.kind == BUNDLEGEN_OPERAND_CONSTANT || !type != !value_type ||
        (!type && size != value_size))
        bundlegen_storage_set_error(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    size_t from = bundlegen_build_place(graph, value, value_size);
    if (type == BUNDLEGEN_TYPE_BOOL || size > value_size)
        from = bundlegen_build_with_zero(
            graph, bundlegen_storage_add_zeros(graph, 8),
            type == BUNDLEGEN_TYPE_BOOL ? BUNDLEGEN_UNEQUAL : BUNDLEGEN_BIT_OR, from, value_type);
    if (to.kind == BUNDLEGEN_OPERAND_VARIABLE)
        bundlegen_storage_add_step(graph, BUNDLEGEN_DO_MOVE, 0, to.offset, from, size, 0);
    else
        bundlegen_storage_add_step(graph,
                                   to.kind == BUNDLEGEN_OPERAND_INDIRECT ? BUNDLEGEN_DO_STORE_AT
                                                                         : BUNDLEGEN_DO_STORE,
                                   0, from, to.base, size, to.offset);
}
