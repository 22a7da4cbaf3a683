#include "lazy_u.h"

#include <sys/wait.h>
#include <unistd.h>

#include "cases.h"

static uint64_t expected; /* what the enclave's number should be */

static int expect(int digit)
{
    expected = expected * 11 + (uint64_t)digit;
    return digit;
}

static uint64_t crossings(void)
{
    bundlegen_counters counters = bundlegen_ecall_counters(eid);
    return counters.switchless + counters.fallback + counters.direct;
}

static void check_digest(void)
{
    uint64_t found = 0;
    CHECK_OK(digest(eid, &found));
    CHECK_EQ(found, expected);
}

static sgx_enclave_id_t other_eid; /* if set, the ocall turns to that enclave */
static int stays_ms;               /* if set, the ocall only keeps its TCS for so long */
static int staying;

void call_back(void)
{
    if (other_eid) {
        CHECK_OK(append(other_eid, 1));
        return;
    }
    if (stays_ms) {
        __atomic_fetch_add(&staying, 1, __ATOMIC_SEQ_CST);
        sleep_ms(stays_ms);
        return;
    }
    check_digest();
    CHECK_OK(append(eid, expect(3)));
    CHECK_EQ(append_checked(eid, NULL, 1), SGX_ERROR_ECALL_NOT_ALLOWED);
}

CASE(g1_lazy_calls_cross_with_the_next_call_and_in_order)
{
    char text[] = "45";
    int result = 1;
    CHECK_OK(append(eid, expect(1)));
    CHECK_OK(append_checked(eid, &result, expect(2)));
    CHECK_OK(append_text(eid, NULL));
    CHECK_OK(append_text(eid, text));
    expect(4), expect(5);
    text[0] = '9';
    CHECK(result == 0 && crossings() == 0);
    check_digest();
    CHECK(crossings() == 1 && bundlegen_ecall_counters(eid).deferred == 4);
}

CASE(g2_a_full_queue_and_large_calls_cross_at_once)
{
    for (int i = 0; i < 640; i++)
        CHECK_OK(append(eid, expect(i % 10)));
    CHECK_EQ(crossings(), 10);

    char text[600] = "";
    memset(text, '7', sizeof text - 1);
    CHECK_OK(append(eid, expect(1)));
    CHECK_OK(append_text(eid, text));
    for (size_t i = 0; text[i]; i++)
        expect(7);
    CHECK_OK(append(eid, expect(2)));
    CHECK_OK(append_wide(eid, (struct wide){.parts[8] = expect(8)}));
    CHECK_EQ(crossings(), 12);
    check_digest();
}

CASE(g1_every_way_in_comes_after_them)
{
    uint64_t found = 0, several[2] = {0};
    CHECK_OK(append(eid, expect(1)));
    CHECK_OK(unmarked_digest(eid, &found));
    CHECK_EQ(found, expected);

    CHECK_OK(append(eid, expect(2)));
    CHECK_OK(append_and_digest(eid, &found, expect(3)));
    CHECK_EQ(found, expected);

    size_t done = 0;
    CHECK_OK(append(eid, expect(4)));
    CHECK_OK(digest_batch(eid, 2, &done, BUNDLEGEN_EACH(several)));
    CHECK(done == 2 && several[0] == expected && several[1] == expected);

    bundlegen_stream *stream = NULL;
    CHECK_OK(bundlegen_stream_open(eid, &stream));
    CHECK_OK(append(eid, expect(5)));
    CHECK_OK(digest_async(stream, NULL, &found));
    CHECK_OK(bundlegen_stream_close(stream));
    CHECK_EQ(found, expected);

    bundlegen_graph *graph = bundlegen_graph_new(eid);
    int seven = 7;
    append_node(graph, &seven);
    CHECK_OK(append(eid, expect(6)));
    CHECK_OK(bundlegen_graph_run(graph, NULL));
    bundlegen_graph_free(graph);
    expect(7);
    check_digest();
}

CASE(g3_inside_an_ocall_nothing_waits)
{
    uint64_t found = 0;
    for (int i = 0; i < 200; i++) {
        CHECK_OK(append(eid, expect(1)));
        CHECK_OK(digest_around_ocall(eid, &found));
        CHECK_EQ(found, expected);
    }
}

CASE(a_direct_one_keeps_its_sequence_on_the_thread)
{
    for (int i = 0; i < 200; i++) {
        CHECK_OK(append_directly(eid, expect(1)));
        check_digest();
    }
    CHECK_EQ(bundlegen_ecall_counters(eid).direct, 200);
}

static void *append_and_end(void *digit)
{
    CHECK_OK(append(eid, (int)(uintptr_t)digit));
    return NULL;
}

CASE(g2_they_run_when_their_thread_ends)
{
    CHECK_OK(pthread_join(start_thread(append_and_end, (uintptr_t)expect(6)), NULL));
    check_digest();
}

