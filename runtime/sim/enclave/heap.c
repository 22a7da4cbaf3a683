/*
 * The enclave's malloc: boundary tags, and a free list for each power of two. For AddressSanitizer
 * all but the bytes that were asked for stay poisoned, so a header is also a red zone.
 */
#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#include "enclave.h"

#define TOUCHES_POISON __attribute__((no_sanitize_address))

typedef struct chunk {
    size_t size_before; /* 0 for the first chunk */
    size_t size : 48;   /* with this header */
    size_t slack : 15;  /* bytes past those asked for */
    size_t used : 1;
    struct chunk *next, *previous; /* only while free; else the user's bytes start here */
} chunk;

enum { HEADER = offsetof(chunk, next), GRAIN = 16, SMALLEST = sizeof(chunk), BINS = 48 };

static chunk *bins[BINS];

static chunk *at(void *base, size_t offset)
{
    return (chunk *)((char *)base + offset);
}

static size_t bin_of(size_t size)
{
    return (size_t)(63 - __builtin_clzl(size));
}

TOUCHES_POISON static void set_size(chunk *c, size_t size, bool used)
{
    c->size = size & ((1UL << 48) - 1);
    c->used = used;
    at(c, size)->size_before = size;
}

TOUCHES_POISON static void add_free(chunk *c, size_t size)
{
    chunk **bin = &bins[bin_of(size)];
    set_size(c, size, false);
    c->previous = NULL;
    c->next = *bin;
    if (*bin)
        (*bin)->previous = c;
    *bin = c;
}

TOUCHES_POISON static void remove_free(chunk *c)
{
    if (c->next)
        c->next->previous = c->previous;
    if (c->previous)
        c->previous->next = c->next;
    else
        bins[bin_of(c->size)] = c->next;
}

TOUCHES_POISON void bundlegen_sim_start_heap(void)
{
    sim_range heap = bundlegen_sim_link->heap;
    if (heap.size < 2UL * SMALLEST)
        return;
    ASAN_POISON_MEMORY_REGION(heap.start, heap.size);
    add_free(at(heap.start, 0), heap.size - SMALLEST);
    at(heap.start, heap.size - SMALLEST)->used = true; /* stops merging at the end */
}

/* Bytes to leave free at the start of `c`, for the user's bytes to be aligned. */
static size_t lead_of(const chunk *c, size_t alignment)
{
    size_t lead = -((uintptr_t)c + HEADER) & (alignment - 1);
    return lead && lead < SMALLEST ? lead + alignment : lead;
}

TOUCHES_POISON static chunk *find_free(size_t size, size_t alignment)
{
    for (size_t bin = bin_of(size); bin < BINS; bin++)
        for (chunk *c = bins[bin]; c; c = c->next)
            if (c->size >= lead_of(c, alignment) + size)
                return c;
    return NULL;
}

TOUCHES_POISON static chunk *carve(chunk *c, size_t size, size_t alignment)
{
    size_t lead = lead_of(c, alignment);
    size_t rest = (size_t)c->size - lead - size;
    remove_free(c);
    if (lead)
        add_free(c, lead);
    c = at(c, lead);
    set_size(c, rest < SMALLEST ? size + rest : size, true);
    if (rest >= SMALLEST)
        add_free(at(c, size), rest);
    return c;
}

static void account(uint64_t used)
{
    SIM_STORE(bundlegen_sim_link->heap_used, used);
    if (used > SIM_LOAD(bundlegen_sim_link->heap_peak))
        SIM_STORE(bundlegen_sim_link->heap_peak, used);
}

/* The host may set a new limit at any moment, and that must not be overwritten. */
static bool spend_allocation(void)
{
    uint64_t *left = &bundlegen_sim_link->allocations_left;
    uint64_t seen = SIM_LOAD(*left);
    while (seen && !__atomic_compare_exchange_n(left, &seen, seen - 1, true, __ATOMIC_RELAXED,
                                                __ATOMIC_RELAXED))
        continue;
    return seen;
}

