#include "hazard.h"

#include <unistd.h>

static char *stores[2], *lent;
static char shown[8], paced[8];

void open_store(int store)
{
    free(stores[store]);
    stores[store] = calloc(3, 8);
}

void write_block(int store, int index, const char *block)
{
    if (!stores[store]) {
        printf("store %d is not open\n", store);
        return;
    }
    memcpy(stores[store] + 8 * index, block, 8);
}

void read_block(int store, int index, char *block)
{
    memcpy(block, stores[store] + 8 * index, 8);
}

void write_shown(const char *block)
{
    memcpy(shown, block, 8);
}

const char *lend(void)
{
    lent = calloc(1, 8);
    return lent;
}

void write_lent(const char *block)
{
    memcpy(lent, block, 8);
}

void write_slowly(const char *block)
{
    memcpy(paced, block, 8);
    usleep(1);
}

void all_stores(int n)
{
    run(eid, n, shown);
}
