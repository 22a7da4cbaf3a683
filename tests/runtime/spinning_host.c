#define _GNU_SOURCE
#include <sched.h>

#include "spinning_u.h"

#include "cases.h"

static int thread_count;

void nap(void)
{
    sleep_ms(1);
}

static void *add_many(void *unused)
{
    CHECK_OK(add_under_lock(eid, NULL, 3000));
    return unused;
}

static void *take_many_turns(void *index)
{
    CHECK_OK(take_turns(eid, (int)(uintptr_t)index, thread_count, 300));
    return NULL;
}

/* A lost wake-up would hang this. Gives the waits that ended without an ocall. */
static uint64_t contend(void)
{
    static long rounds;
    long total = 0;
    uint64_t spun = 0, slept = 0;
    for (thread_count = 2; thread_count <= 6; thread_count += 4) {
        on_threads((uintptr_t)thread_count, add_many);
        on_threads((uintptr_t)thread_count, take_many_turns);
    }
    CHECK_OK(add_under_lock(eid, &total, 1));
    rounds++;
    CHECK_EQ(total, rounds * (8 * 3000 + 1));
    CHECK_OK(count_waits(eid, &spun, &slept));
    CHECK(slept > 0);
    return spun;
}

CASE(g7_no_wake_up_is_lost)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    /* A spin succeeds only while two threads run at once, which a busy machine may put off. */
    for (int tries = 1; contend() == 0 && CPU_COUNT(&cpus) > 1; tries++)
        CHECK(tries < 50);
}

CASE(g7_no_wake_up_is_lost_on_one_cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    CHECK_OK(sched_setaffinity(0, sizeof cpus, &cpus));
    contend();
}

static void *write_and_read_many(void *unused)
{
    CHECK_OK(write_and_read(eid, NULL, 2000));
    return unused;
}

CASE(g7_no_wake_up_is_lost_with_an_rwlock)
{
    long total = 0;
    on_threads(2, write_and_read_many);
    on_threads(6, write_and_read_many);
    CHECK_OK(write_and_read(eid, &total, 1));
    CHECK_EQ(total, 8 * 2000 + 1);
}
