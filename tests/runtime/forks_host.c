/* Two processes take turns, since even without marks they would choose the same TCS. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "forks_u.h"

#include "cases.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)
#define RESULT(function, ...)                                                                      \
    ({                                                                                             \
        int result = -1;                                                                           \
        CHECK_OK(function(eid, &result, ##__VA_ARGS__));                                           \
        result;                                                                                    \
    })

static struct {
    int step, flag, value, count, host_calls;
} *shared;

__attribute__((constructor)) static void map_shared(void)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

int host_double(int *values, size_t n)
{
    int first = values[0];
    __atomic_fetch_add(&shared->host_calls, 1, __ATOMIC_SEQ_CST);
    for (size_t i = 0; i < n; i++)
        values[i] *= 2;
    return first;
}

static void join(pid_t child)
{
    int status;
    CHECK_EQ(waitpid(child, &status, 0), child);
    CHECK_EQ(status, 0);
}

/* Runs the block in a child, and waits for it. */
#define IN_CHILD for (pid_t child = fork(); child ? (join(child), 0) : 1; exit(0))

static void reach(int step)
{
    STORE(shared->step, step);
}

static void await_step(int step)
{
    AWAIT(LOAD(shared->step) >= step);
}

static void check_calls(void)
{
    for (int i = 0; i < 50; i++) {
        CHECK_EQ(RESULT(count), ++shared->count);
        CHECK_EQ(RESULT(count_plainly), ++shared->count);
        CHECK_EQ(RESULT(echo, i), 2 * i);
        CHECK_EQ(RESULT(echo_plainly, i), 2 * i);
    }
}

/* The last call, in whichever process, has left `value` under key 1, and in the cache. */
static void check_cache(void)
{
    int *last = &shared->value;
    CHECK_EQ(RESULT(get, 1), *last);
    CHECK_OK(set(eid, 1, ++*last));
    CHECK_EQ(RESULT(get, 1), *last);
    CHECK_EQ(RESULT(get, 1), *last);
    CHECK_OK(RESULT(audit));
    CHECK_EQ(get_cache_counters(eid).failed_audits, 0);
}

static void check_streams(void)
{
    int results[40], before = LOAD(shared->host_calls);
    bundlegen_stream *stream;
    CHECK_OK(bundlegen_stream_open(eid, &stream));
    for (int i = 0; i < 40; i++)
        CHECK_OK(count_async(stream, NULL, &results[i]));
    CHECK_OK(bundlegen_stream_close(stream));
    for (int i = 0; i < 40; i++)
        CHECK_EQ(results[i], ++shared->count);
    CHECK_OK(submit(eid, 90));
    CHECK_EQ(RESULT(collect), 90);
    CHECK_EQ(LOAD(shared->host_calls), before + 90);
}

static void check_everything(void)
{
    check_calls();
    check_cache();
    check_streams();
}

static void await_workers(void)
{
    if (has_mode("direct"))
        return;
    for (uint64_t before = bundlegen_ocall_counters(eid).switchless;
         bundlegen_ocall_counters(eid).switchless == before;)
        CHECK_EQ(RESULT(echo_plainly, 4), 8);
    for (uint64_t before = bundlegen_ecall_counters(eid).switchless;
         bundlegen_ecall_counters(eid).switchless == before;)
        CHECK_EQ(RESULT(twice, 4), 8);
}

static void take_turns(void)
{
    reach(0);
    pid_t child = fork();
    for (int step = child ? 1 : 0; step < 6; step += 2) {
        await_step(step);
        check_everything();
        reach(step + 1);
    }
    if (!child)
        _exit(0);
    join(child);
}

CASE(shared_both_get_right_results)
{
    check_everything();
    await_workers();
    take_turns();
    await_workers();
}

CASE(shared_fork_before_the_first_call)
{
    take_turns();
}

CASE(shared_fork_before_the_parent_makes_the_first_call)
{
    pid_t child = fork();
    if (child) {
        check_everything();
        await_workers();
        AWAIT(!bundlegen_ecall_counters(eid).workers);
        reach(1);
        join(child);
    } else {
        await_step(1);
    }
    check_everything();
}

CASE(shared_fork_twice)
{
    check_everything();
    for (int round = 0; round < 2; round++) {
        await_workers();
        IN_CHILD
        {
            check_everything();
            take_turns();
        }
        check_everything();
    }
}

CASE(shared_a_stream_of_ecalls_is_in_flight)
{
    int results[50], next;
    bundlegen_stream *stream;
    CHECK_OK(bundlegen_stream_open(eid, &stream));
    for (int i = 0; i < 50; i++)
        CHECK_OK(count_async(stream, NULL, &results[i]));
    pid_t child = fork();
    if (child)
        join(child);
    CHECK_OK(count_async(stream, NULL, &next));
    CHECK_OK(bundlegen_stream_close(stream));
    for (int i = 0; i < 50; i++)
        CHECK_EQ(results[i], i + 1);
    CHECK_EQ(next, child ? 52 : 51);
}

