#include "switch.h"
#include "table_t.h"

int ecall_add_flow(const struct flow *flow)
{
    return flow ? add_flow(flow) : 0;
}
size_t ecall_modify_flows(const struct flow *flow)
{
    return flow ? modify_flows(flow) : 0;
}
size_t ecall_delete_flows(const struct flow *flow, struct removal *removals)
{
    return flow && removals ? delete_flows(flow, removals) : 0;
}
size_t ecall_evict_flows(size_t wanted, struct removal *removals)
{
    return removals ? evict_flows(wanted, removals) : 0;
}
