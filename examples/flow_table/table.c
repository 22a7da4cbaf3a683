/*
 * An OpenFlow-style table. Rules are hashed by match and by cookie; a packet is looked up once for
 * each mask in use; and each eviction group is a heap by time of expiry.
 */
#include "table.h"

#include <stdlib.h>
#include <string.h>

#define MAX_MASKS 32
#define GROUPS 16

enum { BY_MATCH, BY_COOKIE };

static struct rule {
    struct match match;
    uint64_t cookie, actions, packets;
    uint32_t priority, idle_timeout, hard_timeout, created, used;
    uint32_t expiry; /* as it was when the rule joined its group */
    uint32_t place;  /* in that group's heap, or 0 */
    uint32_t next[2];
    int is_live;
} *rules;

static uint32_t *buckets[2], capacity, first_free;
static uint64_t masks[MAX_MASKS][2];
static size_t mask_count;

static struct group {
    uint32_t *heap; /* from 1 */
    uint32_t size;
} groups[GROUPS];

int ecall_open(uint32_t wanted)
{
    if (rules || !wanted || wanted > 1 << 20)
        return -1;
    size_t slots = (size_t)wanted + 1;
    uint32_t *numbers = calloc(slots * (2 + GROUPS), sizeof *numbers);
    rules = numbers ? calloc(slots, sizeof *rules) : NULL;
    if (!rules) {
        free(numbers);
        return -1;
    }
    buckets[BY_MATCH] = numbers, buckets[BY_COOKIE] = numbers + slots;
    for (size_t i = 0; i < GROUPS; i++)
        groups[i].heap = numbers + (2 + i) * slots;
    for (uint32_t number = 1; number < wanted; number++)
        rules[number].next[BY_MATCH] = number + 1;
    capacity = wanted, first_free = 1;
    return 0;
}

/* The host may give any number. */
static struct rule *rule_at(uint32_t number)
{
    return number && number <= capacity && rules[number].is_live ? &rules[number] : NULL;
}

static uint64_t hash(uint64_t state, uint64_t word)
{
    state = (state ^ word) * 0x9e3779b97f4a7c15U;
    return state ^ state >> 32;
}

static uint32_t *chain(int index, uint64_t key)
{
    static uint32_t none;
    return capacity ? &buckets[index][(hash(0, key) >> 32) * capacity >> 32] : &none;
}

static uint64_t key_of(const struct match *match)
{
    return hash(hash(hash(match->mask[0], match->value[0]), match->mask[1]), match->value[1]);
}

static void link_rule(int index, uint64_t key, uint32_t number)
{
    rules[number].next[index] = *chain(index, key);
    *chain(index, key) = number;
}

static void unlink_rule(int index, uint64_t key, uint32_t number)
{
    uint32_t *link = chain(index, key);
    while (*link && *link != number)
        link = &rules[*link].next[index];
    if (*link)
        *link = rules[number].next[index];
}

static uint32_t expiry_of(const struct rule *rule)
{
    uint32_t idle = rule->idle_timeout ? rule->used + rule->idle_timeout : UINT32_MAX;
    uint32_t hard = rule->hard_timeout ? rule->created + rule->hard_timeout : UINT32_MAX;
    return idle < hard ? idle : hard;
}

uint64_t ecall_classify(uint64_t addresses, uint64_t ports, uint32_t now)
{
    struct rule *best = NULL;
    for (size_t i = 0; i < mask_count; i++) {
        struct match key = {{addresses & masks[i][0], ports & masks[i][1]},
                            {masks[i][0], masks[i][1]}};
        for (uint32_t at = *chain(BY_MATCH, key_of(&key)); at; at = rules[at].next[BY_MATCH])
            if (!memcmp(&rules[at].match, &key, sizeof key) && expiry_of(&rules[at]) > now &&
                (!best || rules[at].priority > best->priority))
                best = &rules[at];
    }
    if (!best)
        return 0;
    best->packets++, best->used = now;
    return best->actions;
}

int ecall_is_full(void)
{
    return !first_free;
}

uint32_t ecall_find(const struct match *match, uint32_t priority)
{
    uint32_t at = match ? *chain(BY_MATCH, key_of(match)) : 0;
    while (at && (rules[at].priority != priority || memcmp(&rules[at].match, match, sizeof *match)))
        at = rules[at].next[BY_MATCH];
    return at;
}

