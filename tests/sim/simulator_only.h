/* The cases of rules_host.c that the SDK's simulation mode cannot run. */

static void abort_in_nested_call(void)
{
    CHECK_EQ(give_up(eid), SGX_ERROR_ENCLAVE_CRASHED);
}

static void abort_crashes(void)
{
    visitor v;
    start(&v, stay_inside);
    await(&v.flag, 1);
    in_ocall = abort_in_nested_call;
    CHECK_EQ(visit_host(eid, 1), SGX_ERROR_ENCLAVE_CRASHED);
    finish(&v);
    CHECK_EQ(count_up(eid, NULL), SGX_ERROR_ENCLAVE_CRASHED);
    CHECK_OK(sgx_destroy_enclave(eid));
    eid = create_enclave(ENCLAVE_PATH);
    buffers();
}

static void losing(void)
{
    visitor v;
    start(&v, stay_inside);
    await(&v.flag, 1);
    CHECK_OK(bundlegen_sim_lose_enclave(eid));
    CHECK_EQ(finish(&v), SGX_ERROR_ENCLAVE_LOST);
    CHECK_EQ(peek(&v.flag), 1);
    CHECK_EQ(count_up(eid, NULL), SGX_ERROR_ENCLAVE_LOST);
    CHECK_OK(sgx_destroy_enclave(eid));
}

static void crashing(void)
{
    visitor v;
    start(&v, stay_inside);
    await(&v.flag, 1);
    CHECK_OK(bundlegen_sim_crash_enclave(eid));
    finish(&v);
    CHECK_EQ(peek(&v.flag), 3);
    CHECK_EQ(count_up(eid, NULL), SGX_ERROR_ENCLAVE_CRASHED);
    CHECK_OK(sgx_destroy_enclave(eid));
    CHECK_EQ(bundlegen_sim_crash_enclave(eid), SGX_ERROR_INVALID_ENCLAVE_ID);
}

static void starving(void)
{
    size_t granted = 0;
    CHECK_OK(bundlegen_sim_limit_allocations(eid, 5));
    CHECK_OK(allocate_all(eid, &granted, 16));
    CHECK_EQ(granted, 5);
    static char large[10000];
    CHECK_EQ(echo(eid, large, sizeof large), SGX_ERROR_OUT_OF_MEMORY);
    CHECK_OK(bundlegen_sim_limit_allocations(eid, BUNDLEGEN_SIM_NO_LIMIT));
    CHECK_OK(echo(eid, large, sizeof large));
}

static void statistics(void)
{
    bundlegen_sim_stats stats;
    buffers();
    CHECK_OK(count_up(eid, NULL));
    CHECK_OK(copy_out(eid, (char[5]){0}, 5));
    CHECK_OK(bundlegen_sim_get_stats(eid, &stats));
    CHECK_EQ(stats.ecalls, 3);
    CHECK_EQ(stats.ocalls, 1);
    CHECK(stats.verw_bytes > 0);
    CHECK_EQ(stats.heap_used, 0);
    CHECK(stats.heap_peak > 100000);
    CHECK_EQ(stats.threads_inside, 0);
}

/* Prints the stated delay, having seen that an ecall with an ocall takes at least two of them. */
static void delay(void)
{
    struct timespec from, to;
    long long stated = (long long)bundlegen_sim_get_delay_ns();
    clock_gettime(CLOCK_MONOTONIC, &from);
    CHECK_OK(visit_host(eid, 0));
    clock_gettime(CLOCK_MONOTONIC, &to);
    CHECK((to.tv_sec - from.tv_sec) * 1000000000LL + to.tv_nsec - from.tv_nsec >= 2 * stated);
    printf("%lld\n", stated);
}

static void thread_locals(void)
{
    for (int i = 0, count = 0; i < 3; i++) {
        CHECK_OK(count_up_thread_local(eid, &count));
        printf("%d ", count);
    }
}

static int count_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static int count_mappings(void)
{
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(maps)) != EOF;)
        count += c == '\n';
    fclose(maps);
    return count;
}

static void cycles(void)
{
    int descriptors = count_descriptors(), mappings = count_mappings();
    for (int i = 0, count = 0; i < 1000; i++) {
        sgx_enclave_id_t another = create_enclave(ENCLAVE_PATH);
        CHECK_OK(count_up(another, &count));
        CHECK_EQ(count, 1);
        CHECK_OK(sgx_destroy_enclave(another));
    }
    CHECK_EQ(count_descriptors(), descriptors);
    CHECK(count_mappings() < mappings + 100); /* a sanitizer maps some for itself */
}

static void overrun(void)
{
    overrun_heap(eid, 32);
}
