/* The host's version of enclave/boundary.h. Shared memory is its own, so nothing needs care. */
#ifndef BUNDLEGEN_BOUNDARY_H
#define BUNDLEGEN_BOUNDARY_H

#include "common/base.h"

#define bundlegen_peer_holds(address, size) ((void)(address), (void)(size), 1)
#define bundlegen_peer_holds_words bundlegen_peer_holds
#define bundlegen_self_holds bundlegen_peer_holds
#define bundlegen_fence() ((void)0)
#define bundlegen_has_crashed() 0

#define bundlegen_peer_load(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#define bundlegen_peer_store(word, value) __atomic_store_n(word, value, __ATOMIC_RELEASE)
#define bundlegen_peer_read bundlegen_move
#define bundlegen_peer_write bundlegen_move
#define bundlegen_peer_write_padded bundlegen_move
#define bundlegen_peer_zero_padded(to, size) memset(to, 0, size)
#define bundlegen_allocate_staging malloc
#define bundlegen_free_staging free
#define bundlegen_peer_string_size(text, width) bundlegen_string_size(text, width, SIZE_MAX)

BUNDLEGEN_HOT bundlegen_bool bundlegen_peer_swap(bundlegen_word *word, uint64_t expected,
                                                 uint64_t value)
{
    return __atomic_compare_exchange_n(word, &expected, value, 0, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

/* These move a few words of a slot. Volatile keeps the compiler from calling memcpy for them. */
BUNDLEGEN_HOT void bundlegen_peer_read_words(void *to, const volatile bundlegen_word *from,
                                             size_t count)
{
    for (size_t i = 0; i < count; i++)
        bundlegen_put_word(bundlegen_at(to, 8 * i), from[i]);
}

BUNDLEGEN_HOT void bundlegen_peer_write_words(volatile bundlegen_word *to, const void *from,
                                              size_t count)
{
    for (size_t i = 0; i < count; i++)
        to[i] = bundlegen_get_word(bundlegen_at(from, 8 * i));
}

#endif