uint32_t ecall_create(const struct match *match, uint32_t priority)
{
    size_t mask = 0;
    while (match && mask < mask_count && memcmp(masks[mask], match->mask, sizeof *masks))
        mask++;
    uint32_t number = first_free;
    if (!match || !number || mask == MAX_MASKS)
        return 0;
    memcpy(masks[mask], match->mask, sizeof *masks);
    mask_count += mask == mask_count;
    first_free = rules[number].next[BY_MATCH];
    rules[number] = (struct rule){.match = *match, .priority = priority, .is_live = 1};
    link_rule(BY_MATCH, key_of(match), number);
    return number;
}

void ecall_remove(uint32_t number)
{
    struct rule *rule = rule_at(number);
    if (!rule || rule->place)
        return;
    unlink_rule(BY_MATCH, key_of(&rule->match), number);
    unlink_rule(BY_COOKIE, rule->cookie, number);
    rule->is_live = 0;
    rule->next[BY_MATCH] = first_free;
    first_free = number;
}

int ecall_is_within(uint32_t number, const struct match *pattern)
{
    const struct rule *rule = rule_at(number);
    uint64_t differences = !rule || !pattern;
    for (int i = 0; i < 2 && !differences; i++)
        differences =
            ((rule->match.value[i] ^ pattern->value[i]) | ~rule->match.mask[i]) & pattern->mask[i];
    return !differences;
}

void ecall_set_cookie(uint32_t number, uint64_t cookie)
{
    if (!rule_at(number))
        return;
    unlink_rule(BY_COOKIE, rules[number].cookie, number);
    link_rule(BY_COOKIE, rules[number].cookie = cookie, number);
}

void ecall_set_actions(uint32_t number, uint64_t actions)
{
    if (rule_at(number))
        rules[number].actions = actions;
}

void ecall_set_timeouts(uint32_t number, uint32_t idle, uint32_t hard, uint32_t now)
{
    struct rule *rule = rule_at(number);
    if (rule)
        rule->idle_timeout = idle, rule->hard_timeout = hard, rule->created = rule->used = now;
}

uint64_t ecall_get_cookie(uint32_t number)
{
    return rule_at(number) ? rules[number].cookie : 0;
}
uint64_t ecall_get_actions(uint32_t number)
{
    return rule_at(number) ? rules[number].actions : 0;
}
uint64_t ecall_get_packets(uint32_t number)
{
    return rule_at(number) ? rules[number].packets : 0;
}
uint32_t ecall_get_priority(uint32_t number)
{
    return rule_at(number) ? rules[number].priority : 0;
}
int ecall_is_permanent(uint32_t number)
{
    return rule_at(number) && expiry_of(&rules[number]) == UINT32_MAX;
}

size_t ecall_count_with_cookie(uint64_t cookie)
{
    size_t count = 0;
    for (uint32_t at = *chain(BY_COOKIE, cookie); at; at = rules[at].next[BY_COOKIE])
        count += rules[at].cookie == cookie;
    return count;
}

void ecall_list_with_cookie(uint64_t cookie, uint32_t *found, size_t n)
{
    for (uint32_t at = *chain(BY_COOKIE, cookie); at && found && n; at = rules[at].next[BY_COOKIE])
        if (rules[at].cookie == cookie)
            *found++ = at, n--;
}

/* Rules are grouped by their destination's network. */
static struct group *group_of(const struct rule *rule)
{
    return &groups[(rule->match.value[0] >> 24) % GROUPS];
}

/* Puts a rule into the hole at `place`, and moves it up or down to where it belongs. */
static void settle(struct group *group, uint32_t place, uint32_t number)
{
    for (uint32_t *heap = group->heap, expiry = rules[number].expiry;;) {
        uint32_t other = 2 * place;
        other += other < group->size && rules[heap[other + 1]].expiry < rules[heap[other]].expiry;
        if (place > 1 && expiry < rules[heap[place / 2]].expiry)
            other = place / 2;
        else if (other > group->size || expiry <= rules[heap[other]].expiry)
            break;
        rules[heap[place] = heap[other]].place = place;
        place = other;
    }
    rules[group->heap[place] = number].place = place;
}

void ecall_join_group(uint32_t number)
{
    struct rule *rule = rule_at(number);
    if (!rule || rule->place)
        return;
    rule->expiry = expiry_of(rule);
    settle(group_of(rule), ++group_of(rule)->size, number);
}

void ecall_leave_group(uint32_t number)
{
    struct rule *rule = rule_at(number);
    if (!rule || !rule->place)
        return;
    struct group *group = group_of(rule);
    uint32_t last = group->heap[group->size--];
    if (last != number)
        settle(group, rule->place, last);
    rule->place = 0;
}

uint32_t ecall_choose_victim(void)
{
    const struct group *largest = groups;
    for (size_t i = 1; i < GROUPS; i++)
        if (groups[i].size > largest->size)
            largest = &groups[i];
    return largest->size ? largest->heap[1] : 0;
}