static void *keep_a_tcs(void *unused)
{
    while (keep_tcs(eid) == SGX_ERROR_OUT_OF_TCS)
        usleep(100);
    return unused;
}

static pthread_t keepers[4];

static void *append_and_end_without_tcs(void *digit)
{
    CHECK_OK(append(eid, (int)(uintptr_t)digit));
    for (size_t i = 0; i < 4; i++)
        keepers[i] = start_thread(keep_a_tcs, 0);
    while (__atomic_load_n(&staying, __ATOMIC_SEQ_CST) < 4)
        usleep(100);
    return NULL;
}

CASE(g2_at_the_end_of_their_thread_they_wait_for_a_tcs)
{
    stays_ms = 100;
    CHECK_OK(pthread_join(start_thread(append_and_end_without_tcs, (uintptr_t)expect(6)), NULL));
    for (size_t i = 0; i < 4; i++)
        CHECK_OK(pthread_join(keepers[i], NULL));
    check_digest();
}

CASE(g2_inside_an_ocall_of_another_enclave_nothing_waits)
{
    other_eid = create_enclave(ENCLAVE_PATH);
    CHECK_OK(digest_around_ocall(eid, NULL));
    bundlegen_counters counters = bundlegen_ecall_counters(other_eid);
    CHECK_EQ(counters.switchless + counters.fallback + counters.direct, 1);
}

static void append_wrongly(void)
{
    int result = 0;
    CHECK_OK(append_checked(eid, &result, 10));
    CHECK_EQ(result, -1);
}

CASE(g2_in_a_late_exit_handler_nothing_waits)
{
    atexit(append_wrongly);
    CHECK_OK(append(eid, 1));
    exit(0);
}

CASE(g2_they_run_once_before_a_fork_and_none_waits_after_it)
{
    CHECK_OK(append(eid, expect(6)));
    pid_t child = fork();
    if (!child)
        _exit(bundlegen_ecall_counters(eid).deferred == 1 ? 0 : 1);
    int status = 1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK_OK(append(eid, expect(7)));
    check_digest();
    CHECK_EQ(bundlegen_ecall_counters(eid).deferred, 1);
}

CASE(g2_a_wrong_result_is_reported_at_a_destroy)
{
    CHECK_OK(append_checked(eid, NULL, 10));
    CHECK_OK(sgx_destroy_enclave(eid));
    CHECK_EQ(append(eid, 1), SGX_ERROR_INVALID_ENCLAVE_ID);
}

CASE(g2_a_wrong_result_is_reported_at_an_exit)
{
    CHECK_OK(append_checked(eid, NULL, 10));
    exit(0);
}

CASE(g1_after_a_crash_has_been_seen_nothing_waits)
{
#if ON_SIMULATOR
    CHECK_OK(append(eid, 1));
    CHECK_OK(bundlegen_sim_crash_enclave(eid));
    CHECK_EQ(digest(eid, NULL), SGX_ERROR_ENCLAVE_CRASHED);
    CHECK_EQ(append(eid, 1), SGX_ERROR_ENCLAVE_CRASHED);
#endif
}

CASE(g1_a_waiting_writer_stops_hits_on_its_caches_alone)
{
    int value = 0;
    CHECK_OK(constant(eid, &value));
    CHECK_OK(set(eid, 3, 30));
    CHECK_OK(clear(eid));
    CHECK_OK(constant(eid, &value));
    CHECK(value == 42 && crossings() == 2);
    CHECK_OK(get(eid, &value, 3));
    CHECK(value == 0 && crossings() == 3);
    CHECK_OK(get(eid, &value, 7));
    CHECK(value == 0 && crossings() == 3);
}

CASE(a_prefetched_answer_is_a_hit)
{
    int value = 0, key = 0;
    CHECK_OK(set(eid, 200, 5));
    CHECK_OK(set(eid, 1, 2));
    CHECK_OK(get(eid, &value, 200));
    CHECK_EQ(value, 5);
    CHECK_OK(total(eid, &value));
    CHECK(value == 7 && crossings() == 2);

    CHECK_OK(clear(eid));
    CHECK_OK(largest(eid, &key));
    CHECK_OK(get(eid, &value, key));
    CHECK(key == 0 && value == 0 && crossings() == 3);
}

CASE(g1_random_calls_agree_with_a_model)
{
    uint64_t state = 17;
    int model[8] = {0}, value = 0;
    for (int i = 0; i < 20000; i++) {
        int key = (int)(next_random(&state) % 8);
        switch (next_random(&state) % 8) {
        case 0:
            CHECK_OK(set(eid, (uint8_t)key, model[key] = i));
            break;
        case 1:
            CHECK_OK(clear(eid));
            memset(model, 0, sizeof model);
            break;
        case 2:
            check_digest();
            break;
        case 3:
            CHECK_OK(append(eid, expect(key)));
            break;
        default:
            CHECK_OK(get(eid, &value, key));
            CHECK_EQ(value, model[key]);
        }
    }
}
