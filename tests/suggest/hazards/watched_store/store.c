#include "hazard.h"

#include <signal.h>

static char stored[8];

void write_block(const char *block)
{
    memcpy(stored, block, 8);
}

static void leave_with_progress(int number)
{
    _Exit(number + stored[0]);
}

void with_a_handler(int n)
{
    signal(SIGTERM, leave_with_progress);
    run(eid, n);
}
