/*
 * The host memory through which calls cross. The enclave trusts none of it.
 *
 * A caller numbers its calls, and writes each into a slot with the header last. Whoever advances
 * the channel's ticket to that number runs the call: a worker, or the caller as it withdraws. The
 * reply goes into the same slot. protocol.pml models this.
 */
#ifndef BUNDLEGEN_WIRE_H
#define BUNDLEGEN_WIRE_H

#include "common/base.h"

#define BUNDLEGEN_MAILBOXES 48
#define BUNDLEGEN_RINGS 16
#define BUNDLEGEN_CHANNELS 64 /* both kinds: a bit for each in one word */
#define BUNDLEGEN_RING_SLOTS 128
#define BUNDLEGEN_MAX_WORKERS 32
#define BUNDLEGEN_STAGING ((size_t)128 * 1024)
#define BUNDLEGEN_PAYLOAD_WORDS 7
#define BUNDLEGEN_PAYLOAD ((size_t)8 * BUNDLEGEN_PAYLOAD_WORDS)
/* In `stop`: set for good once the enclave or the process is ending. */
#define BUNDLEGEN_STOP_ALL ((uint64_t)1 << 63)

/* What a header asks for, and the payload of each. */
typedef enum {
    BUNDLEGEN_REPLY,
    BUNDLEGEN_CALL,     /* a frame */
    BUNDLEGEN_REMEMBER, /* a frame; the result also goes into the cache */
    BUNDLEGEN_BATCH,    /* ecalls: a count and columns. Ocalls: a count and the address of frames */
    BUNDLEGEN_GRAPH_ONCE,    /* a bundlegen_graph_request */
    BUNDLEGEN_GRAPH_PREPARE, /* the same */
    BUNDLEGEN_GRAPH_RUN,     /* a handle */
    BUNDLEGEN_GRAPH_FREE,    /* a handle */
    BUNDLEGEN_AUDIT,

    /* The rest come only by an ordinary transition. */
    BUNDLEGEN_HELLO,    /* a bundlegen_greeting */
    BUNDLEGEN_PING,     /* whether to make an ocall too */
    BUNDLEGEN_SERVE,    /* an exchange and a worker's index */
    BUNDLEGEN_FLUSH,    /* a ring */
    BUNDLEGEN_AWAIT,    /* the number of a call on the envelope's channel, and whether to block */
    BUNDLEGEN_NUDGE,    /* asks for a worker for the envelope's channel */
    BUNDLEGEN_ALLOCATE, /* a size */
    BUNDLEGEN_FREE      /* an address */
} bundlegen_kind;

/* One cache line. A payload that does not fit lies elsewhere, and its address stands here. */
typedef struct {
    bundlegen_word header; /* number: 32 bits; function or status: 24; kind: 8 */
    bundlegen_word payload[BUNDLEGEN_PAYLOAD_WORDS];
} bundlegen_slot;

/* The ticket has a line of its own, which stays in the worker's cache: a claim costs no transfer.
 */
typedef struct {
    bundlegen_word ticket BUNDLEGEN_APART; /* twice the number of the last call taken */
    bundlegen_slot slot BUNDLEGEN_APART;
} bundlegen_mailbox;

typedef struct {
    bundlegen_word ticket BUNDLEGEN_APART; /* odd while calls run, which keeps them in order */
    bundlegen_slot slots[BUNDLEGEN_RING_SLOTS] BUNDLEGEN_APART;
} bundlegen_ring;

/* One for each enclave and direction. The host alone writes the words at the top, and seldom. */
typedef struct {
    bundlegen_word attended;   /* the channels that a worker is watching */
    bundlegen_word recall;     /* changes when workers are to step out */
    bundlegen_word patience;   /* pauses that a caller waits for a worker to take its call */
    bundlegen_word spin_limit; /* pauses that anyone spins before sleeping */
    bundlegen_word orders[BUNDLEGEN_MAX_WORKERS]; /* each worker's channels */
    bundlegen_mailbox mailboxes[BUNDLEGEN_MAILBOXES];
    bundlegen_ring rings[BUNDLEGEN_RINGS];
    bundlegen_word staging[BUNDLEGEN_CHANNELS][BUNDLEGEN_STAGING / 8];
} bundlegen_exchange;

typedef struct {
    uint64_t fingerprint;
    uint64_t session; /* comes back in envelopes */
    uint64_t ocalls;  /* an exchange */
    uint64_t stop;
    uint64_t caches;
} bundlegen_greeting;

/* What an ordinary ocall of the runtime carries. */
typedef struct {
    bundlegen_slot slot;
    bundlegen_word session; /* 0 before the greeting */
    bundlegen_word channel; /* BUNDLEGEN_CHANNELS for none */
} bundlegen_envelope;

/* The values of one field in a batch. */
typedef struct {
    bundlegen_word start;
    bundlegen_word step; /* perhaps with BUNDLEGEN_INDIRECT */
} __attribute__((may_alias)) bundlegen_column;

BUNDLEGEN_HOT uint64_t bundlegen_header(uint64_t number, bundlegen_kind kind, uint32_t subject)
{
    return number << 32 | (uint64_t)(subject & 0xffffff) << 8 | kind;
}

BUNDLEGEN_HOT unsigned bundlegen_kind_of(uint64_t header)
{
    return (unsigned)(header & 0xff);
}

BUNDLEGEN_HOT uint32_t bundlegen_subject_of(uint64_t header)
{
    return (uint32_t)header >> 8;
}

BUNDLEGEN_HOT bundlegen_bool bundlegen_is_request(uint64_t header, uint64_t number)
{
    return header >> 32 == (uint32_t)number && bundlegen_kind_of(header) != BUNDLEGEN_REPLY;
}

BUNDLEGEN_HOT bundlegen_bool bundlegen_is_reply(uint64_t header)
{
    return bundlegen_kind_of(header) == BUNDLEGEN_REPLY;
}

BUNDLEGEN_HOT sgx_status_t bundlegen_status_of(uint64_t reply)
{
    return (sgx_status_t)bundlegen_subject_of(reply);
}

BUNDLEGEN_HOT uint64_t bundlegen_bit(size_t channel)
{
    return channel < BUNDLEGEN_CHANNELS ? (uint64_t)1 << channel : 0;
}

#endif
