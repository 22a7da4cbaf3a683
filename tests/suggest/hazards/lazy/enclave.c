#include "test_t.h"

#include <sgx_thread.h>
#include <stdlib.h>

struct node {
    struct node *next;
    int value;
};

static unsigned seen;
static struct node *nodes;
static const void *last_key;
static const int *watched;
static __thread int per_thread;
static sgx_thread_mutex_t lock = SGX_THREAD_MUTEX_INITIALIZER;

unsigned digest(void)
{
    return seen;
}
void put(int v)
{
    seen = seen * 31 + (unsigned)v;
}
int put_and_succeed(int v)
{
    if (v < 0)
        return SGX_SUCCESS;
    put(v);
    return 0;
}
int put_and_count(int v)
{
    if (v < 0)
        return 0;
    put(v);
    return 1;
}
void put_text(const char *text)
{
    while (*text)
        put(*text++);
}
static void *allocate(size_t size)
{
    void *memory = malloc(size);
    if (memory == NULL)
        abort();
    return memory;
}
void put_in_new_node(int v)
{
    struct node *node = allocate(sizeof *node);
    node->value = v, node->next = nodes;
    nodes = node;
    put(v);
}
void put_locked(int v)
{
    sgx_thread_mutex_lock(&lock);
    put(v);
    sgx_thread_mutex_unlock(&lock);
}
void forget(const void *key)
{
    put(key == last_key);
    last_key = key;
}
void put_switchless(int v)
{
    put(v);
}
void put_and_log(int v)
{
    put(v);
    log_value(v);
}
void put_per_thread(int v)
{
    put(per_thread += v);
}
void put_small(int v)
{
    if (v > 1000)
        abort();
    put(v);
}
void put_in_checked_node(int v)
{
    struct node *node = malloc(sizeof *node);
    if (!node)
        abort();
    node->value = v, node->next = nodes;
    nodes = node;
    if (!node->next && v > 1000)
        abort();
}
void put_from(const int *v)
{
    put(*v);
}
void get_into(int *v)
{
    *v = (int)seen;
}
void watch(const int *v)
{
    watched = v;
}
void put_watched(void)
{
    put(*watched);
}
void put_rarely(int v)
{
    put(v);
}
void put_quietly(int v)
{
    put(v);
}
static void *block;
void resize(unsigned size)
{
    block = realloc(block, size);
    if (!block)
        abort();
}
void resize_to_some(size_t size)
{
    block = realloc(block, size ? size : 1);
    if (!block)
        abort();
}
void put_if_positive(int v)
{
    if (0) {
        block = malloc(80);
        if (!block)
            abort();
    }
    if (v < 0)
        abort();
    put(v);
}
void put_wide(long a, long b, long c, long d, long e, long f, long g, long h)
{
    put((int)(a + b + c + d + e + f + g + h));
}
void put_page(const int *page)
{
    put(*page);
}
