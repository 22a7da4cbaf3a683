/* Large buffers, and the first call after a pause: where a mark must at least do no harm. */
#include <stdio.h>
#include <time.h>

#include "measure.h"

#define LARGEST ((size_t)16 << 20)
#define LARGEST_FOR_OCALLS ((size_t)1 << 20) /* Intel's bridges put it on the host's stack */
#define PAUSE_NS 2000000
#define BURST 20000

static enum way chosen;
static uint8_t *buffer;

int host_read(const uint8_t *data, size_t n)
{
    return data[0] + data[n - 1];
}

int host_read_ordinary(const uint8_t *data, size_t n)
{
    return host_read(data, n);
}

void host_fill(uint8_t *data, size_t n)
{
    memset(data, 1, n);
}

void host_fill_ordinary(uint8_t *data, size_t n)
{
    host_fill(data, n);
}

/* The caller writes each input and reads each output, as it would real data. */
static void ecalls_in(size_t count, size_t size)
{
    int result;
    for (size_t i = 0; i < count; i++)
        OK((chosen ? read_marked : read_ordinary)(eid, &result, memset(buffer, (int)i, size),
                                                  size));
}

static void ecalls_out(size_t count, size_t size)
{
    while (count--) {
        OK((chosen ? fill_marked : fill_ordinary)(eid, buffer, size));
        insist(!memchr(buffer, 0, size), "the output");
    }
}

static void ocalls_in(size_t count, size_t size)
{
    OK(send_buffers(eid, chosen, count, size));
}

static void ocalls_out(size_t count, size_t size)
{
    OK(fetch_buffers(eid, chosen, count, size));
}

static void compare(const char *what, operation *run, size_t largest)
{
    for (size_t size = 4096; size <= largest; size *= 4)
        for (int turn = 0; turn < 4; turn++) {
            char name[100];
            chosen = turn % 2 ? MARKED : ORDINARY;
            snprintf(name, sizeof name, "%s/%zu KB/%s", what, size / 1024,
                     chosen ? "marked" : "ordinary");
            measure_rounds(name, run, size, 1, (rounds + 2) / 3);
        }
}

void bench_buffers(void)
{
    buffer = aligned_alloc(64, LARGEST);
    insist(buffer != NULL, "memory");
    compare("ecall buffer in", ecalls_in, LARGEST);
    compare("ecall buffer out", ecalls_out, LARGEST);
    compare("ocall buffer in", ocalls_in, LARGEST_FOR_OCALLS);
    compare("ocall buffer out", ocalls_out, LARGEST_FOR_OCALLS);
    free(buffer);
}

/* The burst is the same for both, so that they meet the same cold caches. */
static double time_after_pause(enum way way)
{
    int sum = 0;
    for (int i = 0; i < BURST; i++)
        OK(add(eid, &sum, sum, 1));
    OK(add_ordinary(eid, &sum, sum, 1));
    nanosleep(&(struct timespec){0, PAUSE_NS}, NULL);
    now_ns();
    double start = now_ns();
    OK((way ? add : add_ordinary)(eid, &sum, sum, 1));
    return now_ns() - start;
}

void bench_pauses(void)
{
    for (int round = 0; round < 4 * rounds; round++) {
        floors before = measure_floors();
        double ordinary = time_after_pause(ORDINARY), marked = time_after_pause(MARKED);
        floors after = measure_floors();
        print_round("first call after a pause/ordinary", ordinary, 0, before, after);
        print_round("first call after a pause/marked", marked, 0, before, after);
    }
}
