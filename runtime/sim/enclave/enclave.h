/* Shared by the simulator's files in the enclave. */
#ifndef BUNDLEGEN_SIM_ENCLAVE_H
#define BUNDLEGEN_SIM_ENCLAVE_H

#include "../link.h"

extern sim_link *bundlegen_sim_link;

void bundlegen_sim_start_heap(void);
__attribute__((noreturn)) void bundlegen_sim_crash(const char *why);

#endif
