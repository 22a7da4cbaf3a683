/* Writing a request or a reply into a slot, and waiting for one. The slot is checked host memory.
 */
#pragma once

#include "abi/wire.h"
#include "base/bytes.h"
#include "port/port.h"

BUNDLEGEN_INLINE bundlegen_host_ptr bundlegen_slot_payload(bundlegen_host_ptr slot)
{
    return BUNDLEGEN_HOST_MEMBER(slot, bundlegen_slot, payload);
}

/* Acquires the payload that bundlegen_slot_fill or bundlegen_slot_reply has released. */
BUNDLEGEN_INLINE uint64_t bundlegen_slot_header(bundlegen_host_ptr slot)
{
    return bundlegen_port_load(BUNDLEGEN_HOST_MEMBER(slot, bundlegen_slot, header));
}

/* Writes a request. The header comes last, and releases the payload to bundlegen_slot_header. */
BUNDLEGEN_INLINE void bundlegen_slot_fill(bundlegen_host_ptr slot, uint64_t header,
                                          const void *payload, size_t words)
{
    for (size_t i = 0; i < words; i++)
        bundlegen_port_store(BUNDLEGEN_HOST_MEMBER(slot, bundlegen_slot, payload.words[i]),
                             bundlegen_bytes_get_halves(bundlegen_bytes_at(payload, 8 * i)));
    bundlegen_port_store(BUNDLEGEN_HOST_MEMBER(slot, bundlegen_slot, header), header);
}

/* Ends a request, and releases all its outputs to the caller's bundlegen_slot_header. */
BUNDLEGEN_INLINE void bundlegen_slot_reply(bundlegen_host_ptr slot, uint64_t request,
                                           sgx_status_t status)
{
    bundlegen_port_store(
        BUNDLEGEN_HOST_MEMBER(slot, bundlegen_slot, header),
        bundlegen_wire_header(bundlegen_wire_number(request), BUNDLEGEN_REPLY, status));
}

/* Gives the last header seen, which is a reply unless the pauses ran out. */
BUNDLEGEN_INLINE uint64_t bundlegen_slot_spin(bundlegen_host_ptr slot, uint64_t pauses)
{
    uint64_t header;
    while (!bundlegen_wire_is_reply(header = bundlegen_slot_header(slot)) && pauses--)
        bundlegen_port_pause();
    return header;
}

/* Spins while the header is the one that this thread has written. Gives the last one seen. */
BUNDLEGEN_INLINE uint64_t bundlegen_slot_spin_while(bundlegen_host_ptr slot, uint64_t written,
                                                    uint64_t pauses)
{
    uint64_t header;
    while ((header = bundlegen_slot_header(slot)) == written && pauses--)
        bundlegen_port_pause();
    return header;
}
