#include "enclave/graph/interpreter.h"

#include "base/size.h"
#include "enclave/ecall_batch.h"
#include "enclave/graph/arithmetic.h"
#include "enclave/interface.h"
#include "marshal/callee.h"
#include "marshal/frame.h"
#include "marshal/loop_guard.h"

/* Pages that have been checked to be the host's. A loop over an array checks each page once. */
typedef struct {
    bundlegen_host_ptr start;
    size_t size;
} bundlegen_checked_pages;

#define BUNDLEGEN_CHECKED_RANGES 8

/* The enclave ends at page boundaries, so the pages around a checked range are the host's too. */
static sgx_status_t bundlegen_graph_interpreter_check(bundlegen_checked_pages *pages,
                                                      uint64_t address, size_t size)
{
    BUNDLEGEN_REQUIRE(bundlegen_port_is_host_range(bundlegen_port_host_ptr(address), size));
    bundlegen_port_fence();
    size_t before = address % BUNDLEGEN_PAGE;
    pages->start = bundlegen_port_host_ptr(address - before);
    pages->size = bundlegen_size_round_up(before + size, BUNDLEGEN_PAGE);
    return SGX_SUCCESS;
}

/* A load or a store at an address that the graph has computed. */
BUNDLEGEN_INLINE sgx_status_t bundlegen_graph_interpreter_access(const bundlegen_step *step,
                                                                 char *memory,
                                                                 bundlegen_checked_pages *pages)
{
    uint64_t address = bundlegen_bytes_get_word(memory + step->a) + step->operand;
    BUNDLEGEN_REQUIRE(address != 0);
    size_t offset = address - bundlegen_port_address(pages->start);
    if (!BUNDLEGEN_LIKELY(offset < pages->size && step->b <= pages->size - offset)) {
        BUNDLEGEN_TRY(bundlegen_graph_interpreter_check(pages, address, step->b));
        offset = address % BUNDLEGEN_PAGE;
    }
    offset = bundlegen_port_mask_index(offset, pages->size);
    size_t size = bundlegen_port_mask_index(step->b, pages->size - offset + 1);
    bundlegen_host_ptr in_host = bundlegen_port_offset(pages->start, offset);
    if (step->opcode == BUNDLEGEN_DO_LOAD_AT)
        bundlegen_port_read(memory + step->to, in_host, size);
    else
        bundlegen_port_write(in_host, memory + step->to, size);
    return SGX_SUCCESS;
}

/* Turns the offsets among a frame's pointers into addresses, and gives each buffer's bounds. */
static sgx_status_t bundlegen_graph_interpreter_bound_buffers(const bundlegen_function *function,
                                                              void *frame, uint64_t local_buffers,
                                                              char *memory, size_t memory_size,
                                                              bundlegen_bounds *bounds)
{
    for (size_t i = 1; i < function->field_count; i++) {
        if (!(function->fields[i].flags & BUNDLEGEN_COPIED))
            continue;
        *bounds = (bundlegen_bounds){BUNDLEGEN_IN_HOST, SIZE_MAX};
        if (local_buffers & 1) {
            void *pointer = bundlegen_bytes_at(frame, function->fields[i].offset);
            uint64_t word = bundlegen_bytes_get_word(pointer);
            size_t offset = BUNDLEGEN_LOCAL_POINTER_OFFSET(word);
            size_t end = BUNDLEGEN_LOCAL_POINTER_END(word);
            BUNDLEGEN_REQUIRE(offset <= end && end <= memory_size);
            bundlegen_port_fence();
            bundlegen_bytes_put_word(pointer, (uintptr_t)memory + offset);
            *bounds = (bundlegen_bounds){BUNDLEGEN_IN_SLICE, end - offset};
        }
        bounds++;
        local_buffers >>= 1;
    }
    return SGX_SUCCESS;
}

/* Works on a copy of the frame, so that the graph never sees an address of the enclave. */
static sgx_status_t bundlegen_graph_interpreter_call_copy(bundlegen_context *context,
                                                          const bundlegen_function *function,
                                                          const bundlegen_step *step, char *memory,
                                                          size_t memory_size)
{
    void *frame = bundlegen_frame_allocate(&context->arena, function);
    bundlegen_buffer *buffers = bundlegen_buffer_allocate(&context->arena, function);
    bundlegen_bounds *bounds =
        bundlegen_arena_allocate(&context->arena, function->buffer_count * sizeof *bounds);
    if (!frame || !buffers || !bounds)
        return SGX_ERROR_OUT_OF_MEMORY;
    memcpy(frame, memory + step->a, function->frame_size);
    BUNDLEGEN_TRY(bundlegen_graph_interpreter_bound_buffers(function, frame, step->operand, memory,
                                                            memory_size, bounds));
    if (function->buffer_count)
        BUNDLEGEN_TRY(bundlegen_callee_run_within(context, function, frame, bounds, buffers));
    else
        BUNDLEGEN_TRY(function->run(frame, context));
    bundlegen_bytes_move(memory + step->a, frame, function->result_size);
    return SGX_SUCCESS;
}

