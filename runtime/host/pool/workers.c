#include "host/pool/workers.h"

#include "host/pool/placement.h"
#include "host/session.h"
#include "host/thread.h"
#include "port/host_signals.h"
#include "transport/mailbox.h"

#define BUNDLEGEN_WORKER_IDLE_LIFE BUNDLEGEN_SECOND /* asleep, before its thread ends */

/* Where Linux keeps moving a worker away, it has its reasons. */
#define BUNDLEGEN_PLACEMENT_PERIOD (100 * BUNDLEGEN_MILLISECOND)

#define BUNDLEGEN_WORKERS_ALIVE                                                                    \
    (BUNDLEGEN_WORKERS_AWAKE | BUNDLEGEN_WORKER_ASLEEP | BUNDLEGEN_WORKER_LEAVING |                \
     BUNDLEGEN_WORKER_ENDING)

unsigned long bundlegen_libc_self(void) __asm__("pthread_self");

static size_t bundlegen_workers_index(const bundlegen_worker *worker)
{
    return (size_t)(worker - worker->pool->workers);
}

static uint64_t bundlegen_workers_channels(const bundlegen_worker *worker)
{
    const bundlegen_channel_memory *shared = worker->pool->channels.shared;
    return BUNDLEGEN_LOAD(shared->worker_channels[bundlegen_workers_index(worker)]);
}

static void bundlegen_workers_signal(bundlegen_worker *worker)
{
    BUNDLEGEN_ADD(worker->wake_count, 1);
    bundlegen_system_futex_wake(&worker->wake_count);
}

/* Whether it is the calling thread, or waits for the ocall that the calling thread is in. */
static BUNDLEGEN_LOCKED bundlegen_bool bundlegen_workers_is_ours(const bundlegen_worker *worker)
{
    const bundlegen_channels *channels = &worker->pool->channels;
    const bundlegen_slot *awaited = BUNDLEGEN_LOAD(worker->awaited);
    if (!awaited)
        return worker->thread.handle == bundlegen_libc_self();
    /* Once it has been answered, it may still be asleep, but it is about to go on. */
    unsigned kind = bundlegen_wire_kind(BUNDLEGEN_LOAD(awaited->header));
    if (kind == BUNDLEGEN_HOME_RETURN || kind == BUNDLEGEN_HOME_NESTED ||
        kind == BUNDLEGEN_HOME_ABANDON)
        return 0;
    size_t channel = bundlegen_channels_find_mailbox(channels, awaited);
    return channels->uses[channel].thread == bundlegen_thread_find();
}

BUNDLEGEN_INTERNAL unsigned bundlegen_workers_count(const bundlegen_pool *pool, unsigned states)
{
    unsigned count = 0;
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++) {
        const bundlegen_worker *worker = &pool->workers[i];
        if (worker->state & states && !bundlegen_workers_is_ours(worker))
            count++;
    }
    return count;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_workers_are_serving(const bundlegen_pool *pool)
{
    return bundlegen_workers_count(pool, BUNDLEGEN_WORKER_SERVING | BUNDLEGEN_WORKER_LEAVING |
                                             BUNDLEGEN_WORKER_DETACHED) != 0;
}

/* Tells callers which channels have a worker. */
static BUNDLEGEN_LOCKED void bundlegen_workers_publish(bundlegen_pool *pool)
{
    uint64_t served = 0;
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++)
        if (pool->workers[i].state & BUNDLEGEN_WORKERS_AWAKE)
            served |= bundlegen_workers_channels(&pool->workers[i]);
    bundlegen_channels_set(&pool->channels.shared->served_channels, served);
}

BUNDLEGEN_INTERNAL void bundlegen_workers_assign(bundlegen_pool *pool)
{
    uint64_t shares[BUNDLEGEN_MAX_WORKERS] = {0};
    size_t count = pool->tuner.workers, turn = 0;
    for (size_t channel = 0; count && channel < BUNDLEGEN_CHANNELS; channel++)
        if (pool->channels.active & bundlegen_wire_channel_bit(channel))
            shares[turn++ % count] |= bundlegen_wire_channel_bit(channel);
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++)
        bundlegen_channels_set(&pool->channels.shared->worker_channels[i], shares[i]);
    bundlegen_workers_publish(pool);
}

