/* The life of worker threads (guarantees 7 and 8). All but the thread's main need the lock. */
#ifndef BUNDLEGEN_WORKER_H
#define BUNDLEGEN_WORKER_H

#include "host/cpus.h"
#include "host/state.h"

#define BUNDLEGEN_WORKER_LIFE BUNDLEGEN_SECOND /* asleep, before its thread ends */
#define BUNDLEGEN_CEILING_TIME (100 * BUNDLEGEN_MILLISECOND)

#define BUNDLEGEN_EACH_WORKER(worker, pool)                                                        \
    for (bundlegen_worker * (worker) = (pool)->workers;                                            \
         (worker) < (pool)->workers + BUNDLEGEN_MAX_WORKERS; (worker)++)

BUNDLEGEN_INLINE bundlegen_word *bundlegen_orders_of(const bundlegen_worker *worker)
{
    return &worker->pool->exchange->worker_channels[worker - worker->pool->workers];
}

/* Stores only a change: spinning threads have these words in their caches. */
BUNDLEGEN_INLINE void bundlegen_update(bundlegen_word *word, uint64_t value)
{
    if (BUNDLEGEN_LOAD(*word) != value)
        BUNDLEGEN_RELEASE(*word, value);
}

BUNDLEGEN_INTERNAL void bundlegen_publish(bundlegen_pool *pool)
{
    uint64_t attended = 0;
    BUNDLEGEN_EACH_WORKER (worker, pool)
        if (worker->is_awake && !worker->is_retiring)
            attended |= BUNDLEGEN_LOAD(*bundlegen_orders_of(worker));
    bundlegen_update(&pool->exchange->served_channels, attended);
}

/* Has each worker finish its present call and come out. */
BUNDLEGEN_INTERNAL void bundlegen_recall(bundlegen_pool *pool)
{
    BUNDLEGEN_ADD(pool->exchange->leave_count, 1);
}

BUNDLEGEN_INTERNAL void bundlegen_ring_bell(bundlegen_worker *worker)
{
    BUNDLEGEN_ADD(worker->bell, 1);
    bundlegen_futex_wake(&worker->bell);
}

BUNDLEGEN_INTERNAL unsigned bundlegen_count_workers(const bundlegen_pool *pool, bundlegen_life life)
{
    unsigned count = 0;
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++)
        count += pool->workers[i].life == life;
    return count;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_is_served(const bundlegen_pool *pool)
{
    for (size_t i = 0; i < BUNDLEGEN_MAX_WORKERS; i++)
        if (pool->workers[i].is_serving && &pool->workers[i] != bundlegen_self.worker)
            return 1;
    return 0;
}

BUNDLEGEN_INTERNAL void bundlegen_retire_all(bundlegen_pool *pool)
{
    if (!pool->exchange)
        return;
    BUNDLEGEN_STORE(pool->target, 0);
    BUNDLEGEN_EACH_WORKER (worker, pool) {
        bundlegen_update(bundlegen_orders_of(worker), 0);
        if (worker->life == BUNDLEGEN_ALIVE && !worker->is_retiring) {
            worker->is_retiring = 1;
            bundlegen_ring_bell(worker);
        }
    }
    bundlegen_publish(pool);
}

/* Allows no more than `count` workers for a while, for lack of TCSs or threads. */
BUNDLEGEN_INTERNAL void bundlegen_cap(bundlegen_pool *pool, unsigned count)
{
    pool->ceiling = count;
    pool->ceiling_until = bundlegen_now() + BUNDLEGEN_CEILING_TIME;
    if (pool->target > count)
        BUNDLEGEN_STORE(pool->target, count);
}

/* The enclave has crashed, is lost, or is gone. */
BUNDLEGEN_INTERNAL void bundlegen_seal(bundlegen_session *session, sgx_status_t fate)
{
    if (!session->fate)
        BUNDLEGEN_RELEASE(session->fate, fate);
    BUNDLEGEN_STORE(session->may_hit, 0);
    session->is_ending = 1;
    bundlegen_retire_all(&session->ecalls);
    bundlegen_retire_all(&session->ocalls);
}

/* Joins the threads that have ended. Lets go of the lock meanwhile. */
BUNDLEGEN_INTERNAL void bundlegen_reap(bundlegen_pool *pool)
{
    BUNDLEGEN_EACH_WORKER (worker, pool) {
        if (worker->life != BUNDLEGEN_ENDED)
            continue;
        worker->life = BUNDLEGEN_JOINING;
        bundlegen_unlock_all();
        bundlegen_join(worker->thread, worker->thread_id);
        bundlegen_lock_all();
        worker->life = BUNDLEGEN_ABSENT;
        BUNDLEGEN_RELEASE(pool->reaped, pool->reaped + 1);
    }
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_has_backlog(const bundlegen_worker *worker)
{
    uint64_t rings = BUNDLEGEN_LOAD(*bundlegen_orders_of(worker)) >> BUNDLEGEN_MAILBOXES;
    for (; rings; rings &= rings - 1) {
        const bundlegen_ring *ring = &worker->pool->exchange->rings[__builtin_ctzll(rings)];
        uint64_t next = BUNDLEGEN_LOAD(ring->ticket) / 2 + 1;
        if (bundlegen_wire_is_request(
                BUNDLEGEN_LOAD(ring->slots[next % BUNDLEGEN_RING_SLOTS].header), next))
            return 1;
    }
    return 0;
}

/* Sleeps outside the enclave until there is work. Gives 0 if the worker is to end. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_wait_for_work(bundlegen_worker *worker)
{
    uint64_t since = 0;
    while (!worker->is_retiring) {
        if (!BUNDLEGEN_LOAD(*bundlegen_orders_of(worker)))
            worker->is_awake = 0;
        bundlegen_publish(worker->pool);
        if (worker->is_awake && !bundlegen_process.is_forking)
            return 1;
        /* A submission pays for no fence, so one may cross a worker falling asleep: look again. */
        uint64_t now = bundlegen_now();
        uint64_t time = since ? BUNDLEGEN_WORKER_LIFE : BUNDLEGEN_MILLISECOND;
        if (since && now - since >= BUNDLEGEN_WORKER_LIFE)
            break;
        since = since ? since : now;
        int bell = BUNDLEGEN_LOAD(worker->bell);
        bundlegen_unlock_all();
        bundlegen_futex_wait(&worker->bell, bell, time);
        bundlegen_lock_all();
        worker->is_awake = worker->is_awake || bundlegen_has_backlog(worker);
    }
    return 0;
}

