#define _GNU_SOURCE
#include "measure.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <time.h>

#define ROUND_NS 2e6
#define FLOOR_TRIPS 1000
#define SINGLES 2000

int rounds = 21;

void insist(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

void print_figure(const char *name, const char *unit, double value)
{
    printf("{\"name\": \"%s\", \"unit\": \"%s\", \"median\": %.3f}\n", name, unit, value);
}

/* The floor: one cache line going to and fro between two threads that do nothing else. */
static struct {
    _Alignas(128) unsigned long turn;
    _Alignas(128) double ns;
} line;

static void *bounce(void *argument)
{
    unsigned long side = (uintptr_t)argument;
    cpu_set_t allowed, own;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&own);
    for (unsigned long cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && seen++ == side)
            CPU_SET(cpu, &own);
    insist(sched_setaffinity(0, sizeof own, &own) == 0, "the benchmarks need two CPUs");
    double start = 0;
    for (unsigned long trip = 0; trip < 2 * FLOOR_TRIPS; trip++) {
        if (trip == FLOOR_TRIPS)
            start = now_ns();
        while (__atomic_load_n(&line.turn, __ATOMIC_ACQUIRE) != 2 * trip + side)
            __builtin_ia32_pause();
        __atomic_store_n(&line.turn, 2 * trip + side + 1, __ATOMIC_RELEASE);
    }
    if (side == 0)
        line.ns = (now_ns() - start) / FLOOR_TRIPS;
    return NULL;
}

static double floor_ns(void)
{
    pthread_t threads[2];
    line.turn = 0;
    nanosleep(&(struct timespec){0, 300000}, NULL); /* until any worker has gone to sleep */
    for (uintptr_t side = 0; side < 2; side++)
        insist(pthread_create(&threads[side], NULL, bounce, (void *)side) == 0, "pthread_create");
    for (int side = 0; side < 2; side++)
        pthread_join(threads[side], NULL);
    return line.ns;
}

static double time_of(operation *run, size_t count, size_t size)
{
    double start = now_ns();
    run(count, size);
    return now_ns() - start;
}

static void nothing(size_t count, size_t size)
{
    (void)count, (void)size;
}

/* Of single operations, less the time that reading the clock takes. */
static double slowest_percent(operation *run, size_t size, size_t per_round)
{
    static double times[SINGLES];
    size_t singles = per_round < 10 ? SINGLES / 10 : SINGLES;
    for (size_t i = 0; i < SINGLES; i++)
        times[i] = time_of(nothing, 1, size);
    double overhead = median_of(times, SINGLES);
    time_of(run, 2 * per_round, size);
    for (size_t i = 0; i < singles; i++)
        times[i] = time_of(run, 1, size) - overhead;
    median_of(times, singles);
    return times[singles * 99 / 100];
}

/* The floor is measured around each round, since a virtual machine's CPUs move about. */
void measure(const char *name, operation *run, size_t size, size_t items)
{
    size_t count = 1;
    time_of(run, 1, size);
    while (time_of(run, count, size) < ROUND_NS / 2 || time_of(run, count, size) < ROUND_NS / 2)
        count *= 2;
    printf("{\"name\": \"%s\", \"unit\": \"ns\", \"rounds\": [", name);
    double before = floor_ns();
    for (int round = 0; round < rounds; round++) {
        time_of(run, 2 * count, size);
        double time = time_of(run, count, size) / (double)(count * items), after = floor_ns();
        printf("%s[%.3f, %.1f, %.1f]", round ? ", " : "", time, before, after);
        before = after;
    }
    printf("], \"p99\": %.3f}\n", slowest_percent(run, size, count) / (double)items);
    fflush(stdout);
}