static BUNDLEGEN_LOCKED void bundlegen_workers_cap(bundlegen_pool *pool, unsigned count,
                                                   bundlegen_trace_reason reason)
{
    bundlegen_pool_set_tuner(pool, bundlegen_tuner_cap(pool->tuner, count, bundlegen_system_now()));
    pool->ceiling_reason = reason;
    BUNDLEGEN_STORE(pool->reason, reason);
}

static bundlegen_bool bundlegen_workers_has_backlog(const bundlegen_worker *worker)
{
    uint64_t rings = bundlegen_workers_channels(worker) & BUNDLEGEN_ALL_RINGS;
    for (; rings; rings &= rings - 1) {
        const bundlegen_ring *ring =
            bundlegen_channels_ring(&worker->pool->channels, (size_t)__builtin_ctzll(rings));
        if (bundlegen_channels_last_submitted(ring) > BUNDLEGEN_LOAD(ring->ticket) / 2)
            return 1;
    }
    return 0;
}

/* Sleeps outside the enclave until there is work. Gives 0 if the worker is to end. */
static BUNDLEGEN_RELOCKS bundlegen_bool bundlegen_workers_await_work(bundlegen_worker *worker)
{
    uint64_t end_at = bundlegen_system_now() + BUNDLEGEN_WORKER_IDLE_LIFE;
    /* A submission pays for no fence, so one may cross a worker falling asleep: look again soon. */
    uint64_t time = BUNDLEGEN_MILLISECOND;
    while (worker->state & (BUNDLEGEN_WORKER_READY | BUNDLEGEN_WORKER_ASLEEP)) {
        if (!bundlegen_workers_channels(worker))
            worker->state = BUNDLEGEN_WORKER_ASLEEP;
        bundlegen_workers_publish(worker->pool);
        if (worker->state == BUNDLEGEN_WORKER_READY && !bundlegen_process.is_forking)
            return 1;
        if (bundlegen_system_now() >= end_at)
            break;
        int wake_count = BUNDLEGEN_LOAD(worker->wake_count);
        bundlegen_lock_drop();
        bundlegen_system_futex_wait(&worker->wake_count, wake_count, time);
        bundlegen_lock_take();
        time = BUNDLEGEN_WORKER_IDLE_LIFE;
        if (worker->state == BUNDLEGEN_WORKER_ASLEEP && bundlegen_workers_has_backlog(worker))
            worker->state = BUNDLEGEN_WORKER_READY;
    }
    return 0;
}

/* Near the caller of its first channel. */
static BUNDLEGEN_RELOCKS void bundlegen_workers_place(const bundlegen_worker *worker,
                                                      bundlegen_placer *placer)
{
    bundlegen_pool *pool = worker->pool;
    const bundlegen_channel_use *uses = pool->channels.uses;
    bundlegen_cpu first = uses[__builtin_ctzll(bundlegen_workers_channels(worker))].cpu;
    bundlegen_cpu_set callers = {{0}};
    for (uint64_t rest = pool->channels.active; rest; rest &= rest - 1)
        bundlegen_cpu_set_add(&callers, uses[__builtin_ctzll(rest)].cpu.number);
    unsigned workers = pool->tuner.workers;
    bundlegen_lock_drop();
    bundlegen_distance distance = bundlegen_placement_move(placer, first, &callers, workers);
    bundlegen_lock_take();
    pool->distance = distance;
}

static BUNDLEGEN_RELOCKS sgx_status_t bundlegen_workers_serve_once(bundlegen_worker *worker)
{
    bundlegen_pool *pool = worker->pool;
    bundlegen_bool is_idle = 0;
    worker->state = BUNDLEGEN_WORKER_SERVING;
    bundlegen_lock_drop();
    sgx_status_t status = pool->direction.serve(pool, bundlegen_workers_index(worker), &is_idle);
    bundlegen_lock_take();
    if (worker->state == BUNDLEGEN_WORKER_SERVING)
        worker->state = is_idle ? BUNDLEGEN_WORKER_ASLEEP : BUNDLEGEN_WORKER_READY;
    return status;
}

