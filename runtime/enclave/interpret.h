/* Runs a verified graph. Its memory holds only what the host gave or could ask for anyway. */
#ifndef BUNDLEGEN_INTERPRET_H
#define BUNDLEGEN_INTERPRET_H

#include "enclave/batch.h"
#include "enclave/verify.h"

/* Every type gives some value, so the verifier need not look at types. */
BUNDLEGEN_HOT uint64_t bundlegen_extend(uint64_t value, uint64_t type)
{
    unsigned spare = (unsigned)(64 - 8 * type) % 64;
    value <<= spare;
    return type & BUNDLEGEN_SIGNED ? (uint64_t)((int64_t)value >> spare) : value >> spare;
}

BUNDLEGEN_HOT uint64_t bundlegen_integer_at(const char *place, uint64_t type)
{
    uint32_t half; /* a wider load would have to wait for the store before it */
    __builtin_memcpy(&half, place, sizeof half);
    return bundlegen_extend(type & 8 ? bundlegen_get_word(place) : half, type);
}

BUNDLEGEN_HOT uint64_t bundlegen_divide(uint64_t a, uint64_t b, bundlegen_bool is_signed,
                                        bundlegen_bool wants_rest)
{
    if (!is_signed)
        return wants_rest ? a % b : a / b;
    if (b == UINT64_MAX) /* the least integer would trap */
        return wants_rest ? 0 : -a;
    return (uint64_t)(wants_rest ? (int64_t)a % (int64_t)b : (int64_t)a / (int64_t)b);
}

/* Gives 0 where C would be undefined, except that signed arithmetic wraps. */
BUNDLEGEN_HOT bundlegen_bool bundlegen_compute(const bundlegen_step *step, char *memory)
{
    unsigned operation = step->operand & 0xff;
    uint64_t right = bundlegen_integer_at(memory + step->b, step->operand >> 16 & 0xff);
    uint64_t a = bundlegen_integer_at(memory + step->a, step->operand >> 8 & 0xff);
    uint64_t b = bundlegen_extend(right, step->type);
    a = bundlegen_extend(a, step->type);
    bundlegen_bool is_signed = step->type & BUNDLEGEN_SIGNED;
    uint64_t bias = (uint64_t)is_signed << 63; /* makes unsigned order the signed one */
    uint64_t result;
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
        if (!BUNDLEGEN_SOUND(b))
            return 0;
        result = bundlegen_divide(a, b, is_signed, operation == BUNDLEGEN_MODULO);
        break;
    case BUNDLEGEN_SHIFT_LEFT:
    case BUNDLEGEN_SHIFT_RIGHT:
        if (!BUNDLEGEN_SOUND(right < (step->type & 8 ? 64U : 32U)))
            return 0;
        result = operation == BUNDLEGEN_SHIFT_LEFT ? a << right
                 : is_signed                       ? (uint64_t)((int64_t)a >> right)
                                                   : a >> right;
        break;
    default:
        return 0;
    }
    bundlegen_put_word(memory + step->to, bundlegen_extend(result, step->type));
    return 1;
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_access(const bundlegen_step *step, char *memory)
{
    void *address = (void *)(uintptr_t)(bundlegen_get_word(memory + step->a) + step->operand);
    BUNDLEGEN_REQUIRE(address && bundlegen_peer_holds(address, step->b));
    bundlegen_fence();
    if (step->opcode == BUNDLEGEN_DO_LOAD_AT)
        bundlegen_peer_read(memory + step->to, address, step->b);
    else
        bundlegen_peer_write(address, memory + step->to, step->b);
    return SGX_SUCCESS;
}

