#include "host/pool/sizes.h"

/* Threads move, and so do the CPUs of a virtual machine. */
#define BUNDLEGEN_TRANSFER_LIFE (10 * BUNDLEGEN_MILLISECOND)

BUNDLEGEN_INTERNAL size_t bundlegen_sizes_measure(const bundlegen_function *function, void *frame,
                                                  unsigned ignored)
{
    bundlegen_buffer *buffers = __builtin_alloca(function->buffer_count * sizeof *buffers);
    size_t bytes = 0; /* it wraps only for a call that will be refused */
    function->describe_buffers(frame, buffers);
    for (size_t i = 0; i < function->buffer_count; i++)
        if (bundlegen_buffer_get_address(&buffers[i]) && !(buffers[i].declared.flags & ignored))
            bytes += buffers[i].declared.count * buffers[i].declared.size;
    return bytes;
}

BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_sizes_is_too_large(bundlegen_pool *pool, size_t bytes)
{
    bundlegen_word *most = &pool->channels.shared->most_bytes;
    /* Without workers, the size is not why the call falls back. */
    if (BUNDLEGEN_LOAD(pool->insists) || bundlegen_process_mode() == BUNDLEGEN_MODE_DIRECT)
        bundlegen_channels_set(most, UINT64_MAX);
    else if (bundlegen_system_now() >= BUNDLEGEN_LOAD(pool->time_transfer_at))
        /* Only a worker that gets a call can be timed, so hope for the best. */
        bundlegen_channels_set(most, bundlegen_tuner_most_bytes(pool->transition_ns, 0));
    return bytes > BUNDLEGEN_LOAD(*most);
}

BUNDLEGEN_INTERNAL void bundlegen_sizes_time_transfer(bundlegen_pool *pool, bundlegen_word *line)
{
    uint64_t start = bundlegen_system_now();
    if (start < BUNDLEGEN_LOAD(pool->time_transfer_at) || BUNDLEGEN_LOAD(pool->insists))
        return;
    uint64_t before = bundlegen_system_now(), zero = 0;
    __builtin_ia32_lfence();
    /* It changes nothing, but has to take the line from the other CPU. */
    __atomic_compare_exchange_n(line, &zero, 0, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    uint64_t after = bundlegen_system_now(), clock_ns = bundlegen_system_now() - after;
    uint64_t transfer_ns = after - before > clock_ns ? after - before - clock_ns : 0;
    bundlegen_channels_set(&pool->channels.shared->most_bytes,
                           bundlegen_tuner_most_bytes(pool->transition_ns, transfer_ns));
    BUNDLEGEN_STORE(pool->time_transfer_at, after + BUNDLEGEN_TRANSFER_LIFE);
}
