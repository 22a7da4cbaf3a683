/* With the generated file itself, to reach the hash and the cache's memory. */
#include "caches_u.c"

#include "cases.h"

/* Two keys with the same hash. */
#define TWIN_A 15419814469551U
#define TWIN_B 25629622559900U

static int run_count(void)
{
    int count = 0;
    CHECK_OK(runs(eid, &count));
    return count;
}

/* Whether the call was answered from the cache. */
#define HITS(call)                                                                                 \
    ({                                                                                             \
        int before = run_count();                                                                  \
        CHECK_OK(call);                                                                            \
        run_count() == before;                                                                     \
    })

void call_back(uint32_t key, int value)
{
    int seen;
    CHECK_OK(set(eid, key, value));
    CHECK_OK(get(eid, &seen, key));
    CHECK_EQ(seen, value);
}

CASE(a_hit_stays_outside_and_each_enclave_has_its_own)
{
    int value;
    CHECK_OK(set(eid, 1, 10));
    CHECK_OK(get(eid, &value, 1));
    bundlegen_counters before = bundlegen_ecall_counters(eid);
    CHECK_OK(get(eid, &value, 1));
    bundlegen_counters after = bundlegen_ecall_counters(eid);
    CHECK(value == 10 && before.switchless + before.fallback == after.switchless + after.fallback);
    CHECK(get_cache_counters(eid).hits == 1 && get_cache_counters(eid).misses == 1);

    sgx_enclave_id_t other = create_enclave(ENCLAVE_PATH);
    CHECK_OK(get(other, &value, 1));
    CHECK_EQ(value, 0);
    CHECK_OK(sgx_destroy_enclave(other));
    CHECK_EQ(get(other, &value, 1), SGX_ERROR_INVALID_ENCLAVE_ID);
}

CASE(policies)
{
    const uint32_t keys[] = {1, 2, 3, 4, 1, 5};
    for (int i = 0; i < 6; i++) {
        CHECK_OK(get_fifo(eid, NULL, keys[i]));
        CHECK_OK(get_lru(eid, NULL, keys[i]));
    }
    CHECK(HITS(get_fifo(eid, NULL, 2)) && !HITS(get_fifo(eid, NULL, 1)));
    CHECK(HITS(get_lru(eid, NULL, 1)) && !HITS(get_lru(eid, NULL, 2)));
    CHECK_EQ(get_lru_cache_counters(eid).evictions, 2);
}

CASE(the_whole_capacity_is_usable_and_keys_are_compared_in_full)
{
    uint64_t result;
    for (int shift = 0; shift <= 48; shift += 16)
        for (int pass = 0; pass < 2; pass++) {
            uint64_t hits = echo_cache_counters(eid).hits;
            for (uint64_t i = 1; i <= 4096; i++) {
                CHECK_OK(echo(eid, &result, i << shift));
                CHECK_EQ(result, i << shift);
            }
            if (!shift)
                CHECK_EQ(echo_cache_counters(eid).hits - hits, 4096 * pass);
        }
    CHECK_EQ(bundlegen_cache_layout_hash(&bundlegen_function_of_echo, (uint64_t[]){0, TWIN_A}, 2),
             bundlegen_cache_layout_hash(&bundlegen_function_of_echo, (uint64_t[]){0, TWIN_B}, 2));
    for (int i = 0; i < 4; i++) {
        CHECK_OK(echo(eid, &result, i % 2 ? TWIN_A : TWIN_B));
        CHECK_EQ(result, i % 2 ? TWIN_A : TWIN_B);
    }
}

CASE(strings_outputs_and_large_entries)
{
    char text[1000] = "......", name[] = "abc";
    CHECK(!HITS(by_name(eid, NULL, "abc", NULL, 5)));
    CHECK(!HITS(by_name(eid, NULL, "abc", text, 5)) && !HITS(by_name(eid, NULL, "abd", text, 5)));
    strcpy(text, "......");
    CHECK(HITS(by_name(eid, NULL, name, text, 5)));
    CHECK_OK(strcmp(text, "aaa..."));
    CHECK_OK(rename_one(eid, name));
    CHECK(!HITS(by_name(eid, NULL, "abc", text, 5)) && text[0] == 'b');
    CHECK(HITS(by_name(eid, NULL, "abd", text, 5)));

    char large[600] = "";
    memset(large, 'x', sizeof large - 1);
    for (int i = 0; i < 2; i++)
        CHECK(!HITS(by_name(eid, NULL, large, text, 5)) &&
              !HITS(by_name(eid, NULL, large + 200, text, 400)));
}

