/* Deep copy: a buffer of structs whose own pointers, its members, are buffers too. */
#pragma once

#include "marshal/buffer.h"

/*
 * Describes and validates the members of `buffer->structs`, a private copy, and fences. They must
 * lie on the side that the structs came from.
 */
BUNDLEGEN_INTERNAL BUNDLEGEN_MUST_USE sgx_status_t
bundlegen_deep_validate_members(bundlegen_buffer *buffer, bundlegen_arena *arena);

/* After the call: sets how much of each member goes back, from the structs. None may have grown. */
BUNDLEGEN_INTERNAL BUNDLEGEN_MUST_USE sgx_status_t
bundlegen_deep_measure_outputs(bundlegen_buffer *buffer, bundlegen_arena *arena);
