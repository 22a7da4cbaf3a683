/*
 * The spool: a folder that `bundlegen trace` makes, and turns into SQLite once the program is gone.
 * All of it is in files or shared mappings at every moment, so a crash loses nothing.
 * bundlegen/profile/spool.py reads these layouts.
 */
#ifndef BUNDLEGEN_TRACE_SPOOL_H
#define BUNDLEGEN_TRACE_SPOOL_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define TRACE_EXPORT __attribute__((visibility("default")))
#define TRACE_LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define TRACE_STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

enum { TRACE_DEPTH = 128, TRACE_CAPACITY = 4096 };

typedef enum {
    TRACE_ORDINARY = 0,
    TRACE_INTEL_SWITCHLESS = 1,
    TRACE_MARKED = 2, /* plus a bundlegen_trace_path */
    TRACE_SLEEP = 16,
    TRACE_WAKE = 17
} trace_path;

/* The file `control`, which all processes share. */
typedef struct {
    uint64_t uses_tsc;
    uint64_t is_closed; /* the program has ended; its descendants must leave the spool alone */
    uint64_t limit;     /* of events */
    uint64_t granted;
    uint64_t lost;
    uint64_t last_number; /* of a buffer, thread, enclave, function or stack frame */
    uint64_t layout_count;
    uint64_t digest_key[2]; /* random, and in no other file */
} trace_control;

/* A call; or, with no function, a sleep or wake by the ocall `parent` on the token `count`. */
typedef struct {
    uint32_t id, parent; /* from 1, in the order in which the buffer's calls began */
    uint64_t start, end;
    uint64_t count;
    uint32_t function, thread, status, path;
    uint64_t arguments, results; /* digests, or 0 */
    uint32_t stack;              /* or 0 */
    uint32_t reason;             /* 1 more than a bundlegen_trace_reason, or 0 */
} trace_event;

/* The start of a file `N.events`. Flushed events follow it. */
typedef struct {
    uint64_t written, flushed; /* those between the two are in `recent` */
    uint32_t last_id, depth;
    uint64_t has_synchronisation;
    trace_event open[TRACE_DEPTH]; /* calls under way; those with no function are not recorded */
    trace_event recent[TRACE_CAPACITY];
} trace_buffer;

extern trace_control *trace_shared; /* NULL where the process is not traced */

static inline uint64_t trace_clock(bool uses_tsc)
{
    struct timespec now;
    if (uses_tsc)
        return __builtin_ia32_rdtsc();
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* None of these changes errno, or is a cancellation point. */
void trace_spool_open(const char *folder);
const void *trace_spool_map(const char *name, size_t size);
uint32_t trace_new_number(void);
void trace_count_lost(void);
/* Appends a NUL-terminated record to the file `notes`. */
__attribute__((format(printf, 1, 2))) bool trace_note(const char *format, ...);
trace_buffer *trace_buffer_create(uint32_t number);
bool trace_buffer_flush(trace_buffer *buffer, uint32_t number);

#endif
