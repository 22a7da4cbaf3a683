/* Guarantee 1 as the host sees it: the thread, errno, signals and cancellation of ocalls. */
#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "threads_u.h"

#include "cases.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)
#define EACH_WAY(way) for (enum way way = PLAIN; (way) <= BATCH; (way)++)

long throw_number(long number);
long catch_number(void (*run)(void));

/* What every ocall does. */
static long (*action)(long);

long plain(long x)
{
    return LOAD(action)(x);
}

long marked(long x)
{
    return LOAD(action)(x);
}

long direct(long x)
{
    return LOAD(action)(x);
}

static pthread_t caller;
static int is_reading_on_worker;

long host_read(int file, void *data, size_t n)
{
    STORE(is_reading_on_worker, !pthread_equal(pthread_self(), caller));
    return read(file, data, n);
}

static long identity(long x)
{
    return x;
}

static long call(__typeof__(relay) *ecall, enum way way, long x)
{
    long result = -1;
    CHECK_OK(ecall(eid, &result, way, x));
    return result;
}

/* Each of the two has `then` done once, by a call that has really gone to a worker. */
static long (*then)(long);
static int is_done;
static __thread uint64_t fallbacks;

static long act_under_worker(long x)
{
    if (bundlegen_ecall_counters(eid).fallback != fallbacks || LOAD(is_done))
        return x;
    STORE(is_done, 1);
    STORE(action, then);
    return then(x);
}

static long under_worker(enum way way, long (*what)(long), long x)
{
    long result = -1;
    then = what;
    STORE(action, act_under_worker);
    for (STORE(is_done, 0); !LOAD(is_done); result = call(relay, way, x))
        fallbacks = bundlegen_ecall_counters(eid).fallback;
    return result;
}

static long act_on_worker(long x)
{
    if (pthread_equal(pthread_self(), caller))
        return x;
    STORE(is_done, 1);
    return then(x);
}

static long on_worker(long (*what)(long), long x)
{
    long result = -1;
    then = what;
    caller = pthread_self();
    STORE(action, act_on_worker);
    for (STORE(is_done, 0); !LOAD(is_done);)
        result = call(relay_plainly, MARKED, x);
    return result;
}

static __thread long tenant;

static long read_tenant(long x)
{
    return tenant + x;
}

static void *check_tenant(void *index)
{
    tenant = 1000 * (1 + (long)(uintptr_t)index);
    for (int i = 0; i < 300; i++) {
        CHECK_EQ(call(relay, PLAIN, i), tenant + i);
        CHECK_EQ(call(relay, DIRECT, i), tenant + i);
        /* If the ecall falls back, these may run on a host worker, whose tenant is 0. */
        long single = call(relay, MARKED, i), batch = call(relay, BATCH, i);
        CHECK(single == tenant + i || single == i);
        CHECK(batch == tenant + i || batch == i);
    }
    return NULL;
}

CASE(g1_ocalls_run_on_the_thread_of_their_ecall)
{
    tenant = 5;
    EACH_WAY(way)
    CHECK_EQ(under_worker(way, read_tenant, 2), 7);
    CHECK(bundlegen_ocall_counters(eid).switchless >= 2);
    CHECK_EQ(bundlegen_ocall_counters(eid).direct > 0, 1);
    STORE(action, read_tenant);
    on_threads(3, check_tenant);
}

/* Odd depths come back by an unmarked ocall, and even ones by a direct one. */
static long descend(long depth)
{
    long result = -1;
    if (!depth)
        return tenant;
    CHECK_EQ(relay_plainly(eid, &result, PLAIN, 0), SGX_ERROR_ECALL_NOT_ALLOWED);
    CHECK_EQ(relay(eid, &result, PLAIN, 0), SGX_ERROR_ECALL_NOT_ALLOWED);
    CHECK_EQ(call(inner, MARKED, 0), tenant);
    return 1 + call(inner, depth % 2 ? PLAIN : DIRECT, depth - 1);
}

static long try_to_nest(long x)
{
    return inner(eid, &x, PLAIN, 0);
}

CASE(g3_nested_ecalls_keep_to_allow)
{
    tenant = 100;
    CHECK_EQ(under_worker(PLAIN, descend, 4), 104);
    CHECK_EQ(under_worker(DIRECT, descend, 3), 103);
    CHECK_EQ(under_worker(MARKED, try_to_nest, 0), SGX_ERROR_ECALL_NOT_ALLOWED);
    CHECK_EQ(try_to_nest(0), SGX_ERROR_ECALL_NOT_ALLOWED);
}

static long nap(long milliseconds)
{
    sleep_ms(milliseconds);
    return milliseconds;
}

CASE(g1_a_slow_ocall_comes_back)
{
    EACH_WAY(way)
    CHECK_EQ(under_worker(way, nap, 5), 5);
}

