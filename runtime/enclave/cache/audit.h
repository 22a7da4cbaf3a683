/* Compares caches with their indexes: on request, and in slices at times that the host cannot tell.
 */
#pragma once

#include "enclave/cache/index.h"
#include "include/bundlegen_enclave.h"

/* With the lock: whether the entry is as the enclave left it. A valid one is copied to `record`. */
BUNDLEGEN_INTERNAL BUNDLEGEN_MUST_USE bundlegen_bool bundlegen_cache_audit_entry(
    const bundlegen_cache_index *index, uint32_t number, bundlegen_cache_record *record);

/* Empties a cache that was tampered with, unlocks its index, and calls the user's handler. */
BUNDLEGEN_INTERNAL BUNDLEGEN_COLD void bundlegen_cache_audit_fail(bundlegen_cache_index *index);

/* Audits a slice of some cache. Gives the secret number of crossings or rounds until the next. */
BUNDLEGEN_INTERNAL BUNDLEGEN_COLD unsigned bundlegen_cache_audit_next_slice(void);
