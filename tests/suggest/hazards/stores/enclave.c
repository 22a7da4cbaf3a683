#include "test_t.h"

static unsigned history;

unsigned digest(void)
{
    return history;
}

static void update_blocks(int n)
{
    char block[8];
    open_store(1);
    for (int i = 0; i < 4 * n; i++) {
        read_block(1, i % 3, block);
        history = history * 31 + (unsigned)block[0]++;
        write_block(1, i % 3, block); // fixed defer
    }
}

static void reads_what_it_wrote(int n, const char *window)
{
    for (char block[8] = {1}; block[0] <= n; block[0]++) {
        write_shown(block); // refused defer: out-of-reach
        history = history * 31 + (unsigned)window[0];
    }
}

static void reads_by_a_loan(int n)
{
    const char *lent = NULL;
    lend(&lent);
    for (char block[8] = {1}; block[0] <= n; block[0]++) {
        write_lent(block); // refused defer: out-of-reach
        history = history * 31 + (unsigned)lent[0];
    }
}

static void keeps_a_pace(int n)
{
    for (char block[8] = {1}; block[0] <= n; block[0]++)
        write_slowly(block); // refused defer: only-stores
}

void run(int n, const char *window)
{
    update_blocks(n);
    reads_what_it_wrote(n, window);
    reads_by_a_loan(n);
    keeps_a_pace(n);
}
