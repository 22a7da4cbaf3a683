#include "cost_t.h"

void plain(void)
{
}

void call_out(int times)
{
    for (int i = 0; i < times; i++)
        outside();
}

void marked(void)
{
}

int cached(int key)
{
    return key;
}
