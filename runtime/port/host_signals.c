#include "port/host_signals.h"

#include "base/atomic.h"

#define BUNDLEGEN_SA_RESTART 0x10000000
#define BUNDLEGEN_SIG_DFL 0
#define BUNDLEGEN_SIG_IGN 1

/* The C library's struct sigaction. */
typedef struct {
    uintptr_t handler;
    uint64_t mask[16];
    int flags;
    uintptr_t restorer;
} bundlegen_sigaction;

int bundlegen_libc_sigaction(int, const bundlegen_sigaction *,
                             bundlegen_sigaction *) __asm__("sigaction");

static uint64_t bundlegen_signals_change_mask(uintptr_t how, uint64_t signals)
{
    uint64_t before = 0;
    bundlegen_system_call(BUNDLEGEN_SYS_SIGPROCMASK, how, (uintptr_t)&signals, (uintptr_t)&before,
                          sizeof signals);
    return before;
}

BUNDLEGEN_INTERNAL uint64_t bundlegen_signals_block(uint64_t signals)
{
    const uintptr_t block = 0;
    return bundlegen_signals_change_mask(block, signals);
}

BUNDLEGEN_INTERNAL uint64_t bundlegen_signals_set_mask(uint64_t mask)
{
    const uintptr_t set = 2;
    return bundlegen_signals_change_mask(set, mask);
}

BUNDLEGEN_INTERNAL bundlegen_signal bundlegen_signals_take(uint64_t signals, uint64_t time)
{
    bundlegen_signal taken = {0};
    bundlegen_timespec length = bundlegen_system_timespec(time);
    bundlegen_system_call(BUNDLEGEN_SYS_SIGTIMEDWAIT, (uintptr_t)&signals, (uintptr_t)&taken,
                          (uintptr_t)&length, sizeof signals);
    return taken;
}

BUNDLEGEN_INTERNAL void bundlegen_signals_deliver(const bundlegen_signal *taken, uint64_t mask)
{
    bundlegen_system_call(BUNDLEGEN_SYS_TGSIGQUEUEINFO, (uintptr_t)bundlegen_system_process_id(),
                          (uintptr_t)bundlegen_system_thread_id(), (uintptr_t)taken->number,
                          (uintptr_t)taken);
    /* Any other signal waits for its own turn. */
    uint64_t before = bundlegen_signals_get_mask();
    bundlegen_signals_set_mask(mask | (before & ~BUNDLEGEN_SIGNAL_BIT(taken->number)));
    bundlegen_signals_set_mask(before);
}

static bundlegen_sigaction bundlegen_signals_action(int number)
{
    bundlegen_sigaction action = {0};
    bundlegen_libc_sigaction(number, NULL, &action);
    return action;
}

BUNDLEGEN_INTERNAL bundlegen_signal_effect bundlegen_signals_effect(int number)
{
    bundlegen_sigaction action = bundlegen_signals_action(number);
    if (action.handler == BUNDLEGEN_SIG_DFL || action.handler == BUNDLEGEN_SIG_IGN)
        return BUNDLEGEN_SIGNAL_UNHANDLED;
    return action.flags & BUNDLEGEN_SA_RESTART ? BUNDLEGEN_SIGNAL_RESTARTS
                                               : BUNDLEGEN_SIGNAL_INTERRUPTS;
}

BUNDLEGEN_INTERNAL int bundlegen_signals_find_unused(uint64_t mask)
{
    /* Programs take them from either end. */
    for (int number = 56; number >= 42; number--)
        if (!(mask & BUNDLEGEN_SIGNAL_BIT(number)) &&
            bundlegen_signals_action(number).handler == BUNDLEGEN_SIG_DFL)
            return number;
    return 0;
}

static int bundlegen_signals_has_arrived;

static void bundlegen_signals_note_arrival(int number)
{
    (void)number;
    BUNDLEGEN_STORE(bundlegen_signals_has_arrived, 1);
}

static void bundlegen_signals_set_handler(int number, uintptr_t handler, int flags)
{
    bundlegen_sigaction action = {.handler = handler, .flags = flags};
    bundlegen_libc_sigaction(number, &action, NULL);
}

BUNDLEGEN_INTERNAL void bundlegen_signals_interrupt(long thread_id, int unused,
                                                    bundlegen_signal_effect effect)
{
    BUNDLEGEN_STORE(bundlegen_signals_has_arrived, 0);
    bundlegen_signals_set_handler(unused, (uintptr_t)bundlegen_signals_note_arrival,
                                  effect == BUNDLEGEN_SIGNAL_RESTARTS ? BUNDLEGEN_SA_RESTART : 0);
    bundlegen_system_signal_thread(thread_id, unused);
    uint64_t deadline = bundlegen_system_now() + BUNDLEGEN_SECOND;
    while (!BUNDLEGEN_LOAD(bundlegen_signals_has_arrived) && bundlegen_system_now() < deadline)
        bundlegen_system_sleep(20 * BUNDLEGEN_MICROSECOND);
    /* Ignoring it first drops it if it is still pending. */
    bundlegen_signals_set_handler(unused, BUNDLEGEN_SIG_IGN, 0);
    bundlegen_signals_set_handler(unused, BUNDLEGEN_SIG_DFL, 0);
}
