#include "test_t.h"

static unsigned seen;
static int *host_cell;

unsigned digest(void)
{
    return seen;
}
void put(int v)
{
    seen = seen * 31 + (unsigned)v;
}
void put_and_log(int v)
{
    put(v);
    count_up(v);
}
void keep(int *cell)
{
    host_cell = cell;
}
void publish(int v)
{
    set_cell(v);
}
void collect(void)
{
    put(*host_cell);
}

static void two_deferred(int n)
{
    count_up(n); // dropped merge: plain-functions
    count_up(n + 1);
}

static void deferred_in_a_loop(int n)
{
    for (int i = 0; i < n; i++)
        count_up(i); // dropped batch: plain-functions
}

static void cached_in_a_loop(int n)
{
    for (int i = 0; i < n; i++)
        ask(NULL, 1); // dropped batch: plain-functions
}

static void the_first_ocall_runs_the_queue(int n)
{
    int *cell = host_cell;
    first(n);
    int value = *cell; // refused merge: no-shared-state
    second(n);
    put(value);
}

static void plain_ocalls(int n)
{
    first(n); // fixed merge
    second(n);
}

static void (*const steps[])(int) = {two_deferred, deferred_in_a_loop, cached_in_a_loop,
                                     the_first_ocall_runs_the_queue, plain_ocalls};

void work(int step, int n)
{
    publish(n);
    steps[step](n);
}
