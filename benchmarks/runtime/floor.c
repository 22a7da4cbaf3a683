#define _GNU_SOURCE
#include "floor.h"

#include <pthread.h>
#include <sched.h>
#include <time.h>

#include "measure.h"

#define TRIPS 500UL

static struct {
    _Alignas(128) unsigned long turn;
    _Alignas(128) unsigned long ticket; /* stays with the thread that answers */
    _Alignas(128) floors result;
} lines;
static cpu_set_t allowed;

static unsigned long next_turn(unsigned long turn)
{
    return turn + 1;
}

static unsigned long (*volatile answer)(unsigned long) = next_turn;

static void pin(unsigned long side)
{
    cpu_set_t own;
    CPU_ZERO(&own);
    for (unsigned long cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && seen++ == side)
            CPU_SET(cpu, &own);
    insist(sched_setaffinity(0, sizeof own, &own) == 0, "the benchmarks need two CPUs");
}

static void await_turn(unsigned long turn)
{
    while (__atomic_load_n(&lines.turn, __ATOMIC_ACQUIRE) != turn)
        __builtin_ia32_pause();
}

static double time_trips(unsigned long first)
{
    double start = now_ns();
    for (unsigned long trip = first; trip < first + TRIPS; trip++) {
        __atomic_store_n(&lines.turn, 2 * trip + 1, __ATOMIC_RELEASE);
        await_turn(2 * trip + 2);
    }
    return (now_ns() - start) / TRIPS;
}

static void *ask(void *unused)
{
    pin(0);
    time_trips(0);
    lines.result.bare = time_trips(TRIPS);
    lines.result.safe = time_trips(2 * TRIPS);
    return unused;
}

static void *reply(void *unused)
{
    pin(1);
    for (unsigned long trip = 0; trip < 3 * TRIPS; trip++) {
        unsigned long turn = 2 * trip + 1, claimed = lines.ticket;
        await_turn(turn);
        if (trip < 2 * TRIPS) {
            __atomic_store_n(&lines.turn, turn + 1, __ATOMIC_RELEASE);
        } else if (__atomic_compare_exchange_n(&lines.ticket, &claimed, turn, 0, __ATOMIC_ACQ_REL,
                                               __ATOMIC_ACQUIRE)) {
            __builtin_ia32_lfence();
            __atomic_store_n(&lines.turn, answer(turn), __ATOMIC_RELEASE);
        }
    }
    return unused;
}

floors measure_floors(void)
{
    pthread_t asker, replier;
    if (!CPU_COUNT(&allowed))
        sched_getaffinity(0, sizeof allowed, &allowed);
    lines.turn = 0;
    nanosleep(&(struct timespec){0, 300000}, NULL); /* until any worker has gone to sleep */
    insist(pthread_create(&asker, NULL, ask, NULL) == 0, "pthread_create");
    insist(pthread_create(&replier, NULL, reply, NULL) == 0, "pthread_create");
    pthread_join(asker, NULL);
    pthread_join(replier, NULL);
    return lines.result;
}
