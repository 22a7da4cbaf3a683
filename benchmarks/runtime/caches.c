/* Memoized ecalls: figures 10 and 11 of the SGX-Bundler paper. */
#include "measure.h"

static uint32_t next_key;

/* `keys` is a power of two. */
#define READER(name, getter)                                                                       \
    static void name(size_t count, size_t keys)                                                    \
    {                                                                                              \
        int value = 0;                                                                             \
        uint32_t key = next_key;                                                                   \
        unsigned failed = 0;                                                                       \
        while (count--)                                                                            \
            failed |= getter(eid, &value, key++ & (uint32_t)(keys - 1));                           \
        next_key = key;                                                                            \
        OK(failed);                                                                                \
    }

READER(read_lru, get_lru)
READER(read_fifo, get_fifo)
READER(read_4096, get_4096)
READER(read_65536, get_65536)

static void write_plainly(size_t count, size_t keys)
{
    while (count--)
        OK(put_plain(eid, next_key++ & (uint32_t)(keys - 1), 1));
}

/* Each write finds its key cached and each read misses, so both do all of their work. */
static void write_and_read(size_t count, size_t keys)
{
    int value;
    for (; count--; next_key++) {
        OK(put(eid, (next_key + (uint32_t)keys / 2) & (uint32_t)(keys - 1), 1));
        OK(get_4096(eid, &value, next_key & (uint32_t)(keys - 1)));
    }
}

static void measure_hits(const char *name, operation *read, size_t capacity, size_t keys)
{
    read(capacity, capacity);
    read(keys, keys);
    measure(name, read, keys, 1);
}

/* Only the writes are timed: the cache is filled again in between. */
static void measure_invalidation(void)
{
    floors before = measure_floors();
    for (int round = 0; round < rounds; round++) {
        read_4096(3 * 4096, 4096);
        write_plainly(5000, 4096);
        double start = now_ns();
        for (uint32_t key = 0; key < 4096; key++)
            OK(put(eid, key, 1));
        double time = (now_ns() - start) / 4096;
        floors after = measure_floors();
        print_round("cache/invalidating one key", time, 0, before, after);
        before = after;
    }
}

void bench_caches(void)
{
    measure_hits("cache/hit/lru", read_lru, 256, 256);
    measure_hits("cache/hit/fifo", read_fifo, 256, 256);
    measure_hits("cache/hit/256 hot keys among 4096", read_4096, 4096, 256);
    measure_hits("cache/hit/256 hot keys among 65536", read_65536, 65536, 256);
    measure_hits("cache/hit/all of 4096", read_4096, 4096, 4096);
    measure_hits("cache/hit/all of 65536", read_65536, 65536, 65536);
    measure("cache/plain marked call", write_plainly, 4096, 1);
    measure("cache/miss/lru", read_lru, (size_t)1 << 31, 1);
    measure("cache/miss/fifo", read_fifo, (size_t)1 << 31, 1);
    measure("cache/invalidate and miss, each", write_and_read, 4096, 2);
    measure_invalidation();
}
