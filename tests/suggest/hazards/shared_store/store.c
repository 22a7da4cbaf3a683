#include "hazard.h"

#include <pthread.h>

static char stored[8];

void write_block(const char *block)
{
    memcpy(stored, block, 8);
}

static void *print_first_block(void *unused)
{
    for (unsigned written = 0; !written;)
        digest(eid, &written);
    printf("%d\n", stored[0]);
    return unused;
}

int start_reader(pthread_t *thread)
{
    return pthread_create(thread, NULL, print_first_block, NULL);
}
