/* A graph while it is built: its steps, its memory, and the handles that name places in it. */
#pragma once

#include "abi/descriptor.h"
#include "abi/graph_code.h"
#include "host/caller.h"
#include "include/bundlegen_graph.h"

#define BUNDLEGEN_GRAPH_MAX_DEPTH 32
#define BUNDLEGEN_GRAPH_SMALL 1024 /* bytes of steps, and of memory, that are held in place */

/* Every graph's memory starts with two words, which hold 0 and 1. */
#define BUNDLEGEN_PLACE_ZERO 0
#define BUNDLEGEN_PLACE_ONE 8

/* A block or an operator that is not finished yet. */
typedef struct {
    bundlegen_bool is_loop;
    size_t exit;  /* the step that jumps to its end, from 1; or 0 */
    size_t top;   /* of a loop */
    size_t place; /* a loop's counter, or an operator's left operand */
    unsigned type;
    unsigned operation;
} bundlegen_open_block;

struct bundlegen_graph {
    sgx_enclave_id_t eid;
    const bundlegen_interface *interface; /* NULL until it calls a function */
    /* bundlegen_connect_search of the interface's own file, which has all the features it needs. */
    sgx_status_t (*connect)(sgx_enclave_id_t, const bundlegen_interface *, bundlegen_caller **);
    sgx_status_t error; /* the first, which running it reports */
    bundlegen_bool is_direct, is_prepared;
    long process;    /* that has prepared it, and so owns the handle */
    uint64_t handle; /* the enclave's, once it is prepared */
    uint16_t serial; /* tells its handles from those of other graphs */
    bundlegen_step *steps;
    size_t step_count, step_capacity;
    char *memory;
    size_t memory_size, memory_capacity;
    size_t depth;
    bundlegen_open_block open[BUNDLEGEN_GRAPH_MAX_DEPTH];
    bundlegen_step own_steps[BUNDLEGEN_GRAPH_SMALL / sizeof(bundlegen_step)];
    bundlegen_word own_memory[BUNDLEGEN_GRAPH_SMALL / 8];
};

typedef enum {
    BUNDLEGEN_OPERAND_HOST,     /* at the host's address `offset` */
    BUNDLEGEN_OPERAND_CONSTANT, /* these two are at the place `offset`; `base` ends their object */
    BUNDLEGEN_OPERAND_VARIABLE,
    BUNDLEGEN_OPERAND_INDIRECT /* `offset` past the host's address that the place `base` holds */
} bundlegen_operand_kind;

typedef struct {
    bundlegen_operand_kind kind;
    size_t base;
    uint64_t offset;
} bundlegen_operand;

/*
 * A handle is an address that no process has. From the top: 4 bits of the kind, 12 of the graph's
 * serial, 16 of the base, and 32 of the offset, to which `&handle->member` adds.
 */
BUNDLEGEN_INLINE void *bundlegen_storage_handle(const bundlegen_graph *graph,
                                                bundlegen_operand_kind kind, size_t base,
                                                size_t offset)
{
    uint64_t serial = graph ? graph->serial : 0;
    return (void *)(uintptr_t)((uint64_t)kind << 60 | serial << 48 | (uint64_t)base << 32 | offset);
}

/* The handle of a whole constant or variable. */
BUNDLEGEN_INLINE void *bundlegen_storage_object_handle(const bundlegen_graph *graph,
                                                       bundlegen_operand_kind kind, size_t place,
                                                       size_t size)
{
    return bundlegen_storage_handle(graph, kind, (uint16_t)(place + size), place);
}

BUNDLEGEN_INLINE void bundlegen_storage_set_error(bundlegen_graph *graph, sgx_status_t error)
{
    if (graph->error == SGX_SUCCESS)
        graph->error = error;
}

/* Whether building goes on. To change a prepared graph is an error. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_storage_is_open(bundlegen_graph *graph)
{
    if (graph && graph->is_prepared)
        bundlegen_storage_set_error(graph, BUNDLEGEN_ERROR_BAD_GRAPH);
    return graph && graph->error == SGX_SUCCESS;
}

/* What a handle or a host address stands for. `size` bytes will be used at it. */
BUNDLEGEN_INTERNAL_INLINE bundlegen_operand bundlegen_storage_decode(bundlegen_graph *graph,
                                                                     const void *pointer,
                                                                     size_t size);

/* These two give the place of new memory in the graph. After an error it means nothing. */
BUNDLEGEN_INTERNAL_INLINE size_t bundlegen_storage_add_zeros(bundlegen_graph *graph, size_t size);
BUNDLEGEN_INTERNAL_INLINE size_t bundlegen_storage_add_constant(bundlegen_graph *graph,
                                                                const void *value, size_t size);

/* The arguments are the members of a bundlegen_step. Gives its number, from 1. */
BUNDLEGEN_INTERNAL_INLINE size_t bundlegen_storage_add_step(bundlegen_graph *graph,
                                                            bundlegen_opcode opcode, unsigned type,
                                                            size_t to, size_t a, size_t b,
                                                            uint64_t operand);

/* Has an operand's value put at the place `to`, which nothing else writes. */
BUNDLEGEN_INTERNAL_INLINE void bundlegen_storage_add_load(bundlegen_graph *graph, size_t to,
                                                          const void *pointer, size_t size);

BUNDLEGEN_INTERNAL void bundlegen_storage_free(bundlegen_graph *graph);
