#include "test_t.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *allocate(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

static struct account {
    char name[16];
    int balance, limit;
} *accounts, *other;

void open_accounts(void)
{
    accounts = allocate(8 * sizeof *accounts);
    other = allocate(sizeof *other);
}
int balance(int account)
{
    return accounts[account].balance;
}
int limit(int account)
{
    return accounts[account].limit;
}
static void add(int *to, int sum)
{
    *to += sum;
}
void deposit(int account, int sum)
{
    add(&accounts[account].balance, sum);
}
void deposit_next(int account, int sum)
{
    add(&(accounts + 1)[account].balance, sum);
}
void set_limit(int account, int most)
{
    accounts[account].limit = most;
}
void set_narrow_limit(char account, int most)
{
    accounts[(int)account].limit = most;
}
void rename_account(int account, const char *name)
{
    strcpy(accounts[account].name, name);
}
void close_account(int account)
{
    memset(&accounts[account], 0, sizeof *accounts);
}
void deposit_in_other(int sum)
{
    add(&other->balance, sum);
}

struct link {
    struct link *next;
};
struct parcel {
    const void *handle;
    struct link link;
    int weight, visits;
};
static struct list {
    long unused[2];
    struct link head;
    int name;
} *list;

#define PARCEL(at) ((struct parcel *)((char *)(at) - offsetof(struct parcel, link)))

static struct parcel *find(const void *handle)
{
    for (struct parcel *it = PARCEL(list->head.next); &it->link != &list->head;
         it = PARCEL(it->link.next))
        if (it->handle == handle)
            return it;
    return NULL;
}
void enrol(const void *handle, int weight)
{
    if (!list) {
        list = allocate(sizeof *list);
        list->head.next = &list->head;
    }
    struct parcel *parcel = allocate(sizeof *parcel);
    *parcel = (struct parcel){handle, list->head, weight, 0};
    list->head.next = &parcel->link;
}
void visit(const void *handle)
{
    find(handle)->visits++;
}
void weigh(const void *handle, int weight)
{
    find(handle)->weight = weight;
}
int weight_of(const void *handle)
{
    return find(handle)->weight;
}
int list_name(void)
{
    return list->name;
}

static int current_level, steps;
static void raise_level(void)
{
    current_level++;
}
static void count_step(void)
{
    steps++;
}
static void (*const step_table[])(void) = {count_step, raise_level};
static void (*const other_table[])(void) = {count_step, count_step};

int level(void)
{
    return current_level;
}
void run_step(int which)
{
    step_table[which]();
}
void run_other(int which)
{
    other_table[which]();
}

static int lent;
static struct message first, second;

int *lend(void)
{
    return &lent;
}
int lent_value(void)
{
    return lent;
}
void poke(int *at)
{
    *at = 1;
}
int peek(const int *at)
{
    return *at;
}
void keep(int *at)
{
    first.text = at;
    memcpy(&second, &first, sizeof first);
}
int kept(void)
{
    return *first.text;
}
int copied(void)
{
    return *second.text;
}
int in_message(const struct message *message)
{
    return *message->text;
}
int by_number(uint64_t address)
{
    return *(int *)address;
}
int by_union(uint64_t address)
{
    union {
        uint64_t number;
        int *pointer;
    } both = {address};
    return *both.pointer;
}
int by_bytes(int *at)
{
    int *copy;
    for (size_t i = 0; i < sizeof at; i++)
        ((char *)&copy)[i] = ((char *)&at)[i];
    return *copy;
}
int by_ocall(void)
{
    int *at;
    where(&at);
    return *at;
}
int by_buffer_of_ocall(void)
{
    struct message message;
    fill(&message);
    return *message.text;
}
static int follow(int unused, ...)
{
    va_list arguments;
    va_start(arguments, unused);
    int value = *va_arg(arguments, int *);
    va_end(arguments);
    return value;
}
int by_further_argument(int *at)
{
    return follow(0, at);
}
int by_format(const char *text)
{
    char line[8];
    return snprintf(line, sizeof line, "%s", text);
}

struct text {
    int length;
    char header_size, bytes[];
};
static char *text_bytes;
void make_text(void)
{
    struct text *text = calloc(1, 32);
    text->header_size = offsetof(struct text, bytes);
    text_bytes = text->bytes;
}
int text_length(void)
{
    return ((struct text *)(text_bytes - offsetof(struct text, bytes)))->length;
}
void cut_text(int length)
{
    ((struct text *)(text_bytes - text_bytes[-1]))->length = length;
}

static int matrix[4][4];
static void fill_rows(int rows[4][4], int cells)
{
    memset(rows[0], 1, cells * sizeof(int));
}
int corner(void)
{
    return matrix[3][3];
}
void fill_matrix(int cells)
{
    fill_rows(matrix, cells);
}

static struct large {
    long first, middle;
    int *target;
} large;
static struct large unpack(int unused, ...)
{
    va_list arguments;
    va_start(arguments, unused);
    struct large given = va_arg(arguments, struct large);
    va_end(arguments);
    return given;
}
int middle(void)
{
    return unpack(0, large).middle;
}
void set_middle(int value)
{
    large.middle = value;
}

static int in_struct, at_distance;
int target(void)
{
    return in_struct;
}
void set_by_struct(int value)
{
    *unpack(0, (struct large){0, 0, &in_struct}).target = value;
}
int distant(void)
{
    return at_distance;
}
void set_by_distance(int value)
{
    char *address = (char *)&at_distance;
    long distance = address - (char *)0;
    *(int *)((char *)0 + distance) = value;
}
