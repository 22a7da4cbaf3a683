/* Keeps a worker near its caller: in the same last-level cache, or else in the same NUMA node. */
#pragma once

#include "host/pool/tuner.h"

/* The CPUs around one CPU, itself included. A set is empty if Linux does not tell it. */
typedef struct {
    bundlegen_cpu_set cache, node;
} bundlegen_neighbours;

typedef struct {
    bundlegen_cpu_set cpus;
    bundlegen_distance distance;
} bundlegen_placement;

/* `root` is a folder like /sys/devices/system. */
BUNDLEGEN_INTERNAL bundlegen_neighbours bundlegen_placement_read(const char *root,
                                                                 bundlegen_cpu cpu);

/*
 * A pure function. Of the `allowed` CPUs, it gives the nearest that have room for the `callers` who
 * run on them, and for a worker for each of those, up to `workers`.
 */
BUNDLEGEN_INTERNAL bundlegen_placement
bundlegen_placement_choose(const bundlegen_neighbours *neighbours, const bundlegen_cpu_set *allowed,
                           const bundlegen_cpu_set *callers, unsigned workers);

/* What a worker keeps from one move to the next. It starts as all zeros. */
typedef struct {
    bundlegen_neighbours neighbours;
    bundlegen_bool has_read;
    bundlegen_cpu read_for;
} bundlegen_placer;

/* Moves the calling thread near `caller`, and leaves its affinity as it was. */
BUNDLEGEN_INTERNAL bundlegen_distance bundlegen_placement_move(bundlegen_placer *placer,
                                                               bundlegen_cpu caller,
                                                               const bundlegen_cpu_set *callers,
                                                               unsigned workers);