static BUNDLEGEN_RELOCKS sgx_status_t bundlegen_workers_run(bundlegen_worker *worker)
{
    bundlegen_placer placer = {0};
    uint64_t place_at = 0;
    while (bundlegen_workers_await_work(worker)) {
        uint64_t now = bundlegen_system_now();
        if (now < place_at) {
            BUNDLEGEN_TRY(bundlegen_workers_serve_once(worker));
        } else {
            bundlegen_workers_place(worker, &placer);
            place_at = now + BUNDLEGEN_PLACEMENT_PERIOD;
        }
    }
    worker->pool->distance = BUNDLEGEN_SAME_CACHE; /* the next may find more room */
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL void bundlegen_workers_finish(bundlegen_worker *worker, sgx_status_t status)
{
    bundlegen_pool *pool = worker->pool;
    bundlegen_bool is_detached = worker->state == BUNDLEGEN_WORKER_DETACHED;
    worker->state = is_detached ? BUNDLEGEN_WORKER_ABSENT : BUNDLEGEN_WORKER_ENDED;
    if (status == SGX_ERROR_OUT_OF_TCS || status == SGX_ERROR_OUT_OF_MEMORY)
        bundlegen_workers_cap(pool, bundlegen_workers_count(pool, BUNDLEGEN_WORKERS_ALIVE),
                              status == SGX_ERROR_OUT_OF_TCS ? BUNDLEGEN_REASON_NO_TCS
                                                             : BUNDLEGEN_REASON_NO_THREAD);
    else if (status != SGX_SUCCESS)
        bundlegen_session_mark_dead(pool->session, status);
    bundlegen_workers_publish(pool);
    bundlegen_session_release(pool->session);
}

static void *bundlegen_workers_main(void *argument)
{
    bundlegen_worker *worker = argument;
    bundlegen_system_become_worker();
    bundlegen_signals_set_mask(BUNDLEGEN_SIGNALS_FROM_OUTSIDE);
    bundlegen_lock_take();
    worker->thread.id = bundlegen_system_thread_id();
    bundlegen_thread *thread = bundlegen_thread_get();
    sgx_status_t status = SGX_ERROR_OUT_OF_MEMORY;
    if (thread) {
        thread->worker = worker;
        status = bundlegen_workers_run(worker);
        thread->worker = NULL;
    }
    bundlegen_workers_finish(worker, status);
    bundlegen_lock_drop();
    return NULL;
}

BUNDLEGEN_RESIDENT(bundlegen_workers_main);

static BUNDLEGEN_RELOCKS void bundlegen_workers_join_ended(bundlegen_pool *pool)
{
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++) {
        bundlegen_worker *worker = &pool->workers[i];
        if (worker->state != BUNDLEGEN_WORKER_ENDED)
            continue;
        bundlegen_system_thread thread = worker->thread;
        worker->state = BUNDLEGEN_WORKER_JOINING;
        bundlegen_lock_drop();
        bundlegen_system_join(thread);
        bundlegen_lock_take();
        worker->state = BUNDLEGEN_WORKER_ABSENT;
        /* Releases the thread's TCS to the next try of bundlegen_transition_enter. */
        BUNDLEGEN_RELEASE(pool->joined, pool->joined + 1);
    }
}

/* It takes no signal that is meant for the process. */
static BUNDLEGEN_LOCKED bundlegen_bool bundlegen_workers_start_thread(bundlegen_worker *worker)
{
    uint64_t mask = bundlegen_signals_block(BUNDLEGEN_SIGNALS_FROM_OUTSIDE);
    bundlegen_bool has_started =
        bundlegen_system_start_thread(&worker->thread, bundlegen_workers_main_resident, worker);
    bundlegen_signals_set_mask(mask);
    return has_started;
}

static BUNDLEGEN_LOCKED void bundlegen_workers_wake_one(bundlegen_worker *worker)
{
    bundlegen_pool *pool = worker->pool;
    if (worker->state == BUNDLEGEN_WORKER_ASLEEP) {
        bundlegen_workers_signal(worker);
    } else if (worker->state != BUNDLEGEN_WORKER_ABSENT) {
        return;
    } else if (bundlegen_workers_start_thread(worker)) {
        pool->session->references++;
    } else {
        bundlegen_workers_cap(pool, bundlegen_workers_count(pool, BUNDLEGEN_WORKERS_ALIVE),
                              BUNDLEGEN_REASON_NO_THREAD);
        return;
    }
    worker->state = BUNDLEGEN_WORKER_READY;
    pool->woken++;
    bundlegen_workers_publish(pool);
}

