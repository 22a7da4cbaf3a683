/* Written for sgx_edger8r: nothing here knows of bundlegen, before or after the migration. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "ledger_u.h"
#include "sgx_urts.h"

#define ACCOUNTS 64
#define PAYMENTS 20000

static uint64_t journal_digest;

static void check(sgx_status_t status)
{
    if (status != SGX_SUCCESS) {
        fprintf(stderr, "a call failed with status %#x\n", status);
        exit(EXIT_FAILURE);
    }
}

void append_journal(const void *entry, size_t size)
{
    for (const unsigned char *byte = entry; size--; byte++)
        journal_digest = journal_digest * 1000003 + *byte;
}

void print_notice(const char *text)
{
    puts(text);
}

int main(void)
{
    sgx_enclave_id_t eid;
    check(sgx_create_enclave(ENCLAVE_DIR "/ledger.signed.so", 1, NULL, NULL, &eid, NULL));
    check(open_ledger(eid, 1000));

    int paid = 0;
    for (uint32_t i = 0; i < PAYMENTS; i++) {
        uint32_t payer = i * 7 % ACCOUNTS, payee = i * i % 61;
        int64_t funds;
        int done;
        check(balance(eid, &funds, payer));
        check(transfer(eid, &done, payer, payee, funds / 4 + i % 5));
        paid += done;
    }

    int64_t balances[ACCOUNTS], total = 0;
    check(read_all(eid, balances));
    for (size_t i = 0; i < ACCOUNTS; i++)
        total += balances[i];
    printf("%d of %d payments made; the accounts hold %" PRId64 "\n", paid, PAYMENTS, total);
    printf("journal digest %016" PRIx64 "\n", journal_digest);
    check(sgx_destroy_enclave(eid));
    return 0;
}
