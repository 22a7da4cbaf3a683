/*
 * What the bodies of bundles are written in. The other side picks a bundle's arguments, so a body
 * checks its indexes, divisions and shifts, and its signed arithmetic wraps.
 *
 * The checks stand in the body itself: nothing here returns from it. Arithmetic is in macros,
 * because an operand may have a header's type, which only the C compiler knows. The operands that
 * a body gives them have no side effects.
 */
#pragma once

#include "base/bytes.h"
#include "base/compiler.h"
#include "marshal/callee.h"
#include "marshal/frame.h"
#include "marshal/loop_guard.h"
#include "port/port.h"

/* A body means what C says, whatever the user's flags would warn of; but no pointer is a number. */
#define BUNDLEGEN_PRAGMA(words) _Pragma(#words)
#define BUNDLEGEN_IGNORE(warning) BUNDLEGEN_PRAGMA(GCC diagnostic ignored warning)
// clang-format off
#define BUNDLEGEN_BEGIN_BODY \
    BUNDLEGEN_PRAGMA(GCC diagnostic push) \
    BUNDLEGEN_IGNORE("-Wpragmas") BUNDLEGEN_IGNORE("-Wunknown-warning-option") \
    BUNDLEGEN_IGNORE("-Wconversion") BUNDLEGEN_IGNORE("-Wsign-conversion") \
    BUNDLEGEN_IGNORE("-Wfloat-conversion") BUNDLEGEN_IGNORE("-Woverflow") \
    BUNDLEGEN_IGNORE("-Wsign-compare") BUNDLEGEN_IGNORE("-Wtype-limits") \
    BUNDLEGEN_IGNORE("-Wtautological-compare") BUNDLEGEN_IGNORE("-Wbool-compare") \
    BUNDLEGEN_IGNORE("-Wbool-operation") BUNDLEGEN_IGNORE("-Wint-in-bool-context") \
    BUNDLEGEN_IGNORE("-Wconstant-logical-operand") BUNDLEGEN_IGNORE("-Wparentheses") \
    BUNDLEGEN_IGNORE("-Waddress") BUNDLEGEN_IGNORE("-Wself-assign") BUNDLEGEN_IGNORE("-Wshadow") \
    BUNDLEGEN_IGNORE("-Wsizeof-array-argument") BUNDLEGEN_IGNORE("-Wsizeof-array-div") \
    BUNDLEGEN_IGNORE("-Wunused-value") BUNDLEGEN_IGNORE("-Wunused-variable") \
    BUNDLEGEN_IGNORE("-Wunused-parameter") BUNDLEGEN_IGNORE("-Wunused-but-set-variable") \
    BUNDLEGEN_IGNORE("-Wunused-but-set-parameter") \
    BUNDLEGEN_PRAGMA(GCC diagnostic error "-Wint-conversion")
// clang-format on
#define BUNDLEGEN_END_BODY BUNDLEGEN_PRAGMA(GCC diagnostic pop)

/* Types. The numbers are the classes that __builtin_classify_type gives. */

#define BUNDLEGEN_IS_FLOAT(value) (__builtin_classify_type(value) == 8)
#define BUNDLEGEN_IS_ADDRESS(value) (__builtin_classify_type(value) == 5)
/* The type of an array or a pointer, and otherwise int: __typeof__ would refuse a bit-field. */
#define BUNDLEGEN_ADDRESS_TYPE(place)                                                              \
    __typeof__(__builtin_choose_expr(BUNDLEGEN_IS_ADDRESS(place), place, 0))
/* The comma operator turns an array into a pointer, and leaves a pointer as it is. */
#define BUNDLEGEN_IS_ARRAY(place)                                                                  \
    (BUNDLEGEN_IS_ADDRESS(place) &&                                                                \
     !__builtin_types_compatible_p(BUNDLEGEN_ADDRESS_TYPE(place), __typeof__((void)0, (place))))

/* The size of an array is known, so a body may index it. It may keep only other pointers. */
#define BUNDLEGEN_ASSERT_ARRAY(place)                                                              \
    __extension__ _Static_assert(BUNDLEGEN_IS_ARRAY(place), "a bundle cannot follow this pointer")
#define BUNDLEGEN_ASSERT_NO_ARRAY(place)                                                           \
    __extension__ _Static_assert(!BUNDLEGEN_IS_ARRAY(place),                                       \
                                 "the address of this array must not escape")

/* The value after C's integer promotions, which give a bit-field a type that a variable can have.
 */
#define BUNDLEGEN_PROMOTE(value) (1 ? (value) : (value))

/* Assigns to a place whose type may have const members, which `=` would refuse. */
#define BUNDLEGEN_OVERWRITE(place, value)                                                          \
    do {                                                                                           \
        __typeof__(place) bundlegen_copy = (value);                                                \
        __builtin_memcpy((void *)(uintptr_t)&(place), &bundlegen_copy, sizeof bundlegen_copy);     \
    } while (0)

/* Indexes. */

/*
 * An integer as a size_t. One that is negative or does not fit becomes larger than any array, so
 * one comparison checks both ends. `| 0` has the compiler refuse what is no integer.
 */
#define BUNDLEGEN_TO_SIZE(integer)                                                                 \
    __extension__({                                                                                \
        __auto_type bundlegen_integer = (integer) | 0;                                             \
        sizeof bundlegen_integer > sizeof(size_t) && (__uint128_t)bundlegen_integer > SIZE_MAX     \
            ? SIZE_MAX                                                                             \
            : (size_t)bundlegen_integer;                                                           \
    })

