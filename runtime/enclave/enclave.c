/*
 * The enclave's runtime. The generator pastes it into NAME_t.c, after settling the BUNDLEGEN_HAS_
 * switches and dropping what they exclude. It uses nothing but the SDK's trusted C library.
 */
#ifndef BUNDLEGEN_HAS_MARKS
#define BUNDLEGEN_HAS_MARKS 1
#define BUNDLEGEN_HAS_BUNDLES 1
#define BUNDLEGEN_HAS_CACHES 1
#define BUNDLEGEN_HAS_GRAPHS 1
#define BUNDLEGEN_HAS_OCALLS 1
#endif

#define BUNDLEGEN_IN_ENCLAVE 1
#define BUNDLEGEN_PUBLIC

#include "enclave/bridge.h"

#if BUNDLEGEN_HAS_MARKS
#include "include/bundlegen_enclave.h"
#endif
#if BUNDLEGEN_HAS_BUNDLES
#include "common/checked.h"
#endif
#if BUNDLEGEN_HAS_CACHES
#include "enclave/memoize.h"
#endif
#if BUNDLEGEN_HAS_GRAPHS
#include "enclave/graphs.h"
#endif
#if BUNDLEGEN_HAS_OCALLS
#include "enclave/ocall_batch.h"
#include "enclave/stream.h"
#endif
#if BUNDLEGEN_HAS_MARKS
#include "enclave/entry.h"
#endif
