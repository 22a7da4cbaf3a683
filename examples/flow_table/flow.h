/* What the switch and its flow table say to each other. */
#ifndef FLOW_H
#define FLOW_H

#include <stddef.h>
#include <stdint.h>

#define MAX_RULES_AT_ONCE 16 /* that one request deletes, modifies or evicts */

/* Two words of header fields: addresses, then ports and protocol. A zero in `mask` is a wildcard.
 */
struct match {
    uint64_t value[2];
    uint64_t mask[2];
};

struct flow {
    struct match match;
    uint64_t cookie;
    uint64_t actions;
    uint32_t priority;
    uint32_t idle_timeout; /* 0 for none */
    uint32_t hard_timeout;
    uint32_t now;
};

/* What the controller is told of a rule that is gone. */
struct removal {
    uint64_t cookie;
    uint64_t actions;
    uint64_t packets;
    uint64_t priority;
};

#endif