BUNDLEGEN_INLINE sgx_status_t bundlegen_graph_interpreter_call(bundlegen_context *context,
                                                               const bundlegen_step *step,
                                                               char *memory, size_t memory_size)
{
    const bundlegen_function *function = bundlegen_own_interface.ecalls.rows[step->b];
    uint64_t done;
    if (step->opcode == BUNDLEGEN_DO_BATCH)
        return bundlegen_ecall_batch_run(context, function, bundlegen_bytes_at(memory, step->a),
                                         &done);
    /* A larger frame may hold a type that wants more alignment than it has here. */
    if (!function->buffer_count && function->frame_size < (size_t)2 * BUNDLEGEN_ALIGNMENT)
        return function->run(memory + step->a, context);
    bundlegen_arena_mark mark = context->arena.top;
    sgx_status_t status =
        bundlegen_graph_interpreter_call_copy(context, function, step, memory, memory_size);
    bundlegen_arena_release(&context->arena, mark);
    return status;
}

BUNDLEGEN_INLINE bundlegen_bool bundlegen_graph_interpreter_jumps(const bundlegen_step *step,
                                                                  char *memory)
{
    if (step->opcode == BUNDLEGEN_DO_UNLESS)
        return !bundlegen_graph_arithmetic_read(memory + step->a, step->type);
    uint64_t counter = bundlegen_bytes_get_word(memory + step->to) + 1;
    bundlegen_bytes_put_word(memory + step->to, counter);
    return counter < bundlegen_bytes_get_word(memory + step->a);
}

/* The tests are in the order of their frequency. A switch would cost an indirect jump a step. */
BUNDLEGEN_INTERNAL sgx_status_t
bundlegen_graph_interpreter_run(bundlegen_context *context, const bundlegen_graph_program *program,
                                char *memory, uint64_t *code)
{
    bundlegen_loop_guard guard = bundlegen_loop_guard_start(context);
    bundlegen_checked_pages
        checked[BUNDLEGEN_CHECKED_RANGES]; /* nearby steps each have their own */
    memset(checked, 0, sizeof checked);
    const bundlegen_step *steps = program->steps, *end = steps + program->step_count;
    for (const bundlegen_step *next = steps; next < end;) {
        const bundlegen_step *step = next++;
        sgx_status_t status = SGX_SUCCESS;
        if (step->opcode == BUNDLEGEN_DO_MOVE) {
            bundlegen_bytes_move(memory + step->to, memory + step->a, step->b);
        } else if (step->opcode == BUNDLEGEN_DO_CALL || step->opcode == BUNDLEGEN_DO_BATCH) {
            status = bundlegen_graph_interpreter_call(context, step, memory, program->memory_size);
        } else if (step->opcode == BUNDLEGEN_DO_INDEX) {
            uint64_t base = bundlegen_bytes_get_word(memory + step->a);
            uint64_t index = bundlegen_graph_arithmetic_read(memory + step->b, step->type);
            bundlegen_bytes_put_word(memory + step->to, base + index * step->operand);
        } else if (step->opcode == BUNDLEGEN_DO_LOAD_AT || step->opcode == BUNDLEGEN_DO_STORE_AT) {
            size_t own = (size_t)(step - steps) % BUNDLEGEN_CHECKED_RANGES;
            status = bundlegen_graph_interpreter_access(step, memory, &checked[own]);
        } else if (step->opcode == BUNDLEGEN_DO_LOAD) {
            bundlegen_port_read(memory + step->to, bundlegen_port_host_ptr(step->operand), step->b);
        } else if (step->opcode == BUNDLEGEN_DO_NEXT || step->opcode == BUNDLEGEN_DO_UNLESS) {
            if (bundlegen_graph_interpreter_jumps(step, memory))
                next = steps + step->operand;
            if (next <= step && bundlegen_loop_guard_should_stop(&guard))
                return BUNDLEGEN_ERROR_STOPPED;
        } else if (step->opcode == BUNDLEGEN_DO_COMPUTE) {
            status = bundlegen_graph_arithmetic_compute(step, memory);
        } else if (step->opcode == BUNDLEGEN_DO_STORE) {
            bundlegen_port_write(bundlegen_port_host_ptr(step->operand), memory + step->to,
                                 step->b);
        } else if (step->opcode == BUNDLEGEN_DO_RETURN) {
            *code = bundlegen_graph_arithmetic_read(memory + step->a, step->type);
            break;
        } else {
            status = BUNDLEGEN_ERROR_CHECK_FAILED;
        }
        /* Something may have run already, so a bad argument is a failed check. */
        if (status != SGX_SUCCESS)
            return status == SGX_ERROR_INVALID_PARAMETER ? BUNDLEGEN_ERROR_CHECK_FAILED : status;
    }
    return SGX_SUCCESS;
}
