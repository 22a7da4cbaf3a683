/* A helper with a list of its own, and a wrapper. */
#include "hazard.h"
#include "stays.h"

static struct stay *archived;

int archive(struct stay *stay)
{
    static int total;
    stay->next = archived;
    archived = stay;
    next(eid, &stay->count, stay->room);
    return total += stay->count;
}

int value_of(int key)
{
    int value = 0;
    get(eid, &value, key);
    return value;
}
