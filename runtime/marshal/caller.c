#include "marshal/caller.h"

#include "marshal/frame.h"
#if BUNDLEGEN_HAS_DEEP_COPY
#include "marshal/deep.h"
#endif

BUNDLEGEN_INLINE sgx_status_t bundlegen_caller_add_size(bundlegen_outgoing_call *call,
                                                        const bundlegen_buffer *buffer)
{
    /* This is past any address space, and keeps every later sum from wrapping. */
    const size_t limit = (size_t)1 << 60;
    BUNDLEGEN_REQUIRE(buffer->bytes < limit && call->bytes < limit);
    call->bytes += bundlegen_caller_staged_size(buffer->bytes);
    return SGX_SUCCESS;
}

BUNDLEGEN_INLINE bundlegen_host_ptr bundlegen_caller_pack_one(bundlegen_buffer *buffer,
                                                              const void *contents,
                                                              bundlegen_host_ptr staging)
{
    buffer->in_host = staging;
    bundlegen_buffer_set_address(buffer, bundlegen_port_address(staging));
    if (buffer->declared.flags & BUNDLEGEN_IN)
        bundlegen_port_write_padded(staging, contents, buffer->bytes);
    else
        bundlegen_port_zero_padded(staging, buffer->bytes);
    return bundlegen_port_offset(staging, bundlegen_caller_staged_size(buffer->bytes));
}

#if BUNDLEGEN_HAS_DEEP_COPY
/* Works on a copy of the structs, so that the caller's own keep their pointers. */
static sgx_status_t bundlegen_caller_measure_members(bundlegen_outgoing_call *call,
                                                     bundlegen_buffer *buffer,
                                                     bundlegen_arena *arena)
{
    buffer->structs = bundlegen_arena_allocate(arena, buffer->bytes);
    if (!buffer->structs)
        return SGX_ERROR_OUT_OF_MEMORY;
    memcpy(buffer->structs, buffer->origin, buffer->bytes);
    BUNDLEGEN_TRY(bundlegen_deep_validate_members(buffer, arena));
    for (size_t i = 0; i < buffer->member_count; i++)
        BUNDLEGEN_TRY(bundlegen_caller_add_size(call, &buffer->members[i]));
    return SGX_SUCCESS;
}

static bundlegen_host_ptr bundlegen_caller_pack_structs(bundlegen_buffer *buffer,
                                                        bundlegen_host_ptr staging)
{
    for (size_t i = 0; i < buffer->member_count; i++) {
        bundlegen_buffer *member = &buffer->members[i];
        if (member->bytes)
            staging = bundlegen_caller_pack_one(member, member->origin, staging);
        else
            bundlegen_buffer_set_address(member, 0);
    }
    return bundlegen_caller_pack_one(buffer, buffer->structs, staging);
}

/* Reads the structs back into their copy. A member may be shorter, but must be where it was. */
static sgx_status_t bundlegen_caller_check_structs(bundlegen_buffer *buffer, bundlegen_arena *arena)
{
    bundlegen_port_read(buffer->structs, buffer->in_host, buffer->bytes);
    BUNDLEGEN_TRY(bundlegen_deep_measure_outputs(buffer, arena));
    for (size_t i = 0; i < buffer->member_count; i++) {
        bundlegen_buffer *member = &buffer->members[i];
        uint64_t staged = bundlegen_port_address(member->in_host);
        BUNDLEGEN_REQUIRE(!member->filled || bundlegen_buffer_get_address(member) == staged);
        bundlegen_buffer_set_address(member, (uintptr_t)member->origin);
    }
    bundlegen_port_fence();
    return SGX_SUCCESS;
}

static void bundlegen_caller_unpack_structs(const bundlegen_buffer *buffer)
{
    for (size_t i = 0; i < buffer->member_count; i++) {
        const bundlegen_buffer *member = &buffer->members[i];
        bundlegen_port_read(member->origin, member->in_host, member->filled);
    }
    memcpy(buffer->origin, buffer->structs, buffer->bytes);
}
#endif

