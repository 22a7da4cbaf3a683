/* The host memory that the enclave keeps using. It is handed in once, checked, and never changed.
 */
#ifndef BUNDLEGEN_ATTACHMENT_H
#define BUNDLEGEN_ATTACHMENT_H

#include "enclave/boundary.h"

#include "common/cache.h"
#include "common/wire.h"

/* Generated code defines it. */
extern const bundlegen_interface bundlegen_own_interface __attribute__((visibility("hidden")));

typedef struct {
    uint64_t session;
    bundlegen_exchange *ocalls;
    const bundlegen_word *stop;
    void *caches;
    uint64_t secret[2];
} bundlegen_attachment;

static const bundlegen_attachment bundlegen_detached = {0, NULL, NULL, NULL, {0, 0}};
static const bundlegen_attachment *bundlegen_current = &bundlegen_detached;

BUNDLEGEN_HOT const bundlegen_attachment *bundlegen_attached(void)
{
    return BUNDLEGEN_ACQUIRE(bundlegen_current);
}

/* A later greeting is answered, and attaches nothing. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_attach(const bundlegen_greeting *greeting)
{
    static bundlegen_attachment kept;
    static int is_taken;
    const bundlegen_interface *interface = &bundlegen_own_interface;
    size_t cache_bytes = bundlegen_cache_offset(interface, interface->memoized.count);
    bundlegen_attachment offer = {greeting->session,
                                  (bundlegen_exchange *)(uintptr_t)greeting->ocalls,
                                  (const bundlegen_word *)(uintptr_t)greeting->stop,
                                  (void *)(uintptr_t)greeting->caches,
                                  {0, 0}};
    if (greeting->fingerprint != bundlegen_fingerprint(interface))
        return BUNDLEGEN_ERROR_MISMATCH;
    BUNDLEGEN_REQUIRE(bundlegen_peer_holds_words(offer.stop, sizeof *offer.stop));
    BUNDLEGEN_REQUIRE(!offer.ocalls ||
                      bundlegen_peer_holds_words(offer.ocalls, sizeof *offer.ocalls));
    BUNDLEGEN_REQUIRE(!offer.caches || bundlegen_peer_holds_words(offer.caches, cache_bytes));
    bundlegen_fence();
    if ((greeting->ocalls | greeting->caches) % _Alignof(bundlegen_exchange))
        return SGX_ERROR_INVALID_PARAMETER;
    if (offer.caches && sgx_read_rand((unsigned char *)offer.secret, sizeof offer.secret))
        offer.caches = NULL;
    if (!__atomic_exchange_n(&is_taken, 1, __ATOMIC_RELAXED)) {
        kept = offer;
        BUNDLEGEN_RELEASE(bundlegen_current, &kept);
    }
    return SGX_SUCCESS;
}

#endif
