#include "test_t.h"

#include <errno.h>
#include <string.h>

static unsigned history;
static int table[8];
static const void *last;

static void note(long v)
{
    history = history * 31 + (unsigned)v;
}
unsigned digest(void)
{
    return history;
}
void put(int key, int value)
{
    note(table[key & 7] = value);
}
int get(int key)
{
    return table[key & 7] + key;
}
int next(int key)
{
    note(key);
    return ++table[key & 7];
}
int stamp(void)
{
    int drawn = 0;
    host_draw(&drawn);
    note(drawn);
    return drawn;
}
void fill(char *bytes, size_t n)
{
    memset(bytes, 'f', n);
}
void forget(const void *handle)
{
    note(handle == last);
    last = handle;
}

static long seek_to(long offset)
{
    long result;
    return host_seek(&result, offset) ? -1 : result;
}
static long read_some(void *data, size_t n)
{
    long result;
    if (host_read(&result, data, n) != SGX_SUCCESS) {
        errno = EIO;
        return -1;
    }
    return result;
}
static long write_some(const void *data, size_t n)
{
    long result;
    return host_write(&result, data, n) ? -1 : result;
}

struct file {
    long offset;
    int error;
    size_t size;
};

typedef void (*system_call)(void);
system_call system_calls[] = {(system_call)read_some};
#define os_read ((long (*)(void *, size_t))system_calls[0])

static long read_nothing(void *data, size_t n)
{
    return data ? -(long)n : 0;
}

long read_at(struct file *file, void *data, int n)
{
    long got;
    do {
        if (seek_to(file->offset) < 0) { // fixed merge
            file->error = errno;
            return -1;
        }
        got = os_read(data, n);
    } while (got < 0 && errno == EINTR);
    return got;
}

long write_at(long offset, const void *data, size_t n)
{
    if (seek_to(offset) != offset) // fixed merge
        return -1;
    return write_some(data, n);
}

long read_over_its_size(struct file file)
{
    if (seek_to(file.offset) == -1) // fixed merge
        return -1;
    long got = read_some(&file, file.size);
    return got + file.error;
}

long read_until_done(long offset, char *data, size_t n)
{
    size_t done = 0;
    if (seek_to(offset) < 0) // fixed merge
        return -1;
    while (done < n) {
        long got = read_some(data + done, n - done);
        if (got < 0 && errno != EINTR)
            return -1;
        done += got < 0 ? 0 : 1;
    }
    return (long)done;
}

long read_in_a_later_round(long offset, char *data, size_t n)
{
    long got = -1;
    seek_to(offset);
    do {
        if (offset++ > 1)
            got = read_some(data, n); // dropped merge: first-round-only
    } while (got < 0 && errno != EINVAL);
    return got;
}

static long seek_or_explain(long offset)
{
    long result = -1;
    host_seek(&result, offset);
    if (result < 0) {
        errno = ESPIPE;
        return -1;
    }
    return result;
}

long write_or_explain(long offset, const void *data, size_t n)
{
    if (seek_or_explain(offset) == -1) // fixed merge
        return -1;
    return write_some(data, n);
}

long write_if_wanted(long offset, const void *data, size_t n)
{
    if (seek_to(offset) > 2)
        return write_some(data, n); // refused merge: nothing-leaks
    return 0;
}

long write_if_secret(long offset, const void *data, long secret)
{
    if (seek_to(offset) == secret)
        return write_some(data, 4); // refused merge: nothing-leaks
    return 0;
}

long change_at(long offset, void *data, size_t n)
{
    long changed = -1;
    if (seek_to(offset) >= 0)
        host_change(&changed, data, n); // refused merge: nothing-leaks
    return changed;
}

static int is_masked, rounds;
static long write_masked(const void *data, size_t n)
{
    if (is_masked)
        while (rounds < 3)
            rounds++;
    return write_some(data, n);
}

long write_in_a_secret_mode(long offset, const void *data, size_t n, int mode)
{
    is_masked = mode;
    if (seek_to(offset) < 0)
        return -1;
    return write_masked(data, n); // refused merge: nothing-leaks
}

long wait_after_a_failure(long offset, const void *data, size_t n, int secret)
{
    if (seek_to(offset) < 0) {
        while (secret > 2) // refused merge: nothing-leaks
            if (--secret == 4)
                break;
        return secret;
    }
    return write_some(data, n);
}

long first_error(const int *error)
{
    long position;
    host_tell(&position, -1);
    int first = *error; // refused merge: errno-left-alone
    host_tell(&position, 1);
    return first;
}

void enter(int which, int n)
{
    char page[8] = "earlier";
    struct file file = {n - 1, 0, sizeof file};
    errno = 0;
    system_calls[0] = which == 1 ? (system_call)read_nothing : (system_call)read_some;
    if (which < 2)
        note(read_at(&file, page, n));
    if (which == 2)
        note(read_at(&file, NULL, 0));
    if (which == 3)
        note(read_over_its_size(file));
    if (which == 4)
        note(write_at(n - 1, page, (size_t)n));
    if (which == 5)
        note(read_until_done(n - 1, page, (size_t)n));
    if (which == 6)
        note(read_in_a_later_round(n, page, 3));
    if (which == 7)
        note(write_or_explain(n - 1, page, 3));
    if (which == 8)
        note(first_error(&errno));
    for (size_t i = 0; i < sizeof page; i++)
        note(page[i]);
    note(errno + 100 * file.error + (int)(file.size & 255));
}