CASE(shared_a_stream_of_ocalls_is_in_flight)
{
    CHECK_OK(submit(eid, 30));
    IN_CHILD
    {
        IN_CHILD
        {
            CHECK_EQ(RESULT(collect), 30);
            CHECK_OK(submit(eid, 20));
            IN_CHILD
            {
                CHECK_EQ(RESULT(collect), 20);
            }
        }
    }
    CHECK_OK(submit(eid, 10));
    IN_CHILD
    {
    }
    CHECK_EQ(RESULT(collect), 10);
    CHECK_EQ(LOAD(shared->host_calls), 60);
}

/* The child's ring has older replies under the same numbers. */
CASE(shared_replies_in_another_process_are_reported_lost)
{
    CHECK_OK(submit(eid, 5));
    CHECK_EQ(RESULT(collect), 5);
    pid_t child = fork();
    if (!child) {
        check_streams();
        reach(1);
        await_step(2);
        CHECK_EQ(RESULT(collect), -SGX_ERROR_ENCLAVE_LOST);
        check_streams();
        _exit(0);
    }
    await_step(1);
    CHECK_OK(submit(eid, 5));
    IN_CHILD
    { /* runs them */
    }
    reach(2);
    join(child);
    check_streams();
}

static bundlegen_graph *prepare_doubling(int *x, int times)
{
    bundlegen_graph *graph = bundlegen_graph_new(eid);
    while (times--)
        BUNDLEGEN_SET(graph, x, twice_node(graph, x));
    CHECK_OK(bundlegen_graph_prepare(graph));
    return graph;
}

static void check_graph(bundlegen_graph *graph, int *x, int factor)
{
    *x = 3;
    CHECK_OK(bundlegen_graph_run(graph, NULL));
    CHECK_EQ(*x, 3 * factor);
}

CASE(shared_a_prepared_graph_outlives_the_other_copy)
{
    int x = 0;
    bundlegen_graph *graph = prepare_doubling(&x, 1);
    IN_CHILD
    {
        check_graph(graph, &x, 2);
        bundlegen_graph_free(graph);
        check_graph(prepare_doubling(&x, 2), &x, 4);
    }
    check_graph(graph, &x, 2);

    pid_t child = fork();
    if (child) {
        bundlegen_graph_free(graph);
        check_graph(prepare_doubling(&x, 3), &x, 8);
        reach(1);
        join(child);
        return;
    }
    await_step(1);
    check_graph(graph, &x, 2);
    CHECK_OK(bundlegen_graph_prepare(graph));
    check_graph(graph, &x, 2);
}

enum { FORK_AND_WAIT, FORK_AND_GO_FIRST, BLOCK };

int outside(int what)
{
    if (what == BLOCK) {
        reach(1);
        await_step(2);
        return 0;
    }
    pid_t child = fork();
    if (child && what == FORK_AND_WAIT)
        join(child);
    if (!child && what == FORK_AND_GO_FIRST)
        await_step(1);
    return child;
}

/* There is one stack in the enclave, so the rest of the ecall runs once. */
static void fork_within(sgx_status_t (*call)(sgx_enclave_id_t, int *, int))
{
    pid_t parent = getpid(), child = 0;
    await_workers();
    sgx_status_t status = call(eid, &child, FORK_AND_GO_FIRST);
    if (getpid() != parent) {
        CHECK(status == SGX_ERROR_UNEXPECTED || status == SGX_ERROR_ENCLAVE_LOST);
        check_everything();
        exit(0);
    }
    CHECK_OK(status);
    shared->count++;
    reach(1);
    join(child);
    check_everything();
}

CASE(shared_fork_within_an_ocall)
{
    fork_within(leave_plainly);
}

CASE(shared_fork_within_an_ocall_of_a_marked_ecall)
{
    fork_within(leave);
}

CASE(shared_the_child_returns_from_the_ocall_first)
{
    pid_t parent = getpid();
    check_everything();
    sgx_status_t status = leave_plainly(eid, NULL, FORK_AND_WAIT);
    CHECK_EQ(status, getpid() == parent ? SGX_ERROR_UNEXPECTED : SGX_SUCCESS);
    shared->count += status == SGX_SUCCESS;
    check_everything();
}

/* Nobody waits for the daemon's parents, so they stay as zombies. */
CASE(shared_a_daemon_gets_its_workers_and_hits_back)
{
    int alive[2];
    CHECK_OK(pipe(alive));
    if (fork()) {
        close(alive[1]);
        CHECK_EQ(read(alive[0], alive, 1), 0);
        CHECK_EQ(LOAD(shared->step), 1);
        return;
    }
    check_everything();
    for (int round = 0; round < 2; round++) {
        await_workers();
        pid_t parent = getpid();
        if (fork()) {
            sleep_ms(round);
            _exit(0);
        }
        AWAIT(getppid() != parent);
    }
    uint64_t hits = get_cache_counters(eid).hits;
    check_everything();
    CHECK_EQ(get_cache_counters(eid).hits, hits + 2);
    await_workers();
    reach(1);
}