CASE(padding_hides_no_entry_from_an_invalidation)
{
    struct padded dirty, clean = {0};
    memset(&dirty, 0xff, sizeof dirty);
    dirty.tag = 0, dirty.id = 0;
    CHECK_OK(by_padded(eid, NULL, dirty));
    CHECK_OK(by_dense(eid, NULL, (struct dense){1, 2}));
    CHECK_OK(by_dense(eid, NULL, (struct dense){1, 3}));
    CHECK_OK(touch(eid, clean, (struct dense){1, 2}));
    CHECK(!HITS(by_padded(eid, NULL, dirty)) && !HITS(by_dense(eid, NULL, (struct dense){1, 2})));
    CHECK(HITS(by_dense(eid, NULL, (struct dense){1, 3})));
}

CASE(an_invalidation_spares_other_entries)
{
    for (uint32_t key = 0; key < 3; key++) {
        CHECK_OK(set(eid, key, (int)key + 10));
        CHECK_OK(get(eid, NULL, key));
        CHECK_OK(cell(eid, NULL, key, 5));
    }
    CHECK_OK(set(eid, 0, 1));
    CHECK(HITS(cell(eid, NULL, 1, 5)) && !HITS(cell(eid, NULL, 0, 5)));
    CHECK_OK(replace(eid, 11, 2));
    CHECK_EQ(get_cache_counters(eid).invalidations, 2);
    CHECK(HITS(get(eid, NULL, 2)) && !HITS(get(eid, NULL, 1)) && !HITS(get(eid, NULL, 0)));
}

static void write_somehow(uint64_t way, uint32_t key, int value)
{
    sgx_status_t status = SGX_SUCCESS;
    bundlegen_stream *stream;
    switch (way) {
    case 0:
        CHECK_OK(set(eid, key, value));
        break;
    case 1:
        CHECK_OK(set_next(eid, NULL, value));
        break;
    case 2:
        CHECK_OK(replace(eid, (int)key % 10, value));
        break;
    case 3:
        CHECK_OK(set_by_hand(eid, key, value));
        break;
    case 4:
        CHECK_OK(set_from_an_ocall(eid, key, value));
        break;
    case 5:
        CHECK_OK(set_batch(eid, 2, NULL, BUNDLEGEN_EACH(((uint32_t[]){key, key ^ 1})),
                           BUNDLEGEN_SAME(&value)));
        break;
    case 6:
        CHECK_EQ(set_and_fail(eid, NULL, key, value, 0), BUNDLEGEN_ERROR_CHECK_FAILED);
        break;
    case 7:
        BUNDLEGEN_GRAPH (g, eid, &status) {
            set_node(g, &key, &value);
            BUNDLEGEN_ASSERT(g, BUNDLEGEN_VALUE(g, 0));
        }
        CHECK_EQ(status, BUNDLEGEN_ERROR_CHECK_FAILED);
        break;
    default:
        CHECK_OK(bundlegen_stream_open(eid, &stream));
        CHECK_OK(set_async(stream, NULL, key, value));
        CHECK_OK(bundlegen_stream_close(stream));
    }
}

CASE(random_reads_and_writes_equal_an_uncached_run)
{
    uint64_t seed = 7;
    for (int step = 0; step < 6000; step++) {
        uint32_t key = (uint32_t)next_random(&seed) % (step % 3 ? 12 : 128);
        int truth, value;
        if (next_random(&seed) % 5 == 0)
            write_somehow(next_random(&seed) % 9, key, (int)(next_random(&seed) % 10));
        CHECK_OK(peek(eid, &truth, key));
        CHECK_OK(get(eid, &value, key));
        CHECK_EQ(value, truth);
        CHECK_OK(cell(eid, &value, key, (uint32_t)step % 2));
        CHECK_EQ(value, truth + step % 2);
        CHECK_OK(total(eid, &value));
        CHECK_OK(total_batch(eid, 1, NULL, BUNDLEGEN_SAME(&truth)));
        CHECK_EQ(value, truth);
    }
    bundlegen_cache_counters counters = get_cache_counters(eid);
    CHECK(counters.hits > 1000 && counters.evictions && counters.invalidations);
    CHECK_OK(bundlegen_request_audit(eid));
}

static int published[4], writers_left = 2;

static void *read_or_write(void *index)
{
    uint32_t own = (uint32_t)(uintptr_t)index;
    for (int value = 1; own < 2 && value <= 3000; value++) {
        CHECK_OK(set(eid, own, value));
        __atomic_store_n(&published[own], value, __ATOMIC_SEQ_CST);
    }
    if (own < 2)
        __atomic_sub_fetch(&writers_left, 1, __ATOMIC_SEQ_CST);
    for (uint32_t i = 0; __atomic_load_n(&writers_left, __ATOMIC_SEQ_CST); i++) {
        int least = __atomic_load_n(&published[i % 2], __ATOMIC_SEQ_CST), value;
        CHECK_OK(i % 4 < 2 ? get(eid, &value, i % 2) : cell(eid, &value, i % 2, 0));
        CHECK(value >= least);
        if (i % 64 == 0)
            CHECK_OK(get(eid, NULL, 2 + i / 64 % 100));
        if (i % 1024 == 0)
            CHECK_OK(bundlegen_request_audit(eid));
    }
    return NULL;
}

