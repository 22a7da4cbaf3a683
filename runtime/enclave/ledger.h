/*
 * The enclave's own account of a cache: for each entry a keyed digest, and its place in the index
 * and in the order of eviction. So it follows no list of the host's, and no entry can hide from an
 * invalidation. Entries count from 1, and 0 is none.
 */
#ifndef BUNDLEGEN_LEDGER_H
#define BUNDLEGEN_LEDGER_H

#include "enclave/attachment.h"
#include "enclave/siphash.h"

/* The host sets the marks of use, so LRU passes over no more entries than this. */
#define BUNDLEGEN_SECOND_CHANCES 64

typedef struct {
    uint64_t digest;
    uint32_t version;
    uint32_t hash;
    uint32_t next; /* in its bucket, or among the free */
    uint32_t older, newer;
    uint16_t whole_hash; /* of all the key, to know a repeat */
    uint8_t step;
    uint8_t words;
} bundlegen_account;

typedef struct {
    int lock;
    uint64_t epoch; /* counts invalidations */
    const bundlegen_function *function;
    bundlegen_cache *cache;
    bundlegen_account *accounts; /* made at the first insertion; [0] closes the ring of ages */
    uint32_t *buckets;
    uint32_t first_free, ever_used;
    uint32_t audited; /* the entry that the audit has reached */
    uint64_t evictions, invalidations, failed_audits;
} BUNDLEGEN_APART bundlegen_ledger;

/* Generated code defines them. */
extern bundlegen_ledger bundlegen_ledgers[] __attribute__((visibility("hidden")));

/* NULL while there are no caches, or once a crash may have left the lock taken. */
BUNDLEGEN_STATIC bundlegen_ledger *bundlegen_open_ledger(const bundlegen_function *function)
{
    bundlegen_ledger *ledger = &bundlegen_ledgers[function->cache.index];
    void *caches = bundlegen_attached()->caches;
    if (!caches)
        return NULL;
    while (__atomic_exchange_n(&ledger->lock, 1, __ATOMIC_ACQUIRE))
        while (BUNDLEGEN_LOAD(ledger->lock)) {
            if (bundlegen_has_crashed())
                return NULL;
            bundlegen_pause();
        }
    if (!ledger->cache) {
        ledger->function = function;
        ledger->cache = bundlegen_at(
            caches, bundlegen_cache_offset(&bundlegen_own_interface, function->cache.index));
    }
    return ledger;
}

BUNDLEGEN_HOT void bundlegen_close_ledger(bundlegen_ledger *ledger)
{
    BUNDLEGEN_RELEASE(ledger->lock, 0);
}

BUNDLEGEN_HOT bundlegen_entry *bundlegen_entry_of(const bundlegen_ledger *ledger, uint32_t number)
{
    return bundlegen_entry_at(ledger->function, ledger->cache, number);
}

BUNDLEGEN_HOT uint32_t *bundlegen_bucket_of(const bundlegen_ledger *ledger, uint32_t hash)
{
    return &ledger->buckets[hash & (bundlegen_buckets_of(ledger->function) - 1)];
}

BUNDLEGEN_HOT void bundlegen_leave_order(bundlegen_account *accounts, uint32_t number)
{
    accounts[accounts[number].older].newer = accounts[number].newer;
    accounts[accounts[number].newer].older = accounts[number].older;
}

BUNDLEGEN_HOT void bundlegen_make_newest(bundlegen_account *accounts, uint32_t number)
{
    accounts[number].older = accounts[0].older;
    accounts[number].newer = 0;
    accounts[accounts[0].older].newer = number;
    accounts[0].older = number;
}

/* Its cell in the host's index stays: a hit checks the entry anyway. */
BUNDLEGEN_STATIC void bundlegen_strike(bundlegen_ledger *ledger, uint32_t number)
{
    bundlegen_account *account = &ledger->accounts[number];
    uint32_t *link = bundlegen_bucket_of(ledger, account->hash);
    while (*link != number)
        link = &ledger->accounts[*link].next;
    *link = account->next;
    bundlegen_leave_order(ledger->accounts, number);
    account->next = ledger->first_free;
    ledger->first_free = number;
    bundlegen_peer_store(&bundlegen_entry_of(ledger, number)->version, ++account->version);
}

