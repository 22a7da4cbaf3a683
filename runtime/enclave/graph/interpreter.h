/*
 * The interpreter of graphs, which are programs that the host supplies. A graph's memory holds only
 * what the host gave, or could ask for by single calls.
 */
#pragma once

#include "enclave/graph/program.h"
#include "marshal/context.h"

/* Runs a verified program on `memory`, a private copy of its own. Sets `*code` if it returns one.
 */
BUNDLEGEN_INTERNAL sgx_status_t
bundlegen_graph_interpreter_run(bundlegen_context *context, const bundlegen_graph_program *program,
                                char *memory, uint64_t *code);
