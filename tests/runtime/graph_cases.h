#define OP BUNDLEGEN_OP
#define VALUE BUNDLEGEN_VALUE

static sgx_status_t outcome = SGX_ERROR_UNEXPECTED;
#define RUN(g) BUNDLEGEN_GRAPH (g, eid, &outcome)

CASE(graph_results_flow_inside_in_one_crossing)
{
    int x = 1, y = 0, key = 2;
    long value = 0, copied = 0;
    RUN (g) {
        int *local = BUNDLEGEN_LOCAL(g, int);
        BUNDLEGEN_SET(g, local, twice_node(g, add_node(g, &x, VALUE(g, 2))));
        plus_one_node(g, local);
        plus_one_node(g, &x);
        BUNDLEGEN_SET(g, &y, add_node(g, local, &x));
        struct item **found = find_node(g, &key);
        BUNDLEGEN_IF (g, found)
            BUNDLEGEN_SET(g, &value, value_of_node(g, BUNDLEGEN_TARGET(g, found)));
        BUNDLEGEN_SET(g, &copied, &copy_of_node(g, &key)->small);
    }
    CHECK_OK(outcome);
    CHECK(x == 2 && y == 9 && value == 20 && copied == 4 && crossings() == 1);
}

CASE(graph_buffer_must_fit_its_own_object)
{
    size_t n;
    int seen;
    for (int shape = 0; shape < 4; shape++)
        for (n = 1; n < 10; n++) {
            const size_t room[] = {1, 4, 1, 1};
            seen = 0;
            RUN (g) {
                int *one = BUNDLEGEN_LOCAL(g, int);
                struct item *item = BUNDLEGEN_LOCAL(g, struct item);
                int *result = tick_node(g);
                const int *constant = VALUE(g, 7);
                int *next = BUNDLEGEN_LOCAL(g, int);
                BUNDLEGEN_SET(g, next, VALUE(g, 42));
                if (shape == 3)
                    sum_node(g, constant, &n);
                else
                    fill_first_node(g, shape == 0 ? one : shape == 1 ? &item->key : result, &n);
                BUNDLEGEN_SET(g, &seen, next);
            }
            CHECK_EQ(outcome, n <= room[shape] ? SGX_SUCCESS : BUNDLEGEN_ERROR_CHECK_FAILED);
            CHECK_EQ(seen, n <= room[shape] ? 42 : 0);
        }
    RUN (g) {
        int *one = BUNDLEGEN_LOCAL(g, int);
        add_node(g, one, one + 1);
    }
    CHECK_EQ(outcome, BUNDLEGEN_ERROR_BAD_GRAPH);
}

CASE(graph_conditions_short_circuit)
{
    for (int bits = 0; bits < 4; bits++) {
        int a = bits & 1, c = bits >> 1, zero = 0, both = -1, either = -1, before = ticks_so_far();
        RUN (g) {
            BUNDLEGEN_IF (g, OP(g, OP(g, &a, >, &zero), &&, OP(g, &c, >, &zero)))
                BUNDLEGEN_SET(g, &both, VALUE(g, 1));
            BUNDLEGEN_ELSE (g)
                BUNDLEGEN_SET(g, &both, VALUE(g, 0));
            BUNDLEGEN_SET(g, &either, OP(g, &a, ||, BUNDLEGEN_NOT(g, OP(g, &c, &&, tick_node(g)))));
        }
        CHECK_OK(outcome);
        CHECK(both == (a && c) && either == (a || !c));
        CHECK_EQ(ticks_so_far() - before, !a && c);
    }
}

#pragma GCC diagnostic ignored "-Wdangling-else"

CASE(graph_else_binds_as_in_c)
{
    for (int bits = 0; bits < 4; bits++) {
        int a = bits & 1, b = bits >> 1, nested = 0, chained = 0;
        // clang-format off
        RUN (g) {
            tick_node(g);
            BUNDLEGEN_IF (g, &a)
                BUNDLEGEN_IF (g, &b) BUNDLEGEN_SET(g, &nested, VALUE(g, 1));
                BUNDLEGEN_ELSE (g) BUNDLEGEN_SET(g, &nested, VALUE(g, 2));
            BUNDLEGEN_IF (g, &a) BUNDLEGEN_SET(g, &chained, VALUE(g, 1));
            BUNDLEGEN_ELSE (g) BUNDLEGEN_IF (g, &b) BUNDLEGEN_SET(g, &chained, VALUE(g, 2));
            BUNDLEGEN_ELSE (g) BUNDLEGEN_SET(g, &chained, VALUE(g, 3));
        }
        // clang-format on
        CHECK_OK(outcome);
        CHECK(nested == (a ? 2 - b : 0) && chained == (a ? 1 : 3 - b));
    }
}

