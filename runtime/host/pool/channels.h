/* The channels of one enclave in one direction: who owns them, and how much each is used. */
#pragma once

#include "abi/wire.h"
#include "host/lock.h"
#include "host/pool/meter.h"
#include "host/pool/tuner.h"

/* A thread that has called within this time counts as a caller. It spans several time slices. */
#define BUNDLEGEN_LATELY (30 * BUNDLEGEN_MILLISECOND)

#define BUNDLEGEN_ALL_MAILBOXES (((uint64_t)1 << BUNDLEGEN_MAILBOXES) - 1)
#define BUNDLEGEN_ALL_RINGS (~BUNDLEGEN_ALL_MAILBOXES)

typedef struct {
    uint64_t calls; /* at the last sample */
    uint64_t active_at;
    const void *thread; /* that owns it, if it is a mailbox for ecalls */
    bundlegen_cpu cpu;  /* on which its caller was last seen */
} bundlegen_channel_use;

typedef struct {
    bundlegen_channel_memory *shared; /* NULL without a marked function, or without memory */
    uint64_t taken;                   /* atomic, and changed with the lock: those with an owner */
    uint64_t barred;                  /* atomic: those that must have no worker */
    struct bundlegen_thread *owners[BUNDLEGEN_MAILBOXES]; /* atomic; see host/owner.h */
    uint64_t active BUNDLEGEN_GUARDED;                    /* those used lately */
    /* The last of each is for calls with no channel. */
    bundlegen_channel_use uses[BUNDLEGEN_CHANNELS + 1] BUNDLEGEN_GUARDED;
    bundlegen_meter meters[BUNDLEGEN_CHANNELS + 1];
} bundlegen_channels;

BUNDLEGEN_INLINE bundlegen_ring *bundlegen_channels_ring(const bundlegen_channels *channels,
                                                         size_t channel)
{
    return &channels->shared->rings[channel % BUNDLEGEN_RINGS];
}

/* The mailbox that has this slot. */
BUNDLEGEN_INLINE size_t bundlegen_channels_find_mailbox(const bundlegen_channels *channels,
                                                        const bundlegen_slot *slot)
{
    return ((uintptr_t)slot - (uintptr_t)channels->shared->mailboxes) / sizeof(bundlegen_mailbox);
}

/* Stores only a change, since spinning threads have these words in their caches. */
BUNDLEGEN_INLINE void bundlegen_channels_set(bundlegen_word *setting, uint64_t value)
{
    /* Releases the channel's state to a worker's BUNDLEGEN_CHANNEL_SETTING. */
    if (BUNDLEGEN_LOAD(*setting) != value)
        BUNDLEGEN_RELEASE(*setting, value);
}

BUNDLEGEN_INTERNAL void bundlegen_channels_map(bundlegen_channels *channels);
BUNDLEGEN_INTERNAL void bundlegen_channels_unmap(bundlegen_channels *channels);
/* Gives a channel's staging memory, which it maps at the first use; or NULL. For its holder only.
 */
BUNDLEGEN_INTERNAL void *bundlegen_channels_get_staging(bundlegen_channel_memory *shared,
                                                        size_t channel);

/* In the child of a fork: fails the calls that are under way, which only the parent will run. */
BUNDLEGEN_INTERNAL void bundlegen_channels_fail_pending(bundlegen_channels *channels);

/* Gives `thread` a free channel among those bits, or BUNDLEGEN_NO_CHANNEL. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED size_t bundlegen_channels_take(bundlegen_channels *channels,
                                                                   uint64_t among,
                                                                   const void *thread);
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_channels_return(bundlegen_channels *channels,
                                                                   size_t channel);

/* The calls that workers have run from a channel. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED uint64_t
bundlegen_channels_count_served(const bundlegen_channels *channels, size_t channel);

/* Fills in what the meters know of the time since `since`, and sets `channels->active`. */
BUNDLEGEN_INTERNAL BUNDLEGEN_LOCKED void bundlegen_channels_sample(bundlegen_channels *channels,
                                                                   uint64_t since,
                                                                   bundlegen_tuner_sample *sample);

/* The number of the last call that was submitted to a ring. */
BUNDLEGEN_INTERNAL uint64_t bundlegen_channels_last_submitted(const bundlegen_ring *ring);