BUNDLEGEN_INTERNAL void *bundlegen_work(void *argument)
{
    bundlegen_worker *worker = bundlegen_self.worker = argument;
    bundlegen_pool *pool = worker->pool;
    bundlegen_cpu_set cpus = bundlegen_affinity();
    bundlegen_syscall(BUNDLEGEN_SYS_SETAFFINITY, 0, sizeof cpus, (uintptr_t)&cpus, 0);
    bundlegen_syscall(BUNDLEGEN_SYS_PRCTL, 15 /* PR_SET_NAME */, (uintptr_t)"bundlegen", 0, 0);

    sgx_status_t status = SGX_SUCCESS;
    bundlegen_lock_all();
    worker->thread_id = bundlegen_syscall(BUNDLEGEN_SYS_GETTID, 0, 0, 0, 0);
    while (status == SGX_SUCCESS && bundlegen_wait_for_work(worker)) {
        bundlegen_bool is_idle = 0;
        worker->is_serving = 1;
        bundlegen_unlock_all();
        status = pool->stay(pool, (size_t)(worker - pool->workers), &is_idle);
        bundlegen_lock_all();
        worker->is_serving = 0;
        worker->is_awake = !is_idle;
    }
    worker->is_awake = 0;
    if (worker->life == BUNDLEGEN_ALIVE) /* not abandoned */
        worker->life = BUNDLEGEN_ENDED;
    if (status == SGX_ERROR_OUT_OF_TCS)
        bundlegen_cap(pool, bundlegen_count_workers(pool, BUNDLEGEN_ALIVE));
    else if (status != SGX_SUCCESS)
        bundlegen_seal(pool->session, status);
    bundlegen_publish(pool);
    bundlegen_release(pool->session);
    bundlegen_unlock_all();
    return NULL;
}

/* May let go of the lock meanwhile. */
BUNDLEGEN_INTERNAL void bundlegen_wake(bundlegen_worker *worker)
{
    bundlegen_pool *pool = worker->pool;
    bundlegen_reap(pool);
    if (worker->is_awake || pool->session->is_ending ||
        !BUNDLEGEN_LOAD(*bundlegen_orders_of(worker)))
        return;
    if (worker->life == BUNDLEGEN_ABSENT) {
        worker->is_retiring = 0;
        if (!bundlegen_spawn(&worker->thread, bundlegen_work, worker)) {
            bundlegen_cap(pool, bundlegen_count_workers(pool, BUNDLEGEN_ALIVE));
            return;
        }
        worker->life = BUNDLEGEN_ALIVE;
        pool->session->references++;
    } else if (worker->life == BUNDLEGEN_ALIVE && !worker->is_retiring) {
        bundlegen_ring_bell(worker);
    } else {
        return;
    }
    worker->is_awake = 1;
    pool->woken++;
    bundlegen_publish(pool);
}

/* Ends a pool's threads. One that the user's code keeps past `deadline` is left to end by itself.
 */
BUNDLEGEN_INTERNAL void bundlegen_dismiss(bundlegen_pool *pool, uint64_t deadline)
{
    bundlegen_retire_all(pool);
    const bundlegen_worker *self = bundlegen_self.worker;
    unsigned own = self && self->pool == pool;
    while (bundlegen_count_workers(pool, BUNDLEGEN_ALIVE) > own &&
           (!bundlegen_is_served(pool) || bundlegen_now() < deadline))
        bundlegen_rest();
    BUNDLEGEN_EACH_WORKER (worker, pool)
        if (worker->life == BUNDLEGEN_ALIVE) {
            bundlegen_thread_detach(worker->thread);
            worker->life = BUNDLEGEN_ABSENT;
        }
    bundlegen_reap(pool);
}

/*
 * Takes the lock. After a lack of TCSs: ends workers until one has given its TCS back, and gives
 * whether another try makes sense. `reaped` is the pool's count from before the failed try.
 */
BUNDLEGEN_INTERNAL BUNDLEGEN_COLD bundlegen_bool bundlegen_free_tcs(bundlegen_pool *pool,
                                                                    uint64_t reaped)
{
    bundlegen_lock_all();
    const bundlegen_worker *self = bundlegen_self.worker;
    unsigned own = self && self->pool == pool;
    while (pool->reaped == reaped &&
           bundlegen_count_workers(pool, BUNDLEGEN_ABSENT) + own < BUNDLEGEN_MAX_WORKERS) {
        unsigned alive = bundlegen_count_workers(pool, BUNDLEGEN_ALIVE);
        if (alive)
            bundlegen_cap(pool, alive - 1);
        bundlegen_retire_all(pool);
        bundlegen_rest();
        bundlegen_reap(pool);
    }
    bundlegen_bool has_changed = pool->reaped != reaped;
    bundlegen_unlock_all();
    return has_changed;
}

#endif
