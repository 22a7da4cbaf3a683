/*
 * Works out from .eh_frame how to step from a function to its caller, as a rule that can be kept.
 * libgcc's unwinder would work it out again for each frame of each call, and does not see the code
 * of an enclave that Intel's SDK has loaded.
 */
#ifndef BUNDLEGEN_TRACE_FRAMES_H
#define BUNDLEGEN_TRACE_FRAMES_H

#include "spool.h"

#include <link.h>

/* A loaded ELF file. */
typedef struct {
    uintptr_t base;
    const char *name; /* empty for the program itself */
    const Elf64_Phdr *segments;
    size_t segment_count;
} trace_module;

/* A function at the moment of a call. */
typedef struct {
    uintptr_t pc, sp, bp;
} trace_registers;

/* The CFA is the caller's stack pointer. The return address lies just below it. */
typedef struct {
    int32_t cfa_offset;
    int16_t bp_offset; /* from the CFA to the caller's rbp, or 0 if rbp still holds it */
    bool is_from_bp;   /* the CFA is an offset from rbp, and not from rsp */
} trace_unwind_rule;

bool trace_module_holds(const trace_module *module, uintptr_t address);
/* Among those that the dynamic loader knows. It takes the loader's lock. */
bool trace_find_module(uintptr_t address, trace_module *module);

/* False for an outermost frame, and for one that no such rule describes. */
bool trace_find_rule(const trace_module *module, uintptr_t pc, trace_unwind_rule *rule);

/* The caller of the function that has this frame pointer. */
static inline trace_registers trace_caller_of(const void *frame_pointer)
{
    const uintptr_t *frame = frame_pointer;
    return (trace_registers){.pc = frame[1], .sp = (uintptr_t)(frame + 2), .bp = frame[0]};
}

#define TRACE_CALLER trace_caller_of(__builtin_frame_address(0))

static inline trace_registers trace_unwind(trace_registers callee, trace_unwind_rule rule)
{
    uintptr_t cfa = (rule.is_from_bp ? callee.bp : callee.sp) + (uintptr_t)rule.cfa_offset;
    uintptr_t bp = rule.bp_offset ? *(uintptr_t *)(cfa + (uintptr_t)rule.bp_offset) : callee.bp;
    return (trace_registers){.pc = *(uintptr_t *)(cfa - 8), .sp = cfa, .bp = bp};
}

#endif
