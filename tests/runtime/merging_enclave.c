#include "merging_t.h"

#include <string.h>

static int ticks;
static struct item items[] = {{1, 3, 10}, {2, 4, 20}};

int add(int a, int b)
{
    return (int)((unsigned)a + (unsigned)b);
}
int tick(void)
{
    return ++ticks;
}
char narrow(long wide)
{
    return (char)wide;
}
void plus_one(int *x)
{
    ++*x;
}
size_t measure(const char *text)
{
    return text ? strlen(text) : 99;
}
int spoil(int *values)
{
    return values[0] = -1;
}
void fill_first(int *values, size_t n)
{
    values[0] = (int)n + 5;
}
int sum_blob(struct blob *blob)
{
    return sum(blob->values, blob->n);
}
struct item *find(int key)
{
    return key == 1 || key == 2 ? &items[key - 1] : NULL;
}
long value_of(struct item *item)
{
    return item->value;
}
struct item copy_of(int key)
{
    return items[key == 2];
}
int on_caller(void)
{
    return 1;
}
uintptr_t secret_address(void)
{
    return (uintptr_t)items;
}

int sum(const int *values, size_t n)
{
    int total = 0;
    for (size_t i = 0; i < n; i++)
        total += values[i];
    return total;
}

void visit_host(void)
{
    free_graph();
}
