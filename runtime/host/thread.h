/*
 * What the runtime keeps for each host thread. It is no thread-local variable, because in Intel's
 * simulation mode an enclave's thread-locals lie over the host's.
 */
#pragma once

#include "host/process.h"

#define BUNDLEGEN_THREAD_BUCKET_BITS 7

typedef struct bundlegen_thread {
    uintptr_t owner;                  /* atomic: its thread pointer, or 0 while it is free */
    struct bundlegen_thread *next;    /* atomic: in its bucket. None is ever freed. */
    struct bundlegen_caller *callers; /* the last used first */
    struct bundlegen_caller *inside; /* of the innermost enclave that it is in, or in an ocall of */
    unsigned graphs;                 /* made so far */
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
/* The thread has ended, and has no callers any more. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_thread_free(bundlegen_thread *thread);