/* The bytes behind a member of a deep struct. They were checked as it came in, and only shrink. */
#define BUNDLEGEN_MEMBER_ROOM(pointer, count, size)                                                \
    ((pointer) ? (size_t)(count) * (size_t)(size) : 0)

/* Arithmetic. Each result has the type that C's own operator would give. */

/* Names each operand once, so that the text of nested macros does not multiply. */
#define BUNDLEGEN_OPERANDS(left, right)                                                            \
    __auto_type bundlegen_left = +(left);                                                          \
    __auto_type bundlegen_right = +(right);                                                        \
    typedef __typeof__(bundlegen_left + bundlegen_right) bundlegen_common

/* `symbol` is +, - or *. Integers are computed without a sign, where overflow is defined. */
#define BUNDLEGEN_WRAP(left, symbol, right)                                                        \
    __extension__({                                                                                \
        BUNDLEGEN_OPERANDS(left, right);                                                           \
        (bundlegen_common) __builtin_choose_expr(                                                  \
            BUNDLEGEN_IS_FLOAT((bundlegen_common)0), bundlegen_left symbol bundlegen_right,        \
            (__uint128_t)bundlegen_left symbol(__uint128_t) bundlegen_right);                      \
    })

#define BUNDLEGEN_NEGATE(operand) BUNDLEGEN_WRAP(-1, *, operand)

/* A floating-point division by zero is defined, and does not count. */
#define BUNDLEGEN_DIVIDES_BY_ZERO(left, right) (!BUNDLEGEN_IS_FLOAT((left) + (right)) && !(right))

/*
 * `symbol` is / or %. Requires that BUNDLEGEN_DIVIDES_BY_ZERO is false. Dividing by -1 is done by
 * negation, since the least integer would trap.
 */
#define BUNDLEGEN_DIVIDE(left, symbol, right)                                                      \
    __extension__({                                                                                \
        BUNDLEGEN_OPERANDS(left, right);                                                           \
        const int bundlegen_is_signed =                                                            \
            !BUNDLEGEN_IS_FLOAT((bundlegen_common)0) && (bundlegen_common) - 1 < 0;                \
        bundlegen_is_signed && (bundlegen_common)bundlegen_right == -1                             \
            ? (bundlegen_common)(-(__uint128_t)(bundlegen_left symbol 1))                          \
            : bundlegen_left symbol bundlegen_right;                                               \
    })

/* The bits of an integer, once it is promoted. */
#define BUNDLEGEN_WIDTH(integer) (8 * sizeof((integer) | 0))

/* `symbol` is << or >>, which `1 symbol 1` tells apart. Requires bits < BUNDLEGEN_WIDTH(left). */
#define BUNDLEGEN_SHIFT(left, symbol, bits)                                                        \
    __extension__({                                                                                \
        __auto_type bundlegen_left = (left) | 0;                                                   \
        (__typeof__(bundlegen_left))((1 symbol 1) ? (__uint128_t)bundlegen_left << (bits)          \
                                                  : (__uint128_t)(bundlegen_left >> (bits)));      \
    })

/* Calls. */

/* A buffer handed to a callee, with the bytes that it may use. */
typedef struct {
    void *start;
    size_t capacity;
} bundlegen_slice;

/* What lies from `offset` on, of the `room` bytes at `start`. Requires offset <= room. */
BUNDLEGEN_INLINE bundlegen_slice bundlegen_bundle_slice(const void *start, size_t room,
                                                        size_t offset)
{
    return (bundlegen_slice){bundlegen_bytes_at(start, offset), room - offset};
}

/*
 * Runs `function` on `frame` as a bridge would, with a copy of each buffer. `bounds` gives each
 * buffer's slice, and `buffers` is scratch space; both are NULL if the function has no buffers.
 * A buffer that exceeds its slice is a failed check, since SGX_ERROR_INVALID_PARAMETER would tell
 * the bundle's caller that nothing has run.
 */
BUNDLEGEN_INLINE sgx_status_t bundlegen_bundle_call(bundlegen_context *context,
                                                    const bundlegen_function *function, void *frame,
                                                    const bundlegen_bounds *bounds,
                                                    bundlegen_buffer *buffers)
{
    int number = BUNDLEGEN_PORT_PROPAGATES_ERRNO ? errno : 0;
    bundlegen_bool has_errno = context->has_errno;
    /* Inlined for one function, the copying shrinks to what that function needs. */
    sgx_status_t status =
        buffers ? bundlegen_callee_run_within(context, function, frame, bounds, buffers)
                : function->run(frame, context);
    /* On the host, a bundle sees the errno that the enclave would have seen. */
    if (BUNDLEGEN_PORT_PROPAGATES_ERRNO) {
        errno = number;
        bundlegen_frame_adopt_errno(bundlegen_frame_errno(function, frame));
        has_errno = has_errno || bundlegen_frame_errno(function, frame) != BUNDLEGEN_NO_ERRNO;
    }
    context->has_errno = has_errno;
    return status == SGX_ERROR_INVALID_PARAMETER ? BUNDLEGEN_ERROR_CHECK_FAILED : status;
}

/* Goes before the body of a bundle that propagates errno. */
BUNDLEGEN_INLINE void bundlegen_bundle_clear_errno(bundlegen_context *context)
{
    context->has_errno = 0;
    errno = 0;
}

/* The errno to send back after the body, or BUNDLEGEN_NO_ERRNO if neither it nor a callee set one.
 */
BUNDLEGEN_INLINE int bundlegen_bundle_errno(const bundlegen_context *context)
{
    return context->has_errno || errno ? errno : BUNDLEGEN_NO_ERRNO;
}
