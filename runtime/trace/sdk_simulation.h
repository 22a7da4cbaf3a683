/*
 * Finds the enclave's stack from an ocall in the simulation mode of Intel's SDK, where the
 * enclave's memory can be read. The layouts are private to the SDK, so each TCS is checked first.
 */
#ifndef BUNDLEGEN_TRACE_SDK_SIMULATION_H
#define BUNDLEGEN_TRACE_SDK_SIMULATION_H

#include "frames.h"

/* The TCS, if this frame pointer is that of the function that entered the enclave; or 0. */
uintptr_t trace_sdk_possible_tcs(uintptr_t frame_pointer);
/* Where its enclave starts, or 0 if it is no TCS. This is slow. */
uintptr_t trace_sdk_find_base(uintptr_t tcs);
trace_module trace_sdk_module(uintptr_t base);
/* The enclave's registers at the ocall that this TCS is in. */
bool trace_sdk_ocall_registers(uintptr_t tcs, uintptr_t base, trace_registers *registers);

#endif
