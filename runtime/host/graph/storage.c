#include "host/graph/storage.h"

#include <stdlib.h>

#include "host/connect.h"

#define BUNDLEGEN_SERIAL_MASK 0xfff

_Static_assert(BUNDLEGEN_TYPE_SIGNED == BUNDLEGEN_SIGNED,
               "the macros and the steps agree on types");

BUNDLEGEN_INTERNAL_INLINE bundlegen_operand bundlegen_storage_decode(bundlegen_graph *graph,
                                                                     const void *pointer,
                                                                     size_t size)
{
    uint64_t bits = (uintptr_t)pointer;
    uint64_t kind = bits >> 60;
    if (kind == BUNDLEGEN_OPERAND_HOST || kind > BUNDLEGEN_OPERAND_INDIRECT)
        return (bundlegen_operand){BUNDLEGEN_OPERAND_HOST, BUNDLEGEN_PLACE_ZERO, bits};
    bundlegen_operand operand = {(bundlegen_operand_kind)kind, (uint16_t)(bits >> 32),
                                 (uint32_t)bits};
    bundlegen_bool fits =
        operand.offset + size <= operand.base && operand.base <= graph->memory_size;
    if ((bits >> 48 & BUNDLEGEN_SERIAL_MASK) == graph->serial &&
        (kind == BUNDLEGEN_OPERAND_INDIRECT || fits))
        return operand;
    bundlegen_storage_set_error(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    return (bundlegen_operand){BUNDLEGEN_OPERAND_VARIABLE, 0, 0};
}

/* Moves from the graph's own small storage to the largest that is allowed. */
static BUNDLEGEN_COLD void *bundlegen_storage_enlarge(bundlegen_graph *graph, void *old,
                                                      size_t used, size_t needed, size_t limit)
{
    void *grown = needed <= limit ? malloc(limit) : NULL;
    if (grown)
        return memcpy(grown, old, used);
    bundlegen_storage_set_error(graph, needed <= limit ? SGX_ERROR_OUT_OF_MEMORY
                                                       : BUNDLEGEN_ERROR_GRAPH_TOO_LARGE);
    return old;
}

BUNDLEGEN_INTERNAL_INLINE size_t bundlegen_storage_add_zeros(bundlegen_graph *graph, size_t size)
{
    size_t place = graph->memory_size;
    size = bundlegen_size_min(size, BUNDLEGEN_GRAPH_MAX_MEMORY);
    size_t end = place + bundlegen_size_round_up(size, BUNDLEGEN_ALIGNMENT);
    /* The rest leaves room for reading the last integer as a whole word. */
    size_t needed = end + BUNDLEGEN_ALIGNMENT;
    if (needed > graph->memory_capacity && !graph->error) {
        graph->memory = bundlegen_storage_enlarge(graph, graph->memory, place, needed,
                                                  BUNDLEGEN_GRAPH_MAX_MEMORY);
        graph->memory_capacity = BUNDLEGEN_GRAPH_MAX_MEMORY;
    }
    if (graph->error)
        return 0;
    for (size_t at = place; at < needed; at += BUNDLEGEN_ALIGNMENT)
        __builtin_memset(graph->memory + at, 0, BUNDLEGEN_ALIGNMENT);
    graph->memory_size = end;
    return place;
}

BUNDLEGEN_INTERNAL_INLINE size_t bundlegen_storage_add_constant(bundlegen_graph *graph,
                                                                const void *value, size_t size)
{
    size_t place = bundlegen_storage_add_zeros(graph, size);
    if (!graph->error)
        bundlegen_bytes_move(graph->memory + place, value, size);
    return place;
}

BUNDLEGEN_INTERNAL_INLINE size_t bundlegen_storage_add_step(bundlegen_graph *graph,
                                                            bundlegen_opcode opcode, unsigned type,
                                                            size_t to, size_t a, size_t b,
                                                            uint64_t operand)
{
    if (graph->step_count == graph->step_capacity && !graph->error) {
        size_t used = graph->step_count * sizeof(bundlegen_step);
        graph->steps =
            bundlegen_storage_enlarge(graph, graph->steps, used, used + 1,
                                      BUNDLEGEN_GRAPH_MAX_STEPS * sizeof(bundlegen_step));
        graph->step_capacity = BUNDLEGEN_GRAPH_MAX_STEPS;
    }
    if (graph->error)
        return 0;
    graph->steps[graph->step_count] =
        (bundlegen_step){.opcode = (uint8_t)opcode,
                         .type = (uint8_t)BUNDLEGEN_TYPE_INTEGER(type),
                         .to = (uint16_t)to,
                         .a = (uint16_t)a,
                         .b = (uint16_t)b,
                         .operand = operand};
    return ++graph->step_count;
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_storage_add_load(bundlegen_graph *graph, size_t to,
                                                          const void *pointer, size_t size)
{
    bundlegen_operand from = bundlegen_storage_decode(graph, pointer, size);
    if (!pointer)
        bundlegen_storage_set_error(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    if (graph->error)
        return;
    if (from.kind == BUNDLEGEN_OPERAND_CONSTANT)
        bundlegen_bytes_move(graph->memory + to, graph->memory + from.offset, size);
    else if (from.kind == BUNDLEGEN_OPERAND_VARIABLE)
        bundlegen_storage_add_step(graph, BUNDLEGEN_DO_MOVE, 0, to, from.offset, size, 0);
    else if (from.kind == BUNDLEGEN_OPERAND_INDIRECT)
        bundlegen_storage_add_step(graph, BUNDLEGEN_DO_LOAD_AT, 0, to, from.base, size,
                                   from.offset);
    else
        bundlegen_storage_add_step(graph, BUNDLEGEN_DO_LOAD, 0, to, from.base, size, from.offset);
}

/* Threads count apart, so that they share no cache line. */
static uint16_t bundlegen_storage_next_serial(void)
{
    static unsigned without_thread;
    bundlegen_thread *thread = bundlegen_thread_find();
    uintptr_t serial = thread ? ++thread->graphs + (bundlegen_system_thread_pointer() >> 12)
                              : BUNDLEGEN_ADD(without_thread, 1);
    return (uint16_t)(serial & BUNDLEGEN_SERIAL_MASK);
}

BUNDLEGEN_PUBLIC bundlegen_graph *bundlegen_graph_new(sgx_enclave_id_t eid)
{
    bundlegen_graph *graph = malloc(sizeof *graph);
    if (!graph)
        return NULL;
    memset(graph, 0, offsetof(bundlegen_graph, open));
    /* A worker read these lines for the last graph here: ask for all of them back at once. */
    for (size_t at = 0; at < BUNDLEGEN_GRAPH_SMALL / 2; at += BUNDLEGEN_CACHE_LINE) {
        __asm__("prefetchw (%0)" : : "r"(bundlegen_bytes_at(graph->own_steps, at)));
        __asm__("prefetchw (%0)" : : "r"(bundlegen_bytes_at(graph->own_memory, at)));
    }
    graph->eid = eid;
    graph->connect = bundlegen_connect_search;
    graph->serial = bundlegen_storage_next_serial();
    graph->steps = graph->own_steps;
    graph->step_capacity = sizeof graph->own_steps / sizeof *graph->own_steps;
    graph->memory = (char *)graph->own_memory;
    graph->memory_capacity = sizeof graph->own_memory;
    bundlegen_storage_add_zeros(graph, 16);
    bundlegen_bytes_put_word(graph->memory + BUNDLEGEN_PLACE_ONE, 1);
    return graph;
}

BUNDLEGEN_INTERNAL void bundlegen_storage_free(bundlegen_graph *graph)
{
    if (graph->steps != graph->own_steps)
        free(graph->steps);
    if (graph->memory != (char *)graph->own_memory)
        free(graph->memory);
    free(graph);
}
