#include "host/pool/placement.h"

#include "base/size.h"

/* A list such as "0-3,8". */
static bundlegen_cpu_set bundlegen_placement_parse(const char *text)
{
    bundlegen_cpu_set set = {{0}};
    while (*text >= '0' && *text <= '9') {
        uint64_t first = bundlegen_system_parse_number(&text);
        uint64_t last = text[-1] == '-' ? bundlegen_system_parse_number(&text) : first;
        for (uint64_t cpu = first; cpu <= last && cpu < BUNDLEGEN_MAX_CPUS; cpu++)
            bundlegen_cpu_set_add(&set, cpu);
    }
    return set;
}

/* From the file ROOT/STEM<number>/NAME. */
static bundlegen_cpu_set bundlegen_placement_read_list(const char *root, const char *stem,
                                                       unsigned number, const char *name)
{
    char path[512] = "", digits[12] = "", text[4096];
    char *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    const char *parts[] = {root, stem, first, name};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        bundlegen_system_append(path, sizeof path, parts[i]);
    bundlegen_system_read_file(path, text, sizeof text);
    return bundlegen_placement_parse(text);
}

BUNDLEGEN_INTERNAL bundlegen_neighbours bundlegen_placement_read(const char *root,
                                                                 bundlegen_cpu cpu)
{
    /* On x86, index 3 is the third level. Without one, no cache is worth staying in. */
    return (bundlegen_neighbours){
        .cache = bundlegen_placement_read_list(root, "/cpu/cpu", cpu.number,
                                               "/cache/index3/shared_cpu_list"),
        .node = bundlegen_placement_read_list(root, "/node/node", cpu.node, "/cpulist")};
}

static bundlegen_cpu_set bundlegen_placement_intersect(bundlegen_cpu_set set,
                                                       const bundlegen_cpu_set *other)
{
    for (size_t i = 0; i < BUNDLEGEN_MAX_CPUS / 64; i++)
        set.words[i] &= other->words[i];
    return set;
}

static bundlegen_bool bundlegen_placement_has_room(bundlegen_cpu_set cpus,
                                                   const bundlegen_cpu_set *area,
                                                   const bundlegen_cpu_set *callers,
                                                   unsigned workers)
{
    bundlegen_cpu_set taken = bundlegen_placement_intersect(cpus, callers);
    bundlegen_cpu_set nearby = bundlegen_placement_intersect(*area, callers);
    size_t wanted = bundlegen_size_min(workers, bundlegen_cpu_set_count(&nearby));
    return wanted && bundlegen_cpu_set_count(&cpus) - bundlegen_cpu_set_count(&taken) >= wanted;
}

BUNDLEGEN_INTERNAL bundlegen_placement
bundlegen_placement_choose(const bundlegen_neighbours *neighbours, const bundlegen_cpu_set *allowed,
                           const bundlegen_cpu_set *callers, unsigned workers)
{
    bundlegen_bool has_nodes = bundlegen_cpu_set_count(&neighbours->node) != 0;
    const bundlegen_cpu_set *node = has_nodes ? &neighbours->node : allowed;
    /* With sub-NUMA clustering, one cache spans several nodes. */
    bundlegen_cpu_set cache = bundlegen_placement_intersect(neighbours->cache, node);
    const bundlegen_placement areas[] = {{cache, BUNDLEGEN_SAME_CACHE},
                                         {neighbours->cache, BUNDLEGEN_SAME_CACHE},
                                         {*node, BUNDLEGEN_SAME_NODE}};
    for (size_t i = 0; i < sizeof areas / sizeof *areas; i++) {
        bundlegen_cpu_set cpus = bundlegen_placement_intersect(areas[i].cpus, allowed);
        if (bundlegen_placement_has_room(cpus, &areas[i].cpus, callers, workers))
            return (bundlegen_placement){cpus, areas[i].distance};
    }
    return (bundlegen_placement){*allowed, has_nodes ? BUNDLEGEN_OTHER_NODE : BUNDLEGEN_SAME_NODE};
}

BUNDLEGEN_INTERNAL bundlegen_distance bundlegen_placement_move(bundlegen_placer *placer,
                                                               bundlegen_cpu caller,
                                                               const bundlegen_cpu_set *callers,
                                                               unsigned workers)
{
    bundlegen_bool is_known = placer->has_read && caller.node == placer->read_for.node &&
                              (caller.number == placer->read_for.number ||
                               bundlegen_cpu_set_has(&placer->neighbours.cache, caller.number));
    if (!is_known)
        *placer =
            (bundlegen_placer){bundlegen_placement_read("/sys/devices/system", caller), 1, caller};
    bundlegen_cpu_set allowed = bundlegen_system_get_affinity(0);
    bundlegen_placement chosen =
        bundlegen_placement_choose(&placer->neighbours, &allowed, callers, workers);
    if (!bundlegen_cpu_set_has(&chosen.cpus, bundlegen_system_cpu().number)) {
        /* Linux moves it at once. What an ocall starts must not inherit the narrow set. */
        bundlegen_system_set_affinity(&chosen.cpus);
        bundlegen_system_set_affinity(&allowed);
    }
    return chosen.distance;
}
