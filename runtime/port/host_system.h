/*
 * What the host's runtime needs of Linux on x86-64. None of it changes errno.
 *
 * It does without <unistd.h>, <pthread.h> and <stdio.h>, since it shares a file with the user's
 * ocalls, which are often named `read` or `puts`.
 */
#pragma once

#include "base/compiler.h"

/* All system calls that the runtime makes itself. */
enum {
    BUNDLEGEN_SYS_READ = 0,
    BUNDLEGEN_SYS_WRITE = 1,
    BUNDLEGEN_SYS_OPEN = 2,
    BUNDLEGEN_SYS_CLOSE = 3,
    BUNDLEGEN_SYS_POLL = 7,
    BUNDLEGEN_SYS_SIGPROCMASK = 14,
    BUNDLEGEN_SYS_YIELD = 24,
    BUNDLEGEN_SYS_MADVISE = 28,
    BUNDLEGEN_SYS_NANOSLEEP = 35,
    BUNDLEGEN_SYS_GETPID = 39,
    BUNDLEGEN_SYS_KILL = 62,
    BUNDLEGEN_SYS_GETRLIMIT = 97,
    BUNDLEGEN_SYS_SIGTIMEDWAIT = 128,
    BUNDLEGEN_SYS_PRCTL = 157,
    BUNDLEGEN_SYS_GETTID = 186,
    BUNDLEGEN_SYS_FUTEX = 202,
    BUNDLEGEN_SYS_SETAFFINITY = 203,
    BUNDLEGEN_SYS_GETAFFINITY = 204,
    BUNDLEGEN_SYS_TGKILL = 234,
    BUNDLEGEN_SYS_TGSIGQUEUEINFO = 297,
    BUNDLEGEN_SYS_GETCPU = 309,
    BUNDLEGEN_SYS_PIDFD_OPEN = 434
};

/* Gives the result, or the negated error number. */
BUNDLEGEN_INTERNAL long bundlegen_system_call(long number, uintptr_t a, uintptr_t b, uintptr_t c,
                                              uintptr_t d);

/* Times are nanoseconds. */
#define BUNDLEGEN_MICROSECOND ((uint64_t)1000)
#define BUNDLEGEN_MILLISECOND ((uint64_t)1000000)
#define BUNDLEGEN_SECOND ((uint64_t)1000000000)

typedef struct {
    long seconds, nanoseconds;
} bundlegen_timespec;

BUNDLEGEN_INLINE bundlegen_timespec bundlegen_system_timespec(uint64_t time)
{
    return (bundlegen_timespec){(long)(time / BUNDLEGEN_SECOND), (long)(time % BUNDLEGEN_SECOND)};
}

BUNDLEGEN_INTERNAL uint64_t bundlegen_system_now(void);
BUNDLEGEN_INTERNAL void bundlegen_system_sleep(uint64_t time);
BUNDLEGEN_INTERNAL void bundlegen_system_yield(void);

/* Returns once `word` is not `value`, the time is up, or for no reason. */
BUNDLEGEN_INTERNAL void bundlegen_system_futex_wait(const int *word, int value, uint64_t time);
BUNDLEGEN_INTERNAL void bundlegen_system_futex_wake(const int *word);

/* Whether a forked child shares the pages, or gets a copy. */
typedef enum { BUNDLEGEN_MAP_SHARED = 1, BUNDLEGEN_MAP_PRIVATE = 2 } bundlegen_map_kind;

/* Zeroed pages that cost nothing until they are touched, or NULL. */
BUNDLEGEN_INTERNAL void *bundlegen_system_map(size_t size, bundlegen_map_kind kind);
BUNDLEGEN_INTERNAL void bundlegen_system_unmap(void *pages, size_t size);

typedef struct {
    unsigned long handle;
    long id; /* the kernel's, which the thread fills in itself */
} bundlegen_system_thread;

