#include "marshal/deep.h"

/* Describes the members of `buffer->structs` as they are now, into new memory. */
static bundlegen_buffer *bundlegen_deep_describe(const bundlegen_buffer *buffer,
                                                 bundlegen_arena *arena)
{
    const bundlegen_deep_struct *deep = buffer->declared.deep;
    size_t structs = buffer->bytes / deep->size;
    bundlegen_buffer *members =
        bundlegen_arena_allocate(arena, structs * deep->member_count * sizeof *members);
    for (size_t i = 0; members && i < structs; i++)
        deep->describe_buffers(bundlegen_bytes_at(buffer->structs, i * deep->size),
                               &members[i * deep->member_count]);
    return members;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_deep_validate_members(bundlegen_buffer *buffer,
                                                                bundlegen_arena *arena)
{
    const bundlegen_deep_struct *deep = buffer->declared.deep;
    bundlegen_bounds bounds = {buffer->origin ? BUNDLEGEN_IN_OWN_MEMORY : BUNDLEGEN_IN_HOST,
                               SIZE_MAX};
    buffer->members = bundlegen_deep_describe(buffer, arena);
    if (!buffer->members)
        return SGX_ERROR_OUT_OF_MEMORY;
    buffer->member_count = buffer->bytes / deep->size * deep->member_count;
    for (size_t i = 0; i < buffer->member_count; i++) {
        buffer->members[i].declared.flags = buffer->declared.flags & BUNDLEGEN_COPIED;
        BUNDLEGEN_TRY(bundlegen_buffer_validate(&buffer->members[i], bounds));
    }
    bundlegen_port_fence();
    return SGX_SUCCESS;
}

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_deep_measure_outputs(bundlegen_buffer *buffer,
                                                               bundlegen_arena *arena)
{
    const bundlegen_buffer *after = bundlegen_deep_describe(buffer, arena);
    if (!after)
        return SGX_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < buffer->member_count; i++) {
        bundlegen_buffer *member = &buffer->members[i];
        const bundlegen_buffer_declaration *now = &after[i].declared;
        BUNDLEGEN_REQUIRE(!__builtin_mul_overflow(now->count, now->size, &member->filled));
        if (!bundlegen_buffer_given_address(member) && !bundlegen_buffer_get_address(member))
            member->filled = 0;
        BUNDLEGEN_REQUIRE(member->filled <= member->bytes);
    }
    return SGX_SUCCESS;
}
