/* Each operation is one bundle of bundled/table.edl. The table's source is unchanged. */
#include "switch.h"

#include "calls.h"

int add_flow(const struct flow *flow)
{
    int added;
    ASK(added, ecall_add_flow, flow);
    return added;
}

size_t modify_flows(const struct flow *flow)
{
    size_t count;
    ASK(count, ecall_modify_flows, flow);
    return count;
}

size_t delete_flows(const struct flow *flow, struct removal *removals)
{
    size_t count;
    ASK(count, ecall_delete_flows, flow, removals);
    return count;
}

size_t evict_flows(size_t wanted, struct removal *removals)
{
    size_t count;
    ASK(count, ecall_evict_flows, wanted, removals);
    return count;
}
