#include "gate_t.h"

#include <set>

static std::set<uint32_t> admitted;
static unsigned calls;

int admit(uint32_t ticket)
{
    calls++;
    bool is_new = admitted.insert(ticket).second;
    if (!is_new)
        host_log("gate: a ticket came twice");
    return is_new;
}

unsigned calls_served(void)
{
    return calls;
}
