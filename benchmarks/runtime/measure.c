#define _GNU_SOURCE
#include "measure.h"

#include <stdio.h>
#include <time.h>

#define ROUND_NS 2e6
#define SINGLES 400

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

void print_round(const char *name, double ns, double p99, floors before, floors after)
{
    printf("{\"name\": \"%s\", \"ns\": %.3f, \"p99\": %.3f, ", name, ns, p99);
    printf("\"bare\": [%.1f, %.1f], \"floor\": [%.1f, %.1f]}\n", before.bare, after.bare,
           before.safe, after.safe);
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
static double slowest_percent(operation *run, size_t size)
{
    double times[SINGLES];
    for (size_t i = 0; i < SINGLES; i++)
        times[i] = time_of(nothing, 1, size);
    double overhead = median_of(times, SINGLES);
    for (size_t i = 0; i < SINGLES; i++)
        times[i] = time_of(run, 1, size) - overhead;
    median_of(times, SINGLES);
    return times[SINGLES * 99 / 100];
}

/* The floor is measured around each round, since a virtual machine's CPUs move about. */
void measure_rounds(const char *name, operation *run, size_t size, size_t items, int round_count)
{
    size_t count = 1;
    time_of(run, 1, size);
    while (time_of(run, count, size) < ROUND_NS / 2 || time_of(run, count, size) < ROUND_NS / 2)
        count *= 2;
    floors before = measure_floors();
    for (int round = 0; round < round_count; round++) {
        time_of(run, 2 * count, size);
        double time = time_of(run, count, size) / (double)count;
        double slowest = count >= SINGLES ? slowest_percent(run, size) : 0;
        floors after = measure_floors();
        print_round(name, time / (double)items, slowest / (double)items, before, after);
        before = after;
    }
}

void measure(const char *name, operation *run, size_t size, size_t items)
{
    measure_rounds(name, run, size, items, rounds);
}
