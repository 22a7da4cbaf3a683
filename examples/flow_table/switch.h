/* The switch's four operations on flows. */
#ifndef SWITCH_H
#define SWITCH_H

#include "flow.h"

/* Replaces a rule with the same match and priority. Gives 0 if the table is full. */
int add_flow(const struct flow *flow);

/* These take the rules with the flow's cookie that lie within its match, and give their number. */
size_t modify_flows(const struct flow *flow);
size_t delete_flows(const struct flow *flow, struct removal *removals);

size_t evict_flows(size_t wanted, struct removal *removals);

#endif
