/*
 * Every access of the enclave to host memory: aligned 8-byte units, each touched once (guarantees
 * 4 and 5). Shared code calls the other side its peer; host/boundary.h has the same functions.
 */
#ifndef BUNDLEGEN_BOUNDARY_H
#define BUNDLEGEN_BOUNDARY_H

#include "common/base.h"
#include "sgx_lfence.h"
#include "sgx_trts.h"

#define BUNDLEGEN_PAGE 4096

/* The word at either end of a buffer also holds bytes of its neighbours. */
#ifndef BUNDLEGEN_AT_EDGE
#define BUNDLEGEN_AT_EDGE __attribute__((no_sanitize("address", "thread")))
#endif

BUNDLEGEN_HOT bundlegen_bool bundlegen_peer_holds(const void *address, size_t size)
{
    return sgx_is_outside_enclave(address, size) != 0;
}

BUNDLEGEN_HOT bundlegen_bool bundlegen_self_holds(const void *address, size_t size)
{
    return sgx_is_within_enclave(address, size) != 0;
}

/* For the runtime's own structures, which are reached a word at a time. */
BUNDLEGEN_HOT bundlegen_bool bundlegen_peer_holds_words(const void *address, size_t size)
{
    return address && (uintptr_t)address % 8 == 0 && bundlegen_peer_holds(address, size);
}

BUNDLEGEN_HOT void bundlegen_fence(void)
{
    sgx_lfence();
}

BUNDLEGEN_HOT bundlegen_bool bundlegen_has_crashed(void)
{
    return sgx_is_enclave_crashed() != 0;
}

BUNDLEGEN_HOT uint64_t bundlegen_peer_load(const volatile bundlegen_word *word)
{
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

BUNDLEGEN_HOT void bundlegen_peer_store(volatile bundlegen_word *word, uint64_t value)
{
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
}

BUNDLEGEN_HOT bundlegen_bool bundlegen_peer_swap(volatile bundlegen_word *word, uint64_t expected,
                                                 uint64_t value)
{
    return __atomic_compare_exchange_n(word, &expected, value, 0, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

BUNDLEGEN_HOT void bundlegen_peer_read_words(void *to, const volatile bundlegen_word *from,
                                             size_t count)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        bundlegen_put_word(bundlegen_at(to, 8 * i), from[i]);
}

BUNDLEGEN_HOT void bundlegen_peer_write_words(volatile bundlegen_word *to, const void *from,
                                              size_t count)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        to[i] = bundlegen_get_word(bundlegen_at(from, 8 * i));
}

/* The bytes from `address` to the end of its word, lowest first. */
BUNDLEGEN_STATIC BUNDLEGEN_AT_EDGE uint64_t bundlegen_read_edge(uintptr_t address)
{
    return *(const volatile bundlegen_word *)(address & ~(uintptr_t)7) >> 8 * (address % 8);
}

/* An atomic XOR writes the whole word, yet keeps what the host stores beside it meanwhile. */
BUNDLEGEN_STATIC BUNDLEGEN_AT_EDGE void bundlegen_write_edge(uintptr_t address, uint64_t bytes,
                                                             size_t size)
{
    volatile bundlegen_word *word = (volatile bundlegen_word *)(address & ~(uintptr_t)7);
    uint64_t change = (bundlegen_read_edge(address) ^ bytes) & bundlegen_low_bytes(size);
    __atomic_fetch_xor(word, change << 8 * (address % 8), __ATOMIC_RELAXED);
}

/* These two move fewer than eight bytes between a value and enclave memory. */
BUNDLEGEN_HOT uint64_t bundlegen_get_bytes(const unsigned char *from, size_t size)
{
    uint64_t bytes = 0;
    if (size == 4)
        __builtin_memcpy(&bytes, from, 4);
    else
        while (size--)
            bytes = bytes << 8 | from[size];
    return bytes;
}

BUNDLEGEN_HOT void bundlegen_put_bytes(unsigned char *to, uint64_t bytes, size_t size)
{
    if (size == 4)
        __builtin_memcpy(to, &bytes, 4);
    else
        for (size_t i = 0; i < size; i++, bytes >>= 8)
            to[i] = (unsigned char)bytes;
}

/* The enclave ends at page boundaries, so the words around a checked range are the host's too. */
BUNDLEGEN_STATIC void bundlegen_peer_read(void *to, const void *from, size_t size)
{
    uintptr_t address = (uintptr_t)from;
    size_t head = bundlegen_min(-address % 8, size);
    size_t tail = (size - head) % 8;
    if (head)
        bundlegen_put_bytes(to, bundlegen_read_edge(address), head);
    bundlegen_peer_read_words(bundlegen_at(to, head), bundlegen_at(from, head), (size - head) / 8);
    if (tail)
        bundlegen_put_bytes(bundlegen_at(to, size - tail),
                            bundlegen_read_edge(address + size - tail), tail);
}

BUNDLEGEN_STATIC void bundlegen_peer_write(void *to, const void *from, size_t size)
{
    uintptr_t address = (uintptr_t)to;
    size_t head = bundlegen_min(-address % 8, size);
    size_t tail = (size - head) % 8;
    if (head)
        bundlegen_write_edge(address, bundlegen_get_bytes(from, head), head);
    bundlegen_peer_write_words(bundlegen_at(to, head), bundlegen_at(from, head), (size - head) / 8);
    if (tail)
        bundlegen_write_edge(address + size - tail,
                             bundlegen_get_bytes(bundlegen_at(from, size - tail), tail), tail);
}

/* To the runtime's own aligned memory, where the last word can be filled up with zeros. */
BUNDLEGEN_HOT void bundlegen_peer_write_padded(volatile bundlegen_word *to, const void *from,
                                               size_t size)
{
    bundlegen_peer_write_words(to, from, size / 8);
    if (size % 8)
        to[size / 8] = bundlegen_get_bytes(bundlegen_at(from, size - size % 8), size % 8);
}

BUNDLEGEN_STATIC void bundlegen_peer_zero_padded(volatile bundlegen_word *to, size_t size)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < bundlegen_words_in(size); i++)
        to[i] = 0;
}

/*
 * The size of the host's string with its terminator, or 0 if it runs into the enclave. That is only
 * a claim, like a size from the host: the copy made afterwards is checked again.
 */
BUNDLEGEN_STATIC size_t bundlegen_peer_string_size(const void *text, size_t width)
{
    uintptr_t address = (uintptr_t)text;
    uint64_t bytes = 0;
    uint64_t character = 0;
    for (size_t size = 1;; size++, address++, bytes >>= 8) {
        if (size == 1 || address % BUNDLEGEN_PAGE == 0) {
            if (!BUNDLEGEN_SOUND(bundlegen_peer_holds((const void *)address, 1)))
                return 0;
            bundlegen_fence();
        }
        if (size == 1 || address % 8 == 0)
            bytes = bundlegen_read_edge(address);
        character |= bytes & 0xff;
        if (size & (width - 1))
            continue;
        if (!character)
            return size;
        character = 0;
    }
}

#endif