TOUCHES_POISON static void *allocate(size_t asked, size_t alignment)
{
    size_t limit = bundlegen_sim_link ? bundlegen_sim_link->heap.size : 0;
    void *bytes = NULL;
    if (asked < limit && alignment < limit && spend_allocation()) {
        size_t size = HEADER + (asked ? (asked + GRAIN - 1) / GRAIN * GRAIN : GRAIN);
        pthread_mutex_lock(&bundlegen_sim_link->heap_lock);
        chunk *c = find_free(size, alignment);
        if (c) {
            c = carve(c, size, alignment);
            c->slack = ((size_t)c->size - HEADER - asked) & 0x7fff;
            account(SIM_LOAD(bundlegen_sim_link->heap_used) + c->size);
            bytes = at(c, HEADER);
            ASAN_UNPOISON_MEMORY_REGION(bytes, asked);
        }
        pthread_mutex_unlock(&bundlegen_sim_link->heap_lock);
    }
    if (!bytes)
        errno = ENOMEM;
    return bytes;
}

/* Takes the lock, or crashes the enclave if `bytes` is no live allocation. */
TOUCHES_POISON static chunk *lock_chunk(void *bytes)
{
    sim_range heap = bundlegen_sim_link->heap;
    size_t offset = (uintptr_t)bytes - HEADER - (uintptr_t)heap.start;
    if (offset < heap.size && offset % GRAIN == 0) {
        chunk *c = at(heap.start, offset);
        pthread_mutex_lock(&bundlegen_sim_link->heap_lock);
        if (c->used && c->size >= SMALLEST && c->size < heap.size - offset &&
            at(c, c->size)->size_before == c->size)
            return c;
        pthread_mutex_unlock(&bundlegen_sim_link->heap_lock);
    }
    bundlegen_sim_crash("free or realloc of memory that is not allocated on the enclave's heap");
}

TOUCHES_POISON void free(void *bytes)
{
    if (!bytes)
        return;
    chunk *c = lock_chunk(bytes);
    size_t size = c->size;
    chunk *after = at(c, size);
    chunk *before = (chunk *)((char *)c - c->size_before);
    ASAN_POISON_MEMORY_REGION(c, size);
    account(SIM_LOAD(bundlegen_sim_link->heap_used) - size);
    c->used = false;
    if (!after->used) {
        remove_free(after);
        size += after->size;
    }
    if (before != c && !before->used) {
        remove_free(before);
        size += before->size;
    } else {
        before = c;
    }
    add_free(before, size);
    pthread_mutex_unlock(&bundlegen_sim_link->heap_lock);
}

TOUCHES_POISON size_t malloc_usable_size(void *bytes)
{
    if (!bytes)
        return 0;
    chunk *c = lock_chunk(bytes);
    size_t asked = (size_t)c->size - HEADER - c->slack;
    pthread_mutex_unlock(&bundlegen_sim_link->heap_lock);
    return asked;
}

void *malloc(size_t size)
{
    return allocate(size, GRAIN);
}

void *calloc(size_t count, size_t size)
{
    size_t total;
    void *bytes = allocate(__builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total, GRAIN);
    return bytes ? memset(bytes, 0, total) : NULL;
}

void *realloc(void *old, size_t size)
{
    size_t kept = malloc_usable_size(old);
    void *bytes = allocate(size, GRAIN);
    if (bytes && old) {
        memcpy(bytes, old, kept < size ? kept : size);
        free(old);
    }
    return bytes;
}

void *memalign(size_t alignment, size_t size)
{
    if (alignment & (alignment - 1)) {
        errno = EINVAL;
        return NULL;
    }
    return allocate(size, alignment < GRAIN ? GRAIN : alignment);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return memalign(alignment, size);
}

int posix_memalign(void **result, size_t alignment, size_t size)
{
    if (alignment < sizeof(void *))
        return EINVAL;
    void *bytes = memalign(alignment, size);
    if (!bytes)
        return errno;
    *result = bytes;
    return 0;
}

/* The C library's own would give host memory. */
char *strndup(const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    char *copy = calloc(length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *strdup(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = allocate(size, GRAIN);
    return copy ? memcpy(copy, text, size) : NULL;
}
