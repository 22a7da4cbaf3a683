/*
 * How generated code describes a function. Its frame is a struct of the result, then errno, then
 * the parameters, laid out like the argument block of Intel's bridges.
 */
#ifndef BUNDLEGEN_FUNCTION_H
#define BUNDLEGEN_FUNCTION_H

#include "common/arena.h"

/* Flags of buffers and fields. */
enum {
    BUNDLEGEN_IN = 1,
    BUNDLEGEN_OUT = 2,
    BUNDLEGEN_COPIED = BUNDLEGEN_IN | BUNDLEGEN_OUT,
    BUNDLEGEN_STRING = 4,
    BUNDLEGEN_DEEP = 8,
    BUNDLEGEN_TRIMMED = 16, /* by `length=` */
    BUNDLEGEN_ADDRESS = 32  /* a pointer parameter, copied or not */
};

/* Flags of functions. */
enum { BUNDLEGEN_DIRECT = 1, BUNDLEGEN_BUNDLE = 2, BUNDLEGEN_WRITES_BACK = 4 };

typedef struct bundlegen_buffer bundlegen_buffer;

/* Fills one description for each pointer in `holder` whose target is copied. */
typedef void bundlegen_lister(void *holder, bundlegen_buffer *buffers);

/* A struct with such pointers. */
typedef struct {
    size_t size;
    size_t member_count;
    bundlegen_lister *list;
} bundlegen_record;

struct bundlegen_buffer {
    void *slot; /* where its holder keeps the pointer */
    size_t count;
    size_t size;    /* of a string, 0 if nobody has measured it */
    size_t element; /* the length is a multiple of this */
    unsigned flags;
    const bundlegen_record *record;

    size_t bytes;
    size_t filled; /* the bytes that go back */
    void *origin;  /* the caller's memory */
    void *copy;    /* the callee's */
    void *shadow;  /* of deep structs: the private copy, in which pointers are exchanged */
    bundlegen_buffer *members;
    size_t member_count;
};

/* The result, or a parameter. */
typedef struct {
    size_t offset;
    size_t size;
    size_t target_size; /* of one element of a buffer, for comparing the two sides */
    unsigned flags;
} bundlegen_field;

#define BUNDLEGEN_FIELD(frame, name) offsetof(frame, name), sizeof(__typeof__(((frame *)0)->name))

/* What a translation function needs besides its frame. One serves all calls of a stay. */
typedef struct {
    bundlegen_buffer *buffers;  /* of the function that runs */
    const bundlegen_word *stop; /* changes when loops are to end */
    bundlegen_bool has_errno;   /* a callee of this bundle has propagated errno */
    bundlegen_arena arena;
} bundlegen_call;

typedef struct {
    uint32_t index; /* among the interface's caches */
    uint32_t capacity;
    bundlegen_bool keeps_used; /* LRU, not FIFO */
} bundlegen_cache_settings;

typedef struct {
    const char *name;
    uint32_t id;     /* in the interface's table of marked functions */
    uint32_t sdk_id; /* in the SDK's table */
    unsigned flags;
    size_t frame_size;
    size_t result_size;
    size_t errno_offset;           /* with its size added, so that 0 means none */
    const bundlegen_field *fields; /* the result first */
    size_t field_count;
    size_t buffer_count;
    bundlegen_lister *list;
    bundlegen_lister *trim; /* applies `length=` */
    sgx_status_t (*run)(void *frame, bundlegen_call *call);
    /* Runs calls from dense columns, and gives how many succeeded. Only without pointers. */
    size_t (*map)(size_t calls, void *const *columns, bundlegen_call *call, sgx_status_t *status);
    bundlegen_cache_settings cache;
} bundlegen_function;

typedef struct {
    const bundlegen_function *const *rows;
    size_t count;
} bundlegen_table;

typedef struct {
    uint64_t hash;
    bundlegen_table ecalls;
    bundlegen_table ocalls;
    bundlegen_table memoized;
    uint32_t first_ecall; /* the SDK's ids of the runtime's own entry points */
    uint32_t first_ocall;
    const void *sdk_ocalls;
} bundlegen_interface;

/* An ocall bundle's errno, when nothing in it set one. */
#define BUNDLEGEN_NO_ERRNO INT32_MIN

/* A long double's last six bytes are whatever the stack held. */
#define BUNDLEGEN_SCRUB(value)                                                                     \
    __builtin_memset(bundlegen_at(&(value), 10), 0,                                                \
                     __builtin_types_compatible_p(__typeof__(value), long double) ? 6 : 0)

BUNDLEGEN_HOT void bundlegen_describe(bundlegen_buffer *buffer, const void *slot, unsigned flags,
                                      size_t count, size_t size, size_t element,
                                      const bundlegen_record *record)
{
    buffer->slot = bundlegen_at(slot, 0);
    buffer->flags = flags;
    buffer->count = count;
    buffer->size = size;
    buffer->element = element;
    buffer->record = record;
}

/* Lets only `length` units go back. A negative length is none, and an excess is all. */
BUNDLEGEN_HOT void bundlegen_trim(bundlegen_buffer *buffer, __int128_t length, size_t unit)
{
    if (length <= 0)
        buffer->filled = 0;
    else if (unit && length <= buffer->bytes / unit)
        buffer->filled = (size_t)length * unit;
}

/* The start of the frame that the callee writes. */
BUNDLEGEN_HOT size_t bundlegen_answer_size(const bundlegen_function *function)
{
    return function->errno_offset ? function->errno_offset : function->result_size;
}

BUNDLEGEN_HOT int bundlegen_errno_in(const bundlegen_function *function, const void *frame)
{
    int number = BUNDLEGEN_NO_ERRNO;
    if (function->errno_offset)
        __builtin_memcpy(&number, bundlegen_at(frame, function->errno_offset - sizeof number),
                         sizeof number);
    return number;
}

BUNDLEGEN_HOT void bundlegen_adopt_errno(int number)
{
    if (number != BUNDLEGEN_NO_ERRNO)
        errno = number;
}

/* Frames may hold any type, so they are aligned to a line. */
BUNDLEGEN_HOT void *bundlegen_take_frame(bundlegen_arena *arena, const bundlegen_function *function)
{
    return bundlegen_take_aligned(arena, function->frame_size, BUNDLEGEN_LINE);
}

/* Differs between two sides that disagree on a function or on the size of a type. */
BUNDLEGEN_STATIC uint64_t bundlegen_fingerprint(const bundlegen_interface *interface)
{
    const bundlegen_table tables[] = {interface->ecalls, interface->ocalls};
    uint64_t digest = interface->hash;
    for (size_t side = 0; side < 2; side++)
        for (size_t id = 0; id < tables[side].count; id++) {
            const bundlegen_function *function = tables[side].rows[id];
            for (size_t i = 0; i < function->field_count; i++) {
                const bundlegen_field *field = &function->fields[i];
                digest = bundlegen_mix(digest, field->offset << 32 | field->size);
                digest = bundlegen_mix(digest, field->target_size);
            }
        }
    return digest;
}

#endif
