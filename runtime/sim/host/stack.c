/*
 * Calling a function on another stack. Calls still nest strictly, so ThreadSanitizer needs no
 * notice; AddressSanitizer must know the bounds of the stack in use.
 */
#include "host.h"

void sim_switch_stack(void *argument, void (*function)(void *), char *top, char **left);

__asm__(".pushsection .text\n"
        ".globl sim_switch_stack\n"
        ".hidden sim_switch_stack\n"
        ".type sim_switch_stack, @function\n"
        "sim_switch_stack:\n"
        "    .cfi_startproc\n"
        "    push %rbp\n"
        "    .cfi_def_cfa_offset 16\n"
        "    .cfi_offset %rbp, -16\n"
        "    mov %rsp, %rbp\n"
        "    .cfi_def_cfa_register %rbp\n"
        "    mov %rsp, (%rcx)\n"
        "    and $-16, %rdx\n"
        "    mov %rdx, %rsp\n"
        "    call *%rsi\n"
        "    leave\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size sim_switch_stack, . - sim_switch_stack\n"
        ".popsection");

#ifdef SIM_ASAN

typedef struct {
    void (*function)(void *);
    void *argument;
    sim_range *origin;
} errand;

static _Thread_local void *fake_stack; /* one for the thread, carried from stack to stack */

static void arrive(void *argument)
{
    const errand *task = argument;
    sim_range *origin = task->origin;
    __sanitizer_finish_switch_fiber(fake_stack, (const void **)&origin->start, &origin->size);
    task->function(task->argument);
    __sanitizer_start_switch_fiber(&fake_stack, origin->start, origin->size);
}

void sim_call_at(sim_position to, sim_position *left, void (*function)(void *), void *argument)
{
    errand task = {function, argument, &left->stack};
    __sanitizer_start_switch_fiber(&fake_stack, to.stack.start, to.stack.size);
    sim_switch_stack(&task, arrive, to.top, &left->top);
    __sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
}

#else

void sim_call_at(sim_position to, sim_position *left, void (*function)(void *), void *argument)
{
    sim_switch_stack(argument, function, to.top, &left->top);
}

#endif
