/* One ecall: ordinary, marked, and by Intel's switchless library. */
#include <stdio.h>

#include "measure.h"

#define ODD_SIZE 1021

static enum way chosen;
static _Alignas(64) uint8_t buffer[4096];

static void scalars(size_t count, size_t size)
{
    sgx_status_t (*const ways[])(sgx_enclave_id_t, int *, int, int) = {add_ordinary, add,
                                                                       add_intels};
    sgx_status_t (*call)(sgx_enclave_id_t, int *, int, int) = ways[chosen];
    int sum = (int)size;
    for (size_t i = 0; i < count; i++)
        call(eid, &sum, sum, 1);
    insist(sum == (int)(size + count), "the sum");
}

/* The buffer changes before every call, as real data would: else it would never have to move. */
static void reading(size_t count, size_t size)
{
    __typeof__(read_marked) *const ways[] = {read_ordinary, read_marked, read_intels};
    int result;
    for (size_t i = 0; i < count; i++)
        OK(ways[chosen](eid, &result, memset(buffer, (int)i, size), size));
}

static void editing(size_t count, size_t size)
{
    __typeof__(edit_marked) *const ways[] = {edit_ordinary, edit_marked, edit_intels};
    int result;
    for (size_t i = 0; i < count; i++)
        OK(ways[chosen](eid, &result, memset(buffer + 3, (int)i, size), size));
}

static void all_sizes(void)
{
    static const char *const ways[] = {"ordinary", "marked", "Intel's switchless"};
    static const struct {
        const char *name;
        operation *run;
        size_t size;
    } cases[] = {{"scalars", scalars, 0},
                 {"64 B in", reading, 64},

                 {"1021 B misaligned, in and out", editing, ODD_SIZE}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char name[100];
        snprintf(name, sizeof name, "ecall/%s/%s", cases[i].name, ways[chosen]);
        measure(name, cases[i].run, cases[i].size, 1);
    }
}

void bench_calls(void)
{
    for (chosen = ORDINARY; chosen <= MARKED; chosen++)
        all_sizes();
    with_intels_workers(1, all_sizes);
}
