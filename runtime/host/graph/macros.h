/* What the macros of bundlegen_graph.h are made of. None of this is for direct use. */
#ifndef BUNDLEGEN_GRAPH_MACROS_H
#define BUNDLEGEN_GRAPH_MACROS_H

#include "include/bundlegen.h"

/* A type's code is its size, plus these flags. It is 0 for all but integers and pointers. */
#define BUNDLEGEN_TYPE_SIGNED 16
#define BUNDLEGEN_TYPE_IS_BOOL 32
#define BUNDLEGEN_TYPE_IS_POINTER 64
#define BUNDLEGEN_TYPE_SIZE(code) ((code) % BUNDLEGEN_TYPE_SIGNED)
/* The integer that holds it, as a step names types. */
#define BUNDLEGEN_TYPE_INTEGER(code) ((code) % BUNDLEGEN_TYPE_IS_BOOL)

#define BUNDLEGEN_TYPE_BOOL (BUNDLEGEN_TYPE_IS_BOOL | 1)
#define BUNDLEGEN_TYPE_POINTER (BUNDLEGEN_TYPE_IS_POINTER | 8)
#define BUNDLEGEN_TYPE_INT (BUNDLEGEN_TYPE_SIGNED | 4)
#define BUNDLEGEN_TYPE_WORD 8

/* clang-format off */
#define BUNDLEGEN_INTEGER_TYPES(X) \
    X(char, ((char)-1 < 0 ? BUNDLEGEN_TYPE_SIGNED : 0) | 1) \
    X(signed char, BUNDLEGEN_TYPE_SIGNED | 1) X(unsigned char, 1) \
    X(short, BUNDLEGEN_TYPE_SIGNED | 2) X(unsigned short, 2) \
    X(int, BUNDLEGEN_TYPE_SIGNED | 4) X(unsigned, 4) \
    X(long, BUNDLEGEN_TYPE_SIGNED | 8) X(unsigned long, 8) \
    X(long long, BUNDLEGEN_TYPE_SIGNED | 8) X(unsigned long long, 8)
/* clang-format on */

#ifdef __cplusplus
extern "C++" {
template <class T, bool = __is_enum(T)> struct bundlegen_type {
    enum { code = 0 };
};
template <class T> struct bundlegen_type<T, true> : bundlegen_type<__underlying_type(T)> {
};
template <class T> struct bundlegen_type<T *, false> {
    enum { code = BUNDLEGEN_TYPE_POINTER };
};
#define BUNDLEGEN_TYPE_CASE(type, number)                                                          \
    template <> struct bundlegen_type<type, false> {                                               \
        enum { code = (number) };                                                                  \
    };
BUNDLEGEN_INTEGER_TYPES(BUNDLEGEN_TYPE_CASE)
BUNDLEGEN_TYPE_CASE(bool, BUNDLEGEN_TYPE_BOOL)
BUNDLEGEN_TYPE_CASE(wchar_t, BUNDLEGEN_TYPE_INT)
template <class T> T bundlegen_plain(T);
template <class T> char (&bundlegen_type_code(const volatile T *))[bundlegen_type<T>::code + 1];
template <class T>
char (&bundlegen_integer_code(const volatile T *))[2 * bundlegen_type<T>::code - 1];
}
#define BUNDLEGEN_AUTO auto
#define BUNDLEGEN_IS_SAME __is_same
#define BUNDLEGEN_PLAIN(value) __typeof__(bundlegen_plain(value))
#define BUNDLEGEN_TYPE(operand) (unsigned)(sizeof(bundlegen_type_code(operand)) - 1)
#define BUNDLEGEN_ODD(operand) sizeof(bundlegen_integer_code(operand))
#else
#define BUNDLEGEN_AUTO __auto_type
#define BUNDLEGEN_IS_SAME __builtin_types_compatible_p
#define BUNDLEGEN_PLAIN(value) __typeof__((void)0, (value))
#define BUNDLEGEN_TYPE_CASE(type, number)                                                          \
    type:                                                                                          \
    (number),
#define BUNDLEGEN_TYPE(operand)                                                                    \
    (unsigned)_Generic(*(operand),                                                                 \
        BUNDLEGEN_INTEGER_TYPES(BUNDLEGEN_TYPE_CASE) _Bool: BUNDLEGEN_TYPE_BOOL,                   \
        default: __builtin_classify_type(*(operand)) == 5 ? BUNDLEGEN_TYPE_POINTER : 0)
#define BUNDLEGEN_ODD(operand) sizeof(char[2 * (int)BUNDLEGEN_TYPE(operand) - 1])

/* C would only warn of an operand of the wrong type. */
#define BUNDLEGEN_TYPED(type, operand)                                                             \
    ((void)_Generic(operand, __typeof__(type) *: 0, const __typeof__(type) *: 0, void *: 0),       \
     operand)
#define BUNDLEGEN_TYPED_COLUMN(type, ...) BUNDLEGEN_TYPED_COLUMN_(type, __VA_ARGS__)
#define BUNDLEGEN_TYPED_COLUMN_(type, start, step) BUNDLEGEN_TYPED(type, start), step
#endif

/* An operand with its type's code. It does not compile unless that is an integer or a pointer. */
#define BUNDLEGEN_INTEGER(operand) (operand), (unsigned)BUNDLEGEN_ODD(operand) / 2 + 1

