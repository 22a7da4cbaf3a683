/*
 * A graph as it crosses: instructions, and the first contents of its memory. That memory holds
 * constants, variables and the frames of calls, and instructions name places in it by offset.
 */
#ifndef BUNDLEGEN_GRAPH_CODE_H
#define BUNDLEGEN_GRAPH_CODE_H

#include "common/base.h"

#define BUNDLEGEN_GRAPH_MAX_STEPS 4096
#define BUNDLEGEN_GRAPH_MAX_MEMORY 32768
#define BUNDLEGEN_MAX_PREPARED 64

/* An integer's type is its size in bytes, perhaps with this. */
#define BUNDLEGEN_SIGNED 16

typedef enum {
    BUNDLEGEN_DO_MOVE,    /* `b` bytes from `a` to `to` */
    BUNDLEGEN_DO_LOAD,    /* `b` bytes from the host's address `operand` to `to` */
    BUNDLEGEN_DO_STORE,   /* the other way */
    BUNDLEGEN_DO_LOAD_AT, /* the same, with the word at `a` added to the address */
    BUNDLEGEN_DO_STORE_AT,
    BUNDLEGEN_DO_INDEX,   /* to = the word at `a` + the integer at `b` * operand */
    BUNDLEGEN_DO_COMPUTE, /* to = a OP b; `operand` is a BUNDLEGEN_OPERATION */
    BUNDLEGEN_DO_UNLESS,  /* if the integer at `a` is zero, go to step `operand` */
    BUNDLEGEN_DO_CALL,    /* function `b` on the frame at `a`; see below for `operand` */
    BUNDLEGEN_DO_BATCH,   /* function `b` on the count and columns at `a` */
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

/* In a call, bit n of `operand` says that buffer n's pointer is an offset in the graph's memory. */
typedef struct {
    uint8_t opcode;
    uint8_t type; /* of the integer that it reads; in a computation, the type to compute in */
    uint16_t to, a, b;
    uint64_t operand;
} bundlegen_step;

#define BUNDLEGEN_OPERATION(operation, left_type, right_type)                                      \
    ((uint64_t)(operation) | (uint64_t)(left_type) << 8 | (uint64_t)(right_type) << 16)

typedef struct {
    uint64_t steps;
    uint64_t step_count;
    uint64_t memory;
    uint64_t memory_size;
} bundlegen_graph_request;

#endif
