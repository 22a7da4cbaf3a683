/* Compares caches with their ledgers: on request, and in slices at times that the host cannot tell.
 */
#ifndef BUNDLEGEN_AUDIT_H
#define BUNDLEGEN_AUDIT_H

#include "enclave/ledger.h"

#define BUNDLEGEN_AUDIT_SLICE 16      /* entries */
#define BUNDLEGEN_AUDIT_INTERVAL 2048 /* at most, in crossings or rounds of a worker */

static void (*bundlegen_audit_handler)(const char *function);

void bundlegen_set_audit_handler(void (*handler)(const char *))
{
    BUNDLEGEN_RELEASE(bundlegen_audit_handler, handler);
}

/* Copies a valid entry's record in. Gives whether the entry is as the enclave left it. */
BUNDLEGEN_STATIC bundlegen_bool bundlegen_inspect(const bundlegen_ledger *ledger, uint32_t number,
                                                  bundlegen_cache_record *record)
{
    const bundlegen_entry *entry = bundlegen_entry_of(ledger, number);
    const bundlegen_account *account = ledger->accounts ? &ledger->accounts[number] : NULL;
    uint32_t version = account ? account->version : 0;
    if (bundlegen_peer_load(&entry->version) != version)
        return 0;
    if (version % 2 == 0)
        return 1;
    record->count = account->words;
    bundlegen_peer_read_words(record->words, entry->record, record->count);
    return bundlegen_siphash(bundlegen_attached()->secret, record->words, record->count) ==
           account->digest;
}

/* Drops a cache that was tampered with, closes its ledger, and tells the user. */
BUNDLEGEN_COLD void bundlegen_condemn(bundlegen_ledger *ledger)
{
    const bundlegen_function *function = ledger->function;
    bundlegen_account *accounts = ledger->accounts;
    while (accounts && accounts[0].newer)
        bundlegen_strike(ledger, accounts[0].newer);
    for (uint32_t number = 1; number <= function->cache.capacity; number++)
        bundlegen_peer_store(&bundlegen_entry_of(ledger, number)->version,
                             accounts ? accounts[number].version : 0);
    bundlegen_peer_store(&ledger->cache->failed_audits, ++ledger->failed_audits);
    bundlegen_close_ledger(ledger);
    void (*handler)(const char *) = BUNDLEGEN_ACQUIRE(bundlegen_audit_handler);
    if (handler)
        handler(function->name);
}

/* Checks the slice that starts after entry `*position`; without one, the ledger's next. */
BUNDLEGEN_STATIC bundlegen_bool bundlegen_audit_slice(const bundlegen_function *function,
                                                      uint32_t *position)
{
    bundlegen_cache_record record;
    bundlegen_ledger *ledger = bundlegen_open_ledger(function);
    if (!ledger)
        return 1;
    uint32_t *reached = position ? position : &ledger->audited;
    uint32_t capacity = function->cache.capacity;
    for (size_t left = bundlegen_min(BUNDLEGEN_AUDIT_SLICE, capacity); left; left--) {
        *reached = *reached < capacity ? *reached + 1 : 1;
        if (!bundlegen_inspect(ledger, *reached, &record)) {
            bundlegen_condemn(ledger);
            return 0;
        }
    }
    bundlegen_close_ledger(ledger);
    return 1;
}

sgx_status_t bundlegen_audit(void)
{
    const bundlegen_table *memoized = &bundlegen_own_interface.memoized;
    sgx_status_t status = SGX_SUCCESS;
    for (size_t i = 0; i < memoized->count; i++) {
        uint32_t position = 0;
        for (size_t done = 0; done < memoized->rows[i]->cache.capacity;
             done += BUNDLEGEN_AUDIT_SLICE)
            if (!bundlegen_audit_slice(memoized->rows[i], &position))
                status = BUNDLEGEN_ERROR_CACHE_TAMPERED;
    }
    return status;
}

/* Audits one slice, and gives the secret time until the next. */
BUNDLEGEN_COLD unsigned bundlegen_audit_in_turn(void)
{
    static uint64_t turns;
    const bundlegen_table *memoized = &bundlegen_own_interface.memoized;
    bundlegen_word draw[1] = {BUNDLEGEN_ADD(turns, 1)};
    const uint64_t *secret = bundlegen_attached()->secret;
    const uint64_t key[2] = {~secret[0], secret[1]};
    bundlegen_audit_slice(memoized->rows[draw[0] % memoized->count], NULL);
    return (unsigned)(bundlegen_siphash(key, draw, 1) % BUNDLEGEN_AUDIT_INTERVAL);
}

BUNDLEGEN_HOT unsigned bundlegen_audit_tick(unsigned countdown)
{
    return countdown ? countdown - 1 : bundlegen_audit_in_turn();
}

#endif