static long set_or_get_errno(long code)
{
    if (code)
        errno = (int)code;
    return errno;
}

CASE(g1_errno_follows_the_call)
{
    STORE(action, set_or_get_errno);
    for (int code = 1; bundlegen_ocall_counters(eid).switchless < 200; code = code % 90 + 1) {
        long is_right = 0;
        CHECK_OK(fail_then_ask(eid, &is_right, code));
        CHECK(is_right);
        errno = code;
        CHECK_EQ(call(relay_plainly, MARKED, 0), code);
        call(relay_plainly, MARKED, code + 2);
        CHECK_EQ(errno, code + 2);
    }
    EACH_WAY(way)
    {
        under_worker(way, set_or_get_errno, 33 + way);
        CHECK_EQ(errno, 33 + way);
    }
}

static void mask_signal(int how, int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    pthread_sigmask(how, &set, NULL);
}

static long is_blocked(long number)
{
    sigset_t set;
    pthread_sigmask(SIG_BLOCK, NULL, &set);
    return sigismember(&set, (int)number);
}

static long block(long number)
{
    mask_signal(SIG_BLOCK, (int)number);
    return 0;
}

CASE(g1_the_signal_mask_follows_the_call)
{
    CHECK_EQ(on_worker(is_blocked, SIGTERM), 0);
    CHECK_EQ(under_worker(PLAIN, is_blocked, SIGTERM), 0);
    block(SIGTERM);
    CHECK_EQ(on_worker(is_blocked, SIGTERM), 1);
    on_worker(block, SIGUSR2);
    CHECK(is_blocked(SIGUSR2));
}

CASE(g1_an_idle_worker_has_given_the_mask_back)
{
    for (int round = 0; round < 50; round++) {
        sigset_t set;
        int number = 0;
        on_worker(identity, 0);
        block(SIGTERM);
        kill(getpid(), SIGTERM);
        sigemptyset(&set);
        sigaddset(&set, SIGTERM);
        sigwait(&set, &number);
        CHECK_EQ(number, SIGTERM);
        mask_signal(SIG_UNBLOCK, SIGTERM);
    }
}

static int pipes[2], handled_at_home, handled_elsewhere;

static void count_signal(int number)
{
    (void)number;
    __atomic_fetch_add(pthread_equal(pthread_self(), caller) ? &handled_at_home
                                                             : &handled_elsewhere,
                       1, __ATOMIC_SEQ_CST);
}

static void handle(int number, int flags)
{
    struct sigaction handler = {.sa_handler = count_signal, .sa_flags = flags};
    CHECK_OK(sigaction(number, &handler, NULL));
}

static int has_returned;

/* Once a read has started, signals the caller. If the read is to go on, ends it by a byte. */
static void *signal_caller(void *goes_on)
{
    AWAIT(LOAD(is_done));
    for (int i = 0; goes_on ? i < 3 : !LOAD(has_returned); i++) {
        sleep_ms(20);
        pthread_kill(caller, SIGUSR1);
    }
    sleep_ms(20);
    if (goes_on)
        CHECK_EQ(write(pipes[1], "x", 1), 1);
    return NULL;
}

static long read_byte(long unused)
{
    char byte;
    (void)unused;
    return read(pipes[0], &byte, 1) == 1 ? 0 : errno;
}

static long read_while_signalled(int is_at_home, uintptr_t goes_on)
{
    caller = pthread_self();
    CHECK_OK(pipe(pipes));
    STORE(is_done, 0);
    STORE(has_returned, 0);
    pthread_t other = start_thread(signal_caller, goes_on);
    long error = is_at_home ? under_worker(PLAIN, read_byte, 0) : on_worker(read_byte, 0);
    STORE(has_returned, 1);
    pthread_join(other, NULL);
    return error;
}

CASE(g1_a_signal_interrupts_an_ocall)
{
    for (int is_at_home = 0; is_at_home < 2; is_at_home++) {
        handle(SIGUSR1, 0);
        CHECK_EQ(read_while_signalled(is_at_home, 0), EINTR);
        handle(SIGUSR1, SA_RESTART);
        CHECK_EQ(read_while_signalled(is_at_home, 1), 0);
        signal(SIGUSR1, SIG_IGN);
        CHECK_EQ(read_while_signalled(is_at_home, 1), 0);
    }
    CHECK(LOAD(handled_at_home) >= 4 && !LOAD(handled_elsewhere));
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        CHECK(signal(number, SIG_DFL) == SIG_DFL);
}

CASE(g1_a_signal_interrupts_where_all_others_are_blocked)
{
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    handle(SIGUSR1, 0);
    CHECK_EQ(read_while_signalled(0, 0), EINTR);
}

