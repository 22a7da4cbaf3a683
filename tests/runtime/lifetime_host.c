#define _GNU_SOURCE
#include <dirent.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* With the generated file itself, for its count of CPUs. */
#include "lifetime_u.c"

#include "cases.h"

enum { EXIT, BLOCK, NAP };
static int flag;

int host_add(int a, int b)
{
    return a + b;
}

void outside(int what)
{
    __atomic_store_n(&flag, 1, __ATOMIC_RELAXED);
    if (what == EXIT)
        exit(0);
    sleep_ms(what == BLOCK ? 1000000 : 300);
}

#define HAS_STARTED() (__atomic_load_n(&flag, __ATOMIC_RELAXED) & 1)

static void make_calls(int count)
{
    for (int i = 0, sum; i < count; i++) {
        CHECK_OK(add(eid, &sum, i, 1));
        CHECK_EQ(sum, i + 1);
    }
}

static void start_worker(void)
{
    while (!bundlegen_ecall_counters(eid).switchless)
        make_calls(10);
}

static int count_workers(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; (task = readdir(tasks));) {
        char path[300], name[32] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        FILE *file = fopen(path, "r");
        if (file) {
            count += fgets(name, sizeof name, file) && strcmp(name, "bundlegen\n") == 0;
            fclose(file);
        }
    }
    closedir(tasks);
    return count;
}

static void *keep_calling(void *unused)
{
    sgx_status_t status;
    while (!(status = add(eid, NULL, 1, 2)))
        __atomic_store_n(&flag, 1, __ATOMIC_RELAXED);
    CHECK(status == SGX_ERROR_INVALID_ENCLAVE_ID || status == SGX_ERROR_ENCLAVE_LOST);
    return unused;
}

CASE(g7_destroy_ends_workers)
{
    start_worker();
    CHECK_OK(add_plainly(eid, NULL, 1, 2));
    CHECK_OK(sgx_destroy_enclave(eid));
    CHECK_EQ(count_workers(), 0);
    CHECK_EQ(add(eid, NULL, 1, 2), SGX_ERROR_INVALID_ENCLAVE_ID);
    CHECK_EQ(add_plainly(eid, NULL, 1, 2), SGX_ERROR_INVALID_ENCLAVE_ID);
}

CASE(g7_plain_destroy_under_traffic)
{
    pthread_t caller = start_thread(keep_calling, 0);
    AWAIT(bundlegen_ecall_counters(eid).switchless > 100);
    CHECK_OK((sgx_destroy_enclave)(eid));
    pthread_join(caller, NULL);
    AWAIT(!count_workers());
}

CASE(g7_exit_with_a_busy_worker)
{
    start_worker();
    exit(0);
}

CASE(g7_exit_from_an_ocall_on_a_worker)
{
    start_worker();
    leave(eid, EXIT);
    CHECK(!"returns");
}

static void *call_leave(void *what)
{
    start_worker();
    leave(eid, (int)(uintptr_t)what);
    return NULL;
}

CASE(g7_exit_while_a_worker_blocks)
{
    pthread_detach(start_thread(call_leave, BLOCK));
    AWAIT(HAS_STARTED());
    exit(0);
}

static void *loop_forever(void *unused)
{
    CHECK_EQ(forever(eid, &flag), BUNDLEGEN_ERROR_STOPPED);
    return unused;
}

CASE(g7_interrupt_and_destroy_end_a_loop)
{
    for (int destroys = 0; destroys < 2; destroys++) {
        __atomic_store_n(&flag, 2, __ATOMIC_RELAXED);
        pthread_t caller = start_thread(loop_forever, 0);
        AWAIT(HAS_STARTED());
        if (destroys)
            CHECK_OK(sgx_destroy_enclave(eid));
        else
            bundlegen_interrupt(eid);
        pthread_join(caller, NULL);
    }
}

