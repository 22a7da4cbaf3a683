#define _GNU_SOURCE
#include <sched.h>
#include <sys/mman.h>

#include "paths_u.h"

#include "cases.h"

#define HUGE_BUFFER ((size_t)4 << 20)

int host_double(int x)
{
    return 2 * x;
}

int host_last_byte(const uint8_t *data, size_t n)
{
    return data[n - 1];
}

/* A stub goes straight only to the enclave that its thread has called last. */
static sgx_enclave_id_t after(sgx_enclave_id_t other)
{
    CHECK_OK(count_calls(other, NULL));
    return eid;
}

CASE(the_straight_path_and_the_general_one_agree)
{
    const sgx_enclave_id_t others[] = {eid, create_enclave(ENCLAVE_PATH)};
    uint64_t seed = 1;
    for (int round = 0; round < 400; round++) {
        sgx_enclave_id_t other = others[round / 10 % 2];
        long number = (long)(next_random(&seed) << 24);
        struct seven letters = {{(char)round, 2, 3, 4, 5, 6, (char)(number >> 30)}}, reversed;
        struct full parts = {{number, -number, round}}, rotated;
        char small[2] = {0, 77};
        double product;
        int count;
        CHECK_OK(nothing(after(other)));
        CHECK_OK(count_calls(after(other), &count));
        CHECK_EQ(count, round + 1);
        CHECK_OK(narrow(after(other), small, -3, number, (short)round));
        CHECK(small[0] == (char)(-3 + (number >> 40) + round) && small[1] == 77);
        CHECK_OK(scale(after(other), &product, round, 0.5F));
        CHECK(2 * product == round);
        CHECK_OK(reverse(after(other), &reversed, letters));
        for (int i = 0; i < 7; i++)
            CHECK_EQ(reversed.bytes[i], letters.bytes[6 - i]);
        CHECK_OK(rotate(after(other), &rotated, parts, round));
        for (int i = 0; i < 3; i++)
            CHECK_EQ(rotated.parts[i], parts.parts[(round + i) % 3]);
        CHECK_OK(ask_host(after(other), &count, round));
        CHECK_EQ(count, 2 * round + 1);
    }
    bundlegen_counters counters = bundlegen_ecall_counters(eid);
    CHECK_EQ(counters.switchless + counters.fallback + counters.direct, 400 * 7 + 200 * 7);
    CHECK(!has_mode("switchless") || counters.switchless > 0);
    CHECK_OK(sgx_destroy_enclave(others[1]));
}

static int has_two_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) > 1;
}

/* A busy machine may never give it one. */
static void call_until_a_worker_serves(void)
{
    uint64_t before = bundlegen_ecall_counters(eid).switchless;
    for (int i = 0; i < 200 && bundlegen_ecall_counters(eid).switchless < before + 100; i++)
        for (int call = 0; call < 100; call++)
            CHECK_OK(nothing(eid));
}

CASE(only_a_mode_that_insists_gives_huge_buffers_to_workers)
{
    uint8_t *data = calloc(1, HUGE_BUFFER);
    uint64_t served = 0, rounds = 0;
    /* On a busy machine that mode does without workers for a while. */
    for (int last; rounds < 3 || (has_mode("switchless") && !served); rounds++) {
        if (has_mode("auto") && has_two_cpus())
            call_until_a_worker_serves();
        uint64_t before = bundlegen_ecall_counters(eid).switchless;
        data[HUGE_BUFFER - 1] = (uint8_t)rounds;
        CHECK_OK(last_byte(eid, &last, data, HUGE_BUFFER));
        CHECK_EQ(last, (uint8_t)rounds);
        served += bundlegen_ecall_counters(eid).switchless - before;
        CHECK_OK(send_to_host(eid, &last, HUGE_BUFFER, 3));
        CHECK_EQ(last, 3);
    }
    bundlegen_counters ocalls = bundlegen_ocall_counters(eid);
    CHECK_EQ(ocalls.switchless + ocalls.fallback, 3 * rounds);
    CHECK(has_mode("switchless") || served + ocalls.switchless + ocalls.woken == 0);
    free(data);
}

CASE(g8_a_lone_call_wakes_no_worker)
{
    for (int round = 0; round < 5 && has_mode("auto") && has_two_cpus(); round++) {
        call_until_a_worker_serves();
        bundlegen_counters before = bundlegen_ecall_counters(eid);
        CHECK_OK(nothing(eid));
        if (bundlegen_ecall_counters(eid).switchless == before.switchless)
            continue;
        AWAIT(bundlegen_ecall_counters(eid).workers == 0);
        CHECK_OK(nothing(eid));
        CHECK_OK(nothing(eid));
        CHECK_EQ(bundlegen_ecall_counters(eid).woken, before.woken);
    }
}

CASE(g1_an_inner_output_is_like_a_copy_wherever_it_starts)
{
    for (size_t start = 0; start <= 12; start++)
        for (size_t n = 0; start + n <= 12; n++) {
            int values[12], were_right = 0;
            memset(values, 0xff, sizeof values);
            CHECK_OK(fill_from(eid, &were_right, values, start, n));
            CHECK_EQ(were_right, 2);
            for (size_t i = 0; i < 12; i++)
                CHECK_EQ(values[i], i - start >= n ? -1 : (i - start) % 2 ? 11 : 1);
        }
    int same[] = {1, 2, 3, 4};
    CHECK_OK(onto_itself(eid, same));
    CHECK(same[0] == 5 && same[1] == 4 && same[2] == 3 && same[3] == 2);
}

CASE(a_graphs_loop_follows_arrays_over_pages)
{
    const size_t bytes = (size_t)3 * 4096, count = (bytes - 3) / sizeof(struct seven);
    char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct seven *items = (struct seven *)(pages + 3), *results = calloc(count, sizeof *results);
    for (size_t i = 0; i < bytes; i++)
        pages[i] = (char)(i % 251);
    sgx_status_t status = SGX_ERROR_UNEXPECTED;
    BUNDLEGEN_GRAPH (graph, eid, &status)
        BUNDLEGEN_FOR (graph, i, &count)
            BUNDLEGEN_SET(graph, BUNDLEGEN_AT(graph, results, i),
                          reverse_node(graph, BUNDLEGEN_AT(graph, items, i)));
    CHECK_OK(status);
    for (size_t i = 0; i < 7 * count; i++)
        CHECK_EQ(results[i / 7].bytes[i % 7], items[i / 7].bytes[6 - i % 7]);
    free(results);
}
