/* Part of hostile_host.c: deferred ocalls, memoized ocalls and locks that spin. */

/* Gives how many marked ocalls have crossed. */
static long count_crossings(int which, size_t n)
{
    messages[BUNDLEGEN_REQUEST_CALL] = 0;
    CHECK_OK(drive_enclave(which, n));
    return messages[BUNDLEGEN_REQUEST_CALL];
}

static void connect_and_count(void)
{
    open_playground(eid);
    shake_hands();
    answer_ocall = count_message;
}

CASE(g4_the_address_of_a_queue)
{
    connect_and_count();
    const uint64_t addresses[] = {0, secret, (uintptr_t)&play->queue + 4, UINT64_MAX - 7};
    for (size_t i = 0; i < 4; i++) {
        offer_queue(addresses[i]);
        CHECK_EQ(count_crossings(DRIVE_DEFERRED, 13), 3);
        messages[BUNDLEGEN_REQUEST_CALL] = 0;
        CHECK_OK(drive_worker(DRIVE_DEFERRED, 13));
        CHECK_EQ(messages[BUNDLEGEN_REQUEST_CALL], 2);
    }
    offer_queue((uintptr_t)&play->queue);
    CHECK_EQ(count_crossings(DRIVE_DEFERRED, 13), 1);
    CHECK_EQ(messages[BUNDLEGEN_REQUEST_RUN_QUEUE], 1);

    /* No row matches, and the search ends all the same. */
    play->ocalls.queues[0].stack_size = 0;
    play->ocalls.queue_rows = UINT64_MAX;
    CHECK_EQ(count_crossings(DRIVE_DEFERRED, 13), 3);
}

/* The submission and the close may each run the queue once. It never empties. */
static sgx_status_t run_the_queue_twice(bundlegen_ocall_message *message)
{
    sgx_status_t status = count_message(message);
    play->queue.used = 8;
    return messages[BUNDLEGEN_REQUEST_RUN_QUEUE] > 2 ? SGX_ERROR_OCALL_NOT_ALLOWED : status;
}

CASE(g4_no_future_outlives_its_stream)
{
    connect_and_count();
    offer_queue((uintptr_t)&play->queue);
    answer_ocall = run_the_queue_twice;
    CHECK_OK(drive_enclave(DRIVE_CLOSE, 0));
    CHECK_EQ(messages[BUNDLEGEN_REQUEST_RUN_QUEUE], 2);
}

CASE(g4_no_call_is_written_past_its_queue)
{
    connect_and_count();
    offer_queue((uintptr_t)&play->queue);
    const uint64_t full = BUNDLEGEN_QUEUE_BYTES;
    const uint64_t fillings[] = {0, 3, full - 200, full - 16, full - 1, full, HUGE, UINT64_MAX};
    const size_t sizes[] = {0, 13, 200, full - 100, full, 2 * full};
    for (size_t i = 0; i < 8 * 6; i++) {
        play->queue.used = fillings[i / 6];
        long crossings = count_crossings(DRIVE_DEFERRED, sizes[i % 6]);
        check_nothing_is_past_the_queue();
        CHECK(sizes[i % 6] < full || crossings >= 2);
    }
}

CASE(g6_a_queue_gets_no_padding)
{
    connect_and_count();
    offer_queue((uintptr_t)&play->queue);
    for (size_t size = 1; size < 3000; size = size * 3 + 1) {
        soil_enclave();
        CHECK_EQ(count_crossings(DRIVE_DEFERRED, size), 1);
        uint64_t used = play->queue.used;
        soil_enclave();
        CHECK_OK(drive_worker(DRIVE_DEFERRED, size));
        CHECK_EQ(play->queue.used, 2 * used);
        check_no_marker(play, sizeof *play);
        play->queue.used = 0;
    }
}

static uint64_t result, advice;

