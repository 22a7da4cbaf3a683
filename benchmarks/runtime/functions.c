/* What is called. It has a file of its own, so that no loop in the enclave can inline it. */
#include <string.h>

#include "bench_t.h"

static int table[65536];

#define THREE_WAYS(name, marked_name, parameters, result)                                          \
    int name##_ordinary parameters                                                                 \
    {                                                                                              \
        return result;                                                                             \
    }                                                                                              \
    int name##_intels parameters                                                                   \
    {                                                                                              \
        return result;                                                                             \
    }                                                                                              \
    int marked_name parameters                                                                     \
    {                                                                                              \
        return result;                                                                             \
    }

THREE_WAYS(add, add, (int a, int b), (int)((unsigned)a + (unsigned)b))
THREE_WAYS(read, read_marked, (const uint8_t *data, size_t n), data[0] + data[n - 1])
THREE_WAYS(edit, edit_marked, (uint8_t *data, size_t n), data[0] = data[n - 1])

void fill_marked(uint8_t *data, size_t n)
{
    memset(data, 1, n);
}

void fill_ordinary(uint8_t *data, size_t n)
{
    fill_marked(data, n);
}

uint64_t work(uint64_t rounds)
{
    uint64_t state = rounds;
    while (rounds--)
        state = state * 6364136223846793005U + (state >> 33);
    return state;
}

uint64_t work_ordinary(uint64_t rounds)
{
    return work(rounds);
}

#define GETTER(name)                                                                               \
    int name(uint32_t key)                                                                         \
    {                                                                                              \
        return table[key % 65536];                                                                 \
    }

GETTER(get_lru)
GETTER(get_fifo)
GETTER(get_4096)
GETTER(get_65536)

void put(uint32_t key, int value)
{
    table[key % 65536] = value;
}

void put_plain(uint32_t key, int value)
{
    table[key % 65536] = value;
}