/* Differs between any two living threads. It costs one load. */
BUNDLEGEN_INLINE uintptr_t bundlegen_system_thread_pointer(void)
{
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

BUNDLEGEN_INTERNAL long bundlegen_system_thread_id(void);
BUNDLEGEN_INTERNAL long bundlegen_system_process_id(void);
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_system_is_alive(long process);
/* Whether it has ended, though its parent has not waited for it. Linux before 5.3 never says so. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_system_is_zombie(long process);
/* Gives whether this process has such a thread. Signal 0 only asks that. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_system_signal_thread(long thread_id, int number);
/* Its stack is as large as the main thread's may be. Gives whether it has started. */
BUNDLEGEN_INTERNAL bundlegen_bool bundlegen_system_start_thread(bundlegen_system_thread *thread,
                                                                void *(*run)(void *),
                                                                void *argument);
/* Names the calling thread, and lets it use all CPUs that the process may. */
BUNDLEGEN_INTERNAL void bundlegen_system_become_worker(void);
/* Returns once the SDK can see that the thread is gone. */
BUNDLEGEN_INTERNAL void bundlegen_system_join(bundlegen_system_thread thread);

#define BUNDLEGEN_MAX_CPUS 1024

typedef struct {
    uint64_t words[BUNDLEGEN_MAX_CPUS / 64];
} bundlegen_cpu_set;

BUNDLEGEN_INLINE bundlegen_bool bundlegen_cpu_set_has(const bundlegen_cpu_set *set, size_t cpu)
{
    return cpu < BUNDLEGEN_MAX_CPUS && set->words[cpu / 64] >> cpu % 64 & 1;
}

BUNDLEGEN_INLINE void bundlegen_cpu_set_add(bundlegen_cpu_set *set, size_t cpu)
{
    if (cpu < BUNDLEGEN_MAX_CPUS)
        set->words[cpu / 64] |= (uint64_t)1 << cpu % 64;
}

BUNDLEGEN_INLINE size_t bundlegen_cpu_set_count(const bundlegen_cpu_set *set)
{
    size_t count = 0;
    for (size_t i = 0; i < BUNDLEGEN_MAX_CPUS / 64; i++)
        count += (size_t)__builtin_popcountll(set->words[i]);
    return count;
}

typedef struct {
    unsigned number, node;
} bundlegen_cpu;

/* The one that the calling thread runs on. */
BUNDLEGEN_INTERNAL bundlegen_cpu bundlegen_system_cpu(void);
/* Of the thread with this id, or with 0 of the calling one. */
BUNDLEGEN_INTERNAL bundlegen_cpu_set bundlegen_system_get_affinity(long thread_id);
BUNDLEGEN_INTERNAL void bundlegen_system_set_affinity(const bundlegen_cpu_set *cpus);
/* Those that the main thread or this one may run on. */
BUNDLEGEN_INTERNAL size_t bundlegen_system_count_cpus(void);

/* Reads the start of a file as a string, which is empty if there is nothing to read. */
BUNDLEGEN_INTERNAL void bundlegen_system_read_file(const char *path, char *text, size_t size);
/* The decimal number at `*text`, or 0 if there is none. Moves past it and one separator. */
BUNDLEGEN_INTERNAL uint64_t bundlegen_system_parse_number(const char **text);
/* Appends as much to the string as fits its `size`. */
BUNDLEGEN_INTERNAL void bundlegen_system_append(char *text, size_t size, const char *more);
/* Adds one line to a file. It keeps no descriptor, since the program may close them all. */
BUNDLEGEN_INTERNAL void bundlegen_system_log(const char *path, const char *const *parts,
                                             size_t count);
/* Writes one line to standard error. */
BUNDLEGEN_INTERNAL void bundlegen_system_warn(const char *before, const char *subject,
                                              const char *after);

/* The C library's own functions, under names that cannot clash. */
int bundlegen_libc_detach(unsigned long) __asm__("pthread_detach");
int bundlegen_libc_cancel(unsigned long) __asm__("pthread_cancel");
void bundlegen_libc_test_cancel(void) __asm__("pthread_testcancel");
/* A handler for when the thread ends. In glibc it also runs when a longjmp passes it. */
typedef struct {
    uintptr_t opaque[4];
} bundlegen_libc_cleanup;
void bundlegen_libc_cleanup_push(bundlegen_libc_cleanup *, void (*)(void *),
                                 void *) __asm__("_pthread_cleanup_push");
void bundlegen_libc_cleanup_pop(bundlegen_libc_cleanup *, int) __asm__("_pthread_cleanup_pop");
__attribute__((noreturn)) void bundlegen_libc_exit_thread(void *) __asm__("pthread_exit");
int bundlegen_libc_memalign(void **, size_t, size_t) __asm__("posix_memalign");
int bundlegen_libc_key_create(unsigned *, void (*)(void *)) __asm__("pthread_key_create");
int bundlegen_libc_key_delete(unsigned) __asm__("pthread_key_delete");
int bundlegen_libc_key_set(unsigned, const void *) __asm__("pthread_setspecific");
int bundlegen_libc_at_fork(void (*)(void), void (*)(void),
                           void (*)(void)) __asm__("pthread_atfork");
