#include "hazard.h"

#include <assert.h>

enum level { LOW, HIGH };

static int checksum(const struct id *id)
{
    return id->a + id->b;
}

static int total(const char *bytes, size_t n)
{
    int sum = 0;
    while (n--)
        sum += *bytes++;
    return sum;
}

void two_enclaves(int n)
{
    sgx_enclave_id_t other = open_enclave();
    put(eid, n);
    put(other, 2); // dropped merge: one-enclave
}

void one_enclave_by_two_names(int n)
{
    sgx_enclave_id_t same = eid;
    put(same, n); // fixed merge
    sgx_enclave_id_t alias = same;
    put(alias, 2);
}

void output_between(int n)
{
    put(eid, 1);
    if (n > 1)
        puts("between"); // dropped merge: nothing-between
    put(eid, 2);
}

void output_instead(int n)
{
    int found = 0;
    next(eid, &found, n); // fixed merge
    if (found > 2)
        put(eid, 2);
    else
        puts("instead");
}

void put_aloud(int v)
{
    put(eid, v);
    puts("put");
}

void wrapper_prints(int n)
{
    put_aloud(n); // refused merge: plain-wrappers
    put_aloud(2);
}

#define PUT_AND_LEAVE(v)                                                                           \
    do {                                                                                           \
        put(eid, v);                                                                               \
        if ((v) > 2)                                                                               \
            return;                                                                                \
    } while (0)

void macro_leaves(int n)
{
    put(eid, 1);
    PUT_AND_LEAVE(n); // refused merge: plain-wrappers
    puts("stayed");
}

void buffer_changes(int n)
{
    char bytes[4] = {0};
    take(eid, bytes, 4);
    bytes[1] = (char)n; // dropped merge: inputs-unchanged
    take(eid, bytes, 4);
}

void argument_changes_by_an_alias(int n)
{
    int cells[2] = {1, 2};
    put(eid, cells[0]);
    cells[n & 1] = 7;
    put(eid, cells[1]); // dropped merge: inputs-unchanged
}

void bundle_fails_midway(int n)
{
    int part = 0;
    put(eid, 1);
    sgx_status_t status = share(eid, &part, 10, n); // refused merge: plain-functions
    printf("%d %d\n", status, part);
}

void partly_copied(int n)
{
    char bytes[4] = {9, 9, 9, 9};
    size_t length = 0;
    put(eid, n);
    some(eid, &length, bytes, 4); // refused merge: plain-functions
    printf("%zu %d\n", length, total(bytes, 4));
}

void either_order(int n)
{
    int sum = (int)put(eid, n) + (int)put(eid, 2); // refused merge: fixed-order
    printf("%d\n", sum);
}

void order_of_the_language(int n)
{
    int failed = put(eid, n) || put(eid, 2); // fixed merge
    printf("%d\n", failed);
}

void compared_by_address(int n)
{
    struct id got = {0}, administrator = {0};
    get_id(eid, &got);
    if (memcmp(&got, &administrator, sizeof got) == 0)
        put(eid, n); // refused merge: known-arguments
}

void summed_by_address(int n)
{
    struct id got = {0};
    get_id(eid, &got);
    put(eid, checksum(&got)); // refused merge: known-arguments
}

void walked_between(int n)
{
    char bytes[4] = {0};
    fill(eid, bytes, 4); // no hint
    int first = total(bytes, 4);
    fill(eid, bytes, 4);
    printf("%d %d\n", first, bytes[0]);
}

void length_between(int n)
{
    char text[8] = "abcdef";
    text[n] = 0;
    put(eid, 1);
    put(eid, (int)strlen(text)); // refused merge: known-arguments
}

void divided_by_a_result(int n)
{
    int parts = 0;
    next(eid, &parts, n);
    put(eid, 100 / parts); // refused merge: bundle-can-compute
}

void real_from_a_result(int n)
{
    int found = 0;
    next(eid, &found, n);
    put_real(eid, found * 0.5); // refused merge: bundle-can-compute
}

void size_from_a_result(int n)
{
    char bytes[16] = {1, 2, 3};
    int size = 0;
    next(eid, &size, n);
    take(eid, bytes, (size_t)size); // refused merge: bundle-can-compute
}