static bundlegen_graph *doomed;

void free_graph(void)
{
    bundlegen_graph_free(doomed);
}

CASE(graph_freed_inside_an_ocall_gives_its_place_back)
{
    for (int i = 0; i < 100; i++) {
        tick_node(doomed = bundlegen_graph_new(eid));
        CHECK_OK(bundlegen_graph_prepare(doomed));
        CHECK_OK(visit_host(eid));
    }
}

static const uint64_t edges[] = {0,
                                 1,
                                 2,
                                 31,
                                 63,
                                 0x7f,
                                 0x80,
                                 0xff,
                                 0x8000,
                                 0x7fffffff,
                                 0x80000000,
                                 0xffffffff,
                                 0x100000000,
                                 INT64_MAX,
                                 (uint64_t)INT64_MIN,
                                 UINT64_MAX - 1,
                                 UINT64_MAX};
#define EDGES (sizeof edges / sizeof *edges)

/* Compares one operator on two types with C's own, wherever C defines it. */
#define AGREES(A, symbol, B, is_defined, expected)                                                 \
    do {                                                                                           \
        A a;                                                                                       \
        B b;                                                                                       \
        typedef __typeof__(a symbol b) R;                                                          \
        R result;                                                                                  \
        bundlegen_graph *g = bundlegen_graph_new(eid);                                             \
        BUNDLEGEN_SET(g, &result, OP(g, &a, symbol, &b));                                          \
        CHECK_OK(bundlegen_graph_prepare(g));                                                      \
        for (size_t i = 0; i < EDGES * EDGES; i++) {                                               \
            a = (A)edges[i / EDGES], b = (B)edges[i % EDGES];                                      \
            CHECK_EQ(bundlegen_graph_run(g, NULL), is_defined ? 0 : BUNDLEGEN_ERROR_CHECK_FAILED); \
            if (is_defined)                                                                        \
                CHECK_EQ(result, (R)(expected));                                                   \
        }                                                                                          \
        bundlegen_graph_free(g);                                                                   \
    } while (0)

#define IS_MINUS_ONE ((R) - 1 < 0 && (R)b == (R) - 1)
#define ALL_AGREE(A, B)                                                                            \
    AGREES(A, +, B, 1, (uint64_t)a + (uint64_t)b);                                                 \
    AGREES(A, *, B, 1, (uint64_t)a *(uint64_t)b);                                                  \
    AGREES(A, /, B, b, IS_MINUS_ONE ? (R) - (uint64_t)a : a / b);                                  \
    AGREES(A, %, B, b, IS_MINUS_ONE ? 0 : a % b);                                                  \
    AGREES(A, ^, B, 1, a ^ b);                                                                     \
    AGREES(A, <, B, 1, a < b);                                                                     \
    AGREES(A, ==, B, 1, a == b);                                                                   \
    AGREES(A, >>, B, (uint64_t)b < 8 * sizeof(R), a >> b)

#pragma GCC diagnostic ignored "-Wsign-compare"

CASE(graph_operators_are_those_of_c)
{
    CHECK_OK(tick(eid, NULL));
    ALL_AGREE(int, unsigned);
    ALL_AGREE(signed char, unsigned short);
    ALL_AGREE(long, unsigned);
    ALL_AGREE(long, long);
    ALL_AGREE(int, unsigned long);
    AGREES(long, -, int, 1, (uint64_t)a - (uint64_t)b);
    AGREES(long, &, int, 1, a &b);
    AGREES(long, |, int, 1, a | b);
    AGREES(long, >, int, 1, a > b);
    AGREES(long, >=, int, 1, a >= b);
    AGREES(long, <=, int, 1, a <= b);
    AGREES(long, !=, int, 1, a != b);
    AGREES(int, <<, long, (uint64_t)b < 32, (uint64_t)a << b);
}

CASE(graph_loops_nest_and_may_have_no_rounds)
{
    int outer, x, y, three = 3;
    size_t inner;
    bundlegen_graph *g = bundlegen_graph_new(eid);
    BUNDLEGEN_FOR (g, i, &outer)
        BUNDLEGEN_FOR (g, j, &inner) {
            int *fresh = BUNDLEGEN_LOCAL(g, int);
            plus_one_node(g, fresh);
            BUNDLEGEN_SET(g, &x, add_node(g, &x, fresh));
        }
    BUNDLEGEN_WHILE (g, OP(g, &y, <, &three))
        plus_one_node(g, &y);
    BUNDLEGEN_DO_WHILE (g, OP(g, &y, <, &three))
        plus_one_node(g, &y);
    CHECK_OK(bundlegen_graph_prepare(g));
    for (outer = -1; outer < 4; outer++)
        for (inner = 0; inner < 6; inner++) {
            x = 0, y = (int)inner;
            CHECK_OK(bundlegen_graph_run(g, NULL));
            CHECK_EQ(x, outer < 0 ? 0 : outer * (int)inner);
            CHECK_EQ(y, inner < 3 ? 4 : inner + 1);
        }
    bundlegen_graph_free(g);
}

