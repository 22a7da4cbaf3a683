/*
 * Private memory for the copies of frames and buffers, allocated and released like a stack.
 *
 * The first 768 bytes lie in the arena itself, and so on its owner's stack. Larger needs come from
 * the heap, and a few of those blocks are kept for the next call. No guard lies between two copies.
 */
#pragma once

#include "abi/descriptor.h"

/* A test build sets this to 0, so that each copy is a block whose ends a sanitizer watches. */
#ifndef BUNDLEGEN_ARENA_SCALE
#define BUNDLEGEN_ARENA_SCALE 1024
#endif
#define BUNDLEGEN_ARENA_OWN_BYTES ((size_t)3 * BUNDLEGEN_ARENA_SCALE / 4)

typedef struct bundlegen_arena_block {
    struct bundlegen_arena_block *older;
    size_t size; /* of what follows */
} bundlegen_arena_block;

/* A position in an arena, to which it can be released. */
typedef struct {
    uintptr_t next, end;
    bundlegen_arena_block *blocks;
} bundlegen_arena_mark;

typedef struct {
    bundlegen_arena_mark top;
    bundlegen_arena_block *spares;
    size_t spare_bytes;
    char own[BUNDLEGEN_ARENA_OWN_BYTES + 1];
} bundlegen_arena;

BUNDLEGEN_INTERNAL_INLINE void bundlegen_arena_init(bundlegen_arena *arena);
BUNDLEGEN_INTERNAL_INLINE void bundlegen_arena_destroy(bundlegen_arena *arena);

/* NULL if there is no memory. The bytes may hold anything, and errno stays as it is. */
BUNDLEGEN_INTERNAL_INLINE void *bundlegen_arena_allocate(bundlegen_arena *arena, size_t size);
/* `alignment` is a power of two, and at least BUNDLEGEN_ALIGNMENT. */
BUNDLEGEN_INTERNAL_INLINE void *bundlegen_arena_allocate_aligned(bundlegen_arena *arena,
                                                                 size_t size, size_t alignment);

/* Frees all that was allocated since `arena->top` was `mark`. */
BUNDLEGEN_INTERNAL_INLINE void bundlegen_arena_release(bundlegen_arena *arena,
                                                       bundlegen_arena_mark mark);
