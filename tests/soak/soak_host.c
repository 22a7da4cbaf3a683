#define _GNU_SOURCE
#include <dirent.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "soak_u.h"

#include "cases.h"
#include "soak.h"

#define THREADS 8

static uint64_t calls_each, calls_made;

uint64_t host_one(void)
{
    return 1;
}

static struct {
    _Alignas(64) pthread_t id;
    uintptr_t stack;      /* of the thread at its ecall */
    uint64_t ocalls;      /* that have run for it in this enclave */
    uint64_t last_ocall;  /* within which it ends, or 0 */
    sgx_status_t failure; /* of a nested ecall */
} callers[THREADS];

/* Marked ocalls whose ecall ran on a worker: as a root call, and as a nested one. */
static uint64_t ocalls_at_home, nested_at_home;

static uint64_t count_ocall(int thread, uint64_t serial)
{
    CHECK_EQ(serial, __atomic_add_fetch(&callers[thread].ocalls, 1, __ATOMIC_RELAXED));
    return serial;
}

uint64_t host_unmarked(int thread, uint64_t serial)
{
    CHECK(pthread_equal(pthread_self(), callers[thread].id));
    count_ocall(thread, serial);
    if (serial == callers[thread].last_ocall)
        pthread_exit(NULL);
    return serial;
}

uint64_t host_direct(int thread, uint64_t serial)
{
    return host_unmarked(thread, serial);
}

static _Thread_local int nesting_depth;

uint64_t host_marked(int thread, uint64_t serial, uintptr_t host_stack)
{
    /* Under an ecall that fell back to its own thread, a host worker may run this. */
    if (callers[thread].stack - host_stack < 1 << 18)
        return count_ocall(thread, serial);
    __atomic_add_fetch(nesting_depth ? &nested_at_home : &ocalls_at_home, 1, __ATOMIC_RELAXED);
    return host_unmarked(thread, serial);
}

uint64_t host_staged(int thread, uint64_t *serial, uintptr_t host_stack)
{
    *serial = ~*serial;
    return host_marked(thread, ~*serial, host_stack);
}

uint64_t host_nesting(int thread, uint64_t serial, unsigned kinds)
{
    int failure = 0;
    uint64_t tally;
    host_unmarked(thread, serial);
    nesting_depth++;
    sgx_status_t refusal = bump(eid, &tally, thread);
    sgx_status_t status = call_host_nested(eid, &failure, thread, kinds);
    nesting_depth--;
    CHECK(refusal == SGX_ERROR_ECALL_NOT_ALLOWED || (refusal && status));
    if (!callers[thread].failure)
        callers[thread].failure = status ? status : (sgx_status_t)failure;
    CHECK(failure != SGX_ERROR_MAC_MISMATCH);
    return serial;
}

static uint64_t ocalls_in(unsigned kinds)
{
    uint64_t count = kinds >> NESTING & 1 ? ocalls_in(kinds >> OCALL_KINDS) : 0;
    for (int kind = 0; kind < OCALL_KINDS; kind++)
        count += (kinds >> kind & 1) * (kind == BATCHED ? BATCH_CALLS : 1);
    return count;
}

/* Makes a marked ecall with ocalls, and ecalls nested up to two deep. Gives the first failure. */
static sgx_status_t call_with_ocalls(int thread, uint64_t choice)
{
    unsigned kinds = (unsigned)choice % (1 << (3 * OCALL_KINDS - 1));
    uint64_t expected = callers[thread].ocalls + ocalls_in(kinds);
    int failure = 0;
    callers[thread].id = pthread_self();
    callers[thread].stack = (uintptr_t)__builtin_frame_address(0);
    sgx_status_t status = call_host(eid, &failure, thread, kinds);
    status = status ? status : failure ? (sgx_status_t)failure : callers[thread].failure;
    CHECK(status || callers[thread].ocalls == expected);
    return status;
}

static void renew_enclave(void)
{
    eid = create_enclave(ENCLAVE_PATH);
    memset(callers, 0, sizeof callers);
}

static long setting(const char *name)
{
    CHECK(getenv(name));
    return atol(getenv(name));
}

static long resident_kb(void)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK_EQ(fscanf(file, "%*d %ld", &pages), 1);
    fclose(file);
    return pages * 4;
}

static long count_mappings(void)
{
    long lines = 0;
    FILE *file = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(file)) != EOF;)
        lines += c == '\n';
    fclose(file);
    return lines;
}

static long count_threads(void)
{
    long entries = -2;
    DIR *tasks = opendir("/proc/self/task");
    while (readdir(tasks))
        entries++;
    closedir(tasks);
    return entries;
}