#define REDUCES(type)                                                                              \
    for (size_t n = 0; n <= 3; n += 3) {                                                           \
        type items[] = {(type) - 1, 100, 100}, total = 1;                                          \
        RUN (g)                                                                                    \
            BUNDLEGEN_SET(g, &total,                                                               \
                          BUNDLEGEN_REDUCE(g, so_far, VALUE(g, (type)5), item, items, &n,          \
                                           OP(g, so_far, +, item)));                               \
        CHECK_OK(outcome);                                                                         \
        CHECK_EQ(total, (type)(n ? 204 : 5));                                                      \
    }

CASE(graph_map_filter_and_reduce)
{
    struct item items[4] = {{1, 0, 0}, {2, 0, 0}, {3, 0, 0}, {4, 0, 0}}, even[4] = {{0}};
    int ys[4] = {0}, zs[4] = {0}, ten = 10;
    size_t n = 4, kept = 0;
    RUN (g) {
        plus_one_map(g, &n, BUNDLEGEN_MEMBER(items, key));
        add_map(g, &n, BUNDLEGEN_EACH(ys), BUNDLEGEN_MEMBER(items, key), BUNDLEGEN_SAME(&ten));
        const int *first = tick_node(g);
        add_map(g, &n, BUNDLEGEN_EACH(zs), BUNDLEGEN_EACH(ys), BUNDLEGEN_SAME(first));
        BUNDLEGEN_SET(g, &kept,
                      BUNDLEGEN_FILTER(g, each, items, &n, even,
                                       BUNDLEGEN_NOT(g, modulo_node(g, &each->key, VALUE(g, 2)))));
    }
    CHECK_OK(outcome);
    CHECK(ys[0] == 12 && ys[3] == 15 && zs[0] == 13 && zs[3] == 16);
    CHECK(kept == 2 && even[0].key == 2 && even[1].key == 4 && even[2].key == 0);
    REDUCES(int8_t)
    REDUCES(uint8_t)
    REDUCES(int16_t)
    REDUCES(uint16_t) REDUCES(int32_t) REDUCES(uint32_t) REDUCES(int64_t) REDUCES(uint64_t)
}

CASE(graph_return_assert_and_an_inner_block)
{
    int x = 0, code = 5;
    bundlegen_graph *g = bundlegen_graph_new(eid);
    {
        volatile int minus_one = -1;
        plus_one_node(g, &x);
        BUNDLEGEN_ASSERT(g, OP(g, &x, <, VALUE(g, 3)));
        BUNDLEGEN_IF (g, OP(g, &x, ==, VALUE(g, 1)))
            BUNDLEGEN_RETURN(g, VALUE(g, minus_one));
        minus_one = 0;
    }
    GIVES(bundlegen_graph_run(g, &code), code, -1);
    GIVES(bundlegen_graph_run(g, &code), code, 0);
    FAILS(bundlegen_graph_run(g, &code));
    CHECK_EQ(x, 3);
    bundlegen_graph_free(g);
}

static void nest(bundlegen_graph *g, int depth)
{
    tick_node(g);
    if (depth) {
        BUNDLEGEN_IF (g, VALUE(g, 1))
            nest(g, depth - 1);
    }
}

