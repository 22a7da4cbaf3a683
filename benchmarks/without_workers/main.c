/*
 * usage: bench lines|sizes|lazy|prefetch|lock CPUS THREADS COUNT
 *
 * Each thread does its thing COUNT times. The program prints the nanoseconds for one of those,
 * and the number of ocalls for sleeping and waking.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "sgx_urts.h"
#include "work_u.h"

#define MOST_THREADS 8
#define PAGE_BYTES 4096

static sgx_enclave_id_t eid;
static pthread_barrier_t all_started;
static int cpu_count, thread_count;
static long count, lines, sleeps_and_wakes;

static void insist(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "failed: %s\n", what);
        exit(EXIT_FAILURE);
    }
}

void log_line(const char *text)
{
    lines += text[0] == 'a';
}

long page_size(void)
{
    return PAGE_BYTES;
}

/* A mutex uses only these two of the SDK's four. */
int __real_sgx_thread_wait_untrusted_event_ocall(const void *self);
int __real_sgx_thread_set_untrusted_event_ocall(const void *waiter);

int __wrap_sgx_thread_wait_untrusted_event_ocall(const void *self)
{
    __atomic_fetch_add(&sleeps_and_wakes, 1, __ATOMIC_RELAXED);
    return __real_sgx_thread_wait_untrusted_event_ocall(self);
}

int __wrap_sgx_thread_set_untrusted_event_ocall(const void *waiter)
{
    __atomic_fetch_add(&sleeps_and_wakes, 1, __ATOMIC_RELAXED);
    return __real_sgx_thread_set_untrusted_event_ocall(waiter);
}

static void *run_lines(void *unused)
{
    int status = 1;
    insist(!write_lines(eid, &status, count) && !status && lines == count, "the lines");
    return unused;
}

static void *run_sizes(void *unused)
{
    long sum = 0;
    insist(!add_page_sizes(eid, &sum, count) && sum == count * PAGE_BYTES, "the sizes");
    return unused;
}

static void *run_lazy(void *unused)
{
    long sum = 0;
    for (long i = 0; i < count; i++)
        insist(!add_to_sum(eid, 1), "add_to_sum");
    insist(!get_sum(eid, &sum) && sum == count, "the sum");
    return unused;
}

static void *run_prefetch(void *unused)
{
    for (long i = 0, sum = -1; i < count; i++)
        insist(!replace_sum(eid, NULL, i) && !get_sum(eid, &sum) && sum == i, "the sum");
    return unused;
}

/* Keeps the calling thread to some of the CPUs that it may use. */
static void keep_to_cpus(int skipped, int wanted)
{
    cpu_set_t allowed, kept;
    sched_getaffinity(0, sizeof allowed, &allowed);
    CPU_ZERO(&kept);
    for (int cpu = 0; cpu < CPU_SETSIZE && CPU_COUNT(&kept) < wanted; cpu++)
        if (CPU_ISSET(cpu, &allowed) && skipped-- <= 0)
            CPU_SET(cpu, &kept);
    insist(CPU_COUNT(&kept) == wanted && !sched_setaffinity(0, sizeof kept, &kept), "enough CPUs");
}

static void *run_lock(void *index)
{
    /* Else the scheduler may leave two threads on one CPU, where they hardly contend. */
    if (thread_count == cpu_count)
        keep_to_cpus((int)(intptr_t)index, 1);
    pthread_barrier_wait(&all_started);
    insist(!add_under_lock(eid, NULL, count), "add_under_lock");
    return NULL;
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    insist(argc == 5, "usage: bench lines|sizes|lazy|prefetch|lock CPUS THREADS COUNT");
    void *(*run)(void *) = !strcmp(argv[1], "lines")      ? run_lines
                           : !strcmp(argv[1], "sizes")    ? run_sizes
                           : !strcmp(argv[1], "lazy")     ? run_lazy
                           : !strcmp(argv[1], "prefetch") ? run_prefetch
                                                          : run_lock;
    pthread_t threads[MOST_THREADS];
    long total = 0;
    cpu_count = atoi(argv[2]);
    thread_count = atoi(argv[3]);
    count = atol(argv[4]);
    insist(thread_count > 0 && thread_count <= MOST_THREADS, "up to eight threads");
    keep_to_cpus(0, cpu_count);
    insist(!sgx_create_enclave(ENCLAVE_DIR "/work.signed.so", 1, NULL, NULL, &eid, NULL),
           "sgx_create_enclave");
    insist(!add_under_lock(eid, NULL, 0), "the first ecall, which is not timed");

    pthread_barrier_init(&all_started, NULL, (unsigned)thread_count);
    double start = now_ns();
    for (intptr_t i = 0; i < thread_count; i++)
        insist(!pthread_create(&threads[i], NULL, run, (void *)i), "pthread_create");
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    printf("%.3f %ld\n", (now_ns() - start) / (double)(count * thread_count), sleeps_and_wakes);

    insist(!add_under_lock(eid, &total, 1), "add_under_lock");
    insist(run != run_lock || total == count * thread_count + 1, "the total");
    return sgx_destroy_enclave(eid) != SGX_SUCCESS;
}
