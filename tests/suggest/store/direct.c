/* Calls of the stubs themselves. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store_u.h"

extern sgx_enclave_id_t store;
sgx_enclave_id_t other;
void (*hook)(void);
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sgx_status_t (*const backend)(sgx_enclave_id_t, int, int) = put;

struct item {
    int key, value;
    struct item *next;
};
#define EACH_ITEM(item, list) for (struct item *item = (list); item; item = item->next)

// expect: merge add add put, fixed
void flowing(int n)
{
    int a = 0, b = 0;
    add(store, &a, n, 2);
    int twice = n * 2; // stepped over
    add(store, &b, a, twice);
    put(store, n, b - a); // last
    printf("%d %d\n", a, b);
}

// expect: merge put get, fixed
void checked(int n)
{
    int value = 0;
    sgx_status_t status = put(store, n, 11);
    if (status != SGX_SUCCESS) {
        puts("failed");
        return;
    }
    status = get(store, &value, n);
    if (status != SGX_SUCCESS) {
        puts("failed again");
        return;
    }
    printf("%d\n", value);
}

// expect: merge put get, fixed
void in_conditions(int n)
{
    int value = 0;
    if (put(store, n, 12) != SGX_SUCCESS || get(store, &value, n) != SGX_SUCCESS)
        puts("failed");
    printf("%d\n", value);
}

// expect: branch get put, fixed
void upsert(int n)
{
    int old = 0;
    get(store, &old, n);
    if (old != 20) {
        put(store, n, 20);
    }
    printf("%d\n", old);
}

// expect: branch add add, fixed
void early_exit(int n)
{
    int result = 0;
    add(store, &result, n, -2);
    if (result < 0) {
        printf("negative %d\n", result);
        return;
    }
    add(store, &result, result, -100);
    printf("%d\n", result);
}

// expect: branch add add add, fixed
void either(int n)
{
    int sign = 0, up = -1, down = -1;
    add(store, &sign, n, -3);
    if (sign > 0)
        add(store, &up, n, 10);
    else
        add(store, &down, n, -10);
    printf("%d %d\n", up, down);
}

// expect: branch get put put, fixed
void chosen(int n)
{
    int old = 0;
    get(store, &old, n);
    old > 5 ? put(store, n, 1) : put(store, n, 2);
}

// expect: nothing
void retried(int n)
{
    sgx_status_t status;
    do
        status = put(store, n, n);
    while (status == SGX_ERROR_OUT_OF_TCS);
}

// expect: merge fill sum length, fixed
void buffers(int n)
{
    int values[8] = {0}, total = 0, size = 0;
    fill(store, values, (size_t)n);
    sum(store, &total, values, (size_t)n);
    length(store, &size, "four");
    printf("%d %d %d\n", values[0], total, size);
}

// expect: merge peek put bump, fixed
void outputs(int n)
{
    int x = 0;
    peek(store, &x);
    put(store, n, x);
    bump(store, &x);
    printf("%d\n", x);
}

// expect: merge put put, fixed
void through_pointer(int n)
{
    backend(store, n, 1);
    backend(store, n + 1, 2);
}

// expect: batch add, fixed
void each(int n)
{
    int xs[8] = {1, 2, 3, 4, 5, 6, 7, 8}, ys[8] = {0}, i;
    sgx_status_t status = SGX_ERROR_UNEXPECTED;
    for (i = 0; i < n; i++) {
        status = add(store, &ys[i], xs[i], 100);
        if (status != SGX_SUCCESS) {
            printf("failed at %d\n", i);
            break;
        }
    }
    printf("%d %d %d %x\n", ys[0], ys[n - 1], i, status);
}

// expect: batch bump, fixed
void members(int n)
{
    struct item items[8] = {{0, 4, NULL}, {1, 5, NULL}};
    for (int i = 1; i < n + 2; ++i)
        bump(store, &items[i].value);
    printf("%d %d %d\n", items[0].value, items[1].value, items[n + 1].value);
}

// expect: batch put, fixed
void counted_by_hand(int n)
{
    int i = 2;
    while (i <= n * 100) {
        put(store, i, n - i);
        i++;
    }
    printf("%d\n", i);
}

// expect: batch length, fixed
void strings(int n)
{
    const char *words[] = {"a", "bb", "ccc", "dddd", "eeeee"};
    int sizes[5] = {0};
    for (size_t i = 0; i < (size_t)n; i++)
        length(store, &sizes[i], words[i]);
    printf("%d %d\n", sizes[0], sizes[n - 1]);
}

// expect: memoize count, fixed
void getter(int n)
{
    int before = 0, again = 0, after = 0;
    count(store, &before);
    printf("%d\n", before);
    count(store, &again);
    printf("%d\n", again);
    put(store, n, 1);
    puts("changed");
    count(store, &after);
    printf("%d\n", after);
}

// expect: split put, "does I/O"
void list_with_output(int n)
{
    struct item last = {2, 3, NULL}, first = {n, 1, &last};
    EACH_ITEM(item, &first)
    {
        put(store, item->key, item->value);
        printf("%d\n", item->key);
    }
}

// expect: batch put, "gather"
void list(int n)
{
    struct item last = {2, 3, NULL}, first = {n, 1, &last};
    EACH_ITEM(item, &first)
    put(store, item->key, item->value);
}

// expect: ahead count fill, fixed
void count_allocate_fill(int n)
{
    int size = 0;
    count(store, &size);
    int *values = malloc(sizeof(int) * (size_t)size);
    fill(store, values, (size_t)size);
    free(values);
}

// expect: outline add, fixed
void carried(int n)
{
    int total = 0;
    for (int i = 0; i < n; i++) {
        int next = 0;
        add(store, &next, total, i);
        total = next + 1;
    }
    printf("%d\n", total);
}

// expect: outline add, fixed
void fed_back(int n)
{
    int total = 0;
    for (int i = 0; i < n; i++)
        add(store, &total, total, i);
    printf("%d\n", total);
}

// expect: outline get, fixed
void search(int n)
{
    for (int i = 0; i < n; i++) {
        int value = 0;
        get(store, &value, i);
        if (value == 9)
            break;
    }
}

// expect: split put, "wait for input"
void interactive(int n)
{
    for (int i = 0; i < n; i++)
        put(store, i, getchar());
}

// expect: batch put, "counts up by one"
void jumping(int n)
{
again:
    put(store, n, n);
    if (n--)
        goto again;
}

// expect: outline fill put, fixed
void reads_output(int n)
{
    int values[4];
    fill(store, values, 4);
    put(store, n, values[2]);
}

// expect: merge fill sum, "overlap"
void overlapping(int n)
{
    int values[8] = {0}, total = 0;
    fill(store, values, 4);
    sum(store, &total, values + 2, 4);
    printf("%d\n", total);
}

// expect: branch add put, "only in its branch"
void guarded_pointer(int n)
{
    int ok = 0, *p = n > 100 ? &n : NULL;
    add(store, &ok, n, -100);
    if (ok > 0)
        put(store, 1, *p);
}

// expect: nothing
void aliased_write(int n)
{
    int values[2] = {1, 2}, total = 0, *p = values;
    put(store, n, 1);
    *p = 7;
    sum(store, &total, values, 2);
    printf("%d\n", total);
}

// expect: nothing
void output_between(int n)
{
    put(store, n, 1);
    puts("between");
    put(store, n, 2);
}

// expect: nothing
void unknown_between(int n)
{
    put(store, n, 1);
    if (hook)
        hook();
    put(store, n, 2);
}

// expect: nothing
void lock_between(int n)
{
    put(store, n, 1);
    pthread_mutex_lock(&mutex);
    put(store, n, 2);
    pthread_mutex_unlock(&mutex);
}

static void *idle(void *argument)
{
    return argument;
}

// expect: nothing
void thread_between(int n)
{
    pthread_t thread;
    put(store, n, 1);
    pthread_create(&thread, NULL, idle, NULL);
    put(store, n, 2);
    pthread_join(thread, NULL);
    put(store, n, 3);
}

// expect: nothing
void two_enclaves(int n)
{
    put(store, n, 1);
    put(other, n, 2);
}

// expect: nothing
void changed_id(int n)
{
    sgx_enclave_id_t id = store;
    put(id, n, 1);
    id = other;
    put(id, n, 2);
}

// expect: nothing
void dead_code(int n)
{
    put(store, n, 1);
    if (0)
        put(store, n, 2);
    (void)sizeof put(store, n, 3);
}

// expect: nothing
void silenced(int n)
{
    // bundlegen: no-suggest
    put(store, n, 1);
    put(store, n, 2);
    for (int i = 0; i < n; i++) /* bundlegen: no-suggest(batch) */
        put(store, i, 2);
}
