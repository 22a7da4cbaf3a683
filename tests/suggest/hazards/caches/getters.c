#include "hazard.h"

#include <pthread.h>

/* Output keeps the calls apart, so that only a cache can help. */
static void show(const int *answer)
{
    printf("%d\n", *answer);
}

void written_by_delete(int n)
{
    int answer = 0;
    live(eid, &answer); // fixed memoize
    show(&answer);
    live(eid, &answer);
    show(&answer);
    open_session(eid);
    show(&answer);
    live(eid, &answer);
    show(&answer);
    close_session(eid);
    show(&answer);
    live(eid, &answer);
    show(&answer);
}

void written_by_an_operator(int n)
{
    int answer = 0;
    balance(eid, &answer); // fixed memoize
    show(&answer);
    balance(eid, &answer);
    show(&answer);
    deposit(eid, n);
    show(&answer);
    balance(eid, &answer);
    show(&answer);
}

void written_by_a_temporary(int n)
{
    int answer = 0;
    commits(eid, &answer); // fixed memoize
    show(&answer);
    commits(eid, &answer);
    show(&answer);
    commit(eid);
    show(&answer);
    commits(eid, &answer);
    show(&answer);
}

void written_by_a_default_argument(int n)
{
    int answer = 0;
    last_id(eid, &answer); // fixed memoize
    show(&answer);
    last_id(eid, &answer);
    show(&answer);
    create(eid);
    show(&answer);
    last_id(eid, &answer);
    show(&answer);
}

void writer_takes_no_mark(int n)
{
    int answer = 0;
    limit(eid, &answer); // refused memoize: can-be-cached
    show(&answer);
    limit(eid, &answer);
    show(&answer);
    set_limit(eid, n);
    show(&answer);
    limit(eid, &answer);
    show(&answer);
}

void reads_a_thread_local(int n)
{
    int answer = 0;
    user(eid, &answer); // refused memoize: only-reads
    show(&answer);
    user(eid, &answer);
    show(&answer);
    set_user(eid, n);
    show(&answer);
    user(eid, &answer);
    show(&answer);
}

void counts_under_a_lock(int n)
{
    int answer = 0;
    locked(eid, &answer); // refused memoize: only-reads
    show(&answer);
    locked(eid, &answer);
    show(&answer);
}

void reads_the_host(int n)
{
    int answer = 0;
    static int cell;
    watch(eid, (uint64_t)&cell);
    show(&answer);
    watched(eid, &answer); // refused memoize: no-host-memory
    show(&answer);
    watched(eid, &answer);
    show(&answer);
    cell = n;
    show(&answer);
    watched(eid, &answer);
    show(&answer);
}

static void *prepare(void *unused)
{
    become_ready(eid);
    return unused;
}

void polled(int n)
{
    pthread_t thread;
    int ready = 0;
    pthread_create(&thread, NULL, prepare, NULL);
    while (!ready)             // refused batch: counted
        is_ready(eid, &ready); // refused memoize: no-writer-running
    pthread_join(thread, NULL);
}

void invalidated_each_round(int n)
{
    int answer = 0;
    for (int i = 0; i < n; i++) {
        balance(eid, &answer);
        show(&answer); // refused batch: only-computes
        deposit(eid, i);
    }
}