void divided_by_a_constant(int n)
{
    int found = 0;
    next(eid, &found, n); // fixed merge
    put(eid, found / 2);
}

void through_a_bool(int n)
{
    int found = 0;
    next(eid, &found, n); // fixed merge
    bool any = found;
    put(eid, any);
}

void through_an_enum(int n)
{
    int found = 0;
    next(eid, &found, n); // fixed merge
    enum level level = found;
    if (level == HIGH)
        put(eid, 0);
}

void through_a_narrow_type(int n)
{
    int found = 0;
    next(eid, &found, 125 + n); // fixed merge
    signed char low = (signed char)found;
    put(eid, low);
}

static void next_if_large(int v, int *large)
{
    int found = 0;
    next(eid, &found, v);
    if (found > 2)
        *large = found;
}

void stored_only_sometimes(int n)
{
    int large = -1;
    put(eid, 1); // fixed merge
    next_if_large(n, &large);
    printf("%d\n", large);
}

#define NEXT_IF_LARGE(v, large) next_if_large(v, &large)

void stored_only_sometimes_by_a_macro(int n)
{
    int large = -1;
    put(eid, 1);
    NEXT_IF_LARGE(n, large); // refused merge: results-can-wait
    printf("%d\n", large);
}

void overlapping_buffers(int n)
{
    char bytes[8] = {0};
    fill(eid, bytes, 4);
    take(eid, bytes + 2, 4); // refused merge: separate-buffers
}

void overlapping_outputs(int n)
{
    int cell = 0;
    put(eid, n);
    both(eid, &cell, &cell); // refused merge: separate-buffers
    printf("%d\n", cell);
}

void the_same_buffer(int n)
{
    char bytes[4] = {0};
    fill(eid, bytes, 4); // fixed merge
    take(eid, bytes, 4);
}

void pointer_of_a_branch(int n)
{
    const int *given = n ? &n : NULL;
    puts("chosen");
    put(eid, 1);
    if (given)
        put(eid, *given); // refused merge: safe-to-evaluate-early
}

void divisor_of_a_branch(int n)
{
    put(eid, 1);
    if (n)
        put(eid, 100 / n); // refused merge: safe-to-evaluate-early
}

void buffer_declared_later(int n)
{
    put(eid, n); // refused merge: names-in-scope
    static const char bytes[4] = {1, 2, 3, 4};
    take(eid, bytes, 4);
}

void buffer_read_before_it_is_filled(int n)
{
    char bytes[4] = {7};
    put(eid, n);
    int old = bytes[0]; // refused merge: buffers-left-alone
    fill(eid, bytes, 4);
    printf("%d %d\n", old, bytes[0]);
}

void largest_buffer(int n)
{
    char bytes[768] = {1};
    put(eid, n); // fixed merge
    take(eid, bytes, sizeof bytes);
}

void too_large_a_buffer(int n)
{
    char bytes[769] = {1};
    put(eid, n);
    take(eid, bytes, sizeof bytes); // refused merge: small-buffers
}

void size_tested_when_run(int n)
{
    char bytes[3000] = {1};
    put(eid, n); // fixed merge
    take(eid, bytes, (size_t)n * 500);
}

void later_call_aborts(int n)
{
    int found = 0;
    sgx_status_t first = next(eid, &found, 1);
    sgx_status_t second = insist(eid, n); // refused merge: no-crash
    printf("%d %d %d\n", found, first, second);
}

void among_directives(int n)
{
    put(eid, n);
#ifndef QUIET // refused merge: own-source
    put(eid, 2);
#endif
}

void in_an_assertion(int n)
{
    put(eid, n);
    assert(put(eid, 2) == SGX_SUCCESS); // refused merge: own-source
}

#define DECLARE_AND_PUT(name, v)                                                                   \
    int name = 5;                                                                                  \
    put(eid, v)

void macro_writes_two_statements(int n)
{
    DECLARE_AND_PUT(five, n); // refused merge: editable-calls
    put(eid, 2);
    printf("%d\n", five);
}