/* Makes calls of one kind. Gives how many, each of which added one to the tally. */
static uint64_t call_somehow(uint64_t choice, int thread, bundlegen_stream *stream,
                             bundlegen_graph *graph, uint64_t *tally)
{
    static const uint8_t ones[5000] = {[0 ... 4999] = 1};
    uint64_t note;
    switch (choice % 32) {
    case 0:
        CHECK_OK(bump_plainly(eid, tally, thread));
        return 1;
    case 1:
        CHECK_OK(bump_outside(eid, tally, thread));
        return 1;
    case 2:
        CHECK_OK(bump_by(eid, tally, ones, 1 + choice % sizeof ones, thread));
        return 1;
    case 3:
        CHECK_OK(bump_twice(eid, tally, thread));
        return 2;
    case 4:
        CHECK_OK(bundlegen_graph_run(graph, NULL));
        return 2;
    case 5:
        CHECK_OK(
            bump_batch(eid, 1 + choice % 63, NULL, BUNDLEGEN_SAME(tally), BUNDLEGEN_SAME(&thread)));
        return 1 + choice % 63;
    case 6:
        for (uint64_t i = 0; i <= choice % 63; i++)
            CHECK_OK(bump_async(stream, NULL, tally, thread));
        CHECK_OK(bundlegen_stream_drain(stream));
        return 1 + choice % 63;
    case 7:
        CHECK_OK(set_note(eid, thread, choice));
        for (int i = 0; i < 2; i++) {
            CHECK_OK(note_of(eid, &note, thread));
            CHECK_EQ(note, choice);
        }
        return 0;
    case 8:
    case 9:
        CHECK_OK(call_with_ocalls(thread, choice / 32));
        return 0;
    default:
        CHECK_OK(bump(eid, tally, thread));
        return 1;
    }
}

static void *mix_calls(void *index)
{
    int thread = (int)(uintptr_t)index;
    uint64_t seed = (uintptr_t)index, tally = 0, start;
    bundlegen_stream *stream;
    bundlegen_graph *graph = bundlegen_graph_new(eid);
    bump_node(graph, &thread);
    BUNDLEGEN_SET(graph, &tally, bump_node(graph, &thread));
    CHECK_OK(bundlegen_graph_prepare(graph));
    CHECK_OK(bundlegen_stream_open(eid, &stream));
    CHECK_OK(bump(eid, &tally, thread));
    for (uint64_t expected = start = tally; tally - start < calls_each;) {
        expected += call_somehow(next_random(&seed), thread, stream, graph, &tally);
        CHECK_EQ(tally, expected);
    }
    CHECK_OK(bundlegen_stream_close(stream));
    bundlegen_graph_free(graph);
    __atomic_add_fetch(&calls_made, tally - start, __ATOMIC_RELAXED);
    return NULL;
}

CASE(mixed_calls_in_flat_memory)
{
    long after_first = 0;
    calls_each = (uint64_t)setting("SOAK_CALLS") / THREADS / 10;
    for (int round = 0; round < 10; round++) {
        bundlegen_set_mode(round % 3 == 1 ? BUNDLEGEN_MODE_SWITCHLESS : BUNDLEGEN_MODE_AUTO);
        on_threads(THREADS, mix_calls);
        after_first = round < 2 ? resident_kb() : after_first;
    }
    bundlegen_counters counters = bundlegen_ecall_counters(eid);
    printf("%lu calls; %lu switchless, %lu fallback; %ld KB, then %ld KB\n", calls_made,
           counters.switchless, counters.fallback, after_first, resident_kb());
    CHECK(counters.switchless && resident_kb() < after_first + 4096);
}

static void *bring_ocalls_home(void *index)
{
    uint64_t seed = (uintptr_t)index;
    /* A busy machine may keep workers away for a while. */
    for (uint64_t i = 0; i < calls_each || __atomic_load_n(&nested_at_home, __ATOMIC_RELAXED) < 100;
         i++)
        CHECK_OK(call_with_ocalls((int)(uintptr_t)index, next_random(&seed)));
    return NULL;
}

CASE(ocalls_run_once_on_their_own_threads)
{
    bundlegen_set_mode(BUNDLEGEN_MODE_SWITCHLESS);
    calls_each = (uint64_t)setting("SOAK_CALLS") / 1000;
    on_threads(3, bring_ocalls_home);
    printf("%lu marked ocalls at home, and %lu more under nested ecalls\n", ocalls_at_home,
           nested_at_home);
    CHECK(ocalls_at_home);
}

static void *call_until_the_thread_ends(void *index)
{
    int thread = (int)(uintptr_t)index;
    for (uint64_t seed = callers[thread].last_ocall;;) {
        /* A host worker may have run the ocall that was to be the last. */
        if (callers[thread].last_ocall <= callers[thread].ocalls)
            callers[thread].last_ocall = callers[thread].ocalls + 1;
        CHECK_OK(call_with_ocalls(thread, next_random(&seed)));
    }
}