CASE(g1_an_alarm_ends_a_loop_of_quick_reads)
{
    static char data[3000];
    long error = 0;
    caller = pthread_self();
    handle(SIGALRM, 0);
    CHECK_OK(pipe(pipes));
    ualarm(100000, 100000);
    while (!LOAD(is_reading_on_worker)) {
        CHECK_EQ(write(pipes[1], data, sizeof data), sizeof data);
        CHECK_OK(read_until_error(eid, &error, pipes[0]));
        CHECK_EQ(error, EINTR);
    }
    ualarm(0, 0);
}

static void *block_in_ocall(void *way)
{
    if ((uintptr_t)way > BATCH)
        on_worker(read_byte, 0);
    else
        under_worker((enum way)(uintptr_t)way, read_byte, 0);
    return NULL;
}

static long count_ended(void)
{
    long count = -1;
    CHECK_OK(relays_ended(eid, &count));
    return count;
}

CASE(g1_cancelling_a_thread_ends_its_ocall)
{
    CHECK_OK(pipe(pipes));
    for (uintptr_t way = PLAIN; way <= BATCH + 1; way++) {
        void *outcome = NULL;
        STORE(is_done, 0);
        pthread_t thread = start_thread(block_in_ocall, way);
        AWAIT(LOAD(is_done));
        long ended = count_ended();
        pthread_cancel(thread);
        pthread_join(thread, &outcome);
        CHECK(outcome == PTHREAD_CANCELED);
        /* Nothing is left that would read this, and the rest of the ecall has not run. */
        CHECK_EQ(write(pipes[1], "x", 1), 1);
        sleep_ms(10);
        CHECK_EQ(read_byte(0), 0);
        CHECK_EQ(count_ended(), ended);
        CHECK_EQ(under_worker(MARKED, identity, 8), 8);
        CHECK_EQ(on_worker(identity, 9), 9);
    }
    _exit(0); /* the SDK cannot destroy an enclave with TCSs that were left in ocalls */
}

static long write_byte(long unused)
{
    (void)unused;
    return write(pipes[1], "x", 1) == 1 ? 0 : errno;
}

CASE(g1_a_blocked_sigpipe_is_pending_for_the_caller)
{
    sigset_t set;
    signal(SIGPIPE, SIG_DFL);
    CHECK_OK(pipe(pipes));
    close(pipes[0]);
    block(SIGPIPE);
    CHECK_EQ(on_worker(write_byte, 0), EPIPE);
    sigemptyset(&set);
    sigaddset(&set, SIGPIPE);
    CHECK_EQ(sigtimedwait(&set, NULL, &(struct timespec){0}), SIGPIPE);
    mask_signal(SIG_UNBLOCK, SIGPIPE);
    CHECK_EQ(on_worker(identity, 9), 9);
}

static int cleanups;

static void clean_up(void *position)
{
    sleep_ms(position ? 0 : 20);
    CHECK_EQ(__atomic_fetch_add(&cleanups, 1, __ATOMIC_SEQ_CST), (uintptr_t)position);
}

static long exit_or_read(long exits)
{
    pthread_cleanup_push(clean_up, NULL);
    if (exits)
        pthread_exit(NULL);
    read_byte(0);
    pthread_cleanup_pop(0);
    return 0;
}

static void *end_in_ocall(void *exits)
{
    pthread_cleanup_push(clean_up, (void *)1);
    on_worker(exit_or_read, exits != NULL);
    pthread_cleanup_pop(0);
    return NULL;
}

CASE(g1_a_thread_that_ends_in_an_ocall_cleans_up_in_order)
{
    CHECK_OK(pipe(pipes));
    for (uintptr_t exits = 0; exits < 2; exits++) {
        STORE(is_done, 0);
        STORE(cleanups, 0);
        pthread_t thread = start_thread(end_in_ocall, exits);
        AWAIT(LOAD(is_done));
        if (!exits)
            pthread_cancel(thread);
        pthread_join(thread, NULL);
        CHECK_EQ(LOAD(cleanups), 2);
        CHECK_EQ(on_worker(identity, 9), 9);
    }
    _exit(0);
}

static sigjmp_buf timed_out;

static void time_out(int number)
{
    signal(number, SIG_IGN);
    siglongjmp(timed_out, 1);
}

CASE(g1_a_jump_from_a_handler_ends_the_ocall)
{
    CHECK_OK(pipe(pipes));
    caller = pthread_self();
    signal(SIGUSR1, time_out);
    start_thread(signal_caller, 0);
    if (!sigsetjmp(timed_out, 1))
        on_worker(read_byte, 0);
    /* Nothing is left that would read this. */
    CHECK_EQ(write_byte(0), 0);
    close(pipes[1]);
    sleep_ms(10);
    CHECK_EQ(read(pipes[0], &(char){0}, 1), 1);
    _exit(0);
}