/* Gives each call another result, and other bytes. */
static sgx_status_t answer_anew(bundlegen_ocall_message *message)
{
    unsigned kind = bundlegen_wire_kind(message->slot.header);
    check_no_marker(message, sizeof *message);
    check_no_marker(play->staging, 1024);
    count_message(message);
    if (kind == BUNDLEGEN_REQUEST_CALL) {
        memset(play->staging, (int)(result % 100), 1024);
        message->slot.payload.answer = result++;
    }
    if (kind == BUNDLEGEN_REQUEST_CONSULT)
        message->slot.payload.answer = advice;
    return SGX_SUCCESS;
}

CASE(g4_a_hit_repeats_a_checked_answer)
{
    connect_and_count();
    answer_ocall = answer_anew;
    const uint64_t lengths[] = {0, 5, 12, 13, 1000, HUGE - 2, HUGE, UINT64_MAX - 1};
    for (size_t i = 0; i < 8; i++) {
        result = lengths[i];
        soil_enclave();
        CHECK_EQ(count_crossings(DRIVE_CACHED, 13), 2);
        CHECK_EQ(count_crossings(DRIVE_CACHED, 13), 0);
        CHECK_EQ(count_crossings(DRIVE_WRITER, 13), 1);
    }
    result = 2000; /* which no entry can hold */
    CHECK_EQ(count_crossings(DRIVE_CACHED, 2000), 3);
}

static sgx_status_t refuse_calls(bundlegen_ocall_message *message)
{
    message->slot.header = bundlegen_wire_header(0, BUNDLEGEN_REPLY, SGX_ERROR_BUSY);
    return SGX_SUCCESS;
}

CASE(g3_a_host_cannot_keep_an_entry_by_failing_its_writer)
{
    connect_and_count();
    CHECK_EQ(count_crossings(DRIVE_CACHED, 13), 2);
    answer_ocall = refuse_calls;
    CHECK_EQ(drive_enclave(DRIVE_WRITER, 13), SGX_ERROR_BUSY);
    CHECK_EQ(drive_enclave(DRIVE_CACHED, 13), SGX_ERROR_BUSY);
    answer_ocall = count_message;
    CHECK_EQ(count_crossings(DRIVE_CACHED, 13), 2);
}

CASE(g3_a_hosts_hints_only_bring_back_the_ordinary_ocall)
{
    connect_and_count();
    CHECK_EQ(count_crossings(DRIVE_CACHED, 13), 2);
    play->ocalls.process++;
    CHECK_EQ(count_crossings(DRIVE_CACHED, 13), 2);

    offer_queue((uintptr_t)&play->queue);
    answer_ocall = answer_anew;
    play->ocalls.wants_consulting = view->may_be_consulting = 1;
    const uint64_t all[] = {BUNDLEGEN_DO_WITHOUT, BUNDLEGEN_CHECK_IT, 3, HUGE, UINT64_MAX};
    for (size_t i = 0; i < 5; i++) {
        advice = all[i];
        soil_enclave();
        CHECK_EQ(count_crossings(DRIVE_CACHED, 13), 4);
        CHECK_EQ(count_crossings(DRIVE_DEFERRED, 13), 3);
    }
    CHECK_EQ(play->queue.used, 0);
}

CASE(g7_nobody_waits_for_the_ocall_cache_of_a_thread_that_crashed)
{
    connect_and_count();
    uint64_t *version = (void *)find_function(&view->interface->ocalls, "host_get")->cache.state;
    *version = 1;
    view->faults.has_crashed = 1;
    CHECK_EQ(count_crossings(DRIVE_CACHED, 13), 3);
    CHECK_EQ(count_crossings(DRIVE_WRITER, 13), 1);
}

/* The host also asks for spins without end. */
CASE(g3_a_sleep_that_the_host_cuts_short_makes_and_loses_no_wake_up)
{
    bundlegen_handshake_request offer;
    open_playground(eid);
    CHECK_OK(SHAKE_WITH(lock_pauses, UINT64_MAX));
    for (size_t waits = 0; waits < 8; waits++) {
        unmarked_ocalls = 0;
        CHECK_OK(drive_enclave(DRIVE_WAITS, waits));
        CHECK_EQ(unmarked_ocalls, waits);
    }
}
