/*
 * What the bodies of bundles are written in. The caller picks their arguments, so indexes,
 * divisions and shifts are checked, and signed arithmetic wraps. Each macro evaluates its operands
 * once, from left to right, and may return from the body.
 */
#pragma once

#include "marshal/callee.h"
#include "marshal/frame.h"
#include "marshal/loop_guard.h"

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

#define BUNDLEGEN_CHECK(condition)                                                                 \
    if (!BUNDLEGEN_LIKELY(condition))                                                              \
    return BUNDLEGEN_ERROR_CHECK_FAILED

#define BUNDLEGEN_LOOP_ROUND()                                                                     \
    if (bundlegen_loop_guard_should_stop(&bundlegen_loops))                                        \
    return BUNDLEGEN_ERROR_STOPPED

#define BUNDLEGEN_CLEAR(local) __builtin_memset(&(local), 0, sizeof(local))
#define BUNDLEGEN_YIELD(value) return (*bundlegen_result = (value), SGX_SUCCESS)
/* For a result with const members, which cannot be assigned. */
#define BUNDLEGEN_YIELD_COPY(value)                                                                \
    do {                                                                                           \
        __typeof__(*bundlegen_result) bundlegen_copy = (value);                                    \
        __builtin_memcpy(bundlegen_bytes_at(bundlegen_result, 0), &bundlegen_copy,                 \
                         sizeof bundlegen_copy);                                                   \
        return SGX_SUCCESS;                                                                        \
    } while (0)

/* `inner` is a call of a generated helper that writes to `bundlegen_value`. */
#define BUNDLEGEN_VALUE_OF(type, inner)                                                            \
    __extension__({                                                                                \
        type bundlegen_value;                                                                      \
        BUNDLEGEN_TRY(inner);                                                                      \
        bundlegen_value;                                                                           \
    })
#define BUNDLEGEN_EFFECT_OF(inner) __extension__({ BUNDLEGEN_TRY(inner); })

#define BUNDLEGEN_IS_FLOAT(value) (__builtin_classify_type(value) == 8)

/* Only the C compiler knows a header's types, so it has to tell arrays from pointers. */
#define BUNDLEGEN_IS_ARRAY(place)                                                                  \
    (__builtin_classify_type(place) == 5 &&                                                        \
     !__builtin_types_compatible_p(__typeof__(place), __typeof__((void)0, (place))))
#define BUNDLEGEN_INSIST(condition, complaint)                                                     \
    (void)sizeof(struct {                                                                          \
        _Static_assert(condition, complaint);                                                      \
        char unused;                                                                               \
    })
#define BUNDLEGEN_ARRAY(shape)                                                                     \
    BUNDLEGEN_INSIST(BUNDLEGEN_IS_ARRAY(shape), "a bundle cannot follow this pointer")
#define BUNDLEGEN_NO_ARRAY(shape)                                                                  \
    BUNDLEGEN_INSIST(!BUNDLEGEN_IS_ARRAY(shape), "the address of this array must not escape")

/* `index`, which is below `count`. The fence keeps speculation inside, if the caller could steer
 * it. */
#define BUNDLEGEN_INDEX(index, count)                                                              \
    __extension__({                                                                                \
        __int128_t bundlegen_index = (index) | 0;                                                  \
        BUNDLEGEN_CHECK(bundlegen_index >= 0 && bundlegen_index < (__int128_t)(count));            \
        if (!__builtin_constant_p(bundlegen_index))                                                \
            bundlegen_port_fence();                                                                \
        (size_t)bundlegen_index;                                                                   \
    })

#define BUNDLEGEN_OPERANDS(left, right)                                                            \
    __auto_type bundlegen_left = +(left);                                                          \
    __auto_type bundlegen_right = +(right);                                                        \
    typedef __typeof__(bundlegen_left + bundlegen_right) bundlegen_common

