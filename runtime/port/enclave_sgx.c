/*
 * The enclave's port. Every access of the runtime to host memory is in this file.
 *
 * All are aligned 8-byte units, since narrower or unaligned ones can leak stale data of the enclave
 * (INTEL-SA-00615 and INTEL-SA-00657).
 */
#include "port/enclave_sgx.h"

#include <errno.h>

#include "base/bytes.h"
#include "base/size.h"
#include "sgx_lfence.h"
#include "sgx_trts.h"

/* The word at either end of a buffer also holds bytes of its neighbours. */
#ifndef BUNDLEGEN_AT_EDGE
#define BUNDLEGEN_AT_EDGE __attribute__((no_sanitize_address, no_sanitize_thread))
#endif

BUNDLEGEN_INLINE void *bundlegen_port_open(bundlegen_host_ptr pointer)
{
    return (void *)(uintptr_t)pointer.untrusted_address;
}

BUNDLEGEN_INLINE volatile bundlegen_word *bundlegen_port_open_words(bundlegen_host_ptr pointer)
{
    return bundlegen_port_open(pointer);
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_host_ptr bundlegen_port_host_ptr(uint64_t address)
{
    return (bundlegen_host_ptr){address};
}

BUNDLEGEN_INTERNAL_INLINE uint64_t bundlegen_port_address(bundlegen_host_ptr pointer)
{
    return pointer.untrusted_address;
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_host_ptr bundlegen_port_offset(bundlegen_host_ptr pointer,
                                                                   size_t bytes)
{
    return (bundlegen_host_ptr){pointer.untrusted_address + bytes};
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_port_is_host_range(bundlegen_host_ptr start,
                                                                      size_t size)
{
    return sgx_is_outside_enclave(bundlegen_port_open(start), size) != 0;
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_port_is_host_words(bundlegen_host_ptr start,
                                                                      size_t size)
{
    BUNDLEGEN_REQUIRE_OR(start.untrusted_address != 0, 0);
    BUNDLEGEN_REQUIRE_OR(start.untrusted_address % 8 == 0, 0);
    return bundlegen_port_is_host_range(start, size);
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_port_is_own_range(const void *start, size_t size)
{
    return sgx_is_within_enclave(start, size) != 0;
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_fence(void)
{
    sgx_lfence();
}

BUNDLEGEN_INTERNAL_INLINE size_t bundlegen_port_mask_index(size_t index, size_t count)
{
    /* In assembly, or the compiler would conclude from the check that the mask is all ones. */
    size_t mask;
    __asm__("cmp {%2, %1|%1, %2}\n\tsbb %0, %0" : "=r"(mask) : "r"(index), "r"(count) : "cc");
    return index & mask;
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_port_has_crashed(void)
{
    return sgx_is_enclave_crashed() != 0;
}

BUNDLEGEN_INTERNAL_INLINE uint64_t bundlegen_port_load(bundlegen_host_ptr word)
{
    return __atomic_load_n(bundlegen_port_open_words(word), __ATOMIC_ACQUIRE);
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_store(bundlegen_host_ptr word, uint64_t value)
{
    __atomic_store_n(bundlegen_port_open_words(word), value, __ATOMIC_RELEASE);
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_port_swap(bundlegen_host_ptr word,
                                                             uint64_t expected, uint64_t value)
{
    return __atomic_compare_exchange_n(bundlegen_port_open_words(word), &expected, value, 0,
                                       __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_read_words(void *to, bundlegen_host_ptr from,
                                                         size_t count)
{
    const volatile bundlegen_word *words = bundlegen_port_open_words(from);
    BUNDLEGEN_UNROLL(8)
    for (size_t i = 0; i < count; i++)
        bundlegen_bytes_put_word(bundlegen_bytes_at(to, 8 * i), words[i]);
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_write_words(bundlegen_host_ptr to, const void *from,
                                                          size_t count)
{
    volatile bundlegen_word *words = bundlegen_port_open_words(to);
    BUNDLEGEN_UNROLL(8)
    for (size_t i = 0; i < count; i++)
        words[i] = bundlegen_bytes_get_word(bundlegen_bytes_at(from, 8 * i));
}

/* The bytes from `address` to the end of its word, lowest first. */
static BUNDLEGEN_AT_EDGE uint64_t bundlegen_port_read_edge(uint64_t address)
{
    return *(const volatile bundlegen_word *)(uintptr_t)(address - address % 8) >>
           8 * (address % 8);
}

/* It writes the whole word, yet keeps what the host stores beside the bytes meanwhile. */
static BUNDLEGEN_AT_EDGE void bundlegen_port_write_edge(uint64_t address, uint64_t bytes,
                                                        size_t size)
{
    volatile bundlegen_word *word = (volatile bundlegen_word *)(uintptr_t)(address - address % 8);
    uint64_t shift = 8 * (address % 8);
    uint64_t mask = bundlegen_bytes_low_mask(size) << shift;
    uint64_t old = *word;
    while (!__atomic_compare_exchange_n(word, &old, (old & ~mask) | (bytes << shift & mask), 0,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        ;
}

/* These two move fewer than eight bytes between a value and the enclave's memory. */
BUNDLEGEN_INLINE uint64_t bundlegen_port_get_part(const unsigned char *from, size_t size)
{
    uint64_t bytes = 0;
    if (size == 4)
        __builtin_memcpy(&bytes, from, 4);
    else
        while (size--)
            bytes = bytes << 8 | from[size];
    return bytes;
}

BUNDLEGEN_INLINE void bundlegen_port_put_part(unsigned char *to, uint64_t bytes, size_t size)
{
    if (size == 4)
        __builtin_memcpy(to, &bytes, 4);
    else
        for (size_t i = 0; i < size; i++, bytes >>= 8)
            to[i] = (unsigned char)bytes;
}

/* The enclave ends at page boundaries, so the words around a checked range are the host's too. */
static void bundlegen_port_read_unaligned(void *to, bundlegen_host_ptr from, size_t size)
{
    uint64_t address = from.untrusted_address;
    size_t head = bundlegen_size_min(-address % 8, size);
    size_t tail = (size - head) % 8;
    if (head)
        bundlegen_port_put_part(to, bundlegen_port_read_edge(address), head);
    bundlegen_port_read_words(bundlegen_bytes_at(to, head), bundlegen_port_offset(from, head),
                              (size - head) / 8);
    if (tail)
        bundlegen_port_put_part(bundlegen_bytes_at(to, size - tail),
                                bundlegen_port_read_edge(address + size - tail), tail);
}

static void bundlegen_port_write_unaligned(bundlegen_host_ptr to, const void *from, size_t size)
{
    uint64_t address = to.untrusted_address;
    size_t head = bundlegen_size_min(-address % 8, size);
    size_t tail = (size - head) % 8;
    if (head)
        bundlegen_port_write_edge(address, bundlegen_port_get_part(from, head), head);
    bundlegen_port_write_words(bundlegen_port_offset(to, head), bundlegen_bytes_at(from, head),
                               (size - head) / 8);
    if (tail) {
        uint64_t bytes = bundlegen_port_get_part(bundlegen_bytes_at(from, size - tail), tail);
        bundlegen_port_write_edge(address + size - tail, bytes, tail);
    }
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_read(void *to, bundlegen_host_ptr from, size_t size)
{
    if (size == 4 && from.untrusted_address % 4 == 0) /* an int, which is the usual case */
        bundlegen_port_put_part(to, bundlegen_port_read_edge(from.untrusted_address), 4);
    else
        bundlegen_port_read_unaligned(to, from, size);
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_write(bundlegen_host_ptr to, const void *from,
                                                    size_t size)
{
    if (size == 4 && to.untrusted_address % 4 == 0)
        bundlegen_port_write_edge(to.untrusted_address, bundlegen_port_get_part(from, 4), 4);
    else
        bundlegen_port_write_unaligned(to, from, size);
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_write_padded(bundlegen_host_ptr to, const void *from,
                                                           size_t size)
{
    size_t tail = size % 8;
    if (size >= 8)
        bundlegen_port_write_words(to, from, size / 8);
    if (tail)
        bundlegen_port_open_words(to)[size / 8] =
            bundlegen_port_get_part(bundlegen_bytes_at(from, size - tail), tail);
}

BUNDLEGEN_INTERNAL void bundlegen_port_zero_padded(bundlegen_host_ptr to, size_t size)
{
    volatile bundlegen_word *words = bundlegen_port_open_words(to);
    size_t count = bundlegen_size_in_words(size);
    BUNDLEGEN_UNROLL(8)
    for (size_t i = 0; i < count; i++)
        words[i] = 0;
}

BUNDLEGEN_INTERNAL size_t bundlegen_port_string_size(bundlegen_host_ptr text, size_t width)
{
    uint64_t address = text.untrusted_address;
    uint64_t bytes = 0;     /* the rest of the present word */
    uint64_t character = 0; /* its bytes so far, joined by OR */
    for (size_t size = 1;; size++, address++, bytes >>= 8) {
        if (size == 1 || address % BUNDLEGEN_PAGE == 0) {
            BUNDLEGEN_REQUIRE_OR(bundlegen_port_is_host_range(bundlegen_port_host_ptr(address), 1),
                                 0);
            bundlegen_port_fence();
        }
        if (size == 1 || address % 8 == 0)
            bytes = bundlegen_port_read_edge(address);
        character |= bytes & 0xff;
        if (size & (width - 1))
            continue;
        if (!character)
            return size;
        character = 0;
    }
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_pause(void)
{
    __builtin_ia32_pause();
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_host_ptr bundlegen_port_allocate_on_host_stack(size_t size)
{
    return bundlegen_port_host_ptr((uintptr_t)sgx_ocalloc(size));
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_free_host_stack(void)
{
    sgx_ocfree();
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_port_ocall(bundlegen_sdk_ocall *ocall,
                                                            unsigned index,
                                                            bundlegen_host_ptr argument)
{
    return ocall(index, bundlegen_port_open(argument));
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_port_random(void *to, size_t size)
{
    return sgx_read_rand(to, size);
}

BUNDLEGEN_INTERNAL_INLINE uint64_t bundlegen_port_host_stack(void)
{
    uint64_t address = (uintptr_t)sgx_ocalloc(0);
    sgx_ocfree();
    return address;
}

/* Each TCS has its own errno. */
BUNDLEGEN_INTERNAL_INLINE uintptr_t bundlegen_port_thread(void)
{
    return (uintptr_t)&errno;
}

/* The signer writes the TCS policy into the eighth word of this, where 0 means bound. */
extern const volatile uint64_t bundlegen_sdk_global_data[] __asm__("g_global_data")
    __attribute__((weak));

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_port_probe_tcs_policy(bundlegen_bool leaves_trace)
{
    const int trace = 0x7c5;
    bundlegen_bool has_kept_state = errno == trace;
    if (leaves_trace || has_kept_state)
        errno = leaves_trace ? trace : 0;
    /* With the SDK's pthread library, each ecall starts afresh under either policy. */
    return has_kept_state || (bundlegen_sdk_global_data && bundlegen_sdk_global_data[7] == 0);
}
