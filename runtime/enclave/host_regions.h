/* The host memory that the enclave keeps using. It is handed in once, and checked.
 */
#pragma once

#include "abi/requests.h"

/* Each address is checked, or else none. */
typedef struct {

    uint64_t session;
    bundlegen_host_ptr ocall_channels;
    bundlegen_host_ptr stop;
    bundlegen_host_ptr caches;
    uint64_t lock_pauses;  /* only a hint */
    uint64_t cache_key[2]; /* a secret, for the digests of cache entries */
} bundlegen_host_regions;

/* All zero before the handshake. */
BUNDLEGEN_INTERNAL_INLINE const bundlegen_host_regions *bundlegen_host_regions_get(void);

#if BUNDLEGEN_HAS_CACHES
/* It outlasts a detach, since another thread may be in the middle of an audit or an insertion. */
BUNDLEGEN_INTERNAL_INLINE const uint64_t *bundlegen_host_regions_cache_key(void);
#endif

/*
 * Only the first good handshake counts. A later one is checked, and changes nothing. `*rival` is
 * 0 unless the first came from another session. It is then that session's address if it lies in the
 * same process, and else BUNDLEGEN_OTHER_PROCESS.
 */
BUNDLEGEN_INTERNAL BUNDLEGEN_MUST_USE sgx_status_t
bundlegen_host_regions_attach(const bundlegen_handshake_request *request, uint64_t *rival);

BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_host_regions_have_arrived(void);

/* Does without host memory from now on, so that any host may call. */
BUNDLEGEN_INTERNAL void bundlegen_host_regions_detach(void);
