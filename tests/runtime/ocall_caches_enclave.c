#include <errno.h>
#include <string.h>

#include "check.h"
#include "ocall_caches_t.h"

static long got(int key)
{
    long value = -1;
    CHECK_OK(get(&value, key));
    return value;
}

/* The memoized ocalls that have reached the host since the last time. */
static int crossed(void)
{
    int count = -1;
    CHECK_OK(count_calls(&count));
    return count;
}

static void hits_and_policies(void)
{
    static const int keys[] = {0, 1, 2, 3, 0, 4, 0, 1};
    long value;
    for (size_t i = 0; i < 8; i++)
        CHECK_EQ(got(keys[i]), 100 + keys[i]);
    CHECK_EQ(crossed(), 6);
    for (size_t i = 0; i < 8; i++)
        CHECK(!get_fifo(&value, keys[i]) && value == 100 + keys[i]);
    CHECK_EQ(crossed(), 7);
    bundlegen_cache_counters counters = get_cache_counters();
    CHECK(counters.hits == 2 && counters.misses == 6 && counters.evictions == 2);
}

static void errno_and_buffers(void)
{
    static char large[600];
    for (int round = 0, result; round < 3; round++) {
        char value[8] = "???????";
        errno = 0;
        CHECK(!fail(&result, 7) && result == -1 && errno == 7);
        CHECK(!look_up(&result, "abc", value, 8) && result == 3 && !strcmp(value, "Abc????"));
        CHECK(!look_up(&result, "abd", value, 2) && result == 2 && !strcmp(value, "Abc????"));
        CHECK(!is_null(&result, NULL, 0) && result == 1);
        CHECK_EQ(crossed(), round ? 0 : 4);
        CHECK(!is_null(&result, value, 0) && result == 0);
        CHECK(!is_null(&result, large, sizeof large) && result == 0);
        CHECK_EQ(crossed(), 2);
        CHECK_EQ(is_null(&result, large, SIZE_MAX), SGX_ERROR_INVALID_PARAMETER);
    }
    char value[8];
    int result;
    CHECK_OK(rename_one("abc"));
    CHECK(!look_up(&result, "abd", value, 2) && !crossed());
    CHECK(!look_up(&result, "abc", value, 8) && crossed() == 1);
}

static void every_way_to_write(void)
{
    int key = 1;
    long value = 3;
    bundlegen_stream *stream;
    CHECK(got(1) == 101 && got(2) == 102 && crossed() == 2);
    CHECK(!put(1, 2) && got(1) == 2 && got(2) == 102 && crossed() == 1);
    CHECK(!remove_value(2) && got(1) == 0 && got(2) == 102 && crossed() == 1);
    CHECK(!put_batch(1, NULL, BUNDLEGEN_SAME(&key), BUNDLEGEN_SAME(&value)) && got(1) == 3);
    CHECK(got(2) == 102 && !put_two(1, 4) && got(1) == 4 && got(2) == 4);
    CHECK(!bundlegen_stream_open(&stream) && !put_async(stream, NULL, 1, 5));
    CHECK(!bundlegen_stream_close(stream) && got(1) == 5);
    CHECK(!put_silently(1, 6) && got(1) == 5);
    get_invalidate(1);
    CHECK(got(1) == 6 && !put_silently(1, 7));
    get_invalidate_all();
    CHECK_EQ(got(1), 7);
}

/* Each thread counts its own key up, and reads all others. The keys outnumber the entries. */
static void race(int own)
{
    long seen[8] = {0};
    for (long value = 1000; value < 1600; value++) {
        CHECK(!put(own, value) && got(own) == value);
        for (int key = 0; key < 6; key++) {
            long now = got(key);
            CHECK(now >= seen[key] - 1 && (now >= 1000 || now == 100 + key));
            seen[key] = now;
        }
    }
}

void run_case(const char *name, int argument)
{
    if (!strcmp(name, "hits"))
        hits_and_policies();
    else if (!strcmp(name, "buffers"))
        errno_and_buffers();
    else if (!strcmp(name, "writes"))
        every_way_to_write();
    else if (!strcmp(name, "stale"))
        CHECK(got(1) == 101 && !put_silently(1, 5) && got(1) == 5 &&
              get_cache_counters().stale == 1);
    else
        race(argument);
}