/* Turns the offsets among a frame's pointers into addresses, and gives each buffer's room. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_place_buffers(const bundlegen_function *function,
                                                      void *frame, uint64_t local, char *memory,
                                                      size_t memory_size, size_t *rooms)
{
    for (size_t i = 1; i < function->field_count; i++) {
        if (!(function->fields[i].flags & BUNDLEGEN_COPIED))
            continue;
        void *slot = bundlegen_at(frame, function->fields[i].offset);
        uint64_t offset = bundlegen_get_word(slot);
        BUNDLEGEN_REQUIRE(!(local & 1) || offset <= memory_size);
        bundlegen_fence();
        if (local & 1)
            bundlegen_put_word(slot, (uintptr_t)memory + offset);
        *rooms++ = local & 1 ? memory_size - offset : BUNDLEGEN_IN_PEER;
        local >>= 1;
    }
    return SGX_SUCCESS;
}

/* Works on a copy of the frame, so that the graph never sees an address of the enclave. */
BUNDLEGEN_STATIC sgx_status_t bundlegen_call_apart(bundlegen_call *call,
                                                   const bundlegen_function *function,
                                                   const bundlegen_step *step, char *memory,
                                                   size_t memory_size)
{
    bundlegen_arena_mark mark = call->arena.top;
    void *frame = bundlegen_take_frame(&call->arena, function);
    size_t *rooms = bundlegen_take(&call->arena, function->buffer_count * sizeof *rooms);
    sgx_status_t status = SGX_ERROR_OUT_OF_MEMORY;
    if (frame && rooms) {
        memcpy(frame, memory + step->a, function->frame_size);
        status =
            bundlegen_place_buffers(function, frame, step->operand, memory, memory_size, rooms);
    }
    if (status == SGX_SUCCESS)
        status = bundlegen_invoke(call, function, frame, rooms);
    if (status == SGX_SUCCESS)
        bundlegen_move(memory + step->a, frame, function->result_size);
    bundlegen_give_back(&call->arena, mark);
    return status;
}

BUNDLEGEN_HOT sgx_status_t bundlegen_call_node(bundlegen_call *call, const bundlegen_step *step,
                                               char *memory, size_t memory_size)
{
    const bundlegen_function *function = bundlegen_own_interface.ecalls.rows[step->b];
    uint64_t done;
    if (step->opcode == BUNDLEGEN_DO_BATCH)
        return bundlegen_run_batch(call, function, bundlegen_at(memory, step->a), &done);
    /* A frame as large as this may hold a type that wants more alignment than it has here. */
    if (function->buffer_count || function->frame_size >= (size_t)2 * BUNDLEGEN_ALIGNMENT)
        return bundlegen_call_apart(call, function, step, memory, memory_size);
    return function->run(memory + step->a, call);
}

BUNDLEGEN_STATIC sgx_status_t bundlegen_interpret(bundlegen_call *call,
                                                  const bundlegen_program *program, char *memory,
                                                  uint64_t *code)
{
    bundlegen_watch watch = bundlegen_watch_start(call);
    const bundlegen_step *end = program->steps + program->step_count;
    for (const bundlegen_step *next = program->steps; next < end;) {
        const bundlegen_step *step = next++;
        sgx_status_t status = SGX_SUCCESS;
        if (step->opcode == BUNDLEGEN_DO_MOVE) {
            bundlegen_move(memory + step->to, memory + step->a, step->b);
        } else if (step->opcode == BUNDLEGEN_DO_CALL || step->opcode == BUNDLEGEN_DO_BATCH) {
            status = bundlegen_call_node(call, step, memory, program->memory_size);
        } else if (step->opcode == BUNDLEGEN_DO_UNLESS) {
            if (!bundlegen_integer_at(memory + step->a, step->type))
                next = program->steps + step->operand;
            if (next <= step && bundlegen_should_stop(&watch))
                return BUNDLEGEN_ERROR_STOPPED;
        } else if (step->opcode == BUNDLEGEN_DO_COMPUTE) {
            status = bundlegen_compute(step, memory) ? SGX_SUCCESS : BUNDLEGEN_ERROR_CHECK_FAILED;
        } else if (step->opcode == BUNDLEGEN_DO_INDEX) {
            uint64_t distance = bundlegen_integer_at(memory + step->b, step->type) * step->operand;
            bundlegen_put_word(memory + step->to, bundlegen_get_word(memory + step->a) + distance);
        } else if (step->opcode == BUNDLEGEN_DO_LOAD) {
            bundlegen_peer_read(memory + step->to, (void *)(uintptr_t)step->operand, step->b);
        } else if (step->opcode == BUNDLEGEN_DO_STORE) {
            bundlegen_peer_write((void *)(uintptr_t)step->operand, memory + step->to, step->b);
        } else if (step->opcode == BUNDLEGEN_DO_RETURN) {
            *code = bundlegen_integer_at(memory + step->a, step->type);
            break;
        } else {
            status = step->opcode == BUNDLEGEN_DO_FAIL ? BUNDLEGEN_ERROR_CHECK_FAILED
                                                       : bundlegen_access(step, memory);
        }
        /* Something may have run already, so a bad argument is a failed check. */
        if (status != SGX_SUCCESS)
            return status == SGX_ERROR_INVALID_PARAMETER ? BUNDLEGEN_ERROR_CHECK_FAILED : status;
    }
    return SGX_SUCCESS;
}

#endif
