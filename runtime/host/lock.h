/*
 * The host's one lock. It guards whatever no hot path reads, and is never held across a call into
 * the SDK. `make lint` has clang check the annotations below.
 */
#pragma once

#include "port/host_system.h"

#if BUNDLEGEN_AMALGAMATED
#define BUNDLEGEN_LOCK_RULE(rule)
#else
#ifdef __clang__
#define BUNDLEGEN_LOCK_RULE(rule) __attribute__((rule))
#else
#define BUNDLEGEN_LOCK_RULE(rule)
#endif
#endif

/* Its state is 0 when free, 1 when held, and 2 when someone may be waiting. */
typedef struct BUNDLEGEN_LOCK_RULE(capability("mutex")) {
    int state;
} bundlegen_mutex;

extern bundlegen_mutex bundlegen_lock BUNDLEGEN_SYMBOL(bundlegen_lock);

/* Data that is used only with the lock. */
#define BUNDLEGEN_GUARDED BUNDLEGEN_LOCK_RULE(guarded_by(bundlegen_lock))
/* A function that needs the lock, and keeps it throughout. */
#define BUNDLEGEN_LOCKED BUNDLEGEN_LOCK_RULE(requires_capability(bundlegen_lock))
/* One that needs the lock, but lets go of it meanwhile, so that guarded data may change. */
#define BUNDLEGEN_RELOCKS BUNDLEGEN_LOCKED
/* One that takes the lock itself. */
#define BUNDLEGEN_UNLOCKED BUNDLEGEN_LOCK_RULE(locks_excluded(bundlegen_lock))

#define BUNDLEGEN_TAKES_LOCK BUNDLEGEN_LOCK_RULE(acquire_capability(bundlegen_lock))
#define BUNDLEGEN_TRIES_LOCK BUNDLEGEN_LOCK_RULE(try_acquire_capability(1, bundlegen_lock))
#define BUNDLEGEN_DROPS_LOCK BUNDLEGEN_LOCK_RULE(release_capability(bundlegen_lock))

BUNDLEGEN_INTERNAL BUNDLEGEN_TAKES_LOCK void bundlegen_lock_take(void);
BUNDLEGEN_INTERNAL BUNDLEGEN_TRIES_LOCK bundlegen_bool bundlegen_lock_try(void);
BUNDLEGEN_INTERNAL BUNDLEGEN_DROPS_LOCK void bundlegen_lock_drop(void);
/* Lets others have the lock for a moment. */
BUNDLEGEN_INTERNAL BUNDLEGEN_RELOCKS void bundlegen_lock_pause(void);
