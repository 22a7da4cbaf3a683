#include "enclave/host_regions.h"

#include "abi/wire.h"
#include "base/atomic.h"
#include "enclave/interface.h"
#include "port/enclave_sgx.h"
#if BUNDLEGEN_HAS_CACHES
#include "abi/cache_layout.h"
#endif

static const bundlegen_host_regions bundlegen_host_regions_none = {0};
static const bundlegen_host_regions *bundlegen_host_regions_current = &bundlegen_host_regions_none;
static bundlegen_bool bundlegen_host_regions_is_detached;

BUNDLEGEN_INTERNAL_INLINE const bundlegen_host_regions *bundlegen_host_regions_get(void)
{
    if (BUNDLEGEN_LOAD(bundlegen_host_regions_is_detached))
        return &bundlegen_host_regions_none;
    /* Acquires what bundlegen_host_regions_attach has released. */
    return BUNDLEGEN_ACQUIRE(bundlegen_host_regions_current);
}

#if BUNDLEGEN_HAS_CACHES
BUNDLEGEN_INTERNAL_INLINE const uint64_t *bundlegen_host_regions_cache_key(void)
{
    /* Acquires what bundlegen_host_regions_attach has released. */
    return BUNDLEGEN_ACQUIRE(bundlegen_host_regions_current)->cache_key;
}
#endif

BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_host_regions_have_arrived(void)
{
    /* Acquires what bundlegen_host_regions_attach has released. */
    return BUNDLEGEN_ACQUIRE(bundlegen_host_regions_current) != &bundlegen_host_regions_none;
}

/* The host may leave a region out. */
static sgx_status_t bundlegen_host_regions_validate(bundlegen_host_ptr start, size_t size)
{
    uint64_t address = bundlegen_port_address(start);
    BUNDLEGEN_REQUIRE(!address || bundlegen_port_is_host_words(start, size));
    BUNDLEGEN_REQUIRE(address % __alignof__(bundlegen_channel_memory) == 0);
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t
bundlegen_host_regions_attach(const bundlegen_handshake_request *request, uint64_t *rival)
{
    static bundlegen_host_regions kept;
    static uint64_t first_nonce;
    const bundlegen_interface *interface = &bundlegen_own_interface;
    bundlegen_host_regions offered = {.session = request->session,
                                      .ocall_channels = request->ocall_channels,
                                      .stop = request->stop,
                                      .lock_pauses = request->lock_pauses};
    BUNDLEGEN_REQUIRE_OR(request->fingerprint == bundlegen_descriptor_fingerprint(interface),
                         BUNDLEGEN_ERROR_MISMATCH);
    BUNDLEGEN_REQUIRE(bundlegen_port_is_host_words(request->stop, sizeof(bundlegen_word)));
    BUNDLEGEN_TRY(
        bundlegen_host_regions_validate(request->ocall_channels, sizeof(bundlegen_channel_memory)));
#if BUNDLEGEN_HAS_CACHES
    size_t cache_bytes = bundlegen_cache_layout_offset(interface, interface->memoized.count);
    BUNDLEGEN_TRY(bundlegen_host_regions_validate(request->caches, cache_bytes));
    if (bundlegen_port_random(offered.cache_key, sizeof offered.cache_key) == SGX_SUCCESS)
        offered.caches = request->caches;
#endif
    bundlegen_port_fence();
    uint64_t nonce = request->nonce | 1, earlier = 0;
    if (__atomic_compare_exchange_n(&first_nonce, &earlier, nonce, 0, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED)) {
        kept = offered;
        /* Releases `kept` to bundlegen_host_regions_get. */
        BUNDLEGEN_RELEASE(bundlegen_host_regions_current, &kept);
    }
    /* Acquires `kept` from the first handshake, unless that is still under way. */
    uint64_t first = BUNDLEGEN_ACQUIRE(bundlegen_host_regions_current)->session;
    if (earlier && earlier != nonce)
        *rival = BUNDLEGEN_OTHER_PROCESS;
    else
        *rival = first == offered.session ? 0 : first;
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL void bundlegen_host_regions_detach(void)
{
    BUNDLEGEN_STORE(bundlegen_host_regions_is_detached, 1);
}