/* Each thread that ends takes a TCS with it, so an enclave can bear only a few. */
CASE(threads_end_within_ocalls)
{
    bundlegen_set_mode(BUNDLEGEN_MODE_SWITCHLESS);
    calls_each = 20;
    for (long cycle = 0; cycle < setting("SOAK_CYCLES") / 5; cycle++) {
        pthread_t bystander = start_thread(bring_ocalls_home, 0);
        for (uintptr_t thread = 1; thread <= 3; thread++) {
            callers[thread].last_ocall = 40 + 3 * (uint64_t)cycle + thread;
            pthread_join(start_thread(call_until_the_thread_ends, thread), NULL);
        }
        pthread_join(bystander, NULL);
        CHECK_OK(call_with_ocalls(4, UINT32_MAX));
        CHECK_OK(sgx_destroy_enclave(eid));
        for (int thread = 1; thread <= 3; thread++)
            CHECK_EQ(callers[thread].ocalls, callers[thread].last_ocall);
        renew_enclave();
    }
    AWAIT(count_threads() == 1);
}

CASE(enclaves_come_and_go)
{
    long cycles = setting("SOAK_CYCLES"), mappings = 0;
    bundlegen_set_mode(BUNDLEGEN_MODE_SWITCHLESS);
    for (long cycle = 0; cycle < cycles; cycle++) {
        calls_each = 50;
        mix_calls(NULL);
        /* Every other destroy passes the runtime by. */
        CHECK_OK(cycle % 2 ? sgx_destroy_enclave(eid) : (sgx_destroy_enclave)(eid));
        renew_enclave();
        if (cycle < cycles / 4 && count_mappings() > mappings)
            mappings = count_mappings();
    }
    AWAIT(count_threads() == 1);
    printf("%ld cycles; %ld mappings, then %ld\n", cycles, mappings, count_mappings());
    CHECK(count_mappings() <= mappings + 8);
}

static void ignore(int number)
{
    (void)number;
}

CASE(signals_and_forks_under_load)
{
    pthread_t threads[4];
    struct sigaction action = {.sa_handler = ignore};
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    bundlegen_set_mode(BUNDLEGEN_MODE_SWITCHLESS);
    calls_each = (uint64_t)setting("SOAK_CALLS") / 100;
    for (uintptr_t i = 0; i < 4; i++)
        threads[i] = start_thread(mix_calls, i);
    for (int round = 0, status = -1; round < 20; round++, sleep_ms(2)) {
        pid_t child = fork();
        if (!child)
            _exit(0);
        while (waitpid(child, &status, 0) != child)
            ;
        CHECK_EQ(status, 0);
    }
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

#if ON_SIMULATOR
static void *call_until_failure(void *index)
{
    int thread = (int)(uintptr_t)index;
    static const uint8_t ones[5000] = {[4999] = 1};
    uint64_t tally = 0, expected = 0, seed = (uintptr_t)index;
    sgx_status_t status;
    do {
        status = expected % 3 ? bump_outside(eid, &tally, thread)
                              : bump_by(eid, &tally, ones, sizeof ones, thread);
        CHECK_EQ(tally, expected += !status);
        if (!status || status == SGX_ERROR_OUT_OF_MEMORY)
            status = call_with_ocalls(thread, next_random(&seed));
    } while (!status || status == SGX_ERROR_OUT_OF_MEMORY);
    CHECK(status == SGX_ERROR_ENCLAVE_CRASHED || status == SGX_ERROR_ENCLAVE_LOST);
    return NULL;
}
#endif

CASE(no_heap_then_a_crash_or_a_loss_in_mid_call)
{
#if ON_SIMULATOR
    bundlegen_set_mode(BUNDLEGEN_MODE_SWITCHLESS);
    for (long cycle = 0; cycle < setting("SOAK_CYCLES"); cycle++) {
        pthread_t threads[3];
        CHECK_OK(bundlegen_sim_limit_allocations(eid, (uint64_t)cycle % 7));
        for (uintptr_t i = 0; i < 3; i++)
            threads[i] = start_thread(call_until_failure, i);
        /* Some faults meet the first calls, and the others come among ocalls. */
        AWAIT(cycle % 3 == 0 || __atomic_load_n(&callers[0].ocalls, __ATOMIC_RELAXED) > 20);
        sleep_ms(cycle % 5);
        CHECK_OK((cycle % 2 ? bundlegen_sim_crash_enclave : bundlegen_sim_lose_enclave)(eid));
        for (int i = 0; i < 3; i++)
            pthread_join(threads[i], NULL);
        CHECK_OK(sgx_destroy_enclave(eid));
        renew_enclave();
    }
#endif
}
