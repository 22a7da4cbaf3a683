#include "test_t.h"

static _Atomic unsigned blocks_written;

unsigned digest(void)
{
    return blocks_written;
}

void run(int n)
{
    for (char block[8] = {1}; block[0] <= n; block[0]++, blocks_written++)
        write_block(block); // refused defer: one-thread
}
