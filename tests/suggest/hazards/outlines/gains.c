/* Shapes that must be outlined. Each is called from a function that prints what it gives. */
#include "hazard.h"

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((call) != SGX_SUCCESS)                                                                 \
            abort();                                                                               \
    } while (0)

static int ask(int key)
{
    int value;
    sgx_status_t status = get(eid, &value, key);
    if (status != SGX_SUCCESS) {
        printf("failed %d\n", status);
        return -1;
    }
    return value;
}

static int advance(int value)
{
    int result = 0;
    next(eid, &result, value);
    return result;
}

static int clamp(int value, int most)
{
    if (value < 0)
        return 0;
    for (int step = 0; step < 4; step++)
        if (value + step == most)
            return step;
    return value;
}

static int nested_wrappers(int n)
{
    int sum = 0; // fixed outline
    while (ask(n) + ask(sum) > 1 && sum < 20)
        sum += 1 + clamp(advance(ask(sum)), 3);
    return sum;
}

static size_t chosen_keys(const struct pair *pair, int keys[MOST])
{
    size_t count = 0;
    int all[MOST];
    CHECK(list(eid, all, MOST));
    for (int i = 0; i < MOST; i++)
        if (all[i] > pair->key + pair->value)
            keys[count++] = all[i];
    return count;
}

static struct pair retired(int key)
{
    int value;
    CHECK(next(eid, &value, key));
    return (struct pair){key, value};
}

static size_t fills_a_prefix(const struct pair *pair, struct pair *gone)
{
    int keys[MOST]; // fixed outline
    size_t count = chosen_keys(pair, keys);
    for (size_t i = 0; i < count; i++)
        gone[i] = retired(keys[i]);
    return count;
}

static int appends(int wanted, int *found)
{
    int count = 0; // fixed outline
    for (int i = 0; i < wanted; i++) {
        int value = advance(i);
        if (value == 6)
            break;
        if (value % 2)
            found[count++] = value;
    }
    return count;
}

static void updates_an_array(int *values, unsigned count)
{
    for (unsigned i = 0; i < count; i++) // fixed outline
        values[i] = advance(values[i]) ? advance(2) : 9;
}

static int leaves_by_goto(int n)
{
    int result = -1; // fixed outline
    for (int i = 0; i < n; i++) {
        if (put(eid, i) != SGX_SUCCESS)
            goto out;
        if (ask(i) == 3)
            goto out;
    }
    result = advance(n);
out:
    return result;
}

static void passes_buffers(const struct pair *pair, const char *bytes, size_t size, int n)
{
    store(eid, pair); // fixed outline
    take(eid, bytes, size);
    for (int i = 0; i < n; i++) {
        struct pair own = {i, 2};
        store(eid, &own);
        name(eid, "round");
        tag(eid, bytes);
    }
}

static bool gives_a_truth(unsigned char small, long wide)
{
    for (int i = 0; i < 3; i++) { // fixed outline
        small += 100 + advance(small);
        wide = wide << 3 ^ (unsigned)advance(-small);
    }
    return wide & 12;
}

void gains(int n)
{
    struct pair gone[MOST + 1] = {[MOST] = {7, 7}}, pair = {n, 1};
    int values[5] = {4, 3, 2, 1, 0};
    printf("%d\n", nested_wrappers(n));
    printf("%zu\n", fills_a_prefix(&pair, gone));
    printf("%d %ld %d %d\n", gone[0].key, gone[1].value, gone[5].key, gone[MOST].key);
    printf("%d\n", appends(n, values));
    printf("%d\n", appends(n - 4, values));
    updates_an_array(values, (unsigned)n);
    printf("%d %d %d %d\n", values[0], values[1], values[2], values[4]);
    updates_an_array(NULL, 0);
    printf("%d\n", leaves_by_goto(n));
    passes_buffers(n ? &pair : NULL, "abcdef", (size_t)n, n);
    printf("%d\n", gives_a_truth((unsigned char)n, n));
}

void loop_among_other_work(int n)
{
    int waiting = -1, rounds = 0;
    struct {
        long sum;
        int last;
    } seen = {1, 2};
    admit(eid, n);
    puts("admitted");
    while (left(eid, &waiting) == SGX_SUCCESS && waiting > 0) { // fixed outline
        admit(eid, -1);
        seen.last = advance(rounds++);
        seen.sum += seen.last;
    }
    printf("%d %d %ld %d\n", waiting, rounds, seen.sum, seen.last);
}

void result_stays_without_a_round(int n)
{
    int result = -1;
    for (int i = 0; i < n; i++) { // fixed outline
        result = 0;
        next(eid, &result, i);
    }
    printf("%d\n", result);
}

static int first_key = 3;

int base(void)
{
    return first_key;
}

static int sum_or_failure(int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++) { // fixed outline
        int value = advance(i);
        if (value == 3)
            return -1;
        sum += value;
    }
    printf("sum %d\n", sum);
    return sum;
}

void may_return_or_go_on(int n)
{
    for (int i = 0; i < 8; i++)
        printf("%d\n", sum_or_failure(n));
}

static void tally(struct pair *totals, int n)
{
    for (int i = 0; i < n; i++) // fixed outline
        if (advance(i) > 2)
            totals->value += advance(1);
}

void callers_give_variables(int n)
{
    struct pair totals = {0, 0};
    tally(&totals, n);
    printf("%ld\n", totals.value);
    tally(NULL, 0);
}

void bound_from_a_result(int n)
{
    int keys[8] = {1, 2, 3, 4, 5, 6, 7, 8}, count = 1;
    const int *each = keys;
    puts("keys");
    next(eid, &count, n);
    for (int i = 0; i < count; i++) // fixed outline
        put(eid, advance(each[i]));
    printf("%d\n", count);
}

static void send_pair(int value)
{
    char bytes[2] = {1, (char)value};
    take(eid, bytes, sizeof bytes);
}

void same_name_as_in_a_helper(int n)
{
    char bytes[1] = "";
    puts(bytes);
    for (int i = 0; i < n; i++) // fixed outline
        send_pair(advance(i));
}

static void print_total(const int *total)
{
    printf("%d\n", *total);
}

void read_by_a_cleanup(int n)
{
    __attribute__((cleanup(print_total))) int total = 1;
    for (int i = 0; i < n; i++) // fixed outline
        total += advance(i);
}

static sgx_enclave_id_t never_opened;

static void flush(int count)
{
    for (int i = 0; i < count; i++) { // fixed outline
        CHECK(put(never_opened, i));
        CHECK(put(never_opened, 0));
    }
}

void needs_no_enclave(int n)
{
    flush(-n);
}

void host_may_avoid_the_calls(int n)
{
    if (n < 2)
        return;
    for (int i = 0; i < n; i++) // fixed outline
        put(eid, advance(i));
}
