#define _GNU_SOURCE
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "calls_u.h"
#include "cases.h"

int with_allow(int which)
{
    int value = 0, values[2], one = 1;
    if (which < 0)
        return (int)syscall(SYS_gettid);
    sgx_status_t status = which == 0   ? add(eid, &value, 20, 22)
                          : which == 1 ? private_one(eid, &value)
                          : which == 2 ? nothing(eid)
                                       : add_batch(eid, 2, NULL, BUNDLEGEN_EACH(values),
                                                   BUNDLEGEN_SAME(&one), BUNDLEGEN_SAME(&one));
    return status ? -(int)status : which == 3 ? values[0] + values[1] : value;
}

int without_allow(int which)
{
    return with_allow(which);
}

CASE(g1_values_of_every_size)
{
    int total = 0;
    long double half = 0;
    struct wide w = {{1, 2, 3, 4, 5, 6, 7, 8, 9}};
    struct fixed f = {7, 1};
    errno = 77;
    CHECK_OK(add(eid, &total, -2, 5));
    CHECK_EQ(total, 3);
    CHECK_EQ(errno, 77);
    CHECK_OK(add(eid, NULL, 1, 1));
    CHECK_OK(nothing(eid));
    CHECK_OK(halve(eid, &half, 5));
    CHECK(half == 2.5L);
    CHECK_OK(reverse(eid, &w, w));
    CHECK(w.parts[0] == 9 && w.parts[8] == 1);
    CHECK_OK(move(eid, &f, f));
    CHECK(f.id == 7 && f.x == 2);
}

CASE(g1_buffers_at_every_offset_leave_their_neighbours_alone)
{
    _Alignas(8) uint8_t bytes[64];
    int saw_buffer;
    for (size_t offset = 0; offset < 8; offset++)
        for (size_t size = 0; size < 40; size++) {
            memset(bytes, 0xf0, sizeof bytes);
            CHECK_OK(scramble(eid, &saw_buffer, bytes + 8 + offset, size));
            CHECK_EQ(saw_buffer, size != 0);
            for (size_t i = 0; i < sizeof bytes; i++)
                CHECK_EQ(bytes[i], i >= 8 + offset && i < 8 + offset + size ? 0xaa : 0xf0);
        }
}

CASE(g1_strings_and_deep_structs)
{
    char text[] = "abcdef";
    CHECK_OK(cut(eid, text, 2));
    CHECK_OK(memcmp(text, "xx\0def", 7));
    CHECK_OK(cut(eid, text, 9));
    CHECK_OK(memcmp(text, "xx\0def", 7));

    int values[3] = {1, 2, 3};
    struct blob blob = {3, values};
    CHECK_OK(resize(eid, &blob, 2));
    CHECK(blob.n == 2 && blob.values == values && values[1] == 3 && values[2] == 3);
    CHECK_EQ(resize(eid, &blob, 3), SGX_ERROR_INVALID_PARAMETER);
    CHECK(blob.n == 2 && blob.values == values && values[1] == 3);
}

CASE(length_copies_only_what_was_filled)
{
    const int lengths[] = {3, -1, 100};
    const char *const expected[] = {"aaa---", "------", "aaaaa-"};
    for (int i = 0; i < 3; i++) {
        char text[] = "------";
        CHECK_OK(spell(eid, NULL, text, 5, lengths[i]));
        CHECK_OK(strcmp(text, expected[i]));
    }
    int items[4] = {0};
    size_t n;
    CHECK_OK(list(eid, items, &n));
    CHECK(n == 2 && items[1] == 2 && items[2] == 0);
    CHECK_OK(list(eid, items, NULL));
    CHECK_EQ(items[3], 4);
}

CASE(paths_and_counters)
{
    uintptr_t marked = 0, direct, plain;

    CHECK_OK(thread_of_plain(eid, &plain));
    for (int i = 0; i < 200; i++) {
        CHECK_OK(thread_of_marked(eid, &marked));
        CHECK_OK(thread_of_direct(eid, &direct));
        CHECK_EQ(direct, plain);
        CHECK_EQ(marked, plain);
    }
    bundlegen_counters counters = bundlegen_ecall_counters(eid);

    CHECK_EQ(counters.switchless + counters.fallback, 200);
    CHECK_EQ(counters.direct, 200);
    CHECK(has_mode("direct") ? !counters.switchless && !counters.woken
                             : counters.switchless && counters.woken);
}

#define TICKETS 2000
static uint8_t seen[8 * TICKETS + 1];

static void *draw_tickets(void *index)
{
    for (int i = 0; i < TICKETS; i++) {
        uint64_t ticket = 0;
        sgx_status_t status;
        while ((status = take_ticket(eid, &ticket)) == SGX_ERROR_OUT_OF_TCS)
            ;
        CHECK_OK(status);
        CHECK(ticket >= 1 && ticket <= 8 * TICKETS && !seen[ticket]++);
        /* Workers come and go meanwhile. */
        if (!index && i % 100 == 0)
            bundlegen_set_max_workers((unsigned)i / 100 % 3);
    }
    return NULL;
}

