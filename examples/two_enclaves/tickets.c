#include "tickets_t.h"

static unsigned issued;

uint32_t issue(void)
{
    if (!issued)
        host_log("tickets: open");
    return 1000 + issued++;
}

unsigned calls_served(void)
{
    return issued;
}
