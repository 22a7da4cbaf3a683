#include "listings_t.h"

void plus_one(int *x)
{
    if (x)
        ++*x;
}

int successor(int x)
{
    return x + 1;
}
