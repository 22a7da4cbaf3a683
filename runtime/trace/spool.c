/* Files are opened for each use, since the program may close descriptors that it does not know. */
#include "spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

trace_control *trace_shared;
static char spool[PATH_MAX];

typedef struct {
    int descriptor, saved_errno, cancel_state;
} spool_file;

static spool_file open_file(const char *name, int flags)
{
    spool_file file = {.saved_errno = errno};
    char path[PATH_MAX + 32];
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &file.cancel_state);
    snprintf(path, sizeof path, "%s/%s", spool, name);
    file.descriptor = open(path, flags | O_CLOEXEC, 0600);
    return file;
}

static spool_file open_events(uint32_t number, int flags)
{
    char name[32];
    snprintf(name, sizeof name, "%u.events", number);
    return open_file(name, flags);
}

static void close_file(spool_file file)
{
    if (file.descriptor >= 0)
        close(file.descriptor);
    pthread_setcancelstate(file.cancel_state, NULL);
    errno = file.saved_errno;
}

static void *map_file(spool_file file, size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void trace_spool_open(const char *folder)
{
    snprintf(spool, sizeof spool, "%s", folder);
    spool_file file = open_file("control", O_RDWR);
    if (file.descriptor >= 0) {
        /* The mapping keeps this lock, which shows the collector that a process is still alive. */
        flock(file.descriptor, LOCK_SH | LOCK_NB);
        trace_shared = map_file(file, sizeof *trace_shared);
    }
    close_file(file);
}

const void *trace_spool_map(const char *name, size_t size)
{
    spool_file file = open_file(name, O_RDWR);
    const void *memory = file.descriptor >= 0 ? map_file(file, size) : NULL;
    close_file(file);
    return memory;
}

uint32_t trace_new_number(void)
{
    return (uint32_t)__atomic_add_fetch(&trace_shared->last_number, 1, __ATOMIC_RELAXED);
}

void trace_count_lost(void)
{
    __atomic_add_fetch(&trace_shared->lost, 1, __ATOMIC_RELAXED);
}

bool trace_note(const char *format, ...)
{
    char text[PATH_MAX + 128];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(text, sizeof text, format, arguments); /* NOLINT(*valist*) */
    va_end(arguments);
    if (length < 0)
        return false;
    size_t size = (size_t)length < sizeof text ? (size_t)length + 1 : sizeof text;
    spool_file file = open_file("notes", O_WRONLY | O_APPEND);
    bool is_written = file.descriptor >= 0 && write(file.descriptor, text, size) == (ssize_t)size;
    close_file(file);
    return is_written;
}

trace_buffer *trace_buffer_create(uint32_t number)
{
    trace_buffer *buffer = NULL;
    spool_file file = open_events(number, O_RDWR | O_CREAT | O_EXCL);
    /* With a hole in the file, a full disk would kill the program by SIGBUS. */
    if (file.descriptor >= 0 && posix_fallocate(file.descriptor, 0, sizeof *buffer) == 0)
        buffer = map_file(file, sizeof *buffer);
    close_file(file);
    return buffer;
}

bool trace_buffer_flush(trace_buffer *buffer, uint32_t number)
{
    size_t size = (buffer->written - buffer->flushed) * sizeof(trace_event);
    off_t place = (off_t)(sizeof *buffer + buffer->flushed * sizeof(trace_event));
    spool_file file = open_events(number, O_WRONLY);
    bool is_flushed = file.descriptor >= 0 &&
                      pwrite(file.descriptor, buffer->recent, size, place) == (ssize_t)size;
    close_file(file);
    if (is_flushed)
        TRACE_STORE(buffer->flushed, buffer->written);
    return is_flushed;
}

/* For the collector, which reads the clock before and after the run to learn its rate. */
TRACE_EXPORT uint64_t bundlegen_trace_clock(int uses_tsc)
{
    return trace_clock(uses_tsc);
}