static jmp_buf back;
static enum way leaving_way;

static long jump(long x)
{
    longjmp(back, (int)x);
}

static void throw_in_ocall(void)
{
    under_worker(leaving_way, throw_number, 7);
}

__attribute__((noinline)) static void overwrite_stack(void)
{
    volatile char bytes[32768];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = 'x';
}

/* As with the SDK alone, the thread stays in that ocall, and can use any other enclave. */
CASE(g1_an_exception_or_a_jump_leaves_an_ocall)
{
    static int throws;
    leaving_way = (enum way)atoi(getenv("WAY"));
    throws = getenv("THROWS") != NULL;
    sgx_enclave_id_t fresh = create_enclave(ENCLAVE_PATH);
    if (throws)
        CHECK_EQ(catch_number(throw_in_ocall), 7);
    else if (!setjmp(back))
        under_worker(leaving_way, jump, 1);
    overwrite_stack();
    STORE(action, identity);
    CHECK_EQ(relay(eid, NULL, PLAIN, 0), SGX_ERROR_ECALL_NOT_ALLOWED);
    if (leaving_way != MARKED)
        CHECK_EQ(call(inner, PLAIN, 3), 3);
    CHECK_OK(sgx_destroy_enclave(eid));
    eid = fresh;
    CHECK_EQ(call(relay, MARKED, 4), 4);
    exit(0);
}

static long use_stack(long bytes)
{
    volatile char *memory = __builtin_alloca((size_t)bytes);
    for (long i = bytes - 1; i >= 0; i -= 4096)
        memory[i] = 1;
    return memory[bytes - 1];
}

CASE(g1_a_workers_stack_is_as_large_as_the_limit)
{
    struct rlimit limit;
    getrlimit(RLIMIT_STACK, &limit);
    limit.rlim_cur = 40 << 20;
    CHECK_OK(setrlimit(RLIMIT_STACK, &limit));
    CHECK_EQ(on_worker(use_stack, 32 << 20), 1);
}

static int cell, turn, finished;
enum { RACES = 20000 };

static void *set_cell(void *index)
{
    for (int round = 1; round <= RACES; round++) {
        if (!index) {
            cell = -1;
            STORE(turn, round);
        }
        while (LOAD(turn) != round)
            sched_yield();
        CHECK_OK(set(eid, &cell, round));
        if (index)
            STORE(finished, round);
        while (LOAD(finished) < round)
            sched_yield();
        CHECK(index || cell == round);
    }
    return NULL;
}

CASE(g1_two_calls_write_the_same_output)
{
    on_threads(2, set_cell);
}

static void *give_later(void *unused)
{
    sleep_ms(30);
    CHECK_OK(give(eid));
    return unused;
}

/* Two threads, for an enclave with two TCSs. */
CASE(g7_a_blocked_call_leaves_a_tcs_for_its_waker)
{
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 1000; i++)
            CHECK(!give(eid) && !take(eid));
        pthread_t producer = start_thread(give_later, 0);
        CHECK_OK(take(eid));
        pthread_join(producer, NULL);
        sleep_ms(120);
    }
}

static void *block_under_worker(void *unused)
{
    under_worker(PLAIN, read_byte, 0);
    return unused;
}

/* For an enclave with one TCS. Unmarked, the second call fails at once too. */
CASE(g7_no_call_waits_for_the_tcs_of_a_blocked_one)
{
    CHECK_OK(pipe(pipes));
    pthread_t thread = start_thread(block_under_worker, 0);
    AWAIT(LOAD(is_done));
    CHECK_EQ(relay_plainly(eid, NULL, PLAIN, 0), SGX_ERROR_OUT_OF_TCS);
    CHECK_EQ(write(pipes[1], "x", 1), 1);
    pthread_join(thread, NULL);
}

CASE(g7_every_path_fits_a_small_stack)
{
    char text[3000] = "";
    int is_wrong = 1;
    EACH_WAY(way)
    {
        CHECK_EQ(under_worker(way, identity, 3), 3);
        CHECK_EQ(call(relay_plainly, way, 4), 4);
    }
    for (int i = 0; i < 200; i++)
        CHECK(!echo(eid, &is_wrong, text, sizeof text) && !is_wrong);
}

CASE(bound_tcss_get_workers_only_on_request)
{
    STORE(action, identity);
    for (int i = 0; i < 2000; i++)
        call(relay, PLAIN, 0);
    CHECK_EQ(bundlegen_ecall_counters(eid).woken > 0, getenv("BUNDLEGEN_MAX_WORKERS") != NULL);
    bundlegen_set_max_workers(1);
    CHECK_EQ(under_worker(PLAIN, identity, 3), 3);
}
