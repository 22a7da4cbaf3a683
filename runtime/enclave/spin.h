/*
 * Stands before the SDK's ocalls for sleeping and waking. A waiter spins first, and a waker makes
 * an ocall only for a waiter that has gone to sleep. enclave/spin.pml is a model of it.
 */
#pragma once

#include "base/compiler.h"

/* The four ocalls of sgx_tstdc.edl, as they cross. */
typedef struct {
    sgx_status_t (*wait)(int *result, const void *self);
    sgx_status_t (*set)(int *result, const void *waiter);
    sgx_status_t (*setwait)(int *result, const void *waiter, const void *self);
    sgx_status_t (*set_multiple)(int *result, const void **waiters, size_t total);
} bundlegen_spin_ocalls;

BUNDLEGEN_INTERNAL sgx_status_t bundlegen_spin_wait(const bundlegen_spin_ocalls *ocalls,
                                                    int *result, const void *self);
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_spin_set(const bundlegen_spin_ocalls *ocalls, int *result,
                                                   const void *waiter);
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_spin_setwait(const bundlegen_spin_ocalls *ocalls,
                                                       int *result, const void *waiter,
                                                       const void *self);
BUNDLEGEN_INTERNAL sgx_status_t bundlegen_spin_set_multiple(const bundlegen_spin_ocalls *ocalls,
                                                            int *result, const void **waiters,
                                                            size_t total);