CASE(no_read_is_stale_and_no_audit_fails_under_load)
{
    on_threads(4, read_or_write);
    CHECK_EQ(get_cache_counters(eid).failed_audits + cell_cache_counters(eid).failed_audits, 0);
}

static int gate;

static void *read_slowly(void *unused)
{
    CHECK_OK(slow_get(eid, NULL, &gate));
    return unused;
}

CASE(a_slow_miss_does_not_store_what_was_overtaken)
{
    int value;
    pthread_t reader = start_thread(read_slowly, 0);
    AWAIT(__atomic_load_n(&gate, __ATOMIC_SEQ_CST));
    CHECK_OK(set(eid, 0, 5));
    __atomic_store_n(&gate, 2, __ATOMIC_SEQ_CST);
    pthread_join(reader, NULL);
    CHECK_OK(slow_get(eid, &value, &gate));
    CHECK_EQ(value, 5);
}

/* The words of get's entry for a key: its version, its mark of use, and its frame. */
static bundlegen_word *entry_of(uint32_t key)
{
    bundlegen_word frame = (uint64_t)key << 32, record;
    bundlegen_cache *cache = bundlegen_thread_find()->callers->caches[0].cache;
    return &bundlegen_cache_search_find(&bundlegen_function_of_get, cache, &frame, 1, &record, 1)
                .entry->version;
}

CASE(the_audit_catches_a_changed_a_removed_and_a_replayed_entry)
{
    int value, count;
    CHECK_OK(alarms(eid, &count));
    for (int attack = 0; attack < 4; attack++) {
        CHECK_OK(set(eid, 77, 0x7e57 + attack));
        CHECK_OK(get(eid, &value, 77));
        AWAIT(!bundlegen_ecall_counters(eid).workers);
        bundlegen_word *entry = entry_of(77), version = entry[0];
        if (attack == 2)
            CHECK_OK(set(eid, 77, 1));
        __atomic_store_n(&entry[0], attack == 1 ? 0 : version, __ATOMIC_RELAXED);
        __atomic_store_n(&entry[2], entry[2] + (attack == 0 || attack == 3), __ATOMIC_RELAXED);
        if (attack == 0) /* nobody asks */
            while (!get_cache_counters(eid).failed_audits)
                CHECK_OK(peek(eid, NULL, 0));
        else if (attack == 3) /* it would hide from an invalidation by value */
            CHECK_OK(replace(eid, value, 3));
        else
            bundlegen_request_audit(eid);
        CHECK_EQ(get_cache_counters(eid).failed_audits, attack + 1);
        CHECK(!HITS(get(eid, &value, 77)));
        CHECK_OK(bundlegen_request_audit(eid));
    }
    CHECK_OK(alarms(eid, &count));
    CHECK_EQ(count, 4);
}

CASE(a_missed_writer)
{
    int value;
    int verifies = getenv("BUNDLEGEN_VERIFY_CACHE") != NULL;
    CHECK_OK(get(eid, &value, 1));
    CHECK_OK(get(eid, &value, 1));
    CHECK_OK(set_secretly(eid, 1, 9));
    for (int i = 0; i < 2; i++) {
        CHECK_OK(get(eid, &value, 1));
        CHECK_EQ(value, verifies ? 9 : 0);
    }
    CHECK_EQ(get_cache_counters(eid).stale, verifies);
}

CASE(without_heap_nothing_is_cached_and_after_a_crash_nothing_hits)
{
#if ON_SIMULATOR
    CHECK_OK(bundlegen_sim_limit_allocations(eid, 0));
    CHECK(!HITS(get(eid, NULL, 1)) && !HITS(get(eid, NULL, 1)));
    CHECK_OK(bundlegen_sim_limit_allocations(eid, BUNDLEGEN_SIM_NO_LIMIT));
    CHECK(!HITS(get(eid, NULL, 1)) && HITS(get(eid, NULL, 1)));
    CHECK_OK(bundlegen_sim_crash_enclave(eid));
    CHECK_EQ(peek(eid, NULL, 1), SGX_ERROR_ENCLAVE_CRASHED);
    CHECK_EQ(get(eid, NULL, 1), SGX_ERROR_ENCLAVE_CRASHED);
#endif
}
