/* The fence that stops speculation past a check. */
#ifndef BUNDLEGEN_SIM_SGX_LFENCE_H
#define BUNDLEGEN_SIM_SGX_LFENCE_H

#define sgx_lfence __builtin_ia32_lfence

#endif
