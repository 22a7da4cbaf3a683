/* Timing. Each figure is one line of JSON on standard output. */
#ifndef MEASURE_H
#define MEASURE_H

#include "bench_u.h"
#include "floor.h"

#define OK(status) insist((status) == SGX_SUCCESS, #status)

/* Does its thing `count` times. */
typedef void operation(size_t count, size_t size);

extern sgx_enclave_id_t eid;
extern int rounds;

void insist(int holds, const char *what);
double now_ns(void);
double median_of(double *values, size_t count);
void print_figure(const char *name, const char *unit, double value);

/* `p99` is 0 if single operations were not timed. */
void print_round(const char *name, double ns, double p99, floors before, floors after);

/* Prints, for each round, nanoseconds for one of the operation's `items`. */
void measure(const char *name, operation *run, size_t size, size_t items);
void measure_rounds(const char *name, operation *run, size_t size, size_t items, int round_count);

/* Runs `suite` with `eid` set to an enclave that has Intel's workers, if the SDK is there. */
void with_intels_workers(int trusted, void (*suite)(void));

void bench_calls(void);
void bench_merging(void);
void bench_caches(void);
void bench_ocalls(void);
void bench_buffers(void);
void bench_pauses(void);
void bench_tuning(void);

#endif
