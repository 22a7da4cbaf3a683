#include "test_t.h"

#include <stdlib.h>

static unsigned history;
static int waiting, *watched;
static const void *last;
static _Thread_local int visits;

unsigned digest(void)
{
    return history;
}

void put(int value)
{
    history = history * 31 + (unsigned)value;
}

int next(int value)
{
    put(value);
    return (int)(history % 7);
}

int get(int key)
{
    return (int)((history + (unsigned)key) % 5);
}

int left(void)
{
    return waiting;
}

void admit(int count)
{
    waiting += count;
}

void list(int *keys, int count)
{
    for (int i = 0; keys && i < count; i++)
        keys[i] = get(i) + i;
}

void store(const struct pair *pair)
{
    put(pair ? pair->key + (int)pair->value : -1);
}

void name(const char *text)
{
    put(text[0]);
}

void take(const void *bytes, size_t size)
{
    put(size ? ((const char *)bytes)[size - 1] : 0);
}

void tag(const void *handle)
{
    put(handle == last);
    last = handle;
}

void watch(int *place)
{
    watched = place;
}

void bump(void)
{
    ++*watched;
}

int checked(int value)
{
    if (value < 0)
        abort();
    return value;
}

int mine(void)
{
    return ++visits;
}

int doubled(int value)
{
    return 2 * value;
}

size_t some(char *bytes, size_t size)
{
    bytes[0] = 1;
    return size > 0;
}
