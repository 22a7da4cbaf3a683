#include "host/process.h"

#include <stdlib.h>
#include <string.h>

#include "abi/wire.h"
#include "base/size.h"
#include "port/port.h"

BUNDLEGEN_PUBLIC bundlegen_process_state bundlegen_process;

BUNDLEGEN_INTERNAL bundlegen_trace_hooks bundlegen_process_find_tracer(void)
{
    bundlegen_trace_hooks tracer = {NULL, NULL, NULL, NULL, NULL, NULL};
    if (getenv(BUNDLEGEN_TRACE_VARIABLE))
        sgx_ecall(sizeof tracer, BUNDLEGEN_TRACE_PROBE, NULL, &tracer);
    return tracer;
}

static BUNDLEGEN_LOCKED void bundlegen_process_read_mode(void)
{
    static const char *const names[] = {[BUNDLEGEN_MODE_AUTO] = "auto",
                                        [BUNDLEGEN_MODE_SWITCHLESS] = "switchless",
                                        [BUNDLEGEN_MODE_DIRECT] = "direct"};
    const char *name = getenv("BUNDLEGEN_MODE");
    if (!name || !*name)
        return;
    for (unsigned mode = 0; mode < sizeof names / sizeof *names; mode++)
        if (strcmp(name, names[mode]) == 0) {
            BUNDLEGEN_STORE(bundlegen_process.mode, (bundlegen_mode)mode);
            bundlegen_process.is_mode_fixed = 1;
            return;
        }
    bundlegen_system_warn("ignoring BUNDLEGEN_MODE=", name, "; use auto, switchless or direct");
}

static BUNDLEGEN_LOCKED void bundlegen_process_read_worker_limit(void)
{
    const char *text = getenv("BUNDLEGEN_MAX_WORKERS");
    if (!text || !*text)
        return;
    if (text[strspn(text, "0123456789")]) {
        bundlegen_system_warn("ignoring BUNDLEGEN_MAX_WORKERS=", text, "; use a number");
        return;
    }
    bundlegen_process.worker_limit =
        (unsigned)bundlegen_size_min(strtoul(text, NULL, 10), BUNDLEGEN_MAX_WORKERS);
    bundlegen_process.has_worker_limit = bundlegen_process.is_worker_limit_fixed = 1;
}

static uint64_t bundlegen_process_time_pauses(void)
{
    const uint64_t pauses = 200;
    const uint64_t least_time = 5 * pauses; /* a round of a spin does more than pause */
    uint64_t quickest = UINT64_MAX;
    for (int round = 0; round < 3; round++) {
        uint64_t start = bundlegen_system_now();
        for (uint64_t i = 0; i < pauses; i++)
            bundlegen_port_pause();
        quickest = bundlegen_size_min(quickest, bundlegen_system_now() - start);
    }
    return pauses * BUNDLEGEN_MILLISECOND / (quickest < least_time ? least_time : quickest);
}

BUNDLEGEN_INTERNAL void bundlegen_process_configure(void)
{
    const char *verifies = getenv("BUNDLEGEN_VERIFY_CACHE");
    bundlegen_process.verifies_caches = verifies && *verifies && strcmp(verifies, "0") != 0;
    bundlegen_process.pauses_per_ms = bundlegen_process_time_pauses();
    bundlegen_process_read_mode();
    bundlegen_process_read_worker_limit();
    BUNDLEGEN_STORE(bundlegen_process.id, bundlegen_system_process_id());
}
