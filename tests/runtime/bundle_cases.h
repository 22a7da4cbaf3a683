#include <limits.h>

#define FAILS(call) CHECK_EQ(call, BUNDLEGEN_ERROR_CHECK_FAILED)
#define GIVES(call, result, expected)                                                              \
    do {                                                                                           \
        CHECK_OK(call);                                                                            \
        CHECK_EQ(result, expected);                                                                \
    } while (0)

CASE(bundle_arithmetic_is_checked_and_wraps)
{
    int x = 5;
    long y;
    FAILS(divide(eid, &x, 1, 0));
    CHECK(x == 5 && ticks_so_far() == 1);
    FAILS(modulo(eid, &x, 1, 0));
    GIVES(divide(eid, &x, -7, 2), x, -3);
    GIVES(divide(eid, &x, INT_MIN, -1), x, INT_MIN);
    GIVES(modulo(eid, &x, INT_MIN, -1), x, 0);
    GIVES(shift(eid, &y, -8, 2), y, -34);
    GIVES(shift(eid, &y, 1, 63), y, LONG_MIN);
    FAILS(shift(eid, &y, 1, 64));
    FAILS(shift(eid, &y, 1, -1));
    GIVES(wrap(eid, &x, INT_MIN), x, 0);
    GIVES(twice(eid, &x, 21), x, 42);
}

CASE(bundle_indexes_and_slices_are_checked)
{
    int values[] = {1, 2, 3}, x, mark = 0;
    FAILS(element(eid, &x, values, 3, 3, &mark));
    FAILS(element(eid, &x, values, 3, -1, &mark));
    FAILS(element(eid, &x, NULL, 3, 0, &mark));
    CHECK(mark == 0 && ticks_so_far() == 3);
    FAILS(element(eid, &x, values, 3, 0, NULL));
    GIVES(element(eid, &x, values, 3, 2, &mark), x, 3);
    GIVES(tail(eid, &x, values, 3, 1, 2), x, 5);
    GIVES(tail(eid, &x, values, 3, 3, 0), x, 0);
    FAILS(tail(eid, &x, values, 3, 1, 3));
    FAILS(tail(eid, &x, values, 3, 4, 0));
    FAILS(tail(eid, &x, values, 3, 0, SIZE_MAX / 4 + 2));
    CHECK_EQ(tail(eid, &x, values, SIZE_MAX, 0, 0), SGX_ERROR_INVALID_PARAMETER);
}

CASE(bundle_calls_keep_a_bridges_meaning)
{
    int x, values[] = {1, 2};
    size_t size;
    long value;
    struct blob blob = {2, values};
    GIVES(like_a_bridge(eid, &x), x, 170);
    GIVES(unterminated(eid, &size, 1), size, 7);
    FAILS(unterminated(eid, &size, 0));
    GIVES(look_up(eid, &value, 2), value, 1024);
    GIVES(look_up(eid, &value, 3), value, -1);
    GIVES(bump_blob(eid, &x, &blob, 1), x, 5);
    FAILS(bump_blob(eid, &x, &blob, 2));
    CHECK(values[0] == 2 && values[1] == 3);
    GIVES(foreign(eid, &x, &(pair_t){{3, 4}}, 0), x, 7);
    FAILS(foreign(eid, &x, &(pair_t){{3, 4}}, 2));
}

CASE(direct_spreads)
{
    sgx_status_t status = SGX_ERROR_UNEXPECTED;
    CHECK_OK(inherits(eid, NULL));
    CHECK_OK(on_caller_batch(eid, 2, NULL, BUNDLEGEN_DISCARD));
    BUNDLEGEN_GRAPH (g, eid, &status) {
        tick_node(g);
        inherits_node(g);
    }
    CHECK_OK(status);
    CHECK(bundlegen_ecall_counters(eid).direct == 3 && crossings() == 3);
}
