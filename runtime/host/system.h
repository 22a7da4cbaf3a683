/*
 * Linux on x86-64, reached without <unistd.h>, <pthread.h> or <stdio.h>: this text shares a file
 * with the user's ocalls, which are often named `read` or `puts`. Nothing here changes errno.
 */
#ifndef BUNDLEGEN_SYSTEM_H
#define BUNDLEGEN_SYSTEM_H

#include <errno.h>
#include <stdlib.h>

#include "base/atomic.h"
#include "base/bytes.h"
#include "base/size.h"

#define BUNDLEGEN_MICROSECOND ((uint64_t)1000)
#define BUNDLEGEN_MILLISECOND ((uint64_t)1000000)
#define BUNDLEGEN_SECOND ((uint64_t)1000000000)

enum {
    BUNDLEGEN_SYS_READ = 0,
    BUNDLEGEN_SYS_WRITE = 1,
    BUNDLEGEN_SYS_OPEN = 2,
    BUNDLEGEN_SYS_CLOSE = 3,
    BUNDLEGEN_SYS_SIGPROCMASK = 14,
    BUNDLEGEN_SYS_YIELD = 24,
    BUNDLEGEN_SYS_MADVISE = 28,
    BUNDLEGEN_SYS_NANOSLEEP = 35,
    BUNDLEGEN_SYS_GETPID = 39,
    BUNDLEGEN_SYS_PRCTL = 157,
    BUNDLEGEN_SYS_GETTID = 186,
    BUNDLEGEN_SYS_FUTEX = 202,
    BUNDLEGEN_SYS_SETAFFINITY = 203,
    BUNDLEGEN_SYS_GETAFFINITY = 204,
    BUNDLEGEN_SYS_TGKILL = 234
};

typedef struct {
    long seconds, nanoseconds;
} bundlegen_time;

int bundlegen_clock_gettime(int, bundlegen_time *) __asm__("clock_gettime");
void *bundlegen_mmap(void *, size_t, int, int, int, long) __asm__("mmap");
int bundlegen_munmap(void *, size_t) __asm__("munmap");
int bundlegen_thread_create(unsigned long *, const void *, void *(*)(void *),
                            void *) __asm__("pthread_create");
int bundlegen_thread_join(unsigned long, void **) __asm__("pthread_join");
int bundlegen_thread_detach(unsigned long) __asm__("pthread_detach");
int bundlegen_key_create(unsigned *, void (*)(void *)) __asm__("pthread_key_create");
int bundlegen_key_delete(unsigned) __asm__("pthread_key_delete");
int bundlegen_key_set(unsigned, const void *) __asm__("pthread_setspecific");
int bundlegen_at_fork(void (*)(void), void (*)(void), void (*)(void)) __asm__("pthread_atfork");

BUNDLEGEN_INTERNAL long bundlegen_syscall(long number, uintptr_t a, uintptr_t b, uintptr_t c,
                                          uintptr_t d)
{
    register uintptr_t fourth __asm__("r10") = d;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth)
                     : "rcx", "r11", "memory");
    return number;
}

BUNDLEGEN_INTERNAL uint64_t bundlegen_now(void)
{
    bundlegen_time now = {0, 0};
    bundlegen_clock_gettime(1 /* CLOCK_MONOTONIC */, &now);
    return (uint64_t)now.seconds * BUNDLEGEN_SECOND + (uint64_t)now.nanoseconds;
}

BUNDLEGEN_INTERNAL bundlegen_time bundlegen_time_of(uint64_t nanoseconds)
{
    return (bundlegen_time){(long)(nanoseconds / BUNDLEGEN_SECOND),
                            (long)(nanoseconds % BUNDLEGEN_SECOND)};
}

BUNDLEGEN_INTERNAL void bundlegen_sleep(uint64_t nanoseconds)
{
    bundlegen_time time = bundlegen_time_of(nanoseconds);
    bundlegen_syscall(BUNDLEGEN_SYS_NANOSLEEP, (uintptr_t)&time, 0, 0, 0);
}

BUNDLEGEN_INTERNAL void bundlegen_yield(void)
{
    bundlegen_syscall(BUNDLEGEN_SYS_YIELD, 0, 0, 0, 0);
}

/* Returns once `word` is not `value`, the time is up, or for no reason. */
BUNDLEGEN_INTERNAL void bundlegen_futex_wait(const int *word, int value, uint64_t nanoseconds)
{
    bundlegen_time time = bundlegen_time_of(nanoseconds);
    bundlegen_syscall(BUNDLEGEN_SYS_FUTEX, (uintptr_t)word, 128 /* FUTEX_WAIT_PRIVATE */,
                      (uintptr_t)value, (uintptr_t)&time);
}

