/* Copies a graph in and verifies it, once. After that no step can reach outside its memory. */
#pragma once

#include "abi/graph_code.h"

typedef struct {
    size_t step_count;
    size_t memory_size;
    bundlegen_step *steps;
    void *memory; /* as it is at the start of a run */
} bundlegen_graph_program;

/* Checks the request's sizes and addresses, and gives the bytes that a copy needs. */
BUNDLEGEN_INTERNAL BUNDLEGEN_MUST_USE sgx_status_t
bundlegen_graph_program_measure(const bundlegen_graph_request *request, size_t *bytes);

/* Copies a measured graph to `space`, which starts with its memory, and verifies each step. */
BUNDLEGEN_INTERNAL BUNDLEGEN_MUST_USE sgx_status_t bundlegen_graph_program_read(
    bundlegen_graph_program *program, void *space, const bundlegen_graph_request *request);
