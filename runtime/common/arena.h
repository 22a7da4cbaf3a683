/* Memory for copies, taken and given back like a stack. It keeps a few blocks for the next call. */
#ifndef BUNDLEGEN_ARENA_H
#define BUNDLEGEN_ARENA_H

#include "common/base.h"

/* A test build sets this to 0, so that each piece is a block whose ends a sanitizer watches. */
#ifndef BUNDLEGEN_ARENA_SCALE
#define BUNDLEGEN_ARENA_SCALE 1024
#endif
#define BUNDLEGEN_ARENA_OWN ((size_t)2 * BUNDLEGEN_ARENA_SCALE)
#define BUNDLEGEN_ARENA_BLOCK ((size_t)4 * BUNDLEGEN_ARENA_SCALE)
#define BUNDLEGEN_ARENA_KEPT ((size_t)128 * BUNDLEGEN_ARENA_SCALE)
#define BUNDLEGEN_ALIGNMENT 16

typedef struct bundlegen_block {
    struct bundlegen_block *older;
    size_t size; /* of what follows */
} bundlegen_block;

typedef struct {
    uintptr_t next, end;
    bundlegen_block *blocks;
} bundlegen_arena_mark;

typedef struct {
    bundlegen_arena_mark top;
    bundlegen_block *spares;
    size_t spare_bytes;
    char own[BUNDLEGEN_ARENA_OWN + 1];
} bundlegen_arena;

BUNDLEGEN_HOT void bundlegen_arena_start(bundlegen_arena *arena)
{
    uintptr_t start = (uintptr_t)arena->own;
    arena->top = (bundlegen_arena_mark){start, start + BUNDLEGEN_ARENA_OWN, NULL};
    arena->spares = NULL;
    arena->spare_bytes = 0;
}

BUNDLEGEN_STATIC void bundlegen_arena_free_spares(bundlegen_arena *arena)
{
    while (arena->spares) {
        bundlegen_block *block = arena->spares;
        arena->spares = block->older;
        free(block);
    }
    arena->spare_bytes = 0;
}

BUNDLEGEN_STATIC bundlegen_block *bundlegen_arena_find_block(bundlegen_arena *arena, size_t size)
{
    for (bundlegen_block **link = &arena->spares; *link; link = &(*link)->older) {
        bundlegen_block *spare = *link;
        if (spare->size >= size) {
            *link = spare->older;
            arena->spare_bytes -= spare->size;
            return spare;
        }
    }
    /* The user's errno must not show what the runtime did. */
    int saved_errno = errno;
    size_t granted = size + (size < BUNDLEGEN_ARENA_BLOCK ? BUNDLEGEN_ARENA_BLOCK : 0);
    bundlegen_block *block = malloc(sizeof *block + granted);
    if (!block) {
        bundlegen_arena_free_spares(arena);
        granted = size;
        block = malloc(sizeof *block + granted);
    }
    if (block)
        block->size = granted;
    errno = saved_errno;
    return block;
}

BUNDLEGEN_STATIC void *bundlegen_arena_grow(bundlegen_arena *arena, size_t size, size_t alignment)
{
    if (size > PTRDIFF_MAX / 2)
        return NULL;
    size_t slack = alignment - BUNDLEGEN_ALIGNMENT;
    bundlegen_block *block = bundlegen_arena_find_block(arena, size + slack);
    if (!block)
        return NULL;
    block->older = arena->top.blocks;
    uintptr_t start = bundlegen_round_up((uintptr_t)(block + 1), alignment);
    arena->top = (bundlegen_arena_mark){start + size, (uintptr_t)(block + 1) + block->size, block};
    return (void *)start;
}

BUNDLEGEN_HOT void *bundlegen_take_aligned(bundlegen_arena *arena, size_t size, size_t alignment)
{
    uintptr_t start = bundlegen_round_up(arena->top.next, alignment);
    if (start > arena->top.end || size > arena->top.end - start)
        return bundlegen_arena_grow(arena, size, alignment);
    arena->top.next = start + size;
    return (void *)start;
}

/* Aligned as by malloc, and NULL if there is no memory. It may hold anything. */
BUNDLEGEN_HOT void *bundlegen_take(bundlegen_arena *arena, size_t size)
{
    return bundlegen_take_aligned(arena, size, BUNDLEGEN_ALIGNMENT);
}

/* Gives back all that was taken since `arena->top` was `mark`. */
BUNDLEGEN_HOT void bundlegen_give_back(bundlegen_arena *arena, bundlegen_arena_mark mark)
{
    while (arena->top.blocks != mark.blocks) {
        bundlegen_block *block = arena->top.blocks;
        arena->top.blocks = block->older;
        if (arena->spare_bytes + block->size < BUNDLEGEN_ARENA_KEPT) {
            block->older = arena->spares;
            arena->spares = block;
            arena->spare_bytes += block->size;
        } else {
            free(block);
        }
    }
    arena->top = mark;
}

BUNDLEGEN_HOT void bundlegen_arena_end(bundlegen_arena *arena)
{
    bundlegen_give_back(arena, (bundlegen_arena_mark){0, 0, NULL});
    if (arena->spares)
        bundlegen_arena_free_spares(arena);
}

#endif