BUNDLEGEN_INLINE sgx_status_t bundlegen_caller_measure_buffers(bundlegen_outgoing_call *call,
                                                               bundlegen_arena *arena)
{
    call->buffers = bundlegen_buffer_allocate(arena, call->function);
    BUNDLEGEN_TRY(bundlegen_buffer_validate_all(call->function, call->frame,
                                                BUNDLEGEN_IN_OWN_MEMORY, call->buffers));
    for (size_t i = 0; i < call->function->buffer_count; i++) {
        bundlegen_buffer *buffer = &call->buffers[i];
        BUNDLEGEN_TRY(bundlegen_caller_add_size(call, buffer));
#if BUNDLEGEN_HAS_DEEP_COPY
        if (buffer->declared.deep && buffer->bytes)
            BUNDLEGEN_TRY(bundlegen_caller_measure_members(call, buffer, arena));
#endif
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_caller_measure(bundlegen_outgoing_call *call,
                                                                const bundlegen_function *function,
                                                                void *frame, bundlegen_arena *arena)
{
    *call = (bundlegen_outgoing_call){.function = function, .frame = frame};
    return function->buffer_count ? bundlegen_caller_measure_buffers(call, arena) : SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL_INLINE void bundlegen_caller_pack(const bundlegen_outgoing_call *call,
                                                     bundlegen_host_ptr staging)
{
    for (size_t i = 0; i < call->function->buffer_count; i++) {
        bundlegen_buffer *buffer = &call->buffers[i];
#if BUNDLEGEN_HAS_DEEP_COPY
        if (buffer->member_count) {
            staging = bundlegen_caller_pack_structs(buffer, staging);
            continue;
        }
#endif
        if (buffer->origin)
            staging = bundlegen_caller_pack_one(buffer, buffer->origin, staging);
    }
}

static void bundlegen_caller_unpack_one(const bundlegen_buffer *buffer)
{
#if BUNDLEGEN_HAS_DEEP_COPY
    if (buffer->member_count) {
        bundlegen_caller_unpack_structs(buffer);
        return;
    }
#endif
    if (!(buffer->declared.flags & BUNDLEGEN_STRING)) {
        bundlegen_port_read(buffer->origin, buffer->in_host, buffer->filled);
    } else if (BUNDLEGEN_PORT_TRUSTS_REPLIES) {
        /* As with Intel's bridges, an ecall leaves the bytes after its string's end alone. */
        size_t size = bundlegen_port_string_size(buffer->in_host, buffer->declared.element_size);
        bundlegen_port_read(buffer->origin, buffer->in_host,
                            bundlegen_size_min(size, buffer->bytes));
    } else {
        bundlegen_port_read(buffer->origin, buffer->in_host, buffer->filled);
        size_t size = bundlegen_buffer_terminate(buffer, buffer->origin);
        memset(bundlegen_bytes_at(buffer->origin, size), 0, buffer->bytes - size);
    }
}

/* Those outputs that have `length=`, or those that have not. */
BUNDLEGEN_INLINE void bundlegen_caller_unpack_some(const bundlegen_outgoing_call *call,
                                                   unsigned length_flag)
{
    for (size_t i = 0; i < call->function->buffer_count; i++) {
        const bundlegen_buffer *buffer = &call->buffers[i];
        unsigned flags = buffer->declared.flags & (BUNDLEGEN_OUT | BUNDLEGEN_WITH_LENGTH);
        if (buffer->bytes && flags == (BUNDLEGEN_OUT | length_flag))
            bundlegen_caller_unpack_one(buffer);
    }
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_caller_unpack(const bundlegen_outgoing_call *call,
                                                        bundlegen_arena *arena)
{
    (void)arena;
    for (size_t i = 0; i < call->function->buffer_count; i++) {
        bundlegen_buffer *buffer = &call->buffers[i];
        bundlegen_buffer_set_address(buffer, (uintptr_t)buffer->origin);
#if BUNDLEGEN_HAS_DEEP_COPY
        if (buffer->declared.flags & BUNDLEGEN_OUT && buffer->member_count)
            BUNDLEGEN_TRY(bundlegen_caller_check_structs(buffer, arena));
#endif
    }
    /* A length is read from the caller's own memory, so the whole buffers come first. */
    bundlegen_caller_unpack_some(call, 0);
    if (call->function->apply_lengths) {
        call->function->apply_lengths(call->frame, call->buffers);
        bundlegen_port_fence();
        bundlegen_caller_unpack_some(call, BUNDLEGEN_WITH_LENGTH);
    }
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL_INLINE sgx_status_t bundlegen_caller_take_reply(
    const bundlegen_outgoing_call *call, bundlegen_arena *arena, bundlegen_host_ptr staged_frame)
{
    if (bundlegen_port_address(staged_frame))
        bundlegen_port_read(call->frame, staged_frame, bundlegen_frame_answer_size(call->function));
    if (call->buffers)
        BUNDLEGEN_TRY(bundlegen_caller_unpack(call, arena));
    bundlegen_frame_adopt_errno(bundlegen_frame_errno(call->function, call->frame));
    return SGX_SUCCESS;
}