/* Integers are computed without a sign, where overflow is defined. */
#define BUNDLEGEN_WRAP(left, symbol, right)                                                        \
    __extension__({                                                                                \
        BUNDLEGEN_OPERANDS(left, right);                                                           \
        (bundlegen_common) __builtin_choose_expr(                                                  \
            BUNDLEGEN_IS_FLOAT((bundlegen_common)0), bundlegen_left symbol bundlegen_right,        \
            (__uint128_t)bundlegen_left symbol(__uint128_t) bundlegen_right);                      \
    })

#define BUNDLEGEN_NEGATE(operand) BUNDLEGEN_WRAP(-1, *, operand)

/* `symbol` is / or %. Dividing by -1 is done by negation, since the least integer would trap. */
#define BUNDLEGEN_DIVIDE(left, symbol, right)                                                      \
    __extension__({                                                                                \
        BUNDLEGEN_OPERANDS(left, right);                                                           \
        const int bundlegen_is_integer = !BUNDLEGEN_IS_FLOAT((bundlegen_common)0);                 \
        BUNDLEGEN_CHECK(!bundlegen_is_integer || bundlegen_right);                                 \
        bundlegen_is_integer && (bundlegen_common) - 1 < 0 &&                                      \
                (bundlegen_common)bundlegen_right == -1                                            \
            ? (bundlegen_common)(-(__uint128_t)(bundlegen_left symbol 1))                          \
            : bundlegen_left symbol bundlegen_right;                                               \
    })

#define BUNDLEGEN_SHIFT(left, symbol, right)                                                       \
    __extension__({                                                                                \
        __auto_type bundlegen_left = (left) | 0;                                                   \
        __uint128_t bundlegen_bits = (__uint128_t)((right) | 0);                                   \
        BUNDLEGEN_CHECK(bundlegen_bits < 8 * sizeof bundlegen_left);                               \
        (__typeof__(bundlegen_left))((1 symbol 1)                                                  \
                                         ? (__uint128_t)bundlegen_left << bundlegen_bits           \
                                         : (__uint128_t)(bundlegen_left >> bundlegen_bits));       \
    })

/* A buffer handed to a callee, with the bytes that it may use. */
typedef struct {
    void *start;
    size_t capacity;
} bundlegen_slice;

BUNDLEGEN_INLINE bundlegen_slice bundlegen_slice_of(const void *start, size_t room, size_t offset)
{
    return (bundlegen_slice){bundlegen_bytes_at(start, offset), room - offset};
}

/* The bytes behind a member of a deep struct. They were checked as it came in, and only shrink. */
#define BUNDLEGEN_MEMBER_ROOM(pointer, count, size)                                                \
    ((pointer) ? (size_t)(count) * (size_t)(size) : 0)

/* Something has run already, so a bad buffer is a failed check. */
BUNDLEGEN_INLINE sgx_status_t bundlegen_bundle_call(bundlegen_context *call,
                                                    const bundlegen_function *function, void *frame,
                                                    const bundlegen_bounds *bounds,
                                                    bundlegen_buffer *buffers)
{
    int number = BUNDLEGEN_PORT_PROPAGATES_ERRNO ? errno : 0;
    bundlegen_bool has_errno = call->has_errno;
    /* Inlined for one function, the copying shrinks to what that function needs. */
    sgx_status_t status = buffers
                              ? bundlegen_callee_run_within(call, function, frame, bounds, buffers)
                              : function->run(frame, call);
    /* On the host, a bundle sees the errno that the enclave would have seen. */
    if (BUNDLEGEN_PORT_PROPAGATES_ERRNO) {
        errno = number;
        bundlegen_frame_adopt_errno(bundlegen_frame_errno(function, frame));
        has_errno = has_errno || bundlegen_frame_errno(function, frame) != BUNDLEGEN_NO_ERRNO;
    }
    call->has_errno = has_errno;
    return status == SGX_ERROR_INVALID_PARAMETER ? BUNDLEGEN_ERROR_CHECK_FAILED : status;
}

BUNDLEGEN_INLINE void bundlegen_bundle_clear_errno(bundlegen_context *call)
{
    errno = call->has_errno = 0;
}

BUNDLEGEN_INLINE int bundlegen_bundle_errno(const bundlegen_context *call)
{
    return call->has_errno || errno ? errno : BUNDLEGEN_NO_ERRNO;
}
