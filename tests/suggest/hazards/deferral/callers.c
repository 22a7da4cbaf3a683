#include "hazard.h"

static int cell, total;

void count_up(int v)
{
    total += v;
}
void set_cell(int v)
{
    cell = v;
}
int ask(int v)
{
    return total += v;
}
void first(int v)
{
    (void)v;
}
void second(int v)
{
    (void)v;
}

void ocalls(int n)
{
    keep(eid, &cell);
    puts("kept");
    work(eid, 0, n);
    printf("total %d\n", total);
    work(eid, 1, n);
    printf("total %d\n", total);
    work(eid, 2, n);
    printf("total %d\n", total);
    work(eid, 3, n);
    printf("total %d\n", total);
    work(eid, 4, n);
    printf("total %d\n", total);
}

void a_later_ecall_needs_the_effect(int n)
{
    keep(eid, &cell);
    puts("kept");
    publish(eid, n); // refused merge: no-shared-state
    collect(eid);
}

void no_ecall_sees_the_effect(int n)
{
    put_and_log(eid, n); // fixed merge
    put(eid, n);
    printf("total %d\n", total);
}
