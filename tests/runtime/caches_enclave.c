#include "caches_t.h"

#include <string.h>

#define KEYS 128
static int table[KEYS], run_count, alarm_count, names;

static int counted(int result)
{
    __atomic_add_fetch(&run_count, 1, __ATOMIC_RELAXED);
    return result;
}

int runs(void)
{
    return __atomic_load_n(&run_count, __ATOMIC_RELAXED);
}
int peek(uint32_t key)
{
    return __atomic_load_n(&table[key % KEYS], __ATOMIC_SEQ_CST);
}
int get(uint32_t key)
{
    return counted(peek(key));
}
int get_fifo(uint32_t key)
{
    return get(key);
}
int get_lru(uint32_t key)
{
    return get(key);
}
uint64_t echo(uint64_t key)
{
    return key + (uint64_t)counted(0);
}
int cell(uint32_t row, uint32_t column)
{
    return get(row) + (int)column;
}
int by_padded(struct padded key)
{
    return counted(key.id + key.tag);
}
int by_dense(struct dense key)
{
    return counted(key.x);
}
void touch(struct padded p, struct dense d)
{
    (void)p, (void)d;
}
void set(uint32_t key, int value)
{
    __atomic_store_n(&table[key % KEYS], value, __ATOMIC_SEQ_CST);
}
void set_secretly(uint32_t key, int value)
{
    set(key, value);
}
void set_from_an_ocall(uint32_t key, int value)
{
    call_back(key, value);
}

int total(void)
{
    int sum = 0;
    for (uint32_t key = 0; key < KEYS; key++)
        sum += peek(key);
    return counted(sum);
}

int by_name(const char *name, char *text, size_t n)
{
    if (text)
        memset(text, name[0] + names, n);
    return counted((int)strlen(name));
}

void rename_one(char *name)
{
    names++;
    name[0] = '?';
}

/* Reads, opens the gate, and returns only once the host has closed it again. */
int slow_get(int *gate)
{
    int value = peek(0);
    if (__atomic_exchange_n(gate, 1, __ATOMIC_SEQ_CST) == 0)
        while (__atomic_load_n(gate, __ATOMIC_SEQ_CST) == 1)
            ;
    return value;
}

uint32_t set_next(int value)
{
    static uint32_t next;
    set(next = (next + 7) % KEYS, value);
    return next;
}

void replace(int old, int value)
{
    for (uint32_t key = 0; key < KEYS; key++)
        if (peek(key) == old)
            set(key, value);
}

void set_by_hand(uint32_t key, int value)
{
    set(key, value);
    get_invalidate(key);
    cell_invalidate_all();
    total_invalidate_all();
}

static void count_alarm(const char *function)
{
    alarm_count += strcmp(function, "get") == 0;
}

int alarms(void)
{
    bundlegen_set_audit_handler(count_alarm);
    return alarm_count;
}
