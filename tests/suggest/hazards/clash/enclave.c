#include "test_t.h"

static unsigned seen;

unsigned digest(void)
{
    return seen;
}
void put(int v)
{
    seen = seen * 31 + (unsigned)v;
}
void flush(void)
{
    seen *= 7;
}
