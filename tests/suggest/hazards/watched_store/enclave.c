#include "test_t.h"

unsigned digest(void)
{
    return 0;
}

void run(int n)
{
    for (char block[8] = {1}; block[0] <= n; block[0]++)
        write_block(block); // refused defer: one-thread
}
