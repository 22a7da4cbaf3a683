#include "enclave/graph/table.h"

#include <stdlib.h>

#include "base/atomic.h"
#include "enclave/graph/interpreter.h"

typedef struct {
    int is_taken;
    int is_listed; /* the table itself holds one of the references */
    uint64_t references;
    bundlegen_graph_program program;
} bundlegen_prepared_graph;

static bundlegen_prepared_graph bundlegen_graph_table_rows[BUNDLEGEN_MAX_PREPARED];

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_graph_table_run_once(
    bundlegen_context *context, const bundlegen_graph_request *request, uint64_t *code)
{
    bundlegen_graph_program program;
    size_t bytes = 0;
    BUNDLEGEN_TRY(bundlegen_graph_program_measure(request, &bytes));
    void *space = bundlegen_arena_allocate(&context->arena, bytes);
    if (!space)
        return SGX_ERROR_OUT_OF_MEMORY;
    BUNDLEGEN_TRY(bundlegen_graph_program_read(&program, space, request));
    return bundlegen_graph_interpreter_run(context, &program, program.memory, code);
}

static void bundlegen_graph_table_vacate(bundlegen_prepared_graph *graph, void *space)
{
    free(space);
    /* Releases the row to the exchange in bundlegen_graph_table_prepare. */
    BUNDLEGEN_RELEASE(graph->is_taken, 0);
}

static void bundlegen_graph_table_drop_reference(bundlegen_prepared_graph *graph)
{
    /* Each holder releases its reads of the program here, and the last one acquires them all. */
    if (__atomic_sub_fetch(&graph->references, 1, __ATOMIC_ACQ_REL) == 0)
        bundlegen_graph_table_vacate(graph, graph->program.memory);
}

BUNDLEGEN_INTERNAL sgx_status_t
bundlegen_graph_table_prepare(const bundlegen_graph_request *request, uint64_t *handle)
{
    size_t bytes = 0, row = 0;
    BUNDLEGEN_TRY(bundlegen_graph_program_measure(request, &bytes));
    /* Acquires the row from bundlegen_graph_table_vacate. */
    while (BUNDLEGEN_ACQUIRE_EXCHANGE(bundlegen_graph_table_rows[row].is_taken, 1))
        BUNDLEGEN_REQUIRE_OR(++row < BUNDLEGEN_MAX_PREPARED, BUNDLEGEN_ERROR_TOO_MANY_GRAPHS);
    bundlegen_prepared_graph *graph = &bundlegen_graph_table_rows[row];
    void *space = malloc(bytes ? bytes : 1);
    sgx_status_t status = space ? bundlegen_graph_program_read(&graph->program, space, request)
                                : SGX_ERROR_OUT_OF_MEMORY;
    if (status != SGX_SUCCESS) {
        bundlegen_graph_table_vacate(graph, space);
        return status;
    }
    /* These release the program to bundlegen_graph_table_run and bundlegen_graph_table_free. */
    BUNDLEGEN_RELEASE(graph->references, 1);
    BUNDLEGEN_RELEASE(graph->is_listed, 1);
    *handle = row;
    return SGX_SUCCESS;
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_graph_table_find(uint64_t handle,
                                                         bundlegen_prepared_graph **graph)
{
    BUNDLEGEN_REQUIRE(handle < BUNDLEGEN_MAX_PREPARED);
    bundlegen_port_fence();
    *graph = &bundlegen_graph_table_rows[handle];
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_graph_table_run(bundlegen_context *context,
                                                          uint64_t handle, uint64_t *code)
{
    bundlegen_prepared_graph *graph = NULL;
    BUNDLEGEN_TRY(bundlegen_graph_table_find(handle, &graph));
    uint64_t references = BUNDLEGEN_LOAD(graph->references);
    /* Acquires the program from bundlegen_graph_table_prepare. */
    do
        BUNDLEGEN_REQUIRE(references != 0);
    while (!__atomic_compare_exchange_n(&graph->references, &references, references + 1, 0,
                                        __ATOMIC_ACQUIRE, __ATOMIC_RELAXED));
    bundlegen_port_fence();
    const bundlegen_graph_program *program = &graph->program;
    sgx_status_t status = SGX_ERROR_OUT_OF_MEMORY;
    char *memory = bundlegen_arena_allocate(&context->arena, program->memory_size);
    if (memory) {
        memcpy(memory, program->memory, program->memory_size);
        status = bundlegen_graph_interpreter_run(context, program, memory, code);
    }
    bundlegen_graph_table_drop_reference(graph);
    return status;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_graph_table_free(uint64_t handle)
{
    bundlegen_prepared_graph *graph = NULL;
    BUNDLEGEN_TRY(bundlegen_graph_table_find(handle, &graph));
    /* Acquires the table's reference from bundlegen_graph_table_prepare. */
    BUNDLEGEN_REQUIRE(BUNDLEGEN_ACQUIRE_EXCHANGE(graph->is_listed, 0));
    bundlegen_graph_table_drop_reference(graph);
    return SGX_SUCCESS;
}