CASE(graph_limits_give_named_errors_with_nothing_run)
{
    int x = 0;
    RUN (g)
        nest(g, 33);
    CHECK_EQ(outcome, BUNDLEGEN_ERROR_GRAPH_TOO_DEEP);
    RUN (g) {
        const int *ticks = tick_node(g);
        for (int i = 0; i < 4096; i++)
            BUNDLEGEN_SET(g, &x, ticks);
    }
    CHECK_EQ(outcome, BUNDLEGEN_ERROR_GRAPH_TOO_LARGE);
    RUN (g)
        for (int i = 0; i < 3000; i++)
            tick_node(g);
    CHECK_EQ(outcome, BUNDLEGEN_ERROR_GRAPH_TOO_LARGE);
    RUN (g) {
        tick_node(g);
        value_of_node(g, BUNDLEGEN_LOCAL(g, struct item));
    }
    CHECK_EQ(outcome, BUNDLEGEN_ERROR_BAD_GRAPH);

    bundlegen_graph *graphs[65];
    const int *handle = NULL;
    for (int i = 0; i < 65; i++) {
        handle = tick_node(graphs[i] = bundlegen_graph_new(eid));
        CHECK_EQ(bundlegen_graph_prepare(graphs[i]), i < 64 ? 0 : BUNDLEGEN_ERROR_TOO_MANY_GRAPHS);
    }
    RUN (g)
        add_node(g, handle, &x);
    CHECK_EQ(outcome, BUNDLEGEN_ERROR_BAD_GRAPH);
    CHECK_EQ(ticks_so_far(), 0);
    for (int i = 0; i < 64; i++)
        bundlegen_graph_free(graphs[i]);
    CHECK_OK(bundlegen_graph_prepare(graphs[64]));
    bundlegen_graph_free(graphs[64]);
    RUN (g)
        nest(g, 32);
    CHECK(outcome == SGX_SUCCESS && ticks_so_far() == 33);
}

static int has_ended;

static void *interrupt_until_ended(void *unused)
{
    for (; !__atomic_load_n(&has_ended, __ATOMIC_RELAXED); sleep_ms(5))
        bundlegen_interrupt(eid);
    return unused;
}

CASE(graph_and_batch_loops_notice_a_stop)
{
    pthread_t thread = start_thread(interrupt_until_ended, 0);
    RUN (g)
        BUNDLEGEN_WHILE (g, VALUE(g, 1))
            add_node(g, VALUE(g, 1), VALUE(g, 1));
    CHECK_EQ(outcome, BUNDLEGEN_ERROR_STOPPED);
    int one = 1;
    CHECK_EQ(add_batch(eid, SIZE_MAX, NULL, BUNDLEGEN_DISCARD, BUNDLEGEN_SAME(&one),
                       BUNDLEGEN_SAME(&one)),
             BUNDLEGEN_ERROR_STOPPED);
    __atomic_store_n(&has_ended, 1, __ATOMIC_RELAXED);
    pthread_join(thread, NULL);
}

/* Builds a random program on `cells` if there is a graph; else runs the same one call by call. */
static void play(bundlegen_graph *g, int *cells, uint64_t seed, int depth)
{
    for (int statements = 0; statements < 4; statements++) {
        int *a = &cells[next_random(&seed) % 6], *b = &cells[next_random(&seed) % 6];
        int *c = &cells[next_random(&seed) % 6];
        size_t n = next_random(&seed) % 3;
        uint64_t kind = next_random(&seed) % (depth ? 6 : 4), inner = next_random(&seed);
        if (kind == 0 && g) {
            BUNDLEGEN_SET(g, a, add_node(g, b, c));
        } else if (kind == 0) {
            CHECK_OK(add(eid, a, *b, *c));
        } else if (kind == 1) {
            g ? fill_first_node(g, a, VALUE(g, n + 1)) : CHECK_OK(fill_first(eid, a, n + 1));
        } else if (kind == 2) {
            g ? BUNDLEGEN_SET(g, a, narrow_node(g, OP(g, b, -, VALUE(g, 3L))))
              : (void)(*a = (char)(*b - 3L));
        } else if (kind == 3 && g) {
            add_map(g, VALUE(g, n), BUNDLEGEN_EACH(a), BUNDLEGEN_EACH(b), BUNDLEGEN_SAME(c));
        } else if (kind == 3) {
            for (size_t i = 0; i < n; i++)
                CHECK_OK(add(eid, &a[i], b[i], *c));
        } else if (kind == 4 && g) {
            BUNDLEGEN_IF (g, OP(g, a, <, b))
                play(g, cells, inner, depth - 1);
            BUNDLEGEN_ELSE (g)
                play(g, cells, inner + 1, depth - 1);
        } else if (kind == 4) {
            play(g, cells, *a < *b ? inner : inner + 1, depth - 1);
        } else if (g) {
            BUNDLEGEN_FOR (g, i, VALUE(g, n))
                play(g, cells, inner, depth - 1);
        } else {
            while (n--)
                play(g, cells, inner, depth - 1);
        }
    }
}

CASE(random_graphs_equal_their_calls)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        int built[8] = {3, 1, 4, 1, 5, 9, 2, 6}, single[8] = {3, 1, 4, 1, 5, 9, 2, 6};
        play(NULL, single, seed, 2);
        RUN (g) {
            tick_node(g);
            play(g, built, seed, 2);
        }
        CHECK_OK(outcome);
        CHECK_OK(memcmp(built, single, sizeof built));
    }
}
