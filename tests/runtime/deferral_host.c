#include <ucontext.h>

#include "deferral_u.h"

#include "cases.h"

/* Calls of each thread's scripts must come in order. A host worker runs only `marked`. */
static int expected[100];
static pthread_t threads[100];
static void (*after_bytes)(void);

static void arrive(int number, int is_at_home)
{
    int thread = number / 1000000;
    CHECK_EQ(number % 1000000, __atomic_fetch_add(&expected[thread], 1, __ATOMIC_SEQ_CST));
    CHECK(!is_at_home || pthread_equal(pthread_self(), threads[thread]));
}

void later(const char *text, int number)
{
    CHECK(text[0] == 'a' + number % 26 && !text[1]);
    CHECK_EQ(play_plainly(eid, "", 0), SGX_ERROR_ECALL_NOT_ALLOWED);
    arrive(number, 1);
}

void later_bytes(const void *data, size_t n, int number)
{
    CHECK(!n || !((const char *)data)[n - 1]);
    arrive(number, 1);
    if (after_bytes)
        after_bytes();
}

void later_deep(const struct message *message, int number)
{
    later(message->text, number);
}

void plain(int number)
{
    arrive(number, 1);
}

void intels(int number)
{
    arrive(number, 1);
}

void marked(int number)
{
    arrive(number, 0);
}

void nest(int number)
{
    arrive(number, 1);
    CHECK_OK(play_nested(eid, "dpdk", number + 1));
    CHECK_EQ(expected[number / 1000000], number % 1000000 + 5);
}

static int count_calls(const char *script)
{
    int count = 0;
    for (; *script; script++)
        count += *script == 'D'          ? 3000
                 : *script == 'n'        ? 5
                 : strchr("bB", *script) ? 2
                                         : !strchr("fx!", *script);
    return count;
}

static void run(__typeof__(play) *ecall, int thread, const char *script)
{
    int before = expected[thread];
    threads[thread] = pthread_self();
    sgx_status_t status;
    while ((status = ecall(eid, script, thread * 1000000 + before)) == SGX_ERROR_OUT_OF_TCS)
        sleep_ms(1);
    CHECK_OK(status);
    CHECK_EQ(expected[thread], before + count_calls(script));
}

static void *run_random_scripts(void *index)
{
    uint64_t state = (uintptr_t)index;
    for (int round = 0; round < 150; round++) {
        char script[13] = "";
        for (size_t i = 0; i < sizeof script - 1; i++)
            script[i] = "dddddekKpimmmsbBnf!"[next_random(&state) % 19];
        run(round % 2 ? play : play_plainly, (int)(uintptr_t)index, script);
    }
    return NULL;
}

CASE(g2_order_is_kept_among_all_kinds_of_ocall)
{
    on_threads(1, run_random_scripts);
    on_threads(3, run_random_scripts);
    CHECK(bundlegen_ocall_counters(eid).deferred > 1000);
}

CASE(deferred_calls_take_no_crossing)
{
    for (int round = 0; round < 20; round++)
        run(round % 2 ? play : play_plainly, 0, "D");
    bundlegen_counters counters = bundlegen_ocall_counters(eid);
    CHECK_EQ(counters.deferred + counters.direct, 60000);
    /* Only a first call crosses, and one that finds the queue full. */
    CHECK(counters.direct > 20 && counters.direct < 100);
}

static pthread_barrier_t all_started;

static void *run_beside_the_others(void *index)
{
    run(play_plainly, (int)(uintptr_t)index, "ddpdd");
    pthread_barrier_wait(&all_started);
    run(play_plainly, (int)(uintptr_t)index, "ddd");
    return NULL;
}

CASE(g2_more_threads_than_queues)
{
    pthread_t all[70];
    pthread_barrier_init(&all_started, NULL, 70);
    for (uintptr_t i = 0; i < 70; i++)
        all[i] = start_thread(run_beside_the_others, i);
    for (int i = 0; i < 70; i++)
        pthread_join(all[i], NULL);
}

static int coroutine_thread;

static void play_in_coroutine(void)
{
    run(play_plainly, coroutine_thread, "dddd");
}

/* All threads use the same stack in turn, as when a scheduler moves a coroutine. */
static void *resume_coroutine(void *index)
{
    static char stack[1 << 20];
    ucontext_t coroutine, scheduler;
    CHECK_OK(getcontext(&coroutine));
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, play_in_coroutine, 0);
    coroutine_thread = (int)(uintptr_t)index;
    CHECK_OK(swapcontext(&scheduler, &coroutine));
    return NULL;
}

CASE(g2_a_coroutine_moves_to_another_thread)
{
    resume_coroutine(0);
    pthread_join(start_thread(resume_coroutine, 1), NULL);
    resume_coroutine(0);
    CHECK_EQ(bundlegen_ocall_counters(eid).deferred, 3 + 3 + 4);
}

static void end_thread(void)
{
    pthread_exit(NULL);
}

static void *end_in_a_nested_call(void *unused)
{
    for (int i = 0; i < 20; i++)
        run(play, 0, "dn");
    after_bytes = end_thread;
    run(play, 0, "dn");
    abort();
    return unused;
}

CASE(g7_a_thread_ends_in_a_deferred_call)
{
    on_threads(1, end_in_a_nested_call);
    CHECK_EQ(expected[0], 21 * 6);
    /* A worker that had not heard of it would stay in its ocall. */
    AWAIT(bundlegen_ecall_counters(eid).workers == 0);
    exit(0);
}

/* On hardware, the SDK runs an enclave's destructors in such an ecall. */
static __attribute__((noinline)) void play_past_the_runtime(sgx_enclave_id_t id, size_t depth)
{
    const int index_of_play_on = 3;
    __asm__ volatile("" : : "r"(__builtin_alloca(depth)) : "memory");
    CHECK_OK((sgx_ecall)(id, index_of_play_on, NULL, NULL));
}

CASE(g2_an_ecall_that_passes_the_runtime_by_leaves_nothing_queued)
{
    for (size_t depth = 0; depth < 2048; depth += 16) {
        run(play_plainly, 0, "dddx");
        int before = expected[0];
        play_past_the_runtime(eid, depth);
        CHECK_EQ(expected[0], before + 3);
    }
}

static sgx_enclave_id_t other;

static void enter_other(void)
{
    int before = expected[0];
    after_bytes = NULL;
    play_past_the_runtime(other, 0);
    CHECK_EQ(expected[0], before);
}

CASE(g2_another_enclave_makes_ocalls_within_a_deferred_call)
{
    other = create_enclave(ENCLAVE_PATH);
    threads[1] = pthread_self();
    CHECK_OK(play_plainly(other, "x", 1000000));
    after_bytes = enter_other;
    run(play_plainly, 0, "ddkdd");
    CHECK_EQ(expected[1], 3);
}

#if ON_SIMULATOR
CASE(g2_queued_calls_outlive_a_crash)
{
    for (int is_marked = 0; is_marked < 2; is_marked++) {
        __typeof__(play) *ecall = is_marked ? play : play_plainly;
        for (int i = 0; i < 20; i++)
            run(ecall, 0, "dd");
        int before = expected[0];
        CHECK_EQ(ecall(eid, "ddd#", before), SGX_ERROR_ENCLAVE_CRASHED);
        CHECK_EQ(expected[0], before + 3);
        sgx_destroy_enclave(eid);
        eid = create_enclave(ENCLAVE_PATH);
    }
}
#endif
