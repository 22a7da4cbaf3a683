/* A graph's storage, its handles, and sending it to the enclave. */
#ifndef BUNDLEGEN_HOST_GRAPH_H
#define BUNDLEGEN_HOST_GRAPH_H

#include "host/system.h"
#include "host/ecall.h"
#include "include/bundlegen_graph.h"

#define BUNDLEGEN_GRAPH_MAX_DEPTH 32
#define BUNDLEGEN_GRAPH_SMALL 1024 /* bytes of steps, and of memory, held in place */

/* Every graph's memory starts with these two words. */
#define BUNDLEGEN_ZERO 0
#define BUNDLEGEN_ONE 8

/* A block or an operator that is not finished yet. */
typedef struct {
    enum { BUNDLEGEN_IN_IF, BUNDLEGEN_IN_LOOP, BUNDLEGEN_IN_OPERATOR } kind;
    size_t exit;  /* the step that jumps to its end, from 1 */
    size_t top;   /* of a loop */
    size_t place; /* a loop's counter, or an operator's left operand */
    unsigned type;
    unsigned operation;
} bundlegen_opening;

struct bundlegen_graph {
    sgx_enclave_id_t eid;
    const bundlegen_interface *interface;
    sgx_status_t error; /* the first, which running it reports */
    bundlegen_bool is_direct, is_prepared;
    uint64_t handle;
    uint16_t serial;
    bundlegen_step *steps;
    size_t step_count, step_room;
    char *memory;
    size_t memory_size, memory_room;
    size_t depth;
    bundlegen_opening open[BUNDLEGEN_GRAPH_MAX_DEPTH];
    bundlegen_step own_steps[BUNDLEGEN_GRAPH_SMALL / sizeof(bundlegen_step)];
    bundlegen_word own_memory[BUNDLEGEN_GRAPH_SMALL / 8];
};

/*
 * A handle is an address that no process has: its kind, its graph's serial, the place of an
 * address (for a target), and last an offset, which `&handle->member` adds to.
 */
typedef enum {
    BUNDLEGEN_HOST_ADDRESS,
    BUNDLEGEN_CONSTANT,
    BUNDLEGEN_VARIABLE,
    BUNDLEGEN_INDIRECTION
} bundlegen_whereabouts;

typedef struct {
    bundlegen_whereabouts kind;
    size_t base;
    uint64_t offset;
} bundlegen_operand;

BUNDLEGEN_INLINE void *bundlegen_handle(const bundlegen_graph *graph, bundlegen_whereabouts kind,
                                        size_t base, size_t offset)
{
    uint64_t serial = graph ? graph->serial : 0;
    return (void *)(uintptr_t)((uint64_t)kind << 60 | serial << 48 | (uint64_t)base << 32 | offset);
}

BUNDLEGEN_INLINE void bundlegen_spoil(bundlegen_graph *graph, sgx_status_t error)
{
    if (graph->error == SGX_SUCCESS)
        graph->error = error;
}

