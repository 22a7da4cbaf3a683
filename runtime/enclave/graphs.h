/* Requests about graphs, and the table of prepared ones. */
#ifndef BUNDLEGEN_GRAPHS_H
#define BUNDLEGEN_GRAPHS_H

#include "enclave/interpret.h"

/* The host may free a graph while it runs, so the last holder frees it. */
typedef struct {
    int is_taken;
    int is_listed; /* the table itself is one of the holders */
    uint64_t holders;
    bundlegen_program program;
} bundlegen_prepared;

static bundlegen_prepared bundlegen_prepared_graphs[BUNDLEGEN_MAX_PREPARED];

BUNDLEGEN_STATIC void bundlegen_let_go(bundlegen_prepared *graph)
{
    if (__atomic_sub_fetch(&graph->holders, 1, __ATOMIC_ACQ_REL) == 0) {
        free(graph->program.memory);
        BUNDLEGEN_RELEASE(graph->is_taken, 0);
    }
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_prepare(const bundlegen_graph_request *request,
                                                uint64_t *handle)
{
    size_t bytes = 0;
    BUNDLEGEN_TRY(bundlegen_size_program(request, &bytes));
    bundlegen_prepared *graph = bundlegen_prepared_graphs;
    while (__atomic_exchange_n(&graph->is_taken, 1, __ATOMIC_ACQUIRE))
        if (++graph == bundlegen_prepared_graphs + BUNDLEGEN_MAX_PREPARED)
            return BUNDLEGEN_ERROR_TOO_MANY_GRAPHS;
    void *space = malloc(bytes + !bytes);
    sgx_status_t status =
        space ? bundlegen_load_program(&graph->program, space, request) : SGX_ERROR_OUT_OF_MEMORY;
    if (status != SGX_SUCCESS) {
        free(space);
        BUNDLEGEN_RELEASE(graph->is_taken, 0);
        return status;
    }
    BUNDLEGEN_RELEASE(graph->holders, 1);
    BUNDLEGEN_RELEASE(graph->is_listed, 1);
    *handle = (uint64_t)(graph - bundlegen_prepared_graphs);
    return SGX_SUCCESS;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_run_prepared(bundlegen_call *call,
                                                     bundlegen_prepared *graph, uint64_t *code)
{
    uint64_t holders = BUNDLEGEN_LOAD(graph->holders);
    do
        BUNDLEGEN_REQUIRE(holders);
    while (!__atomic_compare_exchange_n(&graph->holders, &holders, holders + 1, 0, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED));
    bundlegen_fence();
    const bundlegen_program *program = &graph->program;
    sgx_status_t status = SGX_ERROR_OUT_OF_MEMORY;
    void *memory = bundlegen_take(&call->arena, program->memory_size);
    if (memory)
        status = bundlegen_interpret(call, program,
                                     memcpy(memory, program->memory, program->memory_size), code);
    bundlegen_let_go(graph);
    return status;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_run_once(bundlegen_call *call,
                                                 const bundlegen_graph_request *request,
                                                 uint64_t *code)
{
    bundlegen_program program;
    size_t bytes = 0;
    BUNDLEGEN_TRY(bundlegen_size_program(request, &bytes));
    void *space = bundlegen_take(&call->arena, bytes);
    if (!space)
        return SGX_ERROR_OUT_OF_MEMORY;
    BUNDLEGEN_TRY(bundlegen_load_program(&program, space, request));
    return bundlegen_interpret(call, &program, program.memory, code);
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_graph_request_of(bundlegen_call *call, unsigned kind,
                                                         const bundlegen_word *words,
                                                         uint64_t *answer)
{
    bundlegen_graph_request request = {words[0], words[1], words[2], words[3]};
    if (kind == BUNDLEGEN_GRAPH_ONCE)
        return bundlegen_run_once(call, &request, answer);
    if (kind == BUNDLEGEN_GRAPH_PREPARE)
        return bundlegen_prepare(&request, answer);
    BUNDLEGEN_REQUIRE(words[0] < BUNDLEGEN_MAX_PREPARED);
    bundlegen_fence();
    bundlegen_prepared *graph = &bundlegen_prepared_graphs[words[0]];
    if (kind == BUNDLEGEN_GRAPH_RUN)
        return bundlegen_run_prepared(call, graph, answer);
    BUNDLEGEN_REQUIRE(__atomic_exchange_n(&graph->is_listed, 0, __ATOMIC_ACQUIRE));
    bundlegen_let_go(graph);
    return SGX_SUCCESS;
}

#endif
