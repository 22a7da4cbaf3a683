#define IN_HOST
#include "hazard.h"

#include <assert.h>

static int advance(int value)
{
    int result = 0;
    next(eid, &result, value);
    return result;
}

void two_enclaves(int n)
{
    sgx_enclave_id_t id = eid, other = open_enclave();
    for (int i = 0; i < n; i++) {
        put(id, i); // refused outline: one-enclave
        id = other;
    }
}

void partly_filled(int n)
{
    char bytes[4] = {5, 5, 5, 5};
    size_t size;
    for (int i = 0; i < n; i++)
        some(eid, &size, bytes, sizeof bytes); // refused outline: plain-functions
    printf("%d\n", bytes[3]);
}

void uses_intels_switchless_call(int n)
{
    int value = 1;
    for (int i = 0; i < n; i++)
        doubled(eid, &value, value); // refused outline: plain-functions
    printf("%d\n", value);
}

void operands_with_effects(int n)
{
    for (int i = 0; i < n; i++)
        put(eid, advance(i) - advance(2)); // refused outline: fixed-order
}

void ends_at_a_sentinel(const int *keys, int most)
{
    for (int i = 0; i < most; i++)
        if (!advance(keys[i])) // refused outline: known-extents
            break;
}

void leaves_gaps(int *found, int count)
{
    for (int i = 0; i < count; i++) {
        if (!advance(i))
            continue;
        found[i] = i; // refused outline: known-extents
    }
}

void floating_point(int n)
{
    double sum = 0.5;
    for (int i = 0; i < n; i++)
        sum = sum / 3 + advance(i); // refused outline: bundle-can-compute
    printf("%a\n", sum);
}

void laid_out_otherwise(int n)
{
    for (int i = 0; i < n; i++) {
        struct sided own = {1L << 20, i}; // refused outline: bundle-can-compute
        put(eid, (int)(own.tag >> 20));
    }
}

void valid_only_in_a_branch(const struct pair *pair, int count)
{
    for (int i = 0; i < count; i++)
        if (advance(i) == 9)
            put(eid, pair->key); // refused outline: safe-to-evaluate-early
}

void may_be_the_same(int *total, const int *step, int count)
{
    for (int i = 0; i < count; i++)
        *total = advance(*step); // refused outline: separate-memory
}

void large_variables(int n)
{
    for (int i = 0; i < n; i++) { // refused outline: small-frame
        int keys[4096];
        keys[i] = advance(i);
        put(eid, keys[i]);
    }
}

void sees_the_callers_memory(int n)
{
    static int count;
    watch(eid, &count);
    puts("watched");
    for (int i = 0; i < n; i++) {
        count += i; // refused outline: no-shared-state
        bump(eid);
    }
    printf("%d\n", count);
}

void size_from_a_result(int n)
{
    for (int i = 0; i < n; i++) {
        int keys[8];
        list(eid, keys, advance(i) - 3); // refused outline: cannot-fail-midway
    }
}

void may_abort(int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++)
        checked(eid, &sum, sum + i); // refused outline: no-crash
    printf("%d\n", sum);
}

void thread_local_visits(int n)
{
    int sum = 0;
    for (int i = 0, visits; i < n; i++) {
        mine(eid, &visits); // refused outline: no-thread-locals
        sum += visits;
    }
    printf("%d\n", sum);
}

void among_directives(int n)
{
    for (int i = 0; i < n; i++) {
#ifdef VERBOSE // refused outline: own-source
        puts("round");
#endif
        put(eid, advance(i));
    }
}

#define LOOP_AND_PRINT(count)                                                                      \
    for (int i = 0; i < (count); i++)                                                              \
        put(eid, advance(i));                                                                      \
    puts("done")

void written_by_a_macro(int n)
{
    LOOP_AND_PRINT(n); // refused outline: editable-code
}

int base(void);

void hidden_in_another_file(int n)
{
    for (int i = 0; i < n; i++) { // refused outline: names-in-scope
        put(eid, base());
        put(eid, i);
    }
}

void changes_a_size(int n)
{
    char bytes[8] = "abcdefg";
    int size = 1;
    puts(bytes);
    for (int i = 0; i < n; i++) {
        next(eid, &size, i); // refused outline: sizes-unchanged
        take(eid, bytes, (size_t)size);
    }
    printf("%d\n", size);
}

struct __attribute__((packed)) wire {
    char tag;
    int total;
};

void packed_member(struct wire *wire)
{
    for (int i = 0; i < 3; i++)
        wire->total += advance(i); // refused outline: bundle-can-compute
}

static void may_be_past_the_end(int *total, int count)
{
    for (int i = 0; i < count; i++)
        if (advance(i) == 9)
            *total += 1; // refused outline: safe-to-evaluate-early
}

void gives_the_end(int n)
{
    int totals[2];
    may_be_past_the_end(&totals[2], n);
}
