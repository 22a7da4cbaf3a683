/*
 * The layout of the host memory through which calls cross. The enclave trusts none of it.
 *
 * A channel is a mailbox, which holds one call, or a ring, which holds a stream's calls. A caller
 * numbers its calls, and writes each into a slot with the header last. Whoever advances the
 * channel's ticket to that number runs the call: a worker, or the caller as it takes the call back.
 * The reply goes into the same slot. While a worker runs an ecall from a mailbox, it sends that
 * ecall's ocalls back through the slot, and the waiting caller runs them.
 */
#pragma once

#include "abi/requests.h"

#define BUNDLEGEN_MAILBOXES 48
#define BUNDLEGEN_RINGS 16
#define BUNDLEGEN_CHANNELS (BUNDLEGEN_MAILBOXES + BUNDLEGEN_RINGS) /* mailboxes come first */
#define BUNDLEGEN_NO_CHANNEL BUNDLEGEN_CHANNELS
#define BUNDLEGEN_RING_SLOTS 128
#define BUNDLEGEN_MAX_WORKERS 32
#define BUNDLEGEN_QUEUES 64
#define BUNDLEGEN_QUEUE_BYTES ((size_t)64 * 1024)
#define BUNDLEGEN_QUEUE_STACK_BYTES 512
#define BUNDLEGEN_STAGING_BYTES ((size_t)128 * 1024)
#define BUNDLEGEN_SMALL_CALL_BYTES 1024 /* of buffers, which never keep a call from a worker */
/* In the `stop` word: set for good once the enclave or the process is ending. */
#define BUNDLEGEN_STOP_ALL ((uint64_t)1 << 63)

typedef struct {
    bundlegen_word header; /* see bundlegen_wire_header */
    bundlegen_payload payload;
} bundlegen_slot;

/* The ticket has its own cache line, which stays with the worker, so a claim costs no transfer. */
typedef struct {
    bundlegen_word ticket BUNDLEGEN_CACHE_ALIGNED; /* twice the 32-bit number last claimed */
    bundlegen_slot slot BUNDLEGEN_CACHE_ALIGNED;
} bundlegen_mailbox;

typedef struct {
    bundlegen_word ticket BUNDLEGEN_CACHE_ALIGNED; /* the same in 64 bits, plus 1 while they run */
    bundlegen_word stamp; /* the enclave's own: see enclave/ocall_stream.c */
    bundlegen_slot slots[BUNDLEGEN_RING_SLOTS] BUNDLEGEN_CACHE_ALIGNED;
} bundlegen_ring;

/* The host alone writes this, and seldom. */
typedef struct {
    bundlegen_word staging; /* the address of BUNDLEGEN_STAGING_BYTES for copies of buffers, or 0 */
    /* Of a mailbox for ocalls: a part of its owner's stack. A worker serves no other host thread.
     */
    bundlegen_word owner_stack;
    bundlegen_word owner_stack_size;
    bundlegen_word queue; /* of a mailbox for ecalls: the address of its bundlegen_queue, or 0 */
} bundlegen_channel_info;

/* One thread's deferred ocalls. Each is a bundlegen_queued_call, its frame, and its buffers. */
typedef struct {
    bundlegen_word used; /* the enclave adds to this, and the host sets it back to 0 */
    unsigned char records[BUNDLEGEN_QUEUE_BYTES] BUNDLEGEN_CACHE_ALIGNED;
} bundlegen_queue;

typedef struct {
    uint64_t id;
    uint64_t size; /* of the whole record */
} __attribute__((may_alias)) bundlegen_queued_call;

/* A part of a stack from which a host thread has made ecalls, and that thread's queue. */
typedef struct {
    bundlegen_word stack, stack_size, queue;
    /*
     * While the thread is in an ecall, that ecall's host stack pointer is less than
     * BUNDLEGEN_QUEUE_STACK_BYTES above this. At other times it is 0. It changes with each ecall,
     * so other threads look at the range first.
     */
    bundlegen_word ecall_stack BUNDLEGEN_CACHE_ALIGNED;
} bundlegen_queue_row;

