/* The nodes of a graph that call a function. */
#pragma once

#include "host/graph/storage.h"

/* Behind NAME_node. `operands` has one for each parameter, after an unused first. */
BUNDLEGEN_INTERNAL void *bundlegen_graph_node_add(bundlegen_graph *graph,
                                                  const bundlegen_interface *interface,
                                                  const bundlegen_function *function,
                                                  const bundlegen_word *operands);

/*
 * Behind NAME_map. `request` is laid out as a bundlegen_batch_request whose count is an operand,
 * and may be overwritten.
 */
BUNDLEGEN_INTERNAL void bundlegen_graph_node_add_map(bundlegen_graph *graph,
                                                     const bundlegen_interface *interface,
                                                     const bundlegen_function *function,
                                                     bundlegen_word *request);
