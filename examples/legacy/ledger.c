#include "ledger_t.h"

#include <string.h>

#define ACCOUNTS 64

static int64_t accounts[ACCOUNTS];

void open_ledger(int64_t opening_balance)
{
    for (size_t i = 0; i < ACCOUNTS; i++)
        accounts[i] = opening_balance;
    print_notice("the ledger is open");
}

int transfer(uint32_t from_account, uint32_t to_account, int64_t amount)
{
    if (from_account >= ACCOUNTS || to_account >= ACCOUNTS || amount < 0 ||
        accounts[from_account] < amount)
        return 0;
    int64_t entry[] = {from_account, to_account, amount};
    if (append_journal(entry, sizeof entry) != SGX_SUCCESS)
        return 0;
    accounts[from_account] -= amount;
    accounts[to_account] += amount;
    return 1;
}

int64_t balance(uint32_t account)
{
    return account < ACCOUNTS ? accounts[account] : 0;
}

void read_all(int64_t balances[ACCOUNTS])
{
    if (balances)
        memcpy(balances, accounts, sizeof accounts);
}