/* Whether building goes on. A prepared graph cannot be changed. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_is_sound(bundlegen_graph *graph)
{
    if (graph && graph->is_prepared)
        bundlegen_spoil(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    return graph && graph->error == SGX_SUCCESS;
}

/* `size` bytes will be used at it. */
BUNDLEGEN_INLINE bundlegen_operand bundlegen_decode(bundlegen_graph *graph, const void *pointer,
                                                    size_t size)
{
    uint64_t bits = (uintptr_t)pointer;
    if (bits >> 60 == BUNDLEGEN_HOST_ADDRESS || bits >> 60 > BUNDLEGEN_INDIRECTION)
        return (bundlegen_operand){BUNDLEGEN_HOST_ADDRESS, BUNDLEGEN_ZERO, bits};
    bundlegen_operand operand = {(bundlegen_whereabouts)(bits >> 60), bits >> 32 & 0xffff,
                                 (uint32_t)bits};
    if ((bits >> 48 & 0xfff) == graph->serial &&
        (operand.kind == BUNDLEGEN_INDIRECTION || operand.offset + size <= graph->memory_size))
        return operand;
    bundlegen_spoil(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    return (bundlegen_operand){BUNDLEGEN_VARIABLE, 0, 0};
}

/* Moves from the graph's own small storage to the largest that is allowed. */
BUNDLEGEN_INTERNAL BUNDLEGEN_COLD void *bundlegen_enlarge(bundlegen_graph *graph, void *old,
                                                          size_t used, size_t needed, size_t limit)
{
    void *grown = needed <= limit ? malloc(limit) : NULL;
    if (!grown) {
        bundlegen_spoil(graph, needed <= limit ? SGX_ERROR_OUT_OF_MEMORY
                                               : BUNDLEGEN_ERROR_GRAPH_TOO_LARGE);
        return old;
    }
    return memcpy(grown, old, used);
}

/* Zeroed memory in the graph. After a failure the place is meaningless. */
BUNDLEGEN_INLINE size_t bundlegen_reserve(bundlegen_graph *graph, size_t size)
{
    size_t place = graph->memory_size;
    size_t end =
        place + bundlegen_size_round_up(bundlegen_size_min(size, BUNDLEGEN_GRAPH_MAX_MEMORY),
                                        BUNDLEGEN_ALIGNMENT);
    /* The rest leaves room for reading the last integer as a whole word. */
    if (end + BUNDLEGEN_ALIGNMENT > graph->memory_room && !graph->error) {
        graph->memory = bundlegen_enlarge(graph, graph->memory, place, end + BUNDLEGEN_ALIGNMENT,
                                          BUNDLEGEN_GRAPH_MAX_MEMORY);
        graph->memory_room = BUNDLEGEN_GRAPH_MAX_MEMORY;
    }
    if (graph->error)
        return 0;
    for (size_t at = place; at <= end; at += BUNDLEGEN_ALIGNMENT)
        __builtin_memset(graph->memory + at, 0, BUNDLEGEN_ALIGNMENT);
    graph->memory_size = end;
    return place;
}

/* Gives the step's number, from 1. */
BUNDLEGEN_INLINE size_t bundlegen_emit(bundlegen_graph *graph, bundlegen_opcode opcode,
                                       unsigned type, size_t to, size_t a, size_t b,
                                       uint64_t operand)
{
    if (graph->step_count == graph->step_room && !graph->error) {
        size_t used = graph->step_count * sizeof(bundlegen_step);
        graph->steps = bundlegen_enlarge(graph, graph->steps, used, used + 1,
                                         BUNDLEGEN_GRAPH_MAX_STEPS * sizeof(bundlegen_step));
        graph->step_room = BUNDLEGEN_GRAPH_MAX_STEPS;
    }
    if (graph->error)
        return 0;
    graph->steps[graph->step_count] = (bundlegen_step){
        (uint8_t)opcode, (uint8_t)(type % 32), (uint16_t)to, (uint16_t)a, (uint16_t)b, operand};
    return ++graph->step_count;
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
    graph->serial =
        (uint16_t)((++bundlegen_self.graphs + ((uintptr_t)&bundlegen_self >> 12)) & 0xfff);
    graph->steps = graph->own_steps;
    graph->step_room = sizeof graph->own_steps / sizeof *graph->own_steps;
    graph->memory = (char *)graph->own_memory;
    graph->memory_room = sizeof graph->own_memory;
    bundlegen_reserve(graph, 16);
    bundlegen_bytes_put_word(graph->memory + BUNDLEGEN_ONE, 1);
    return graph;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_send_graph(const bundlegen_graph *graph,
                                                     bundlegen_kind kind, uint64_t *answer)
{
    bundlegen_caller *caller = NULL;
    BUNDLEGEN_TRY(bundlegen_caller_for(graph->eid, graph->interface, &caller));
    bundlegen_word words[4] = {(uintptr_t)graph->steps, graph->step_count, (uintptr_t)graph->memory,
                               graph->memory_size + BUNDLEGEN_ALIGNMENT};
    if (graph->is_prepared)
        words[0] = graph->handle;
    bundlegen_request request = {kind, 0, words, 4, 1, graph->is_direct};
    sgx_status_t status = bundlegen_cross_traced(caller, &request, BUNDLEGEN_TRACE_GRAPH, "graph");
    *answer = words[0];
    return status;
}

/* Inside an ocall the enclave cannot be told, so the handle waits for the next chance. */
BUNDLEGEN_INTERNAL void bundlegen_free_handles(const bundlegen_graph *graph, uint64_t handles)
{
    bundlegen_caller *caller = NULL;
    if (bundlegen_caller_for(graph->eid, graph->interface, &caller) != SGX_SUCCESS)
        return;
    uint64_t *waiting = &caller->session->abandoned_graphs;
    handles |= __atomic_exchange_n(waiting, 0, __ATOMIC_RELAXED);
    for (; handles; handles &= handles - 1) {
        bundlegen_word handle = (uint64_t)__builtin_ctzll(handles);
        bundlegen_request request = {
            BUNDLEGEN_REQUEST_GRAPH_FREE, 0, &handle, 1, 0, graph->is_direct};
        if (bundlegen_cross(caller, &request) != SGX_SUCCESS)
            __atomic_fetch_or(waiting, bundlegen_wire_channel_bit(handle), __ATOMIC_RELAXED);
    }
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_graph_state(const bundlegen_graph *graph)
{
    if (!graph)
        return SGX_ERROR_OUT_OF_MEMORY;
    return graph->depth && !graph->error ? BUNDLEGEN_ERROR_BAD_GRAPH : graph->error;
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_graph_prepare(bundlegen_graph *graph)
{
    BUNDLEGEN_TRY(bundlegen_graph_state(graph));
    bundlegen_free_handles(graph, 0);
    if (!graph->is_prepared)
        BUNDLEGEN_TRY(bundlegen_send_graph(graph, BUNDLEGEN_REQUEST_GRAPH_PREPARE, &graph->handle));
    graph->is_prepared = 1;
    return SGX_SUCCESS;
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_graph_run(bundlegen_graph *graph, int *code)
{
    uint64_t answer = 0;
    BUNDLEGEN_TRY(bundlegen_graph_state(graph));
    BUNDLEGEN_TRY(bundlegen_send_graph(
        graph, graph->is_prepared ? BUNDLEGEN_REQUEST_GRAPH_RUN : BUNDLEGEN_REQUEST_GRAPH_ONCE,
        &answer));
    if (code)
        *code = (int)answer;
    return SGX_SUCCESS;
}

BUNDLEGEN_PUBLIC void bundlegen_graph_free(bundlegen_graph *graph)
{
    if (!graph)
        return;
    if (graph->is_prepared)
        bundlegen_free_handles(graph, bundlegen_wire_channel_bit(graph->handle));
    if (graph->steps != graph->own_steps)
        free(graph->steps);
    if (graph->memory != (char *)graph->own_memory)
        free(graph->memory);
    free(graph);
}

#endif
