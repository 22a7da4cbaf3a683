/* The host's port. The shared memory is its own, so there is nothing to check. */
#include "port/port.h"

#include "base/bytes.h"

BUNDLEGEN_INTERNAL_INLINE bundlegen_host_ptr bundlegen_port_host_ptr(uint64_t address)
{
    return (void *)(uintptr_t)address;
}

BUNDLEGEN_INTERNAL_INLINE uint64_t bundlegen_port_address(bundlegen_host_ptr pointer)
{
    return (uintptr_t)pointer;
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_host_ptr bundlegen_port_offset(bundlegen_host_ptr pointer,
                                                                   size_t bytes)
{
    return bundlegen_bytes_at(pointer, bytes);
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_port_is_own_range(const void *start, size_t size)
{
    (void)start;
    (void)size;
    return 1;
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_port_is_host_range(bundlegen_host_ptr start,
                                                                      size_t size)
{
    return bundlegen_port_is_own_range(start, size);
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_port_is_host_words(bundlegen_host_ptr start,
                                                                      size_t size)
{
    return bundlegen_port_is_own_range(start, size);
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_fence(void)
{
}

BUNDLEGEN_INTERNAL_INLINE size_t bundlegen_port_mask_index(size_t index, size_t count)
{
    (void)count;
    return index;
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_port_has_crashed(void)
{
    return 0;
}

BUNDLEGEN_INTERNAL_INLINE uint64_t bundlegen_port_load(bundlegen_host_ptr word)
{
    return __atomic_load_n((bundlegen_word *)word, __ATOMIC_ACQUIRE);
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_store(bundlegen_host_ptr word, uint64_t value)
{
    __atomic_store_n((bundlegen_word *)word, value, __ATOMIC_RELEASE);
}

BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_port_swap(bundlegen_host_ptr word,
                                                             uint64_t expected, uint64_t value)
{
    return __atomic_compare_exchange_n((bundlegen_word *)word, &expected, value, 0,
                                       __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

/* These two move a few words of a slot. Volatile keeps the compiler from calling memcpy for them.
 */
BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_read_words(void *to, bundlegen_host_ptr from,
                                                         size_t count)
{
    const volatile bundlegen_word *words = from;
    for (size_t i = 0; i < count; i++)
        bundlegen_bytes_put_word(bundlegen_bytes_at(to, 8 * i), words[i]);
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_write_words(bundlegen_host_ptr to, const void *from,
                                                          size_t count)
{
    volatile bundlegen_word *words = to;
    for (size_t i = 0; i < count; i++)
        words[i] = bundlegen_bytes_get_word(bundlegen_bytes_at(from, 8 * i));
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_read(void *to, bundlegen_host_ptr from, size_t size)
{
    bundlegen_bytes_move(to, from, size);
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_write(bundlegen_host_ptr to, const void *from,
                                                    size_t size)
{
    bundlegen_bytes_move(to, from, size);
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_write_padded(bundlegen_host_ptr to, const void *from,
                                                           size_t size)
{
    bundlegen_bytes_move(to, from, size);
}

BUNDLEGEN_INTERNAL void bundlegen_port_zero_padded(bundlegen_host_ptr to, size_t size)
{
    memset(to, 0, size);
}

BUNDLEGEN_INTERNAL size_t bundlegen_port_string_size(bundlegen_host_ptr text, size_t width)
{
    return bundlegen_bytes_string_size(text, width, SIZE_MAX);
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_pause(void)
{
    __builtin_ia32_pause();
}