CASE(shared_a_destroy_leaves_the_other_process_its_enclave)
{
    check_everything();
    IN_CHILD
    {
        check_everything();
        CHECK_OK(sgx_destroy_enclave(eid));
    }
    CHECK(RESULT(is_whole));
    pid_t child = fork();
    if (child) {
        CHECK_OK(sgx_destroy_enclave(eid));
        reach(1);
        join(child);
        return;
    }
    await_step(1);
    CHECK(RESULT(is_whole));
    check_everything();
    await_workers();
}

static void *call_spin(void *unused)
{
    CHECK_OK(spin(eid, &shared->flag));
    return unused;
}

CASE(shared_a_tcs_holds_one_thread_of_one_process)
{
    CHECK(RESULT(is_whole));
    pid_t child = fork();
    if (!child) {
        call_spin(NULL);
        CHECK_OK(RESULT(leave_plainly, BLOCK));
        _exit(0);
    }
    AWAIT(LOAD(shared->flag));
    CHECK_EQ(count_plainly(eid, NULL), SGX_ERROR_UNEXPECTED);
    STORE(shared->flag, 2);
    await_step(1);
    CHECK_EQ(count_plainly(eid, NULL), SGX_ERROR_ECALL_NOT_ALLOWED);
    reach(2);
    join(child);
    CHECK_EQ(RESULT(count_plainly), 2);
}

CASE(lost_in_the_child)
{
    check_everything();
    await_workers();
    CHECK_OK(submit(eid, 10));
    IN_CHILD
    {
        bundlegen_stream *stream;
        CHECK_EQ(get(eid, NULL, 1), SGX_ERROR_ENCLAVE_LOST);
        CHECK_EQ(count(eid, NULL), SGX_ERROR_ENCLAVE_LOST);
        CHECK_EQ(count_plainly(eid, NULL), SGX_ERROR_ENCLAVE_LOST);
        CHECK_OK(bundlegen_stream_open(eid, &stream));
        CHECK_EQ(count_async(stream, NULL, NULL), SGX_ERROR_ENCLAVE_LOST);
        _exit(0);
    }
    CHECK_EQ(RESULT(collect), 10);
    check_everything();
    await_workers();
}

CASE(edmm_destroy_with_busy_workers)
{
    for (int round = 0; round < 10; round++) {
        bundlegen_stream *stream;
        int last = 0;
        await_workers();
        CHECK_OK(bundlegen_stream_open(eid, &stream));
        for (int i = 1; i <= 50; i++)
            CHECK_OK(echo_async(stream, NULL, &last, i));
        CHECK_OK(sgx_destroy_enclave(eid));
        CHECK_OK(bundlegen_stream_close(stream));
        CHECK_EQ(last, 100);
        eid = create_enclave(ENCLAVE_PATH);
    }
}

CASE(edmm_destroy_with_idle_workers)
{
    await_workers(); /* one that spins */
    CHECK_OK(sgx_destroy_enclave(eid));
    eid = create_enclave(ENCLAVE_PATH);
    await_workers();
    AWAIT(!bundlegen_ecall_counters(eid).workers); /* one that sleeps */
    CHECK_OK(sgx_destroy_enclave(eid));
}

CASE(fault_of_a_thread_inside)
{
    CHECK_OK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}));
    start_thread(call_spin, 0);
    AWAIT(LOAD(shared->flag));
    sgx_destroy_enclave(eid);
}

static void check_ordinary_transitions(void)
{
    check_everything();
    CHECK_EQ(bundlegen_ecall_counters(eid).switchless, 0);
    CHECK_EQ(bundlegen_ocall_counters(eid).switchless, 0);
}

static void filter_system_call(unsigned number, unsigned action)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    CHECK_OK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    CHECK_OK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}));
}

CASE(scarce_no_address_space_is_left)
{
    void *volatile room = malloc(100000); /* a program's heap has some */
    free(room);
    CHECK_OK(setrlimit(RLIMIT_AS, &(struct rlimit){0, RLIM_INFINITY}));
    check_ordinary_transitions();
    CHECK_EQ(get_cache_counters(eid).hits, 0);
}

CASE(scarce_mmap_fails)
{
    filter_system_call(SYS_mmap, SECCOMP_RET_ERRNO | ENOMEM);
    check_ordinary_transitions();
    CHECK_EQ(get_cache_counters(eid).hits, 0);
}

CASE(scarce_mmap_fails_after_the_first_call)
{
    CHECK(RESULT(is_whole));
    filter_system_call(SYS_mmap, SECCOMP_RET_ERRNO | ENOMEM);
    check_everything();
}

CASE(direct_opens_no_file_and_starts_no_thread)
{
    const unsigned forbidden[] = {SYS_open, SYS_openat, SYS_clone, SYS_clone3, SYS_pidfd_open};
    for (size_t i = 0; i < sizeof forbidden / sizeof *forbidden; i++)
        filter_system_call(forbidden[i], SECCOMP_RET_KILL_PROCESS);
    for (int round = 0; round < 3; round++, sleep_ms(10))
        check_ordinary_transitions();
    _exit(0);
}
