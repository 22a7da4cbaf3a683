/*
 * How generated code describes a function to the runtime. A function's frame is a struct of its
 * result, then errno, then its parameters, laid out like the argument block of Intel's bridges.
 */
#pragma once

#include "base/bytes.h"

/* Flags of buffers and fields. */
enum {
    BUNDLEGEN_IN = 1,
    BUNDLEGEN_OUT = 2,
    BUNDLEGEN_COPIED = BUNDLEGEN_IN | BUNDLEGEN_OUT, /* a mask for either */
    BUNDLEGEN_STRING = 4,
    BUNDLEGEN_DEEP = 8,         /* it points to structs whose own pointers are copied too */
    BUNDLEGEN_WITH_LENGTH = 16, /* `length=` limits what goes back */
    BUNDLEGEN_POINTER = 32      /* a pointer parameter, copied or not */
};

/* Flags of functions. */
enum {
    BUNDLEGEN_DIRECT = 1,
    BUNDLEGEN_BUNDLE = 2,
    BUNDLEGEN_WRITES_BACK = 4,
    BUNDLEGEN_DEFERRED = 8,
    BUNDLEGEN_LAZY = 16
};

/* Copies of frames and buffers are aligned at least like this, as malloc would align them. */
#define BUNDLEGEN_ALIGNMENT 16

typedef struct bundlegen_buffer bundlegen_buffer;
typedef struct bundlegen_context bundlegen_context;

/* Works on one bundlegen_buffer for each copied pointer in `holder`, a frame or a struct. */
typedef void bundlegen_buffers_function(void *holder, bundlegen_buffer *buffers);

/* A struct that has copied pointers. */
typedef struct {
    size_t size;
    size_t member_count;
    bundlegen_buffers_function *describe_buffers;
} bundlegen_deep_struct;

/* The result, or a parameter. */
typedef struct {
    size_t offset;
    size_t size;
    size_t target_size; /* of one element of a buffer, for comparing the two sides */
    unsigned flags;
} bundlegen_field;

/* The first two members of the bundlegen_field for a frame's member. */
#define BUNDLEGEN_FIELD(frame, name) offsetof(frame, name), sizeof(__typeof__(((frame *)0)->name))

typedef struct {
    uint32_t index;                      /* among the caches of ecalls */
    uint32_t capacity;                   /* 0 if the function has no cache */
    bundlegen_bool is_lru;               /* and not FIFO */
    struct bundlegen_ocall_cache *state; /* these two of an ocall, in the enclave */
    void *entries;
} bundlegen_cache_settings;

typedef struct bundlegen_function {
    const char *name;
    uint32_t id;     /* in the interface's table of marked functions */
    uint32_t sdk_id; /* in the SDK's table */
    unsigned flags;
    size_t frame_size;
    size_t result_size;
    size_t errno_end;              /* the offset past the frame's errno, or 0 if it has none */
    const bundlegen_field *fields; /* the result first, even if there is none */
    size_t field_count;
    size_t buffer_count;
    bundlegen_buffers_function *describe_buffers;
    bundlegen_buffers_function *apply_lengths; /* of `length=`, after the call; or NULL */
    void (*clear_padding)(void *frame);        /* in the arguments of an ocall; or NULL */
    /* On the callee's side: calls the user's function from a private frame. */
    sgx_status_t (*run)(void *frame, bundlegen_context *context);
    /* The same for many calls without pointers, from dense columns. Gives how many succeeded. */
    size_t (*run_many)(size_t calls, void *const *columns, bundlegen_context *context,
                       sgx_status_t *status);
    /* Of an ocall with `invalidates`, in the enclave. Without a frame, it drops whole caches. */
    bundlegen_buffers_function *invalidate;
    uint64_t invalidated_caches; /* of a lazy ecall: a bit for each cache's index, modulo 64 */
    bundlegen_cache_settings cache;
} bundlegen_function;

typedef struct {
    const bundlegen_function *const *rows;
    size_t count;
} bundlegen_table;

typedef struct {
    uint64_t hash;          /* of the EDL and the runtime */
    bundlegen_table ecalls; /* the marked ones */
    bundlegen_table ocalls;
    bundlegen_table memoized; /* ecalls */
    uint32_t first_ecall;     /* the SDK's ids of the runtime's own ecall and ocall */
    uint32_t first_ocall;
    const void *sdk_ocalls; /* on the host: the SDK's table of ocall bridges */
} bundlegen_interface;

/* The size of the part of a frame that the callee writes: the result and errno. */
BUNDLEGEN_INLINE size_t bundlegen_frame_answer_size(const bundlegen_function *function)
{
    return function->errno_end ? function->errno_end : function->result_size;
}

/* Differs between two sides that disagree on a function or on the size of a type. */
BUNDLEGEN_INLINE uint64_t bundlegen_descriptor_fingerprint(const bundlegen_interface *interface)
{
    const bundlegen_table tables[] = {interface->ecalls, interface->ocalls};
    uint64_t digest = interface->hash;
    for (size_t side = 0; side < 2; side++)
        for (size_t id = 0; id < tables[side].count; id++) {
            const bundlegen_function *function = tables[side].rows[id];
            for (size_t i = 0; i < function->field_count; i++) {
                const bundlegen_field *field = &function->fields[i];
                digest = bundlegen_bytes_mix(digest, field->offset << 32 | field->size);
                digest = bundlegen_bytes_mix(digest, field->target_size);
            }
        }
    return digest;
}
