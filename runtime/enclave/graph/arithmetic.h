/* The integer arithmetic of graphs: that of C, except that signed overflow wraps. */
#pragma once

#include "abi/graph_code.h"
#include "base/bytes.h"

/* Widens the low bytes of `value` to a word. Every type gives some value, so none needs a check. */
BUNDLEGEN_INLINE uint64_t bundlegen_graph_arithmetic_extend(uint64_t value, unsigned type)
{
    unsigned spare_bits = (64 - 8 * type) % 64;
    value <<= spare_bits;
    return type & BUNDLEGEN_SIGNED ? (uint64_t)((int64_t)value >> spare_bits) : value >> spare_bits;
}

/* The integer at `place`, where eight bytes can be read. */
BUNDLEGEN_INLINE uint64_t bundlegen_graph_arithmetic_read(const char *place, unsigned type)
{
    uint32_t half; /* a wider load would have to wait for the store before it */
    __builtin_memcpy(&half, place, sizeof half);
    return bundlegen_graph_arithmetic_extend(
        type & sizeof(uint64_t) ? bundlegen_bytes_get_word(place) : half, type);
}

BUNDLEGEN_INLINE uint64_t bundlegen_graph_arithmetic_divide(uint64_t a, uint64_t b,
                                                            bundlegen_bool is_signed,
                                                            unsigned operation)
{
    bundlegen_bool wants_rest = operation == BUNDLEGEN_MODULO;
    if (!is_signed)
        return wants_rest ? a % b : a / b;
    if (b == UINT64_MAX) /* the least integer would trap */
        return wants_rest ? 0 : -a;
    return (uint64_t)(wants_rest ? (int64_t)a % (int64_t)b : (int64_t)a / (int64_t)b);
}

/* Runs a verified BUNDLEGEN_DO_COMPUTE. It refuses what C leaves undefined. */
BUNDLEGEN_INLINE BUNDLEGEN_MUST_USE sgx_status_t
bundlegen_graph_arithmetic_compute(const bundlegen_step *step, char *memory)
{
    unsigned operation = BUNDLEGEN_OPERATION_OPERATOR(step->operand);
    uint64_t left = bundlegen_graph_arithmetic_read(memory + step->a,
                                                    BUNDLEGEN_OPERATION_LEFT_TYPE(step->operand));
    uint64_t right = bundlegen_graph_arithmetic_read(memory + step->b,
                                                     BUNDLEGEN_OPERATION_RIGHT_TYPE(step->operand));
    uint64_t a = bundlegen_graph_arithmetic_extend(left, step->type);
    uint64_t b = bundlegen_graph_arithmetic_extend(right, step->type);
    bundlegen_bool is_signed = step->type & BUNDLEGEN_SIGNED;
    uint64_t bias = (uint64_t)is_signed << 63; /* makes the unsigned order the signed one */
    uint64_t result = 0;
    BUNDLEGEN_REQUIRE(operation < BUNDLEGEN_OPERATORS);
    // clang-format off
    switch (operation) {
    case BUNDLEGEN_PLUS:     result = a + b; break;
    case BUNDLEGEN_MINUS:    result = a - b; break;
    case BUNDLEGEN_TIMES:    result = a * b; break;
    case BUNDLEGEN_BIT_AND:  result = a & b; break;
    case BUNDLEGEN_BIT_OR:   result = a | b; break;
    case BUNDLEGEN_BIT_XOR:  result = a ^ b; break;
    case BUNDLEGEN_EQUAL:    result = a == b; break;
    case BUNDLEGEN_UNEQUAL:  result = a != b; break;
    case BUNDLEGEN_LESS:     result = (a ^ bias) < (b ^ bias); break;
    case BUNDLEGEN_AT_MOST:  result = (a ^ bias) <= (b ^ bias); break;
    case BUNDLEGEN_GREATER:  result = (a ^ bias) > (b ^ bias); break;
    case BUNDLEGEN_AT_LEAST: result = (a ^ bias) >= (b ^ bias); break;
    // clang-format on
    case BUNDLEGEN_OVER:
    case BUNDLEGEN_MODULO:
        BUNDLEGEN_REQUIRE(b != 0);
        result = bundlegen_graph_arithmetic_divide(a, b, is_signed, operation);
        break;
    case BUNDLEGEN_SHIFT_LEFT:
    case BUNDLEGEN_SHIFT_RIGHT:
        BUNDLEGEN_REQUIRE(right < (step->type & sizeof(uint64_t) ? 64U : 32U));
        if (operation == BUNDLEGEN_SHIFT_LEFT)
            result = a << right;
        else
            result = is_signed ? (uint64_t)((int64_t)a >> right) : a >> right;
        break;
    default:
        break;
    }
    bundlegen_bytes_put_word(memory + step->to,
                             bundlegen_graph_arithmetic_extend(result, step->type));
    return SGX_SUCCESS;
}
