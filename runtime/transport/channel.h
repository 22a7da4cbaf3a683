/* Finds the parts of a channel in `shared`, a checked bundlegen_channel_memory. */
#pragma once

#include "abi/wire.h"
#include "port/port.h"

/* One of the words at its top. They are hints, which the host may change at any time. */
#define BUNDLEGEN_CHANNEL_SETTING(shared, member)                                                  \
    bundlegen_port_load(BUNDLEGEN_HOST_MEMBER(shared, bundlegen_channel_memory, member))

BUNDLEGEN_INLINE bundlegen_bool bundlegen_channel_has_worker(bundlegen_host_ptr shared,
                                                             size_t channel)
{
    return (BUNDLEGEN_CHANNEL_SETTING(shared, served_channels) &
            bundlegen_wire_channel_bit(channel)) != 0;
}

/* `channel` is below BUNDLEGEN_MAILBOXES. */
BUNDLEGEN_INLINE bundlegen_host_ptr bundlegen_channel_mailbox(bundlegen_host_ptr shared,
                                                              size_t channel)
{
    return BUNDLEGEN_HOST_MEMBER(shared, bundlegen_channel_memory, mailboxes[channel]);
}

BUNDLEGEN_INLINE bundlegen_host_ptr bundlegen_channel_ring(bundlegen_host_ptr shared,
                                                           size_t channel)
{
    return BUNDLEGEN_HOST_MEMBER(shared, bundlegen_channel_memory,
                                 rings[channel % BUNDLEGEN_RINGS]);
}

/* The slot of a ring that holds the call with this number. */
BUNDLEGEN_INLINE bundlegen_host_ptr bundlegen_channel_ring_slot(bundlegen_host_ptr ring,
                                                                uint64_t number)
{
    return BUNDLEGEN_HOST_MEMBER(ring, bundlegen_ring, slots[number % BUNDLEGEN_RING_SLOTS]);
}

/* Its BUNDLEGEN_STAGING_BYTES of checked host memory, or BUNDLEGEN_HOST_NULL if it has none yet. */
BUNDLEGEN_INLINE bundlegen_host_ptr bundlegen_channel_staging(bundlegen_host_ptr shared,
                                                              size_t channel)
{
    bundlegen_host_ptr staging =
        bundlegen_port_host_ptr(BUNDLEGEN_CHANNEL_SETTING(shared, infos[channel].staging));
    BUNDLEGEN_REQUIRE_OR(bundlegen_port_is_host_words(staging, BUNDLEGEN_STAGING_BYTES),
                         BUNDLEGEN_HOST_NULL);
    bundlegen_port_fence();
    return staging;
}
