/* Has the enclave run, keep or free a graph. */
#include "host/graph/storage.h"
#include "host/request.h"

/* After a fork the parent may free the handle, and another graph may then get it. */
static bundlegen_bool bundlegen_send_owns_handle(const bundlegen_graph *graph)
{
    return graph->is_prepared && graph->process == BUNDLEGEN_LOAD(bundlegen_process.id);
}

static sgx_status_t bundlegen_send_graph(const bundlegen_graph *graph, bundlegen_kind kind,
                                         uint64_t *answer)
{
    bundlegen_caller *caller = NULL;
    BUNDLEGEN_TRY(graph->connect(graph->eid, graph->interface, &caller));
    bundlegen_payload payload;
    payload.graph =
        (bundlegen_graph_request){.steps = graph->steps,
                                  .step_count = graph->step_count,
                                  .memory = graph->memory,
                                  .memory_size = graph->memory_size + BUNDLEGEN_ALIGNMENT};
    if (kind == BUNDLEGEN_REQUEST_GRAPH_RUN)
        payload.prepared.handle = graph->handle;
    bundlegen_request request = {.kind = kind,
                                 .payload = &payload,
                                 .words = sizeof payload.graph / 8,
                                 .answer_words = 1,
                                 .is_direct = graph->is_direct};
    sgx_status_t status =
        bundlegen_request_send_traced(caller, &request, BUNDLEGEN_TRACE_GRAPH, "graph");
    *answer = payload.answer;
    return status;
}

/* `handles` has a bit for each. Inside an ocall the enclave cannot be told, so they wait. */
static void bundlegen_send_free_handles(const bundlegen_graph *graph, uint64_t handles)
{
    bundlegen_caller *caller = NULL;
    if (graph->connect(graph->eid, graph->interface, &caller) != SGX_SUCCESS)
        return;
    uint64_t *waiting = &caller->session->abandoned_graphs;
    handles |= __atomic_exchange_n(waiting, 0, __ATOMIC_RELAXED);
    for (; handles; handles &= handles - 1) {
        bundlegen_prepared_graph_request prepared = {.handle = (uint64_t)__builtin_ctzll(handles)};
        bundlegen_request request = {.kind = BUNDLEGEN_REQUEST_GRAPH_FREE,
                                     .payload = &prepared,
                                     .words = sizeof prepared / 8,
                                     .is_direct = graph->is_direct};
        if (bundlegen_request_send(caller, &request) != SGX_SUCCESS)
            __atomic_fetch_or(waiting, (uint64_t)1 << prepared.handle, __ATOMIC_RELAXED);
    }
}

static sgx_status_t bundlegen_send_check_finished(const bundlegen_graph *graph)
{
    if (!graph)
        return SGX_ERROR_OUT_OF_MEMORY;
    BUNDLEGEN_TRY(graph->error);
    return graph->depth ? BUNDLEGEN_ERROR_BAD_GRAPH : SGX_SUCCESS;
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_graph_prepare(bundlegen_graph *graph)
{
    BUNDLEGEN_TRY(bundlegen_send_check_finished(graph));
    bundlegen_send_free_handles(graph, 0);
    if (!bundlegen_send_owns_handle(graph))
        BUNDLEGEN_TRY(bundlegen_send_graph(graph, BUNDLEGEN_REQUEST_GRAPH_PREPARE, &graph->handle));
    graph->process = BUNDLEGEN_LOAD(bundlegen_process.id);
    graph->is_prepared = 1;
    return SGX_SUCCESS;
}

BUNDLEGEN_PUBLIC sgx_status_t bundlegen_graph_run(bundlegen_graph *graph, int *code)
{
    uint64_t answer = 0;
    BUNDLEGEN_TRY(bundlegen_send_check_finished(graph));
    bundlegen_kind kind = bundlegen_send_owns_handle(graph) ? BUNDLEGEN_REQUEST_GRAPH_RUN
                                                            : BUNDLEGEN_REQUEST_GRAPH_ONCE;
    BUNDLEGEN_TRY(bundlegen_send_graph(graph, kind, &answer));
    if (code)
        *code = (int)answer;
    return SGX_SUCCESS;
}

BUNDLEGEN_PUBLIC void bundlegen_graph_free(bundlegen_graph *graph)
{
    if (!graph)
        return;
    if (bundlegen_send_owns_handle(graph))
        bundlegen_send_free_handles(graph, (uint64_t)1 << graph->handle);
    bundlegen_storage_free(graph);
}
