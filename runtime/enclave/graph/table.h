/* The requests about graphs, and the table of those that are prepared. Any handle may be given. */
#pragma once

#include "abi/requests.h"
#include "marshal/context.h"

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_graph_table_run_once(
    bundlegen_context *context, const bundlegen_graph_request *request, uint64_t *code);
BUNDLEGEN_INTERNAL sgx_status_t
bundlegen_graph_table_prepare(const bundlegen_graph_request *request, uint64_t *handle);
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_graph_table_run(bundlegen_context *context,
                                                          uint64_t handle, uint64_t *code);
/* The graph may be running. Then the last run frees it. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_graph_table_free(uint64_t handle);