BUNDLEGEN_INTERNAL void bundlegen_futex_wake(const int *word)
{
    bundlegen_syscall(BUNDLEGEN_SYS_FUTEX, (uintptr_t)word, 129 /* FUTEX_WAKE_PRIVATE */, 1, 0);
}

/* A lock is 0 when free, 1 when held, and 2 when someone may be waiting. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_try_lock(int *lock)
{
    int expected = 0;
    return __atomic_compare_exchange_n(lock, &expected, 1, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

BUNDLEGEN_INTERNAL void bundlegen_lock(int *lock)
{
    if (!bundlegen_try_lock(lock))
        while (__atomic_exchange_n(lock, 2, __ATOMIC_ACQUIRE))
            bundlegen_futex_wait(lock, 2, BUNDLEGEN_SECOND);
}

BUNDLEGEN_INTERNAL void bundlegen_unlock(int *lock)
{
    if (__atomic_exchange_n(lock, 0, __ATOMIC_RELEASE) == 2)
        bundlegen_futex_wake(lock);
}

/* Zeroed pages that cost nothing until they are touched, or NULL. */
BUNDLEGEN_INTERNAL void *bundlegen_map_pages(size_t size)
{
    const int read_write = 3, private_anonymous_unreserved = 0x4022, no_huge_pages = 15;
    int saved_errno = errno;
    void *pages = bundlegen_mmap(NULL, size, read_write, private_anonymous_unreserved, -1, 0);
    errno = saved_errno;
    if ((intptr_t)pages == -1)
        return NULL;
    bundlegen_syscall(BUNDLEGEN_SYS_MADVISE, (uintptr_t)pages, size, (uintptr_t)no_huge_pages, 0);
    return pages;
}

/*
 * Starts a thread that takes no signal meant for the process: in simulation a handler would run on
 * the enclave's stack. Faults and SIGPIPE belong to the thread, and 32 and 33 to the C library.
 */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_spawn(unsigned long *thread, void *(*run)(void *),
                                                  void *argument)
{
    static const int left_open[] = {4, 5, 7, 8, 11, 13, 31, 32, 33};
    const uintptr_t block = 0, set = 2;
    uint64_t blocked = UINT64_MAX, before = 0;
    for (size_t i = 0; i < sizeof left_open / sizeof *left_open; i++)
        blocked &= ~((uint64_t)1 << (left_open[i] - 1));
    int saved_errno = errno;
    bundlegen_syscall(BUNDLEGEN_SYS_SIGPROCMASK, block, (uintptr_t)&blocked, (uintptr_t)&before, 8);
    int failure = bundlegen_thread_create(thread, NULL, run, argument);
    bundlegen_syscall(BUNDLEGEN_SYS_SIGPROCMASK, set, (uintptr_t)&before, 0, 8);
    errno = saved_errno;
    return !failure;
}

/* The SDK gives a bound TCS back only when its thread has left /proc, a little after a join. */
BUNDLEGEN_INTERNAL void bundlegen_join(unsigned long thread, long id)
{
    uintptr_t process = (uintptr_t)bundlegen_syscall(BUNDLEGEN_SYS_GETPID, 0, 0, 0, 0);
    bundlegen_thread_join(thread, NULL);
    for (int i = 0;
         i < 1000 && !bundlegen_syscall(BUNDLEGEN_SYS_TGKILL, process, (uintptr_t)id, 0, 0); i++)
        bundlegen_sleep(20 * BUNDLEGEN_MICROSECOND);
}

/* Reads the start of a file as a string. Gives 0 if there is nothing to read. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_read_file(const char *path, char *text, size_t size)
{
    const uintptr_t read_only_close_on_exec = 0x80000;
    long file =
        bundlegen_syscall(BUNDLEGEN_SYS_OPEN, (uintptr_t)path, read_only_close_on_exec, 0, 0);
    memset(text, 0, size);
    if (file < 0)
        return 0;
    long got = bundlegen_syscall(BUNDLEGEN_SYS_READ, (uintptr_t)file, (uintptr_t)text, size - 1, 0);
    bundlegen_syscall(BUNDLEGEN_SYS_CLOSE, (uintptr_t)file, 0, 0, 0);
    return got > 0;
}

/* Appends as much as fits. */
BUNDLEGEN_INTERNAL void bundlegen_concatenate(char *text, size_t size, const char *more)
{
    size_t used = strlen(text);
    size_t count = bundlegen_size_min(strlen(more), size - used - 1);
    memcpy(text + used, more, count);
    text[used + count] = 0;
}

BUNDLEGEN_INTERNAL void bundlegen_warn(const char *before, const char *subject, const char *after)
{
    char line[400] = "bundlegen: ";
    const char *parts[] = {before, subject, after, "\n"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        bundlegen_concatenate(line, sizeof line, parts[i]);
    bundlegen_syscall(BUNDLEGEN_SYS_WRITE, 2, (uintptr_t)line, strlen(line), 0);
}

#endif