BUNDLEGEN_STATIC void bundlegen_evict(bundlegen_ledger *ledger, uint32_t number)
{
    bundlegen_strike(ledger, number);
    bundlegen_peer_store(&ledger->cache->evictions, ++ledger->evictions);
}

/* The oldest entry. With LRU, one that was hit since it was last looked at goes round again. */
BUNDLEGEN_STATIC uint32_t bundlegen_choose_victim(bundlegen_ledger *ledger)
{
    bundlegen_account *accounts = ledger->accounts;
    for (int i = 0; ledger->function->cache.keeps_used && i < BUNDLEGEN_SECOND_CHANCES; i++) {
        uint32_t oldest = accounts[0].newer;
        bundlegen_word *used = &bundlegen_entry_of(ledger, oldest)->used;
        if (!bundlegen_peer_load(used))
            break;
        bundlegen_peer_store(used, 0);
        bundlegen_leave_order(accounts, oldest);
        bundlegen_make_newest(accounts, oldest);
    }
    return accounts[0].newer;
}

BUNDLEGEN_STATIC bundlegen_bool bundlegen_have_accounts(bundlegen_ledger *ledger)
{
    if (ledger->accounts)
        return 1;
    int saved_errno = errno;
    size_t bytes = ((size_t)ledger->function->cache.capacity + 1) * sizeof(bundlegen_account);
    ledger->accounts = calloc(1, bytes + bundlegen_buckets_of(ledger->function) * sizeof(uint32_t));
    ledger->buckets = bundlegen_at(ledger->accounts, bytes);
    errno = saved_errno;
    return ledger->accounts != NULL;
}

/* Frees an entry and a cell for the key, and gives the step at which a search meets that cell. */
BUNDLEGEN_STATIC uint8_t bundlegen_make_room(bundlegen_ledger *ledger, uint32_t hash,
                                             uint16_t whole_hash)
{
    const uint32_t *bucket = bundlegen_bucket_of(ledger, hash);
    for (uint32_t at = *bucket; at; at = ledger->accounts[at].next)
        if (ledger->accounts[at].hash == hash && ledger->accounts[at].whole_hash == whole_hash) {
            bundlegen_strike(ledger, at);
            break;
        }
    if (!ledger->first_free && ledger->ever_used < ledger->function->cache.capacity)
        ledger->first_free = ++ledger->ever_used;
    if (!ledger->first_free)
        bundlegen_evict(ledger, bundlegen_choose_victim(ledger));
    for (;;) {
        unsigned taken = 0;
        for (uint32_t at = *bucket; at; at = ledger->accounts[at].next) {
            const bundlegen_account *other = &ledger->accounts[at];
            taken |=
                1U << ((other->hash >> 29) + other->step - (hash >> 29)) % BUNDLEGEN_BUCKET_CELLS;
        }
        int step = __builtin_ctz(~taken);
        if (step < BUNDLEGEN_BUCKET_CELLS)
            return (uint8_t)step;
        bundlegen_evict(ledger, *bucket);
    }
}

BUNDLEGEN_STATIC void bundlegen_insert(bundlegen_ledger *ledger,
                                       const bundlegen_cache_record *record, uint32_t hash,
                                       uint16_t whole_hash)
{
    uint8_t step = bundlegen_make_room(ledger, hash, whole_hash);
    uint32_t number = ledger->first_free;
    uint32_t *bucket = bundlegen_bucket_of(ledger, hash);
    bundlegen_account *account = &ledger->accounts[number];
    ledger->first_free = account->next;
    *account = (bundlegen_account){0,    account->version + 1,  hash, *bucket, 0, 0, whole_hash,
                                   step, (uint8_t)record->count};
    *bucket = number;
    bundlegen_make_newest(ledger->accounts, number);

    /* The version is even meanwhile, so a reader that overlaps these stores discards them. */
    bundlegen_entry *entry = bundlegen_entry_of(ledger, number);
    bundlegen_peer_store(&entry->used, 0);
    for (size_t i = 0; i < record->count; i++)
        bundlegen_peer_store(&entry->record[i], record->words[i]);
    bundlegen_peer_store(&entry->version, account->version);
    bundlegen_peer_store(&ledger->cache->cells[bundlegen_cell_for(ledger->function, hash, step)],
                         (uint64_t)hash << 32 | number);
    account->digest = bundlegen_siphash(bundlegen_attached()->secret, record->words, record->count);
}

#endif