CASE(g7_fork)
{
    int status;
    start_worker();
    pid_t child = fork();
    if (!child) {
        CHECK_EQ(add(eid, NULL, 1, 2), SGX_ERROR_ENCLAVE_LOST);
        sgx_destroy_enclave(eid);
        _exit(0);
    }
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
    uint64_t before = bundlegen_ecall_counters(eid).switchless;
    while (bundlegen_ecall_counters(eid).switchless == before)
        make_calls(10);
}

CASE(g7_no_thread_can_start)
{
    bundlegen_set_max_workers(0);
    make_calls(1);
    /* No stack can be mapped after this. */
    CHECK_OK(setrlimit(RLIMIT_AS, &(struct rlimit){0, RLIM_INFINITY}));
    bundlegen_set_max_workers(1);
    make_calls(1000);
    CHECK_EQ(bundlegen_ecall_counters(eid).fallback, 1001);
}

CASE(g7_one_tcs_serves_marked_and_unmarked_calls)
{
    for (int round = 0, sum; round < 5; round++) {
        make_calls(200);
        CHECK_OK(add_plainly(eid, &sum, round, 1));
        CHECK_EQ(sum, round + 1);
        sleep_ms(round % 2 * 120);
    }
}

#if ON_SIMULATOR
CASE(g7_crash_on_a_worker)
{
    start_worker();
    CHECK_EQ(crash(eid), SGX_ERROR_ENCLAVE_CRASHED);
    CHECK_EQ(add(eid, NULL, 1, 2), SGX_ERROR_ENCLAVE_CRASHED);
}

CASE(g7_crash_elsewhere_and_loss)
{
    start_worker();
    CHECK_OK(bundlegen_sim_crash_enclave(eid));
    CHECK_EQ(add(eid, NULL, 1, 2), SGX_ERROR_ENCLAVE_CRASHED);
    CHECK_OK(sgx_destroy_enclave(eid));

    eid = create_enclave(ENCLAVE_PATH);
    pthread_t caller = start_thread(keep_calling, 0);
    AWAIT(bundlegen_ecall_counters(eid).switchless > 100);
    CHECK_OK(bundlegen_sim_lose_enclave(eid));
    pthread_join(caller, NULL);
}
#endif

static pthread_t handled_on;

static void note_thread(int number)
{
    (void)number;
    handled_on = pthread_self();
}

CASE(g7_workers_take_no_signals)
{
    sigset_t set, pending;
    signal(SIGUSR1, note_thread);
    start_worker();
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGUSR1);
    make_calls(1000);
    sigpending(&pending);
    CHECK(sigismember(&pending, SIGUSR1) && !handled_on);
}

CASE(g8_workers_start_on_demand_and_leave_when_idle)
{
    CHECK_EQ(count_workers(), 0);
    start_worker();
    AWAIT(!bundlegen_ecall_counters(eid).workers);
#if ON_SIMULATOR
    bundlegen_sim_stats stats;
    CHECK_OK(bundlegen_sim_get_stats(eid, &stats));
    CHECK_EQ(stats.threads_inside, 0);
#endif
    AWAIT(!count_workers());
    uint64_t woken = bundlegen_ecall_counters(eid).woken;
    make_calls(10);
    CHECK(bundlegen_ecall_counters(eid).woken > woken);
}

CASE(auto_follows_the_load)
{
    for (int i = 0; i < 20; i++, sleep_ms(2))
        make_calls(1);
    CHECK_EQ(bundlegen_ecall_counters(eid).woken, 0);
    if (bundlegen_cpus_count(bundlegen_system_now()) > 1)
        start_worker();
    for (uint64_t woken = UINT64_MAX; woken != bundlegen_ecall_counters(eid).woken;) {
        woken = bundlegen_ecall_counters(eid).woken;
        for (int i = 0; i < 20; i++, sleep_ms(2))
            make_calls(1);
    }
}

CASE(auto_starts_no_worker_on_one_cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    CHECK_OK(sched_setaffinity(0, sizeof cpus, &cpus));
    make_calls(30000);
    CHECK_EQ(bundlegen_ecall_counters(eid).woken, 0);
}