/* One for each enclave and direction. The host alone writes the words at the top, and seldom. */
typedef struct {
    bundlegen_word served_channels; /* a bit for each channel that a worker is watching */
    bundlegen_word leave_count;     /* changes when workers are to stop serving for a moment */
    bundlegen_word claim_pauses;    /* how long a caller waits for a worker to claim its call */
    bundlegen_word spin_pauses;     /* how long anyone spins before sleeping */
    bundlegen_word most_bytes;      /* an ocall with larger buffers takes a transition */
    bundlegen_word worker_channels[BUNDLEGEN_MAX_WORKERS]; /* the bits of each worker's channels */
    bundlegen_word process; /* differs between the processes that share the enclave after a fork */
    bundlegen_word wants_consulting; /* see bundlegen_consult_request */
    bundlegen_word queue_rows;       /* that have ever been in use */
    bundlegen_queue_row queues[BUNDLEGEN_QUEUES];
    bundlegen_channel_info infos[BUNDLEGEN_CHANNELS];
    bundlegen_mailbox mailboxes[BUNDLEGEN_MAILBOXES];
    bundlegen_ring rings[BUNDLEGEN_RINGS];

} bundlegen_channel_memory;

/* The argument of each ordinary ocall that the runtime makes. */
typedef struct {
    bundlegen_slot slot;
    bundlegen_word session;    /* 0 before the handshake */
    bundlegen_word channel;    /* or BUNDLEGEN_NO_CHANNEL */
    bundlegen_word host_stack; /* where the enclave sees the calling thread's */
} bundlegen_ocall_message;

_Static_assert(sizeof(bundlegen_slot) == BUNDLEGEN_CACHE_LINE, "a call moves one cache line");
_Static_assert(BUNDLEGEN_CHANNELS == 64, "one word has a bit for each channel");
_Static_assert(BUNDLEGEN_MAILBOXES % BUNDLEGEN_RINGS == 0, "a ring's index is its channel's rest");
_Static_assert(offsetof(bundlegen_mailbox, slot) == 128, "the ticket is apart from the slot");
_Static_assert(offsetof(bundlegen_ring, slots) == 128, "the ticket is apart from the slots");

BUNDLEGEN_ASSERT_WORDS(bundlegen_ocall_message, 11);

/* From the top: 32 bits of the call's number, 24 of a function's id or a status, 8 of the kind. */
BUNDLEGEN_INLINE uint64_t bundlegen_wire_header(uint64_t number, bundlegen_kind kind,
                                                uint32_t subject)
{
    return number << 32 | (uint64_t)(subject & 0xffffff) << 8 | kind;
}

BUNDLEGEN_INLINE uint32_t bundlegen_wire_number(uint64_t header)
{
    return (uint32_t)(header >> 32);
}

/* It may be none of bundlegen_kind. */
BUNDLEGEN_INLINE unsigned bundlegen_wire_kind(uint64_t header)
{
    return (unsigned)(header & 0xff);
}

BUNDLEGEN_INLINE uint32_t bundlegen_wire_subject(uint64_t header)
{
    return (uint32_t)header >> 8;
}

BUNDLEGEN_INLINE bundlegen_bool bundlegen_wire_is_reply(uint64_t header)
{
    return bundlegen_wire_kind(header) == BUNDLEGEN_REPLY;
}

/* Whether it is that of the call with this number, and has no reply yet. */
BUNDLEGEN_INLINE bundlegen_bool bundlegen_wire_is_request(uint64_t header, uint64_t number)
{
    return bundlegen_wire_number(header) == (uint32_t)number && !bundlegen_wire_is_reply(header);
}

/* A mailbox's ticket once the call with this header is claimed. */
BUNDLEGEN_INLINE uint64_t bundlegen_wire_ticket(uint64_t header)
{
    return (uint64_t)2 * bundlegen_wire_number(header);
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_wire_status(uint64_t reply)
{
    return (sgx_status_t)bundlegen_wire_subject(reply);
}

/* 0 for BUNDLEGEN_NO_CHANNEL. */
BUNDLEGEN_INLINE uint64_t bundlegen_wire_channel_bit(size_t channel)
{
    return channel < BUNDLEGEN_CHANNELS ? (uint64_t)1 << channel : 0;
}
