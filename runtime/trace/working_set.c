#include "working_set.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "accessed_bits.h"

enum { STARTS_COUNT = 1, STOPS_COUNT = 2, IS_KNOWN = 4 }; /* the roles of a function */
enum { MOST_RANGES = 1 << 16 };                           /* Linux's usual limit on mappings */

static struct sockaddr_un collector = {.sun_family = AF_UNIX};
static bool is_on, waits_for_call, has_started, has_stopped;
static uint32_t process; /* unlike the pid, it is new after an exec */

/* One creation at a time, so that the collector can tell which mappings are the new enclave's. */
static pthread_mutex_t creation = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static const sim_link *simulated;

static bool receive(int connection, void *into, size_t size)
{
    return recv(connection, into, size, MSG_WAITALL) == (ssize_t)size;
}

/* The answer is a number, and the ranges to clear. The collector learns how that went. */
static uint32_t follow_answer(int connection)
{
    struct {
        uint32_t number, ranges;
    } answer;
    if (!receive(connection, &answer, sizeof answer))
        return 0;
    if (answer.ranges) {
        int32_t failure = ENOMEM;
        static trace_range ranges[MOST_RANGES];
        if (answer.ranges <= MOST_RANGES &&
            receive(connection, ranges, answer.ranges * sizeof *ranges))
            failure = bundlegen_trace_clear_accessed(ranges, answer.ranges);
        send(connection, &failure, sizeof failure, MSG_NOSIGNAL);
    }
    return answer.number;
}

/* With the lock held. It connects each time, since the program may close any descriptor. */
__attribute__((format(printf, 1, 2))) static uint32_t tell(const char *format, ...)
{
    static char text[PATH_MAX + 256];
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    size_t size = (size_t)snprintf(text, sizeof text, "%u %d ", process, getpid());
    va_list arguments;
    va_start(arguments, format);
    size += (size_t)vsnprintf(text + size, sizeof text - size, format, arguments); /* NOLINT */
    va_end(arguments);

    uint32_t number = 0;
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection >= 0 &&
        connect(connection, (const struct sockaddr *)&collector, sizeof collector) == 0 &&
        send(connection, text, size + 1, MSG_NOSIGNAL) == (ssize_t)size + 1)
        number = follow_answer(connection);
    if (connection >= 0)
        close(connection);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return number;
}

static void begin_process(void)
{
    process = trace_new_number();
    has_started = !waits_for_call;
    has_stopped = false;
    creation = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

void trace_working_set_open(void)
{
    const char *path = getenv("BUNDLEGEN_TRACE_PAGES");
    if (!path)
        return;
    snprintf(collector.sun_path, sizeof collector.sun_path, "%s", path);
    waits_for_call = getenv("BUNDLEGEN_TRACE_PAGES_WAIT");
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); /* a huge page has one bit for 512 pages */
    begin_process();
    pthread_atfork(NULL, NULL, begin_process);
    is_on = true;
}

void trace_working_set_creating(void)
{
    if (!is_on)
        return;
    pthread_mutex_lock(&creation);
    simulated = NULL;
}

void trace_working_set_simulated(const sim_link *link)
{
    if (is_on)
        simulated = link;
}

void trace_working_set_created(uint64_t eid, const char *path)
{
    if (!is_on)
        return;
    if (path) {
        static const sim_link none;
        const sim_link *link = simulated ? simulated : &none;
        trace_lock();
        tell("created %lu %lu %lu %lu %zu %s", eid, (uintptr_t)link->elf_header,
             (uintptr_t)link->arena.start, (uintptr_t)link->heap.start, link->heap.size, path);
        trace_unlock();
    }
    pthread_mutex_unlock(&creation);
}

void trace_working_set_destroying(uint64_t eid)
{
    if (!is_on)
        return;
    trace_lock();
    tell("destroying %lu", eid);
    trace_unlock();
}

bool trace_working_set_call(const trace_entry *enclave, uint32_t kind, uintptr_t key)
{
    trace_entry *function = is_on ? trace_function(enclave, kind, key) : NULL;
    if (!function)
        return false;
    if (!TRACE_LOAD(function->roles)) {
        trace_lock();
        TRACE_STORE(function->roles, IS_KNOWN | tell("function %u", function->number));
        trace_unlock();
    }
    uint32_t roles = TRACE_LOAD(function->roles);
    if (roles & STARTS_COUNT && !TRACE_LOAD(has_started)) {
        trace_lock();
        if (!has_started)
            tell("start");
        TRACE_STORE(has_started, true);
        trace_unlock();
    }
    return roles & STOPS_COUNT && !TRACE_LOAD(has_stopped);
}

void trace_working_set_stop(void)
{
    trace_lock();
    if (has_started && !has_stopped) {
        tell("stop");
        TRACE_STORE(has_stopped, true);
    }
    trace_unlock();
}

__attribute__((destructor)) static void at_exit(void)
{
    if (!is_on)
        return;
    trace_lock();
    tell("exit");
    trace_unlock();
}
