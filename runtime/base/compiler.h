/* Linkage, hints to the compiler, and the macros with which functions refuse and pass failures on.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "include/bundlegen.h"

/*
 * BUNDLEGEN_INTERNAL marks what a module offers to other modules and to generated code. In a
 * generated file all of that is static, and an interface seldom uses all of it.
 */
#if BUNDLEGEN_AMALGAMATED
#define BUNDLEGEN_INTERNAL static __attribute__((unused))
#define BUNDLEGEN_INTERNAL_INLINE static inline __attribute__((unused, always_inline))
#else
#define BUNDLEGEN_INTERNAL
#define BUNDLEGEN_INTERNAL_INLINE
/* A module that is compiled alone has every feature. */
#define BUNDLEGEN_HAS_BUNDLES 1
#define BUNDLEGEN_HAS_CACHES 1
#define BUNDLEGEN_HAS_DEEP_COPY 1
#define BUNDLEGEN_HAS_DEFERRED_OCALLS 1
#define BUNDLEGEN_HAS_GRAPHS 1
#define BUNDLEGEN_HAS_MARKED_ECALLS 1
#define BUNDLEGEN_HAS_MARKED_OCALLS 1
#define BUNDLEGEN_HAS_OCALL_CACHES 1
#define BUNDLEGEN_HAS_SERVER 1
#define BUNDLEGEN_HAS_SPIN 1
#define BUNDLEGEN_HAS_STREAMS 1
#endif

/* BUNDLEGEN_PUBLIC marks the C API. A host may link several generated files, which share it. */
#if BUNDLEGEN_IN_ENCLAVE
#define BUNDLEGEN_PUBLIC
#else
#define BUNDLEGEN_PUBLIC __attribute__((weak))
#endif

#define BUNDLEGEN_INLINE static inline __attribute__((unused, always_inline))
#define BUNDLEGEN_COLD __attribute__((noinline, cold))
#define BUNDLEGEN_MUST_USE __attribute__((warn_unused_result))
#define BUNDLEGEN_LIKELY(condition) __builtin_expect(!!(condition), 1)

/* Stands before a loop. Older compilers would warn of the pragma. */
#if __GNUC__ >= 8 || (defined __clang__ && __clang_major__ >= 13)
#define BUNDLEGEN_UNROLL(times) _Pragma(BUNDLEGEN_QUOTE(GCC unroll times))
#else
#define BUNDLEGEN_UNROLL(times)
#endif

#define BUNDLEGEN_PAGE 4096
#define BUNDLEGEN_CACHE_LINE 64
/* Keeps data off its neighbours' cache lines. It takes two, because CPUs fetch lines in pairs. */
#define BUNDLEGEN_CACHE_ALIGNED __attribute__((aligned(2 * BUNDLEGEN_CACHE_LINE)))

/* Checks what the other side gave. If the condition fails, the function returns `refusal`. */
#define BUNDLEGEN_REQUIRE_OR(condition, refusal)                                                   \
    do {                                                                                           \
        if (!BUNDLEGEN_LIKELY(condition))                                                          \
            return refusal;                                                                        \
    } while (0)
#define BUNDLEGEN_REQUIRE(condition) BUNDLEGEN_REQUIRE_OR(condition, SGX_ERROR_INVALID_PARAMETER)

/* If the step gives any status but SGX_SUCCESS, the function returns that status. */
#define BUNDLEGEN_TRY(step)                                                                        \
    do {                                                                                           \
        sgx_status_t bundlegen_failure = (step);                                                   \
        if (!BUNDLEGEN_LIKELY(bundlegen_failure == SGX_SUCCESS))                                   \
            return bundlegen_failure;                                                              \
    } while (0)

/* <stdbool.h> would break users who define their own `bool`. */
typedef _Bool bundlegen_bool;

/* Eight aligned bytes that may hold part of any object. */
typedef uint64_t bundlegen_word __attribute__((may_alias));
