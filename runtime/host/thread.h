/*
 * What the runtime keeps for each host thread. It is no thread-local variable, because in Intel's
 * simulation mode an enclave's thread-locals lie over the host's.
 */
#pragma once

#include "host/process.h"

#define BUNDLEGEN_THREAD_BUCKET_BITS 7

/* A part of a thread's stack that it has made ecalls from. By this the enclave tells threads apart.
 */
typedef struct {
    uint64_t start, size;
} bundlegen_stack_range;

/* The mailbox for ocalls that a thread owns. */
typedef struct {
    struct bundlegen_pool *pool; /* NULL if it owns none */
    size_t channel;
    bundlegen_stack_range stack;
} bundlegen_owned_mailbox;

/* What a thread shares with the host workers that act for it. All of it is atomic. */
typedef struct {
    uint64_t signal_mask;
    int error_number;
    int holders; /* workers that have taken its mask */
    bundlegen_bool is_recalled, has_new_mask, has_sigpipe;
    int call;                        /* the state of its present call */
    struct bundlegen_worker *worker; /* that runs it */
} BUNDLEGEN_CACHE_ALIGNED bundlegen_lent_state;

typedef struct bundlegen_thread {
    uintptr_t owner;                  /* atomic: its thread pointer, or 0 while it is free */
    struct bundlegen_thread *next;    /* atomic: in its bucket. None is ever freed. */
    struct bundlegen_caller *callers; /* the last used first */
    struct bundlegen_caller *inside; /* of the innermost enclave that it is in, or in an ocall of */
    unsigned graphs;                 /* made so far */
    bundlegen_owned_mailbox owned;

    /* Of a worker. */
    struct bundlegen_worker *worker;
    struct bundlegen_thread *acts_for; /* the owner whose signal mask it has */
    uint64_t borrowed_mask;

    bundlegen_lent_state lent;
} BUNDLEGEN_CACHE_ALIGNED bundlegen_thread;

extern bundlegen_thread
    bundlegen_threads[1 << BUNDLEGEN_THREAD_BUCKET_BITS] BUNDLEGEN_SYMBOL(bundlegen_threads);

BUNDLEGEN_INLINE bundlegen_thread *bundlegen_thread_bucket(uintptr_t owner)
{
    return &bundlegen_threads[owner * 0x9e3779b97f4a7c15U >> (64 - BUNDLEGEN_THREAD_BUCKET_BITS)];
}

/* The calling thread's, or NULL if it has none. */
BUNDLEGEN_INLINE bundlegen_thread *bundlegen_thread_find(void)
{
    uintptr_t owner = bundlegen_system_thread_pointer();
    bundlegen_thread *thread = bundlegen_thread_bucket(owner);
    /* Acquires each entry from bundlegen_thread_get. */
    while (thread && !BUNDLEGEN_LIKELY(BUNDLEGEN_LOAD(thread->owner) == owner))
        thread = BUNDLEGEN_ACQUIRE(thread->next);
    return thread;
}

/* The same, made if need be. NULL without memory. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED bundlegen_thread *bundlegen_thread_get(void);
/* Has the range hold that address of the calling thread's stack. Gives whether it has changed. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_thread_widen_range(bundlegen_stack_range *range,
                                                               uint64_t address);

#define BUNDLEGEN_FOR_EACH_THREAD(thread)                                                          \
    for (size_t bucket = 0; bucket < 1 << BUNDLEGEN_THREAD_BUCKET_BITS; bucket++)                  \
        for (bundlegen_thread * (thread) = &bundlegen_threads[bucket]; (thread);                   \
             (thread) = (thread)->next)

/* The thread has ended, and has no callers any more. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_thread_free(bundlegen_thread *thread);
