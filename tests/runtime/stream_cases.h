static bundlegen_stream *open_stream(void)
{
    bundlegen_stream *stream;
    CHECK_OK(bundlegen_stream_open(eid, &stream));
    return stream;
}

CASE(g2_a_stream_keeps_its_order_and_drops_nothing)
{
    static long results[5000];
    long expected = 0;
    bundlegen_stream *stream = open_stream();
    for (int i = 0; i < 5000; i++) {
        CHECK_OK(
            (i % 700 ? append_async : append_directly_async)(stream, NULL, &results[i], i % 10));
        if (i % 500 == 0)
            bundlegen_set_max_workers((unsigned)i / 500 % 3);
    }
    CHECK_OK(bundlegen_stream_close(stream));
    for (int i = 0; i < 5000; i++)
        CHECK_EQ(results[i], expected = (expected * 10 + i % 10) % 1000000007);
    bundlegen_counters counters = bundlegen_ecall_counters(eid);
    CHECK_EQ(counters.switchless + counters.fallback + counters.direct, 5000);
}

CASE(a_streams_inputs_are_copied_at_submission)
{
    uint64_t sums[40];
    char text[] = "word";
    struct wide w = {{1, [8] = 9}};
    bundlegen_stream *stream = open_stream();
    for (size_t i = 0; i < 40; i++) {
        uint8_t *data = malloc(i * i * 200 + 1);
        CHECK_OK(sum_async(stream, NULL, &sums[i], memset(data, 2, i * i * 200), i * i * 200));
        free(memset(data, 0, i * i * 200));
    }
    CHECK_OK(upper_async(stream, NULL, NULL, text));
    CHECK_OK(reverse_async(stream, NULL, &w, w));
    CHECK_OK(bundlegen_stream_close(stream));
    for (size_t i = 0; i < 40; i++)
        CHECK_EQ(sums[i], i * i * 400);
    CHECK(strcmp(text, "Word") == 0 && w.parts[0] == 9);
}

CASE(each_call_of_a_stream_keeps_its_status)
{
    int values[] = {1}, x = 0;
    struct blob growing = {1, values}, same = {1, values};
    bundlegen_future futures[4];
    bundlegen_stream *stream = open_stream();
    CHECK_OK(grow_async(stream, &futures[0], &growing, 2));
    CHECK_OK(grow_async(stream, &futures[1], &same, 1));
    CHECK_EQ(grow_async(stream, &futures[2], &(struct blob){SIZE_MAX, values}, 1),
             SGX_ERROR_INVALID_PARAMETER);
    CHECK_OK(add_async(stream, &futures[3], &x, 1, 2));
    while (bundlegen_poll(&futures[3]) == BUNDLEGEN_PENDING)
        ;
    CHECK(x == 3 && values[0] == 2 && same.values == values && growing.n == 1);
    CHECK_EQ(bundlegen_stream_drain(stream), SGX_ERROR_INVALID_PARAMETER);
    CHECK_OK(bundlegen_stream_close(stream));
    for (int i = 0; i < 4; i++)
        CHECK_EQ(bundlegen_wait(&futures[i]), i % 2 ? SGX_SUCCESS : SGX_ERROR_INVALID_PARAMETER);
}

static void *use_a_stream(void *index)
{
    int sums[300];
    for (int round = 0; round < 10; round++) {
        bundlegen_stream *stream = open_stream();
        for (int i = 0; i < 300; i++)
            CHECK_OK(add_async(stream, NULL, &sums[i], i, (int)(uintptr_t)index));
        CHECK_OK(bundlegen_stream_close(stream));
        for (int i = 0; i < 300; i++)
            CHECK_EQ(sums[i], i + (int)(uintptr_t)index);
    }
    return NULL;
}

CASE(streams_on_many_threads_and_their_limit)
{
    bundlegen_stream *streams[17];
    on_threads(6, use_a_stream);
    for (int i = 0; i < 17; i++)
        CHECK_EQ(add_async(streams[i] = open_stream(), NULL, NULL, 1, 2),
                 i < 16 ? 0 : BUNDLEGEN_ERROR_TOO_MANY_STREAMS);
    AWAIT(!bundlegen_ecall_counters(eid).workers); /* guarantee 8: open streams keep none awake */
    for (int i = 0; i < 17; i++)
        CHECK_OK(bundlegen_stream_close(streams[i]));
}

CASE(g7_a_stream_outlives_its_enclave)
{
    int x = 0;
    bundlegen_future before, after;
    bundlegen_stream *stream = open_stream();
    CHECK_OK(add_async(stream, &before, &x, 1, 2));
    CHECK_OK(sgx_destroy_enclave(eid));
    CHECK_OK(add_async(stream, &after, &x, 5, 5));
    CHECK_EQ(bundlegen_wait(&after), SGX_ERROR_INVALID_ENCLAVE_ID);
    CHECK(bundlegen_wait(&before) == SGX_SUCCESS && x == 3);
    CHECK_EQ(add_async(stream, NULL, &x, 5, 5), SGX_ERROR_INVALID_ENCLAVE_ID);
    CHECK_EQ(bundlegen_stream_close(stream), SGX_ERROR_INVALID_ENCLAVE_ID);
#if ON_SIMULATOR
    eid = create_enclave(ENCLAVE_PATH);
    stream = open_stream();
    sgx_status_t status;
    for (int i = 0; !(status = add_async(stream, NULL, &x, i, 1)); i++)
        if (i == 1000)
            CHECK_OK(bundlegen_sim_lose_enclave(eid));
    CHECK(status == SGX_ERROR_ENCLAVE_LOST && bundlegen_stream_close(stream) == status);
#endif
}

bundlegen_stream *left_open;

CASE(exit_runs_pending_ecalls)
{
    left_open = open_stream();
    for (int i = 0; i < 3; i++)
        CHECK_OK(announce_async(left_open, NULL, NULL, i));
    exit(0);
}
