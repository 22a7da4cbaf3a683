/* The modes against each other, and what workers cost when there is little to do. */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "measure.h"

#define MAX_THREADS 8
#define SETTLE_US 40000
#define WINDOW_US 30000
#define UNMARKED 3
#define BUSY_PROCESSES 4 /* on two CPUs */
#define BUSY_NS 5e8

static struct {
    _Alignas(128) uint64_t calls;
} tallies[MAX_THREADS];
static int contender, is_over;
static uint64_t work_rounds;

static void *call_on(void *tally)
{
    uint64_t result, *calls = tally;
    while (!__atomic_load_n(&is_over, __ATOMIC_RELAXED)) {
        OK((contender == UNMARKED ? work_ordinary : work)(eid, &result, work_rounds));
        __atomic_store_n(calls, *calls + 1, __ATOMIC_RELAXED);
    }
    return NULL;
}

static double calls_so_far(void)
{
    uint64_t sum = 0;
    for (int i = 0; i < MAX_THREADS; i++)
        sum += __atomic_load_n(&tallies[i].calls, __ATOMIC_RELAXED);
    return (double)sum;
}

static double ns_per_call(int thread_count)
{
    pthread_t threads[MAX_THREADS];
    bundlegen_set_mode(contender == UNMARKED ? BUNDLEGEN_MODE_DIRECT : (bundlegen_mode)contender);
    is_over = 0;
    for (int i = 0; i < thread_count; i++)
        insist(pthread_create(&threads[i], NULL, call_on, &tallies[i].calls) == 0,
               "pthread_create");
    usleep(SETTLE_US);
    double start = now_ns(), before = calls_so_far();
    usleep(WINDOW_US);
    double calls = calls_so_far() - before, time = now_ns() - start;
    __atomic_store_n(&is_over, 1, __ATOMIC_RELAXED);
    for (int i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    return time / (calls + 1);
}

static void compare_modes(int cpus, int threads, const char *length)
{
    static const char *const ways[] = {"auto", "switchless", "direct", "unmarked"};
    floors before = measure_floors();
    for (int repeat = 0; repeat < (rounds > 3 ? 5 : 1); repeat++)
        for (contender = 0; contender < 4; contender++) {
            char name[100];
            snprintf(name, sizeof name, "modes/%d CPU, %d threads, %s calls/%s", cpus, threads,
                     length, ways[contender]);
            double time = ns_per_call(threads);
            floors after = measure_floors();
            print_round(name, time, 0, before, after);
            before = after;
        }
}

/* Workers that are alive keep their affinity, so each setting gets an enclave of its own. */
static void move_to_cpus(int count, const cpu_set_t *allowed)
{
    cpu_set_t chosen;
    CPU_ZERO(&chosen);
    for (int cpu = 0; cpu < CPU_SETSIZE && CPU_COUNT(&chosen) < count; cpu++)
        if (CPU_ISSET(cpu, allowed))
            CPU_SET(cpu, &chosen);
    insist(sched_setaffinity(0, sizeof chosen, &chosen) == 0, "sched_setaffinity");
    OK(sgx_destroy_enclave(eid));
    OK(sgx_create_enclave(ENCLAVE_DIR "/bench.signed.so", 1, NULL, NULL, &eid, NULL));
}

static void on_cpus(int count, const cpu_set_t *allowed)
{
    move_to_cpus(count, allowed);
    for (int threads = 1; threads <= MAX_THREADS; threads *= 2) {
        work_rounds = 1;
        compare_modes(count, threads, "short");
        work_rounds = 40000;
        compare_modes(count, threads, "long");
    }
}

/* Another program that wants a whole CPU. It ends with this one. */
static pid_t start_busy_process(void)
{
    pid_t parent = getpid(), child = fork();
    insist(child >= 0, "fork");
    if (child)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(0);
    for (;;)
        __asm__ volatile("");
}

/* From the first call on, since the runtime has to find out that the machine is busy. */
static double ns_per_call_from_start(bundlegen_mode mode, const cpu_set_t *allowed)
{
    uint64_t result, calls = 0;
    move_to_cpus(2, allowed);
    bundlegen_set_mode(mode);
    double start = now_ns();
    for (; now_ns() - start < BUSY_NS; calls += 16)
        for (int i = 0; i < 16; i++)
            OK(work(eid, &result, 1));
    return (now_ns() - start) / (double)calls;
}

static void on_busy_machine(const cpu_set_t *allowed)
{
    pid_t others[BUSY_PROCESSES];
    double switchless[3], direct[3];
    floors before = measure_floors();
    move_to_cpus(2, allowed);
    for (int i = 0; i < BUSY_PROCESSES; i++)
        others[i] = start_busy_process();
    for (int repeat = 0; repeat < 3; repeat++) {
        switchless[repeat] = ns_per_call_from_start(BUNDLEGEN_MODE_SWITCHLESS, allowed);
        direct[repeat] = ns_per_call_from_start(BUNDLEGEN_MODE_DIRECT, allowed);
    }
    for (int i = 0; i < BUSY_PROCESSES; i++) {
        kill(others[i], SIGKILL);
        waitpid(others[i], NULL, 0);
    }
    floors after = measure_floors();
    print_round("busy machine/switchless", median_of(switchless, 3), 0, before, after);
    print_round("busy machine/direct", median_of(direct, 3), 0, before, after);
}

static double cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

/* Right after a burst, which has started a worker. */
static void measure_cpu(const char *name, int calls)
{
    uint64_t result;
    bundlegen_set_mode(BUNDLEGEN_MODE_AUTO);
    for (int i = 0; i < 100000; i++)
        OK(work(eid, &result, 1));
    insist(bundlegen_ecall_counters(eid).woken > 0, "the burst starts a worker");
    double start = now_ns(), before = cpu_ns();
    for (int i = 0; i < calls; i++) {
        OK(work(eid, &result, 1));
        usleep(1000);
    }
    usleep(calls ? 0 : 500000);
    print_figure(name, "% of a core", 100 * (cpu_ns() - before) / (now_ns() - start));
}

void bench_tuning(void)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    measure_cpu("cpu/idle", 0);
    measure_cpu("cpu/one call a millisecond", 500);
    on_cpus(1, &allowed);
    on_cpus(2, &allowed);
    on_busy_machine(&allowed);
    sched_setaffinity(0, sizeof allowed, &allowed);
    bundlegen_set_mode(BUNDLEGEN_MODE_AUTO);
}
