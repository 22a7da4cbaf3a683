#include "test_t.h"

static int ready;

unsigned digest(void)
{
    return 0;
}

int is_ready(void)
{
    return ready;
}

void set_ready(void)
{
    ready = 1;
}
