/* Signals, for threads that stand in for each other. None of it changes errno. */
#pragma once

#include "port/host_system.h"

/* A mask has bit n - 1 for signal n. */
#define BUNDLEGEN_SIGNAL_BIT(number) ((uint64_t)1 << ((number) - 1))

/* Faults and SIGPIPE belong to the thread that causes them, and 32 and 33 to the C library. */
#define BUNDLEGEN_SIGNALS_FROM_OUTSIDE                                                             \
    (~(BUNDLEGEN_SIGNAL_BIT(4) | BUNDLEGEN_SIGNAL_BIT(5) | BUNDLEGEN_SIGNAL_BIT(7) |               \
       BUNDLEGEN_SIGNAL_BIT(8) | BUNDLEGEN_SIGNAL_BIT(11) | BUNDLEGEN_SIGNAL_BIT(13) |             \
       BUNDLEGEN_SIGNAL_BIT(31) | BUNDLEGEN_SIGNAL_BIT(32) | BUNDLEGEN_SIGNAL_BIT(33)))

/* A signal that has been taken from the kernel, and whose handler has not run. */
typedef struct {
    int number; /* 0 for none */
    int rest_of_siginfo[31];
} bundlegen_signal;

/* These three give the calling thread's mask as it was before. */
BUNDLEGEN_INTERNAL uint64_t bundlegen_signals_block(uint64_t signals);
BUNDLEGEN_INTERNAL uint64_t bundlegen_signals_set_mask(uint64_t mask);
BUNDLEGEN_INLINE uint64_t bundlegen_signals_get_mask(void)
{
    return bundlegen_signals_block(0);
}

/* Sleeps until one of these blocked signals comes, or the time is up. */
BUNDLEGEN_INTERNAL bundlegen_signal bundlegen_signals_take(uint64_t signals, uint64_t time);
/* Lets it act on the calling thread, under `mask`, as if it had never been taken. */
BUNDLEGEN_INTERNAL void bundlegen_signals_deliver(const bundlegen_signal *taken, uint64_t mask);

typedef enum {
    BUNDLEGEN_SIGNAL_UNHANDLED, /* it interrupts nothing */
    BUNDLEGEN_SIGNAL_RESTARTS,  /* its handler has SA_RESTART */
    BUNDLEGEN_SIGNAL_INTERRUPTS
} bundlegen_signal_effect;

BUNDLEGEN_INTERNAL bundlegen_signal_effect bundlegen_signals_effect(int number);

/* A real-time signal that the program does not use and `mask` lets through, or 0. */
BUNDLEGEN_INTERNAL int bundlegen_signals_find_unused(uint64_t mask);
/* Has that effect on the thread's system call, by an unused signal. One caller at a time. */
BUNDLEGEN_INTERNAL void bundlegen_signals_interrupt(long thread_id, int unused,
                                                    bundlegen_signal_effect effect);
