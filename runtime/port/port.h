/*
 * The port: all that differs between the two sides, for the modules that both of them share.
 *
 * The enclave reaches host memory only through the functions declared here. They touch it in
 * aligned 8-byte units, and each unit once. To use what the host gave: copy it in, check the copy,
 * call bundlegen_port_fence or bundlegen_port_mask_index, and then use only the copy.
 */
#pragma once

#include "abi/host_ptr.h"

#if BUNDLEGEN_IN_ENCLAVE
#define BUNDLEGEN_PORT_TRUSTS_REPLIES 0
/* As with Intel's bridges, an ecall gets NULL for an empty buffer, and an ocall does not. */
#define BUNDLEGEN_PORT_EMPTY_BUFFER_IS_NULL 1
/* Whether the functions that run here may have `propagate_errno`. */
#define BUNDLEGEN_PORT_PROPAGATES_ERRNO 0
#else
#define BUNDLEGEN_PORT_TRUSTS_REPLIES 1
#define BUNDLEGEN_PORT_EMPTY_BUFFER_IS_NULL 0
#define BUNDLEGEN_PORT_PROPAGATES_ERRNO 1
#endif

/* Addresses. None of these touches memory. */

BUNDLEGEN_INTERNAL_INLINE bundlegen_host_ptr bundlegen_port_host_ptr(uint64_t address);
BUNDLEGEN_INTERNAL_INLINE uint64_t bundlegen_port_address(bundlegen_host_ptr pointer);
BUNDLEGEN_INTERNAL_INLINE bundlegen_host_ptr bundlegen_port_offset(bundlegen_host_ptr pointer,
                                                                   size_t bytes);

#define BUNDLEGEN_HOST_NULL bundlegen_port_host_ptr(0)
/* What `&((type *)pointer)->member` would be. */
#define BUNDLEGEN_HOST_MEMBER(pointer, type, member)                                               \
    bundlegen_port_offset(pointer, __builtin_offsetof(type, member))

/* Checks. On the host they all pass. */

/* Whether all these bytes lie outside the enclave. A range that wraps around does not. */
BUNDLEGEN_INTERNAL_INLINE BUNDLEGEN_MUST_USE bundlegen_bool
bundlegen_port_is_host_range(bundlegen_host_ptr start, size_t size);
/* The same for the runtime's own structures, which must also be aligned to a word and not NULL. */
BUNDLEGEN_INTERNAL_INLINE BUNDLEGEN_MUST_USE bundlegen_bool
bundlegen_port_is_host_words(bundlegen_host_ptr start, size_t size);
/* Whether all these bytes lie inside the enclave. */
BUNDLEGEN_INTERNAL_INLINE BUNDLEGEN_MUST_USE bundlegen_bool
bundlegen_port_is_own_range(const void *start, size_t size);
/* Keeps the CPU from running past the checks before it by speculation. */
BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_fence(void);
/*
 * Follows the check that `index` is below `count`, in the place of a fence. It gives `index`, but 0
 * where the CPU runs past a failed check, since it is computed without a branch.
 */
BUNDLEGEN_INTERNAL_INLINE size_t bundlegen_port_mask_index(size_t index, size_t count);
/* Whether some thread has crashed the enclave. The host learns that from statuses instead. */
BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_port_has_crashed(void);

/* Single words of checked host memory. A load acquires, a store releases, and a swap does both. */

BUNDLEGEN_INTERNAL_INLINE uint64_t bundlegen_port_load(bundlegen_host_ptr word);
BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_store(bundlegen_host_ptr word, uint64_t value);
/* Stores `value` if the word holds `expected`, and gives whether it did. */
BUNDLEGEN_INTERNAL_INLINE bundlegen_bool bundlegen_port_swap(bundlegen_host_ptr word,
                                                             uint64_t expected, uint64_t value);

/* Copies to and from checked host memory. */

BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_read_words(void *to, bundlegen_host_ptr from,
                                                         size_t count);
BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_write_words(bundlegen_host_ptr to, const void *from,
                                                          size_t count);
/* These two take any alignment and size. A write leaves the bytes beside the range as they are. */
BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_read(void *to, bundlegen_host_ptr from, size_t size);
BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_write(bundlegen_host_ptr to, const void *from,
                                                    size_t size);
/* These two are for the runtime's own aligned memory, and may fill the last word up with zeros. */
BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_write_padded(bundlegen_host_ptr to, const void *from,
                                                           size_t size);
BUNDLEGEN_INTERNAL void bundlegen_port_zero_padded(bundlegen_host_ptr to, size_t size);

/*
 * The size of the host's string with its terminator, or 0 if it runs into the enclave. The address
 * need not be checked. The size is only a claim, so the copy made afterwards is checked again.
 */
BUNDLEGEN_INTERNAL size_t bundlegen_port_string_size(bundlegen_host_ptr text, size_t width);

/* One round of a spin. */
BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_pause(void);

#if BUNDLEGEN_HAS_SERVER
/* Serving. Each side's server.c has these. */

/* What a thread keeps while it serves requests. */
typedef struct bundlegen_server bundlegen_server;

/* Does what the slot asks, and writes the reply's payload. `header` was read from it already. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_handle_request(bundlegen_server *server,
                                                              size_t channel,
                                                              bundlegen_host_ptr slot,
                                                              uint64_t header);
/* Runs each time that a worker has looked at all its channels. */
BUNDLEGEN_INTERNAL_INLINE void bundlegen_port_between_rounds(bundlegen_server *server);
#endif

#if BUNDLEGEN_HAS_STREAMS
/* Streams. The enclave's ocall_stream.c has these, and the host's ecall_stream.c. */

struct bundlegen_function;

/* Refuses a thread that must not wait for the stream now. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_stream_may_run(bundlegen_stream *stream);
BUNDLEGEN_INTERNAL void bundlegen_port_stream_request_worker(bundlegen_stream *stream);
/* Runs what no worker has claimed, and may block until call `number` is done. Failure is final. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_stream_flush(bundlegen_stream *stream,
                                                            uint64_t number, bundlegen_bool blocks);
/* Makes one call at once, on this thread. */
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_port_stream_call_now(
    bundlegen_stream *stream, const struct bundlegen_function *function, void *frame);
/* Gives the ring of a drained stream back. */
BUNDLEGEN_INTERNAL void bundlegen_port_stream_release(bundlegen_stream *stream);
/* As bundlegen_channel_staging, but it has the host make that memory if there is none yet. */
BUNDLEGEN_INTERNAL_INLINE bundlegen_host_ptr bundlegen_port_get_staging(bundlegen_host_ptr shared,
                                                                        size_t channel);
/* Checked host memory for buffers that exceed a channel's staging, or BUNDLEGEN_HOST_NULL. */
BUNDLEGEN_INTERNAL bundlegen_host_ptr bundlegen_port_allocate_staging(size_t size);
BUNDLEGEN_INTERNAL void bundlegen_port_free_staging(bundlegen_host_ptr staging);
#endif
