/* The flow table's own functions. A rule is named by a number, and 0 is none. */
#ifndef TABLE_H
#define TABLE_H

#include "flow.h"

int ecall_open(uint32_t capacity);
/* The actions of the best live rule for a packet, or 0. */
uint64_t ecall_classify(uint64_t addresses, uint64_t ports, uint32_t now);

int ecall_is_full(void);
uint32_t ecall_find(const struct match *match, uint32_t priority);
uint32_t ecall_create(const struct match *match, uint32_t priority);
void ecall_remove(uint32_t rule);
/* Whether the pattern covers every packet that the rule does. */
int ecall_is_within(uint32_t rule, const struct match *pattern);

void ecall_set_cookie(uint32_t rule, uint64_t cookie);
void ecall_set_actions(uint32_t rule, uint64_t actions);
void ecall_set_timeouts(uint32_t rule, uint32_t idle, uint32_t hard, uint32_t now);
uint64_t ecall_get_cookie(uint32_t rule);
uint64_t ecall_get_actions(uint32_t rule);
uint64_t ecall_get_packets(uint32_t rule);
uint32_t ecall_get_priority(uint32_t rule);
int ecall_is_permanent(uint32_t rule);

size_t ecall_count_with_cookie(uint64_t cookie);
void ecall_list_with_cookie(uint64_t cookie, uint32_t *rules, size_t n);

void ecall_join_group(uint32_t rule);
void ecall_leave_group(uint32_t rule);
/* Of the largest eviction group, the rule that expires first. */
uint32_t ecall_choose_victim(void);

#endif
