#include "marshal/arena.h"

#include <errno.h>
#include <stdlib.h>

#include "base/size.h"

#define BUNDLEGEN_ARENA_BLOCK_BYTES ((size_t)4 * BUNDLEGEN_ARENA_SCALE)
#define BUNDLEGEN_ARENA_SPARE_BYTES ((size_t)128 * BUNDLEGEN_ARENA_SCALE)

BUNDLEGEN_INTERNAL_INLINE void bundlegen_arena_init(bundlegen_arena *arena)
{
    uintptr_t start = (uintptr_t)arena->own;
    arena->top = (bundlegen_arena_mark){start, start + BUNDLEGEN_ARENA_OWN_BYTES, NULL};
    arena->spares = NULL;
    arena->spare_bytes = 0;
}

static void bundlegen_arena_free_spares(bundlegen_arena *arena)
{
    while (arena->spares) {
        bundlegen_arena_block *block = arena->spares;
        arena->spares = block->older;
        free(block);
    }
    arena->spare_bytes = 0;
}

static bundlegen_arena_block *bundlegen_arena_find_block(bundlegen_arena *arena, size_t size)
{
    for (bundlegen_arena_block **link = &arena->spares; *link; link = &(*link)->older) {
        bundlegen_arena_block *spare = *link;
        if (spare->size >= size) {
            *link = spare->older;
            arena->spare_bytes -= spare->size;
            return spare;
        }
    }
    int saved_errno = errno;
    size_t granted = size + (size < BUNDLEGEN_ARENA_BLOCK_BYTES ? BUNDLEGEN_ARENA_BLOCK_BYTES : 0);
    bundlegen_arena_block *block = malloc(sizeof *block + granted);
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

static void *bundlegen_arena_grow(bundlegen_arena *arena, size_t size, size_t alignment)
{
    /* No sum below can overflow after this. */
    BUNDLEGEN_REQUIRE_OR(size <= PTRDIFF_MAX / 2, NULL);
    bundlegen_arena_block *block =
        bundlegen_arena_find_block(arena, size + alignment - BUNDLEGEN_ALIGNMENT);
    if (!block)
        return NULL;
    block->older = arena->top.blocks;
    uintptr_t start = bundlegen_size_round_up((uintptr_t)(block + 1), alignment);
    arena->top = (bundlegen_arena_mark){start + size, (uintptr_t)(block + 1) + block->size, block};
    return (void *)start;
}

BUNDLEGEN_INTERNAL_INLINE void *bundlegen_arena_allocate_aligned(bundlegen_arena *arena,
                                                                 size_t size, size_t alignment)
{
    uintptr_t start = bundlegen_size_round_up(arena->top.next, alignment);
    if (start > arena->top.end || size > arena->top.end - start)
        return bundlegen_arena_grow(arena, size, alignment);
    arena->top.next = start + size;
    return (void *)start;
}

BUNDLEGEN_INTERNAL_INLINE void *bundlegen_arena_allocate(bundlegen_arena *arena, size_t size)
{
    return bundlegen_arena_allocate_aligned(arena, size, BUNDLEGEN_ALIGNMENT);
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_arena_release(bundlegen_arena *arena,
                                                       bundlegen_arena_mark mark)
{
    while (arena->top.blocks != mark.blocks) {
        bundlegen_arena_block *block = arena->top.blocks;
        arena->top.blocks = block->older;
        if (arena->spare_bytes + block->size < BUNDLEGEN_ARENA_SPARE_BYTES) {
            block->older = arena->spares;
            arena->spares = block;
            arena->spare_bytes += block->size;
        } else {
            free(block);
        }
    }
    arena->top = mark;
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_arena_destroy(bundlegen_arena *arena)
{
    bundlegen_arena_release(arena, (bundlegen_arena_mark){0, 0, NULL});
    if (arena->spares)
        bundlegen_arena_free_spares(arena);
}
