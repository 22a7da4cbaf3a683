/* Many calls in one crossing: figures 7 to 9 of the SGX-Bundler paper. */
#include <stdio.h>

#include "measure.h"

static int xs[4096], ys[4096], x, y;
static size_t length;
static bundlegen_graph *prepared;

static void one_by_one(size_t count, size_t calls)
{
    for (size_t i = 0; i < count * calls; i++)
        OK(add(eid, &x, x, 1));
}

static void in_bundle(size_t count, size_t calls)
{
    while (count--)
        OK(add_times(eid, &x, x, (int)calls));
}

/* Its input changes from run to run, and its result comes back. */
static void build_chain(bundlegen_graph *graph, size_t calls)
{
    const int *value = &x;
    for (size_t i = 0; i < calls; i++)
        value = add_node(graph, value, BUNDLEGEN_VALUE(graph, 1));
    BUNDLEGEN_RETURN(graph, value);
}

static void in_new_graph(size_t count, size_t calls)
{
    while (count--) {
        bundlegen_graph *graph = bundlegen_graph_new(eid);
        build_chain(graph, calls);
        OK(bundlegen_graph_run(graph, &x));
        bundlegen_graph_free(graph);
    }
}

static void in_prepared_graph(size_t count, size_t unused)
{
    (void)unused;
    while (count--)
        OK(bundlegen_graph_run(prepared, &x));
}

static void measure_prepared(const char *name)
{
    OK(bundlegen_graph_prepare(prepared));
    measure(name, in_prepared_graph, 0, 1);
    bundlegen_graph_free(prepared);
}

static void in_batch(size_t count, size_t calls)
{
    static const int one = 1;
    while (count--) {
        xs[0]++;
        OK(add_batch(eid, calls, NULL, BUNDLEGEN_EACH(ys), BUNDLEGEN_EACH(xs),
                     BUNDLEGEN_SAME(&one)));
        insist(ys[0] == xs[0] + 1, "the first sum");
    }
}

static void in_bundles_loop(size_t count, size_t calls)
{
    while (count--) {
        xs[0]++;
        OK(add_to_each(eid, xs, ys, calls));
        insist(ys[0] == xs[0] + 1, "the first sum");
    }
}

static void in_enclave_loop(size_t count, size_t calls)
{
    OK(add_in_loop(eid, count, calls));
}

static void branch_outside(size_t count, size_t unused)
{
    (void)unused;
    while (count--) {
        OK(add(eid, &y, x, 1));
        OK(add(eid, &x, y, y % 2 ? 1 : 2));
    }
}

static void branch_in_bundle(size_t count, size_t unused)
{
    (void)unused;
    while (count--)
        OK(add_if_odd(eid, &x, x));
}

static void bench_chains(void)
{
    static const size_t lengths[] = {1, 2, 5, 10, 20, 50};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        char name[100];
        int stem = snprintf(name, sizeof name, "merged/%zu/", lengths[i]);
        strcpy(name + stem, "one by one");
        measure(name, one_by_one, lengths[i], 1);
        strcpy(name + stem, "bundle");
        measure(name, in_bundle, lengths[i], 1);
        strcpy(name + stem, "graph built and run once");
        measure(name, in_new_graph, lengths[i], 1);
        strcpy(name + stem, "prepared graph");
        build_chain(prepared = bundlegen_graph_new(eid), lengths[i]);
        measure_prepared(name);
    }
}

static void bench_iteration(void)
{
    static const int one = 1;
    measure("over 50/batch", in_batch, length = 50, 1);
    bundlegen_graph *graph = prepared = bundlegen_graph_new(eid);
    add_map(graph, &length, BUNDLEGEN_EACH(ys), BUNDLEGEN_EACH(xs), BUNDLEGEN_SAME(&one));
    measure_prepared("over 50/map node");
    graph = prepared = bundlegen_graph_new(eid);
    BUNDLEGEN_FOR (graph, i, &length)
        BUNDLEGEN_SET(graph, BUNDLEGEN_AT(graph, ys, i),
                      add_node(graph, BUNDLEGEN_AT(graph, xs, i), &one));
    measure_prepared("over 50/loop node");
    measure("each of 4096/batch", in_batch, 4096, 4096);
    measure("each of 4096/loop in a bundle", in_bundles_loop, 4096, 4096);
    measure("each of 4096/loop in the enclave", in_enclave_loop, 4096, 4096);
}

static void bench_branches(void)
{
    measure("branch/on the host", branch_outside, 0, 1);
    measure("branch/bundle", branch_in_bundle, 0, 1);
    bundlegen_graph *graph = prepared = bundlegen_graph_new(eid);
    const int *one = BUNDLEGEN_VALUE(graph, 1), *two = BUNDLEGEN_VALUE(graph, 2);
    const int *first = add_node(graph, &x, one);
    BUNDLEGEN_IF (graph, BUNDLEGEN_OP(graph, first, %, two))
        BUNDLEGEN_RETURN(graph, add_node(graph, first, one));
    BUNDLEGEN_RETURN(graph, add_node(graph, first, two));
    measure_prepared("branch/prepared graph");
}

void bench_merging(void)
{
    bench_chains();
    bench_iteration();
    bench_branches();
}