#define BUNDLEGEN_JOIN(a, b) a##b
#define BUNDLEGEN_NAME(number) BUNDLEGEN_JOIN(bundlegen_fresh_, number)
#define BUNDLEGEN_FRESH BUNDLEGEN_NAME(__COUNTER__)
#define BUNDLEGEN_VALUE_(graph, value, name)                                                       \
    __extension__({                                                                                \
        const BUNDLEGEN_PLAIN(value) name = (value);                                               \
        (__typeof__(&name))bundlegen_build_value(graph, &name, sizeof name);                       \
    })

/* These name each operand once, so that nested uses do not multiply the text. */
#define BUNDLEGEN_OP_(graph, left, symbol, right, a, b)                                            \
    __extension__({                                                                                \
        BUNDLEGEN_AUTO a = (left);                                                                 \
        bundlegen_build_left(graph, #symbol, BUNDLEGEN_INTEGER(a));                                \
        BUNDLEGEN_AUTO b = (right);                                                                \
        (__typeof__((*a)symbol(*b)) *)bundlegen_build_right(graph, BUNDLEGEN_INTEGER(b));          \
    })
#define BUNDLEGEN_AT_(graph, array, index, a, b)                                                   \
    __extension__({                                                                                \
        BUNDLEGEN_AUTO a = (array);                                                                \
        BUNDLEGEN_AUTO b = (index);                                                                \
        (__typeof__(a))bundlegen_build_index(graph, a, sizeof *a, BUNDLEGEN_INTEGER(b));           \
    })
/* It compiles for two integers, two pointers, or two of the same type. */
#define BUNDLEGEN_SET_(graph, place, value, a, b)                                                  \
    __extension__({                                                                                \
        BUNDLEGEN_AUTO b = (value);                                                                \
        BUNDLEGEN_AUTO a = (place);                                                                \
        (void)sizeof(*a = *b);                                                                     \
        (void)sizeof(char[BUNDLEGEN_IS_SAME(BUNDLEGEN_PLAIN(*a), BUNDLEGEN_PLAIN(*b)) ||           \
                                  BUNDLEGEN_ARE_ALIKE(BUNDLEGEN_TYPE(a), BUNDLEGEN_TYPE(b))        \
                              ? 1                                                                  \
                              : -1]);                                                              \
        bundlegen_build_set(graph, a, sizeof *a, BUNDLEGEN_TYPE(a), b, sizeof *b,                  \
                            BUNDLEGEN_TYPE(b));                                                    \
    })
#define BUNDLEGEN_ARE_ALIKE(a, b) ((a) != 0 && (b) != 0 && (a) / 64 == (b) / 64)

/* Two passes over a real `if`, so that an else binds as it does in C. */
#define BUNDLEGEN_IF_(graph, condition, pass)                                                      \
    for (int pass = (bundlegen_build(graph, BUNDLEGEN_BUILD_IF, BUNDLEGEN_INTEGER(condition)), 0); \
         pass < 2; pass++ ? BUNDLEGEN_MARK(graph, END) : (void)0)                                  \
        if (pass == 0)
#define BUNDLEGEN_BLOCK(begin, end, name) for (int name = ((begin), 1); name; (end), name = 0)
#define BUNDLEGEN_MARK(graph, what) bundlegen_build(graph, BUNDLEGEN_BUILD_##what, NULL, 0)
#define BUNDLEGEN_TEST(graph, condition)                                                           \
    bundlegen_build(graph, BUNDLEGEN_BUILD_TEST, BUNDLEGEN_INTEGER(condition))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    BUNDLEGEN_BUILD_IF,
    BUNDLEGEN_BUILD_ELSE,
    BUNDLEGEN_BUILD_LOOP,
    BUNDLEGEN_BUILD_TEST,
    BUNDLEGEN_BUILD_END,
    BUNDLEGEN_BUILD_ASSERT,
    BUNDLEGEN_BUILD_RETURN,
    BUNDLEGEN_BUILD_INCREMENT
} bundlegen_construct;

struct bundlegen_graph;
void bundlegen_build(struct bundlegen_graph *, bundlegen_construct, const void *, unsigned)
    BUNDLEGEN_SYMBOL(bundlegen_build);
const size_t *bundlegen_build_for(struct bundlegen_graph *, const void *, unsigned)
    BUNDLEGEN_SYMBOL(bundlegen_build_for);
void *bundlegen_build_value(struct bundlegen_graph *, const void *, size_t)
    BUNDLEGEN_SYMBOL(bundlegen_build_value);
void *bundlegen_build_local(struct bundlegen_graph *, size_t)
    BUNDLEGEN_SYMBOL(bundlegen_build_local);
void *bundlegen_build_index(struct bundlegen_graph *, const void *, size_t, const void *, unsigned)
    BUNDLEGEN_SYMBOL(bundlegen_build_index);
void *bundlegen_build_target(struct bundlegen_graph *, const void *)
    BUNDLEGEN_SYMBOL(bundlegen_build_target);
void bundlegen_build_left(struct bundlegen_graph *, const char *, const void *, unsigned)
    BUNDLEGEN_SYMBOL(bundlegen_build_left);
void *bundlegen_build_right(struct bundlegen_graph *, const void *, unsigned)
    BUNDLEGEN_SYMBOL(bundlegen_build_right);
void bundlegen_build_set(struct bundlegen_graph *, void *, size_t, unsigned, const void *, size_t,
                         unsigned) BUNDLEGEN_SYMBOL(bundlegen_build_set);

#ifdef __cplusplus
}
#endif

#endif
