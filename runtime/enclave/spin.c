#include "enclave/spin.h"

#include "base/atomic.h"
#include "base/bytes.h"
#include "base/size.h"
#include "enclave/host_regions.h"
#include "include/bundlegen_enclave.h"
#include "port/port.h"

#define BUNDLEGEN_SPIN_THREADS 128 /* further TCSs sleep and wake as without the mark */
#define BUNDLEGEN_SPIN_MOST_PAUSES 65536

/* In longest spins: what a sleep and its wake-up are worth, and what a sleep without a spin earns.
 */
#define BUNDLEGEN_SPIN_GAIN_SHARE 16
#define BUNDLEGEN_SPIN_RECOVERY_SHARE 512
#define BUNDLEGEN_SPIN_MOST_DEBT 6

/* A semaphore for one TCS, in front of the host's. */
typedef struct {
    int count; /* of wake-ups that have not been taken; -1 while the thread sleeps or is about to */
    uint64_t spun, slept; /* only its own thread writes these */
} __attribute__((aligned(BUNDLEGEN_CACHE_LINE))) bundlegen_spin_event;

static bundlegen_spin_event bundlegen_spin_events[BUNDLEGEN_SPIN_THREADS];
/* A name is never taken out, so a waker and a waiter always agree on its event, or on none. */
static const void *bundlegen_spin_names[BUNDLEGEN_SPIN_THREADS];

/*
 * The pauses that spinning has lately cost, less those that it saved. It is one for all threads,
 * since two that hand a lock to and fro get out of their sleeps only if both spin. A lost update
 * does no harm.
 */
static struct {
    uint64_t pauses;
    bundlegen_bool is_resting;
} BUNDLEGEN_CACHE_ALIGNED bundlegen_spin_debt;

static bundlegen_spin_event *bundlegen_spin_find(const void *thread)
{
    size_t index = bundlegen_bytes_mix(0, (uintptr_t)thread);
    for (size_t tries = 0; thread && tries < BUNDLEGEN_SPIN_THREADS; tries++, index++) {
        const void **place = &bundlegen_spin_names[index % BUNDLEGEN_SPIN_THREADS];
        const void *name = BUNDLEGEN_LOAD(*place);
        if (!name && __atomic_compare_exchange_n(place, &name, thread, 0, __ATOMIC_RELAXED,
                                                 __ATOMIC_RELAXED))
            name = thread;
        if (name == thread)
            return &bundlegen_spin_events[index % BUNDLEGEN_SPIN_THREADS];
    }
    return NULL;
}

static uint64_t bundlegen_spin_longest(void)
{
    return bundlegen_size_min(bundlegen_host_regions_get()->lock_pauses,
                              BUNDLEGEN_SPIN_MOST_PAUSES);
}

static bundlegen_bool bundlegen_spin_pays(void)
{
    return bundlegen_spin_longest() && !BUNDLEGEN_LOAD(bundlegen_spin_debt.is_resting);
}

static void bundlegen_spin_account(uint64_t spent, uint64_t earned)
{
    uint64_t before = BUNDLEGEN_LOAD(bundlegen_spin_debt.pauses);
    uint64_t debt = before + spent - bundlegen_size_min(before + spent, earned);
    if (debt == before)
        return;
    uint64_t limit = BUNDLEGEN_SPIN_MOST_DEBT * bundlegen_spin_longest();
    bundlegen_bool was_resting = BUNDLEGEN_LOAD(bundlegen_spin_debt.is_resting);
    BUNDLEGEN_STORE(bundlegen_spin_debt.pauses, debt);
    BUNDLEGEN_STORE(bundlegen_spin_debt.is_resting, debt > (was_resting ? limit / 2 : limit));
}

static void bundlegen_spin_for_wake_up(const bundlegen_spin_event *event)
{
    uint64_t longest = bundlegen_spin_longest(), spent = 0;
    if (!bundlegen_spin_pays()) {
        bundlegen_spin_account(0, longest / BUNDLEGEN_SPIN_RECOVERY_SHARE + 1);
        return;
    }
    for (; spent < longest && BUNDLEGEN_LOAD(event->count) <= 0; spent++)
        bundlegen_port_pause();
    bundlegen_spin_account(spent, spent < longest ? longest / BUNDLEGEN_SPIN_GAIN_SHARE : 0);
}

