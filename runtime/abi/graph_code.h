/*
 * A graph as it crosses: instructions, called steps, and the first contents of its memory. That
 * memory holds constants, variables and the frames of calls. Steps name places in it by offset.
 */
#pragma once

#include "abi/requests.h"

#define BUNDLEGEN_GRAPH_MAX_STEPS 4096
#define BUNDLEGEN_GRAPH_MAX_MEMORY 32768
#define BUNDLEGEN_MAX_PREPARED 64

/* An integer's type is its size in bytes, which is 1, 2, 4 or 8, plus this if it has a sign. */
#define BUNDLEGEN_SIGNED 16

typedef enum {
    BUNDLEGEN_DO_MOVE,    /* `b` bytes from `a` to `to` */
    BUNDLEGEN_DO_LOAD,    /* `b` bytes from the host's address `operand` to `to` */
    BUNDLEGEN_DO_STORE,   /* the other way */
    BUNDLEGEN_DO_LOAD_AT, /* these two add the word at `a` to the address */
    BUNDLEGEN_DO_STORE_AT,
    BUNDLEGEN_DO_INDEX,   /* to = the word at `a` + the integer at `b` * operand */
    BUNDLEGEN_DO_COMPUTE, /* to = a OP b; `operand` is a BUNDLEGEN_OPERATION */
    BUNDLEGEN_DO_UNLESS,  /* if the integer at `a` is zero, go to step `operand` */
    BUNDLEGEN_DO_NEXT,  /* adds 1 to the word at `to`; while it is below that at `a`, goes there too
                         */
    BUNDLEGEN_DO_CALL,  /* function `b` on the frame at `a`; see below for `operand` */
    BUNDLEGEN_DO_BATCH, /* function `b` on the bundlegen_batch_request at `a` */
    BUNDLEGEN_DO_FAIL,
    BUNDLEGEN_DO_RETURN /* the int at `a` */
} bundlegen_opcode;

typedef enum {
    BUNDLEGEN_PLUS,
    BUNDLEGEN_MINUS,
    BUNDLEGEN_TIMES,
    BUNDLEGEN_OVER,
    BUNDLEGEN_MODULO,
    BUNDLEGEN_BIT_AND,
    BUNDLEGEN_BIT_OR,
    BUNDLEGEN_BIT_XOR,
    BUNDLEGEN_SHIFT_LEFT,
    BUNDLEGEN_SHIFT_RIGHT,
    BUNDLEGEN_EQUAL,
    BUNDLEGEN_UNEQUAL,
    BUNDLEGEN_LESS,
    BUNDLEGEN_AT_MOST,
    BUNDLEGEN_GREATER,
    BUNDLEGEN_AT_LEAST,
    BUNDLEGEN_OPERATORS
} bundlegen_operator;

/* In a call, bit n of `operand` says that buffer n's pointer is a BUNDLEGEN_LOCAL_POINTER. */
typedef struct {
    uint8_t opcode;
    uint8_t type; /* of the integer that it reads; in a computation, the type to compute in */
    uint16_t to, a, b;
    uint64_t operand;
} bundlegen_step;

BUNDLEGEN_ASSERT_WORDS(bundlegen_step, 2);
_Static_assert(BUNDLEGEN_GRAPH_MAX_MEMORY <= UINT16_MAX, "a step can name every offset");

/* The operand of a computation: a byte for the operator, and one for the type of each input. */
#define BUNDLEGEN_OPERATION(operation, left_type, right_type)                                      \
    ((uint64_t)(operation) | (uint64_t)(left_type) << 8 | (uint64_t)(right_type) << 16)
#define BUNDLEGEN_OPERATION_OPERATOR(operand) ((unsigned)(operand) & 0xff)
#define BUNDLEGEN_OPERATION_LEFT_TYPE(operand) ((unsigned)(operand) >> 8 & 0xff)
#define BUNDLEGEN_OPERATION_RIGHT_TYPE(operand) ((unsigned)(operand) >> 16 & 0xff)

/* A pointer into the graph's memory: its offset, and that of its object's end. */
#define BUNDLEGEN_LOCAL_POINTER(offset, end) ((uint64_t)(offset) | (uint64_t)(end) << 32)
#define BUNDLEGEN_LOCAL_POINTER_OFFSET(word) ((size_t)(uint32_t)(word))
#define BUNDLEGEN_LOCAL_POINTER_END(word) ((size_t)((word) >> 32))
