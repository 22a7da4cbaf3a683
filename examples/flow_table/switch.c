/* The operations as they were written before there was an enclave. */
#include "switch.h"

#include "calls.h"

int add_flow(const struct flow *flow)
{
    uint32_t rule;
    int is_full, is_permanent;
    ASK(rule, ecall_find, &flow->match, flow->priority);
    if (rule) {
        TELL(ecall_leave_group, rule);
        TELL(ecall_remove, rule);
    }
    ASK(is_full, ecall_is_full);
    if (is_full)
        return 0;
    ASK(rule, ecall_create, &flow->match, flow->priority);
    TELL(ecall_set_cookie, rule, flow->cookie);
    TELL(ecall_set_actions, rule, flow->actions);
    TELL(ecall_set_timeouts, rule, flow->idle_timeout, flow->hard_timeout, flow->now);
    ASK(is_permanent, ecall_is_permanent, rule);
    if (!is_permanent)
        TELL(ecall_join_group, rule);
    return rule != 0;
}

static size_t select_rules(const struct flow *flow, uint32_t rules[MAX_RULES_AT_ONCE])
{
    size_t count, selected = 0;
    ASK(count, ecall_count_with_cookie, flow->cookie);
    if (count > MAX_RULES_AT_ONCE)
        count = MAX_RULES_AT_ONCE;
    TELL(ecall_list_with_cookie, flow->cookie, rules, count);
    for (size_t i = 0; i < count; i++) {
        int is_within;
        ASK(is_within, ecall_is_within, rules[i], &flow->match);
        if (is_within)
            rules[selected++] = rules[i];
    }
    return selected;
}

static struct removal retire_rule(uint32_t rule)
{
    uint64_t cookie, actions, packets;
    uint32_t priority;
    ASK(cookie, ecall_get_cookie, rule);
    ASK(actions, ecall_get_actions, rule);
    ASK(packets, ecall_get_packets, rule);
    ASK(priority, ecall_get_priority, rule);
    TELL(ecall_leave_group, rule);
    TELL(ecall_remove, rule);
    return (struct removal){cookie, actions, packets, priority};
}

size_t modify_flows(const struct flow *flow)
{
    uint32_t rules[MAX_RULES_AT_ONCE];
    size_t count = select_rules(flow, rules);
    for (size_t i = 0; i < count; i++)
        TELL(ecall_set_actions, rules[i], flow->actions);
    return count;
}

size_t delete_flows(const struct flow *flow, struct removal *removals)
{
    uint32_t rules[MAX_RULES_AT_ONCE];
    size_t count = select_rules(flow, rules);
    for (size_t i = 0; i < count; i++)
        removals[i] = retire_rule(rules[i]);
    return count;
}

size_t evict_flows(size_t wanted, struct removal *removals)
{
    size_t count = 0;
    for (; count < wanted; count++) {
        uint32_t rule;
        ASK(rule, ecall_choose_victim);
        if (!rule)
            break;
        removals[count] = retire_rule(rule);
    }
    return count;
}
