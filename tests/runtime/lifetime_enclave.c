#include "lifetime_t.h"

int add(int a, int b)
{
    return a + b;
}
void crash(void)
{
    abort();
}
void leave(int what)
{
    outside(what);
}

int add_plainly(int a, int b)
{
    int sum = -1;
    host_add(&sum, a, b);
    return sum;
}

/* Says that it runs by making the flag odd, and ends once it is more than 1. */
void spin_until(int *flag)
{
    while (__atomic_or_fetch(flag, 1, __ATOMIC_RELAXED) < 2)
        ;
}
