#include "registry.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum { BITS = 16, SIZE = 1 << BITS, MOST = SIZE / 4 * 3 };

static trace_entry entries[SIZE];
static size_t used;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sigset_t holders_signals;

void trace_lock(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    pthread_mutex_lock(&lock);
    holders_signals = before;
}

void trace_unlock(void)
{
    sigset_t before = holders_signals;
    pthread_mutex_unlock(&lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* The entry, or else NULL and the place for it. */
static inline trace_entry *probe(uint64_t owner, uint32_t kind, uintptr_t key, size_t *place)
{
    const uint64_t golden = 0x9e3779b97f4a7c15;
    for (*place = ((owner << 32) + owner + key * 32 + kind) * golden >> (64 - BITS);;
         *place = (*place + 1) % SIZE) {
        trace_entry *entry = &entries[*place];
        if (!TRACE_LOAD(entry->number))
            return NULL;
        if (entry->owner == owner && entry->kind == kind && entry->key == key)
            return entry;
    }
}

static bool describe(uint32_t number, unsigned long owner, uint32_t kind, uintptr_t key)
{
    if (kind == TRACE_ENCLAVE)
        return trace_note("enclave %u %d %lu ", number, getpid(), owner);
    if (kind >= TRACE_NAMED)
        return trace_note("function %u %lu %u %s", number, owner, kind, (const char *)key);
    return trace_note("function %u %lu %u %lu", number, owner, kind, key);
}

__attribute__((cold, noinline)) static trace_entry *add(uint64_t owner, uint32_t kind,
                                                        uintptr_t key)
{
    size_t place;
    if (TRACE_LOAD(used) == MOST)
        return NULL;
    trace_lock();
    trace_entry *entry = probe(owner, kind, key, &place);
    uint32_t number = entry || used == MOST ? 0 : trace_new_number();
    if (number && describe(number, owner, kind, key)) {
        entry = &entries[place];
        entry->owner = owner;
        entry->kind = kind;
        entry->key = key;
        entry->first_hidden[TRACE_ECALL] = entry->first_hidden[TRACE_OCALL] = UINT32_MAX;
        TRACE_STORE(entry->number, number);
        TRACE_STORE(used, used + 1);
    }
    trace_unlock();
    return entry;
}

static inline trace_entry *find(uint64_t owner, uint32_t kind, uintptr_t key)
{
    size_t place;
    trace_entry *entry = probe(owner, kind, key, &place);
    return entry ? entry : add(owner, kind, key);
}

trace_entry *trace_enclave(uint64_t eid)
{
    return find(eid, TRACE_ENCLAVE, 0);
}

trace_entry *trace_function(const trace_entry *enclave, uint32_t kind, uintptr_t key)
{
    return enclave ? find(enclave->number, kind, key) : NULL;
}
