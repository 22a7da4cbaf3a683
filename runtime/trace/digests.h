/*
 * Keyed digests of a call's arguments and results, by which a trace shows repeats without holding
 * the program's data. bundlegen/profile/layouts.py writes the layouts, from the EDL.
 */
#ifndef BUNDLEGEN_TRACE_DIGESTS_H
#define BUNDLEGEN_TRACE_DIGESTS_H

#include "registry.h"

enum { TRACE_IN = 1, TRACE_OUT = 2, TRACE_BUFFER = 4, TRACE_STRING = 8 };
enum { TRACE_MOST_FIELDS = 32, TRACE_MOST_FRAME_BYTES = 1024, TRACE_MOST_DIGEST_BYTES = 8192 };

/* A value in a frame. With no size, there is none. */
typedef struct {
    uint16_t offset, size;
} trace_member;

/* The result or a parameter. A buffer has `unit` bytes times each of its factors. */
typedef struct {
    trace_member member, factors[2];
    uint32_t unit, flags;
} trace_field;

/* One record of the file `layouts`. */
typedef struct trace_layout {
    char interface[128], name[128];
    uint32_t ocalls; /* of the interface */
    uint32_t kind;   /* TRACE_ECALL or TRACE_OCALL */
    uint32_t index;  /* the SDK's */
    uint32_t frame_size, field_count;
    trace_field fields[TRACE_MOST_FIELDS];
} trace_layout;

/* What one thread needs in order to make digests. */
typedef struct {
    uintptr_t stack_start, stack_end;
    uint64_t frame[TRACE_MOST_FRAME_BYTES / 8];
    uint64_t words[TRACE_MOST_DIGEST_BYTES / 8];
} trace_digester;

void trace_digests_open(void);
/* On the thread that will use it. */
void trace_digester_start(trace_digester *digester);

/*
 * The function's layout, or NULL. Which interface an enclave has is a guess here, which the
 * collector checks later. A wrong guess does no harm, since no read can fault.
 */
const trace_layout *trace_layout_of(const trace_entry *enclave, trace_entry *function);

/* `direction` is TRACE_IN or TRACE_OUT. Gives 0 if the data is unreadable or too large. */
uint64_t trace_digest(trace_digester *digester, const trace_layout *layout, const void *frame,
                      uint32_t direction);

#endif
