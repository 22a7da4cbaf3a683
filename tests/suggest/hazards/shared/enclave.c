#include "test_t.h"

static unsigned seen;
static int sum;

unsigned digest(void)
{
    return seen;
}
void put(int v)
{
    seen = seen * 31 + (unsigned)v;
}
int add(int v)
{
    return sum += v;
}
int total(void)
{
    return sum;
}