BUNDLEGEN_INTERNAL void bundlegen_workers_wake(bundlegen_pool *pool, size_t channel)
{
    bundlegen_workers_join_ended(pool);
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS && !pool->session->is_ending; i++)
        if (bundlegen_workers_channels(&pool->workers[i]) & bundlegen_wire_channel_bit(channel))
            bundlegen_workers_wake_one(&pool->workers[i]);
}

BUNDLEGEN_INTERNAL void bundlegen_workers_recall(bundlegen_pool *pool)
{
    BUNDLEGEN_ADD(pool->channels.shared->leave_count, 1);
}

BUNDLEGEN_INTERNAL void bundlegen_workers_resume(bundlegen_pool *pool)
{
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++)
        if (pool->workers[i].state == BUNDLEGEN_WORKER_READY)
            bundlegen_workers_signal(&pool->workers[i]);
}

BUNDLEGEN_INTERNAL void bundlegen_workers_retire(bundlegen_pool *pool)
{
    if (!pool->channels.shared)
        return;
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++) {
        bundlegen_worker *worker = &pool->workers[i];
        if (worker->state == BUNDLEGEN_WORKER_SERVING) {
            worker->state = BUNDLEGEN_WORKER_LEAVING;
        } else if (worker->state & (BUNDLEGEN_WORKER_READY | BUNDLEGEN_WORKER_ASLEEP)) {
            worker->state = BUNDLEGEN_WORKER_ENDING;
            bundlegen_workers_signal(worker);
        }
    }
    pool->tuner.workers = 0;
    bundlegen_pool_set_tuner(pool, pool->tuner);
    bundlegen_workers_assign(pool);
}

BUNDLEGEN_INTERNAL void bundlegen_workers_stop(bundlegen_pool *pool, uint64_t deadline)
{
    bundlegen_workers_retire(pool);
    while (bundlegen_workers_count(pool, BUNDLEGEN_WORKER_ENDING) ||
           (bundlegen_workers_count(pool, BUNDLEGEN_WORKER_LEAVING) &&
            bundlegen_system_now() < deadline))
        bundlegen_lock_pause();
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++)
        if (pool->workers[i].state == BUNDLEGEN_WORKER_LEAVING) {
            bundlegen_libc_detach(pool->workers[i].thread.handle);
            pool->workers[i].state = BUNDLEGEN_WORKER_DETACHED;
        }
    bundlegen_workers_join_ended(pool);
}

/* The other threads whose calls workers are running. */
static BUNDLEGEN_LOCKED unsigned bundlegen_workers_count_callers(const bundlegen_pool *pool)
{
    unsigned count = 0;
    for (size_t channel = 0; channel < BUNDLEGEN_MAILBOXES; channel++) {
        bundlegen_mailbox *mailbox = &pool->channels.shared->mailboxes[channel];
        uint64_t header = bundlegen_slot_header(&mailbox->slot);
        count += !bundlegen_wire_is_reply(header) &&
                 bundlegen_mailbox_is_claimed(mailbox, header) &&
                 pool->channels.uses[channel].thread != bundlegen_thread_find();
    }
    return count;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_workers_free_tcs(bundlegen_pool *pool, uint64_t joined)
{
    const unsigned unjoined =
        BUNDLEGEN_WORKERS_ALIVE | BUNDLEGEN_WORKER_ENDED | BUNDLEGEN_WORKER_JOINING;
    uint64_t deadline = bundlegen_system_now() + BUNDLEGEN_GRACE_TIME;
    bundlegen_lock_take();
    while (pool->joined == joined && bundlegen_workers_count(pool, unjoined)) {
        /* Such a worker only has the TCS that its caller would have had. */
        if (bundlegen_system_now() > deadline &&
            bundlegen_workers_count(pool, unjoined) <= bundlegen_workers_count_callers(pool))
            break;
        unsigned alive = bundlegen_workers_count(pool, BUNDLEGEN_WORKERS_ALIVE);
        if (alive)
            bundlegen_workers_cap(pool, alive - 1, BUNDLEGEN_REASON_NO_TCS);
        bundlegen_workers_retire(pool);
        bundlegen_lock_pause();
        bundlegen_workers_join_ended(pool);
    }
    bundlegen_bool has_changed = pool->joined != joined;
    bundlegen_lock_drop();
    return has_changed;
}
