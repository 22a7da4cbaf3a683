#include <errno.h>

#include "ocall_caches_u.h"

#include "cases.h"

static long values[8] = {100, 101, 102, 103, 104, 105, 106, 107};
static int calls;

static void count(void)
{
    __atomic_fetch_add(&calls, 1, __ATOMIC_SEQ_CST);
}

int count_calls(void)
{
    return __atomic_exchange_n(&calls, 0, __ATOMIC_SEQ_CST);
}

long get(int key)
{
    count();
    return __atomic_load_n(&values[key], __ATOMIC_SEQ_CST);
}

long get_fifo(int key)
{
    return get(key);
}

int fail(int code)
{
    count();
    errno = code;
    return -1;
}

int look_up(const char *name, char *value, size_t room)
{
    size_t length = strlen(name) < room ? strlen(name) : room;
    count();
    memcpy(value, name, length);
    value[0] = 'A';
    return (int)length;
}

int is_null(const void *data, size_t n)
{
    (void)n;
    count();
    return !data;
}

void put(int key, long value)
{
    __atomic_store_n(&values[key], value, __ATOMIC_SEQ_CST);
}

void put_silently(int key, long value)
{
    put(key, value);
}

void remove_value(long value)
{
    for (int key = 0; key < 8; key++)
        if (values[key] == value)
            values[key] = 0;
}

void rename_one(const char *name)
{
    (void)name;
}

CASE(hits_and_policies)
{
    CHECK_OK(run_case(eid, "hits", 0));
}

CASE(g1_errno_and_buffers)
{
    CHECK_OK(run_case(eid, "buffers", 0));
}

CASE(g1_every_way_to_write_invalidates)
{
    CHECK_OK(run_case(eid, "writes", 0));
}

CASE(a_stale_hit_is_found_on_request)
{
    setenv("BUNDLEGEN_VERIFY_CACHE", "1", 1);
    CHECK_OK(run_case(eid, "stale", 0));
}

static void *race(void *index)
{
    CHECK_OK(run_case(eid, "race", (int)(uintptr_t)index));
    return NULL;
}

CASE(g1_threads_never_get_an_old_value)
{
    on_threads(3, race);
}