CASE(g2_each_call_runs_once)
{
    uint64_t last;
    on_threads(8, draw_tickets);
    CHECK_OK(take_ticket(eid, &last));
    CHECK_EQ(last, 8 * TICKETS + 1);
}

static pthread_barrier_t everyone;

static void *call_and_linger(void *index)
{
    for (int round = 0; round < 2; round++) {
        int total = 0;
        while (add(eid, &total, (int)(uintptr_t)index, round) == SGX_ERROR_OUT_OF_TCS)
            ;
        CHECK_EQ(total, (uintptr_t)index + (uintptr_t)round);
        pthread_barrier_wait(&everyone);
    }
    return NULL;
}

CASE(more_threads_than_mailboxes)
{
    pthread_barrier_init(&everyone, NULL, 60);
    on_threads(60, call_and_linger);
}

CASE(g3_allow_lists_and_private_ecalls_hold)
{
    int result;
    const int refused = -(int)SGX_ERROR_ECALL_NOT_ALLOWED;
    const int expected[][2] = {{0, 42},       {1, 1},        {2, refused}, {3, 4},
                               {10, refused}, {11, refused}, {13, refused}};
    CHECK_EQ(private_one(eid, &result), SGX_ERROR_ECALL_NOT_ALLOWED);
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        CHECK_OK(call_back(eid, &result, expected[i][0]));
        CHECK_EQ(result, expected[i][1]);
    }
    CHECK_OK(runs_of_the_closed(eid, &result));
    CHECK_EQ(result, 1);
}

CASE(g4_bad_ranges_are_refused)
{
    uintptr_t secret;
    int values[2] = {1, 2}, total = 5;
    CHECK_OK(secret_address(eid, &secret));
    CHECK_EQ(sum(eid, &total, (int *)secret, 1), SGX_ERROR_INVALID_PARAMETER);
    CHECK_EQ(fill_half(eid, (uint8_t *)secret, 8), SGX_ERROR_INVALID_PARAMETER);
    CHECK_EQ(sum(eid, &total, values, SIZE_MAX / 4 + 2), SGX_ERROR_INVALID_PARAMETER);
    CHECK_EQ(sum(eid, &total, NULL, SIZE_MAX / 2), SGX_ERROR_INVALID_PARAMETER);
    CHECK_EQ(scramble(eid, &total, (uint8_t *)values, SIZE_MAX), SGX_ERROR_INVALID_PARAMETER);
    CHECK_EQ(sum_bytes(eid, &total, values, 7), SGX_ERROR_INVALID_PARAMETER);
    CHECK_EQ(resize(eid, &(struct blob){1, (int *)secret}, 1), SGX_ERROR_INVALID_PARAMETER);
    CHECK_EQ(total, 5);
    CHECK_OK(sum_bytes(eid, &total, values, 8));
    CHECK_EQ(total, 3);
}

CASE(g5_no_byte_needs_the_slow_copy)
{
    uint8_t bytes[100] = {0};
    int total;
    CHECK_OK(scramble(eid, &total, bytes + 3, 45));
    CHECK_EQ(bytes[47], 0x5a);
#if ON_SIMULATOR
    bundlegen_sim_stats stats;
    CHECK_OK(bundlegen_sim_get_stats(eid, &stats));
    CHECK_EQ(stats.verw_bytes, 0);
#endif
}

CASE(g6_outputs_show_nothing_of_earlier_calls)
{
    static uint8_t bytes[50000];
    for (size_t size = 10; size <= sizeof bytes; size *= 8) {
        memset(bytes, 0xee, size);
        CHECK_OK(scramble(eid, NULL, bytes, size));
        CHECK_OK(fill_half(eid, bytes, size));
        for (size_t i = 0; i < size; i++)
            CHECK_EQ(bytes[i], i < size / 2 ? 7 : 0);
    }
}

CASE(a_worker_keeps_little_heap)
{
    static uint8_t bytes[1 << 20];
    for (size_t size = 1000; size <= sizeof bytes; size += size / 4)
        CHECK_OK(scramble(eid, NULL, bytes, size));
#if ON_SIMULATOR
    bundlegen_sim_stats stats;
    CHECK_OK(bundlegen_sim_get_stats(eid, &stats));
    CHECK(stats.heap_used <= 256 * 1024);

    int total;
    AWAIT(!bundlegen_ecall_counters(eid).workers);
    CHECK_OK(bundlegen_sim_limit_allocations(eid, 0));
    CHECK_OK(scramble(eid, &total, bytes, 500));
    CHECK_EQ(scramble(eid, &total, bytes, 5000), SGX_ERROR_OUT_OF_MEMORY);
    CHECK_OK(add(eid, &total, 1, 2));
#endif
}
