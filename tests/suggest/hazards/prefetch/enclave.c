#include "test_t.h"

#include <stdlib.h>

struct person {
    int age;
};
struct account {
    struct account *next;
    struct person *owner;
    int id, balance, bonus, visits;
};

static struct person someone = {40};
static struct account third = {NULL, &someone, 2}, second = {&third, &someone, 1};
static struct account first = {&second, &someone, 0}, *accounts = &first, *cursor = &first;
static int sum, prices[8], stocks[8], slots[8], weight, nudges, *wallet;
static const int *watched;

static struct account *find(int id)
{
    struct account *each = accounts;
    while (each && each->id != id)
        each = each->next;
    return each;
}

unsigned digest(void)
{
    return 0;
}
int add(int v)
{
    return sum += v;
}
int total(void)
{
    return sum;
}
int raise_price(int item, int by)
{
    return prices[item] += by;
}
int price(int item)
{
    return prices[item];
}
int deposit(int amount, int owner)
{
    struct account *account = find(owner);
    if (!account)
        return -1;
    return account->balance += amount;
}
int balance(int id)
{
    struct account *account;
    account = find(id);
    return account ? account->balance : -1;
}
int stock_if_positive(int item, int count)
{
    if (count > 0)
        stocks[item] = count;
    return count;
}
int stock(int item)
{
    return stocks[item];
}
int add_bonus(int id)
{
    struct account *account = find(id);
    return account ? ++account->bonus : -1;
}
int bonus(int id)
{
    return find(id)->bonus;
}
int touch(int id)
{
    return ++find(id)->visits;
}
int owners_age(int id)
{
    return find(id)->owner->age + find(id)->visits;
}
int advance(void)
{
    int id = cursor->id;
    cursor = cursor->next ? cursor->next : accounts;
    return id;
}
int current(void)
{
    return cursor->id;
}
__attribute__((constructor)) static void open_wallet(void)
{
    wallet = calloc(1, sizeof *wallet);
}
int spend(int amount)
{
    int left = *wallet -= amount;
    if (left < -1000)
        free(wallet);
    return left;
}
int credit(void)
{
    return *wallet;
}
int weigh(int parts)
{
    return weight += parts;
}
int share(int parts)
{
    return weight / parts;
}
int rotate(int at)
{
    at++;
    return ++slots[at];
}
int slot(int at)
{
    return slots[at];
}
int nudge(int v)
{
    return nudges += v;
}
int constant(int v)
{
    return v;
}
int watch(const int *v)
{
    watched = v;
    return 1;
}
int watched_value(void)
{
    return *watched;
}
static int own_level;
int raise_level(void)
{
    return ++own_level;
}
int reset_level(void)
{
    return own_level = 0;
}
int level(void)
{
    return own_level;
}
static char line[200], *line_end = line + 200;
int shorten(void)
{
    int share = 1000 / (int)(line_end - line);
    line_end--;
    return share;
}
int mean(void)
{
    return 1000 / (int)(line_end - line);
}
static int rates[2], *holder;
int release(void)
{
    int rate = rates[!holder]++;
    holder = holder ? NULL : rates;
    return rate;
}
int cost(void)
{
    return rates[!holder];
}
static int own_ticks;
void ticks_invalidate_all(void)
{
    own_ticks = 0;
}
int tick(void)
{
    return ++own_ticks;
}
int ticks(void)
{
    return own_ticks;
}