/* Takes a wake-up, or else gives 1: the thread must then sleep, and will be woken by an ocall. */
static bundlegen_bool bundlegen_spin_must_sleep(bundlegen_spin_event *event)
{
    if (!event)
        return 1;
    bundlegen_spin_for_wake_up(event);
    /* Acquires what the waker has done from bundlegen_spin_must_wake. */
    bundlegen_bool sleeps = __atomic_fetch_sub(&event->count, 1, __ATOMIC_ACQUIRE) <= 0;
    BUNDLEGEN_INCREMENT(*(sleeps ? &event->slept : &event->spun));
    return sleeps;
}

/* The host may end a sleep that nobody has woken. The SDK's locks then look, and wait again. */
static sgx_status_t bundlegen_spin_end_sleep(bundlegen_spin_event *event, sgx_status_t status)
{
    int sleeping = -1;
    /* Acquires what the waker has done from bundlegen_spin_must_wake. */
    if (event)
        __atomic_compare_exchange_n(&event->count, &sleeping, 0, 0, __ATOMIC_ACQUIRE,
                                    __ATOMIC_ACQUIRE);
    return status;
}

/* Gives a wake-up, and says whether it takes an ocall too. */
static bundlegen_bool bundlegen_spin_must_wake(const void *waiter)
{
    bundlegen_spin_event *event = bundlegen_spin_find(waiter);
    /* Releases what this thread has done to bundlegen_spin_must_sleep. */
    return !event || __atomic_fetch_add(&event->count, 1, __ATOMIC_RELEASE) < 0;
}

static sgx_status_t bundlegen_spin_succeed(int *result)
{
    if (result)
        *result = 0;
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_spin_wait(const bundlegen_spin_ocalls *ocalls,
                                                    int *result, const void *self)
{
    bundlegen_spin_event *event = bundlegen_spin_find(self);
    if (!bundlegen_spin_must_sleep(event))
        return bundlegen_spin_succeed(result);
    return bundlegen_spin_end_sleep(event, ocalls->wait(result, self));
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_spin_set(const bundlegen_spin_ocalls *ocalls, int *result,
                                                   const void *waiter)
{
    return bundlegen_spin_must_wake(waiter) ? ocalls->set(result, waiter)
                                            : bundlegen_spin_succeed(result);
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_spin_setwait(const bundlegen_spin_ocalls *ocalls,
                                                       int *result, const void *waiter,
                                                       const void *self)
{
    if (!bundlegen_spin_must_wake(waiter))
        return bundlegen_spin_wait(ocalls, result, self);
    if (bundlegen_spin_pays()) {
        BUNDLEGEN_TRY(ocalls->set(result, waiter));
        return bundlegen_spin_wait(ocalls, result, self);
    }
    bundlegen_spin_event *event = bundlegen_spin_find(self);
    if (!bundlegen_spin_must_sleep(event))
        return ocalls->set(result, waiter);
    return bundlegen_spin_end_sleep(event, ocalls->setwait(result, waiter, self));
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_spin_set_multiple(const bundlegen_spin_ocalls *ocalls,
                                                            int *result, const void **waiters,
                                                            size_t total)
{
    const void *sleepers[32];
    size_t count = 0;
    if (!waiters)
        return ocalls->set_multiple(result, waiters, total);
    sgx_status_t status = bundlegen_spin_succeed(result);
    for (size_t i = 0; i < total && status == SGX_SUCCESS; i++) {
        if (bundlegen_spin_must_wake(waiters[i]))
            sleepers[count++] = waiters[i];
        if (count == sizeof sleepers / sizeof *sleepers || (count && i == total - 1)) {
            status = ocalls->set_multiple(result, sleepers, count);
            count = 0;
        }
    }
    return status;
}

BUNDLEGEN_PUBLIC bundlegen_wait_counters bundlegen_spin_counters(void)
{
    bundlegen_wait_counters sum = {0, 0};
    for (size_t i = 0; i < BUNDLEGEN_SPIN_THREADS; i++) {
        sum.spun += BUNDLEGEN_LOAD(bundlegen_spin_events[i].spun);
        sum.slept += BUNDLEGEN_LOAD(bundlegen_spin_events[i].slept);
    }
    return sum;
}
