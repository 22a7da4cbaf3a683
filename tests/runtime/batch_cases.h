static uint64_t crossings(void)
{
    bundlegen_counters counters = bundlegen_ecall_counters(eid);
    return counters.switchless + counters.fallback + counters.direct;
}

static int ticks_so_far(void)
{
    static int own;
    int ticks = 0;
    CHECK_OK(tick(eid, &ticks));
    return ticks - ++own;
}

CASE(batch_of_any_length_is_one_crossing_in_bounded_memory)
{
    static int xs[300000], ys[300001];
    const size_t lengths[] = {0, 1, 2, 1023, 300000};
    const int seven = 7;
    for (int i = 0; i < 300000; i++)
        xs[i] = i;
    for (size_t i = 0; i < 5; i++) {
        size_t done = 99, n = lengths[i];
        CHECK_OK(add_batch(eid, n, &done, BUNDLEGEN_EACH(ys), BUNDLEGEN_EACH(xs),
                           BUNDLEGEN_SAME(&seven)));
        CHECK_EQ(done, n);
        for (size_t k = 0; k <= n; k++)
            CHECK_EQ(ys[k], k < n ? k + 7 : 0);
    }
    CHECK_EQ(crossings(), 5);
#if ON_SIMULATOR
    bundlegen_sim_stats stats;
    CHECK_OK(bundlegen_sim_get_stats(eid, &stats));
    CHECK(stats.heap_peak < 64 * 1024);
    AWAIT(!bundlegen_ecall_counters(eid).workers);
    CHECK_OK(bundlegen_sim_limit_allocations(eid, 0));
    CHECK_OK(
        add_batch(eid, 5000, NULL, BUNDLEGEN_EACH(ys), BUNDLEGEN_EACH(xs), BUNDLEGEN_EACH(xs)));
    CHECK_EQ(ys[4999], 9998);
#endif
}

CASE(batch_over_members_and_pointers)
{
    struct item items[3] = {{1, 0, 0x141}, {2, 0, 0x142}, {3, 0, 0x143}};
    char letters[5] = "....";
    CHECK_OK(plus_one_batch(eid, 3, NULL, BUNDLEGEN_MEMBER(items, key)));
    CHECK_OK(plus_one_batch(eid, 3, NULL, BUNDLEGEN_SAME(&items[0].key)));
    CHECK(items[0].key == 5 && items[2].key == 4 && items[1].small == 0);
    CHECK_OK(narrow_batch(eid, 3, NULL, BUNDLEGEN_EACH(letters), BUNDLEGEN_MEMBER(items, value)));
    CHECK_OK(strcmp(letters, "ABC."));

    const char *words[] = {"a", NULL, "a longer one, of 27 letters"};
    size_t sizes[3];
    CHECK_OK(measure_batch(eid, 3, NULL, BUNDLEGEN_EACH(sizes), BUNDLEGEN_POINTERS(words)));
    CHECK(sizes[0] == 1 && sizes[1] == 99 && sizes[2] == 27);

    struct blob blobs[] = {{1, (int[]){5}}, {3, (int[]){1, 2, 3}}};
    int sums[2];
    CHECK_OK(sum_batch(eid, 2, NULL, BUNDLEGEN_EACH(sums), BUNDLEGEN_MEMBER_POINTERS(blobs, values),
                       BUNDLEGEN_MEMBER(blobs, n)));
    CHECK(sums[0] == 5 && sums[1] == 6);
    CHECK_OK(tick_batch(eid, 10, NULL, BUNDLEGEN_DISCARD));
    CHECK_EQ(ticks_so_far(), 10);
}

CASE(batch_stops_at_the_first_failure)
{
    int quotients[4] = {0}, divisors[] = {1, 2, 0, 4}, twelve = 12;
    size_t done;
    CHECK_EQ(divide_batch(eid, 4, &done, BUNDLEGEN_EACH(quotients), BUNDLEGEN_SAME(&twelve),
                          BUNDLEGEN_EACH(divisors)),
             BUNDLEGEN_ERROR_CHECK_FAILED);
    CHECK(done == 2 && quotients[1] == 6 && quotients[2] == 0 && quotients[3] == 0);

    uintptr_t secret;
    CHECK_OK(secret_address(eid, &secret));
    int *pointers[] = {&twelve, (int *)secret, &twelve};
    CHECK_EQ(plus_one_batch(eid, 3, &done, BUNDLEGEN_POINTERS(pointers)),
             SGX_ERROR_INVALID_PARAMETER);
    CHECK(done == 1 && twelve == 13);
    CHECK_EQ(tick_batch(eid, 1, &done, BUNDLEGEN_SAME((int *)secret)), SGX_ERROR_INVALID_PARAMETER);
    CHECK_EQ(twice_batch(eid, 1, &done, BUNDLEGEN_DISCARD, BUNDLEGEN_SAME((int *)secret)),
             SGX_ERROR_INVALID_PARAMETER);
    CHECK_EQ(twice_batch(eid, 1, &done, BUNDLEGEN_DISCARD, NULL, 0), SGX_ERROR_INVALID_PARAMETER);
    CHECK_EQ(done, 0);
}

CASE(random_batches_equal_their_calls_even_where_columns_overlap)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < 400; trial++) {
        int batched[200], single[200];
        size_t start[3], step[3], n = next_random(&seed) % 40;
        for (int i = 0; i < 200; i++)
            batched[i] = single[i] = (int)next_random(&seed);
        for (int i = 0; i < 3; i++)
            start[i] = next_random(&seed) % (trial % 2 ? 4 : 80), step[i] = next_random(&seed) % 4;
        for (size_t k = 0; k < n; k++)
            CHECK_OK(add(eid, &single[start[0] + k * step[0]], single[start[1] + k * step[1]],
                         single[start[2] + k * step[2]]));
        CHECK_OK(add_batch(eid, n, NULL, BUNDLEGEN_STRIDE(&batched[start[0]], 4 * step[0]),
                           BUNDLEGEN_STRIDE(&batched[start[1]], 4 * step[1]),
                           BUNDLEGEN_STRIDE(&batched[start[2]], 4 * step[2])));
        CHECK_OK(memcmp(batched, single, sizeof single));
    }
}
