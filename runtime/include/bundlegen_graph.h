/*
 * Graphs: sequences of calls that the host builds at run time, and the enclave runs in one
 * crossing.
 *
 * Every operand is a typed pointer. It is either the address of a host variable, which is read
 * whenever the graph gets there, or a handle that a builder gave. A handle must not be followed.
 */
#ifndef BUNDLEGEN_GRAPH_API_H
#define BUNDLEGEN_GRAPH_API_H

#include "include/bundlegen.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct bundlegen_graph bundlegen_graph;

/* NULL without memory. Builders accept that, and running it gives SGX_ERROR_OUT_OF_MEMORY. */
bundlegen_graph *bundlegen_graph_new(sgx_enclave_id_t) BUNDLEGEN_SYMBOL(bundlegen_graph_new);
/* Has the enclave verify and keep the graph, so that later runs send only its handle. */
sgx_status_t bundlegen_graph_prepare(bundlegen_graph *) BUNDLEGEN_SYMBOL(bundlegen_graph_prepare);
/* Stores the code of BUNDLEGEN_RETURN, or 0, unless the pointer is NULL. */
sgx_status_t bundlegen_graph_run(bundlegen_graph *, int *) BUNDLEGEN_SYMBOL(bundlegen_graph_run);
void bundlegen_graph_free(bundlegen_graph *) BUNDLEGEN_SYMBOL(bundlegen_graph_free);

/* Builds a graph in the block that follows, runs it, and frees it. */
#define BUNDLEGEN_GRAPH(graph, eid, status)                                                        \
    for (bundlegen_graph *graph = bundlegen_graph_new(eid), **bundlegen_building_##graph = &graph; \
         bundlegen_building_##graph; *(status) = bundlegen_graph_run(graph, NULL),                 \
                         bundlegen_graph_free(graph), bundlegen_building_##graph = NULL)

/* Operands */

#define BUNDLEGEN_VALUE(graph, value) BUNDLEGEN_VALUE_(graph, value, BUNDLEGEN_FRESH)
#define BUNDLEGEN_LOCAL(graph, type)                                                               \
    ((__typeof__(type) *)bundlegen_build_local(graph, sizeof(type)))
/* The element of a host array at an index, for reading, writing, or as a pointer argument. */
#define BUNDLEGEN_AT(graph, array, index)                                                          \
    BUNDLEGEN_AT_(graph, array, index, BUNDLEGEN_FRESH, BUNDLEGEN_FRESH)
/* Where a pointer operand points when the graph gets here. */
#define BUNDLEGEN_TARGET(graph, pointer)                                                           \
    ((__typeof__(&**(pointer)))bundlegen_build_target(graph, pointer))

/* Any binary operator of C on integers, with C's types; && and || skip their right operand. */
#define BUNDLEGEN_OP(graph, left, symbol, right)                                                   \
    BUNDLEGEN_OP_(graph, left, symbol, right, BUNDLEGEN_FRESH, BUNDLEGEN_FRESH)
#define BUNDLEGEN_NOT(graph, operand)                                                              \
    BUNDLEGEN_OP(graph, BUNDLEGEN_OP(graph, operand, &&, BUNDLEGEN_VALUE(graph, 1)), ==,           \
                 BUNDLEGEN_VALUE(graph, 0))

/* Statements */

#define BUNDLEGEN_SET(graph, place, value)                                                         \
    BUNDLEGEN_SET_(graph, place, value, BUNDLEGEN_FRESH, BUNDLEGEN_FRESH)
#define BUNDLEGEN_ASSERT(graph, condition)                                                         \
    bundlegen_build(graph, BUNDLEGEN_BUILD_ASSERT, BUNDLEGEN_INTEGER(condition))
#define BUNDLEGEN_RETURN(graph, code)                                                              \
    bundlegen_build(graph, BUNDLEGEN_BUILD_RETURN, BUNDLEGEN_INTEGER(code))

/* Each of these governs the statement or block that follows. The host passes through it once. */
#define BUNDLEGEN_IF(graph, condition) BUNDLEGEN_IF_(graph, condition, BUNDLEGEN_FRESH)
#define BUNDLEGEN_ELSE(graph)                                                                      \
    else BUNDLEGEN_BLOCK(BUNDLEGEN_MARK(graph, ELSE), (void)0, BUNDLEGEN_FRESH)
#define BUNDLEGEN_WHILE(graph, condition)                                                          \
    BUNDLEGEN_BLOCK((BUNDLEGEN_MARK(graph, LOOP), BUNDLEGEN_TEST(graph, condition)),               \
                    BUNDLEGEN_MARK(graph, END), BUNDLEGEN_FRESH)
/* The condition is tested after each round. */
#define BUNDLEGEN_DO_WHILE(graph, condition)                                                       \
    BUNDLEGEN_BLOCK(BUNDLEGEN_MARK(graph, LOOP),                                                   \
                    (BUNDLEGEN_TEST(graph, condition), BUNDLEGEN_MARK(graph, END)),                \
                    BUNDLEGEN_FRESH)
/* Declares `index`, a `const size_t *` operand that counts up to the operand `count`. */
#define BUNDLEGEN_FOR(graph, index, count)                                                         \
    for (const size_t *index = bundlegen_build_for(graph, BUNDLEGEN_INTEGER(count)); index;        \
         BUNDLEGEN_MARK(graph, END), index = NULL)

/* Copies each `item` of `from` for which `condition` holds to `to`, and gives their number. */
#define BUNDLEGEN_FILTER(graph, item, from, count, to, condition)                                  \
    __extension__({                                                                                \
        size_t *bundlegen_kept_##item = BUNDLEGEN_LOCAL(graph, size_t);                            \
        BUNDLEGEN_FOR (graph, bundlegen_index_##item, count) {                                     \
            __typeof__(&*(from)) item = BUNDLEGEN_AT(graph, from, bundlegen_index_##item);         \
            BUNDLEGEN_IF (graph, condition) {                                                      \
                BUNDLEGEN_SET(graph, BUNDLEGEN_AT(graph, to, bundlegen_kept_##item), item);        \
                bundlegen_build(graph, BUNDLEGEN_BUILD_INCREMENT, bundlegen_kept_##item,           \
                                BUNDLEGEN_TYPE_WORD);                                              \
            }                                                                                      \
        }                                                                                          \
        bundlegen_kept_##item;                                                                     \
    })

/* Starts `total` at `initial`, sets it to `next` for each `item` of `from`, and gives it. */
#define BUNDLEGEN_REDUCE(graph, total, initial, item, from, count, next)                           \
    __extension__({                                                                                \
        BUNDLEGEN_PLAIN(*(initial)) *total = BUNDLEGEN_LOCAL(graph, BUNDLEGEN_PLAIN(*(initial)));  \
        BUNDLEGEN_SET(graph, total, initial);                                                      \
        BUNDLEGEN_FOR (graph, bundlegen_index_##item, count) {                                     \
            __typeof__(&*(from)) item = BUNDLEGEN_AT(graph, from, bundlegen_index_##item);         \
            BUNDLEGEN_SET(graph, total, next);                                                     \
        }                                                                                          \
        total;                                                                                     \
    })

#ifdef __cplusplus
}
#endif

#include "host/graph/macros.h"

#endif
