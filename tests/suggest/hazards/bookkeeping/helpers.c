/* Calls with the host's own work between them, and in helpers. */
#include "hazard.h"
#include "stays.h"

#include <time.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((call) != SGX_SUCCESS)                                                                 \
            abort();                                                                               \
    } while (0)

static struct stay *stays;
static int changes;

static void count(int key);
static int record(struct stay *stay);

static struct stay *new_stay(int room, int guest)
{
    struct stay *stay = malloc(sizeof *stay);
    if (!stay) {
        perror("malloc");
        exit(1);
    }
    *stay = (struct stay){.room = room, .guest = guest, .since = time(NULL)};
    strcpy(stay->name, "guest");
    return stay;
}

static int record(struct stay *stay)
{
    int guests = 0;
    CHECK(put(eid, stay->room, stay->guest));
    stay->next = stays;
    stays = stay;
    CHECK(next(eid, &guests, stay->room));
    return guests;
}

static void changed(struct stay *stay)
{
    changes++;
    put(eid, stay->room + 1, stay->guest);
}
static const struct hooks {
    void (*changed)(struct stay *);
} hooks[] = {{NULL}, {changed}};

void through_helpers(int n)
{
    int closed = 0;
    get(eid, &closed, n); // fixed merge
    if (closed == 3)
        return;
    struct stay *stay = new_stay(n, 7);
    int guests = record(stay);
    hooks[1].changed(stay);
    printf("%d %d %d\n", guests, changes, stays == stay);
}

void in_another_file(int n)
{
    put(eid, n, 4); // fixed merge
    struct stay *stay = new_stay(n, 8);
    int total = archive(stay);
    printf("%d %d\n", total, stay->count);
}

void its_other_caller(int n)
{
    struct stay *stay = new_stay(n, 9);
    printf("%d\n", archive(stay));
    printf("%d\n", archive(new_stay(n, 10)));
}

static void count(int key)
{
    int seen = 0;
    next(eid, &seen, key);
    changes += seen;
}
static void count_and_log(int key)
{
    changes *= 2;
    count(key + 1);
    printf("%d changes\n", changes);
}

void nested_helpers(int n)
{
    count(n); // fixed merge
    count_and_log(n);
}

void into_a_new_struct(int n)
{
    int known = 0;
    get(eid, &known, n); // fixed merge
    struct stay *stay = calloc(1, sizeof *stay);
    next(eid, &stay->count, n);
    stay->guest = value_of(n + 1);
    printf("%d %d %d\n", known, stay->count, stay->guest);
}

void allocation_may_fail(int n)
{
    put(eid, n, 1);
    struct stay *stay = malloc(sizeof *stay);
    if (!stay)
        return;
    put(eid, n, 2); // refused merge: known-arguments
    free(stay);
}

void operands_that_only_read(int n)
{
    put(eid, n, 5); // fixed merge
    stays = new_stay(n, 1);
    put(eid, n + 1, value_of(n) * value_of(n + 2));
}

static int take_next(int key)
{
    int value = 0;
    next(eid, &value, key);
    return value;
}

void operands_that_write(int n)
{
    int difference = take_next(n) - value_of(n); // refused merge: fixed-order
    printf("%d\n", difference > 100);
}

static void field_in_a_branch(const struct stay *order)
{
    int known = 0;
    get(eid, &known, order->room); // fixed merge
    struct stay *receipt = calloc(1, sizeof *receipt);
    if (known)
        put(eid, order->room, order->guest);
    printf("%d\n", receipt->count);
}

static void buffer_in_a_branch(int key, char *bytes, size_t n)
{
    if (value_of(key) > 1) // fixed merge
        fill(eid, bytes, n);
}

void in_branches(int n)
{
    char bytes[] = "unchanged";
    buffer_in_a_branch(n, n > 1 ? bytes : (char *)"constant", (size_t)n);
    puts(bytes);
    field_in_a_branch(new_stay(n, 3));
}

void handles(int n)
{
    struct stay *old = new_stay(n, 1);
    forget(eid, old); // fixed merge
    old->next = stays;
    stays = old;
    forget(eid, old);
}

void timed(int n)
{
    put(eid, n, 1);
    clock_t start = clock(); // dropped merge: no-timing
    put(eid, n, 2);
    printf("%d\n", clock() >= start);
}

void shares_random_numbers(int n)
{
    put(eid, n, 1);
    int own = rand() % 100; // refused merge: no-timing
    stamp(eid, NULL);
    printf("%d\n", own);
}

static void named(int key)
{
    changes++;
    put(eid, key, changes);
    puts(__func__);
}

void helper_names_itself(int n)
{
    put(eid, n, 1);
    named(n); // refused merge: editable-helpers
    named(n + 1);
}

static void two_calls(int key)
{
    put(eid, key, 1); // fixed merge
    changes++;
    put(eid, key, 2);
}

void helper_used_alone(int n)
{
    two_calls(n);
}

void helper_used_in_company(int n)
{
    put(eid, n, 3);
    two_calls(n); // dropped merge: editable-helpers
}

void many_values(int n)
{
    put(eid, n, n + 1); // fixed merge
    put(eid, n + 2, n + 3);
    put(eid, n + 4, n + 5);
    put(eid, n + 6, n + 7);
    put(eid, n + 8, n + 9);
    put(eid, n + 10, n + 11); // dropped merge: few-parameters
}

#define WITH_ENCLAVE

void under_one_test(int n)
{
#ifdef WITH_ENCLAVE
    put(eid, n, 1); // fixed merge
#else
    puts("no enclave");
#endif
    stays = new_stay(n, 2);
#ifdef WITH_ENCLAVE
    put(eid, n, 2);
#endif
}

void under_two_tests(int n)
{
#ifdef WITH_ENCLAVE
    put(eid, n, 1);
#ifdef VERBOSE // refused merge: own-source
    puts("between");
#endif
    put(eid, n, 2);
#endif
}

void partly_under_a_test(int n)
{
#ifndef WITH_ENCLAVE
    puts("no enclave");
#else
    put(eid, n, 1); // fixed merge
#endif
    put(eid, n, 2);
}

void result_outside_the_test(int n)
{
#ifdef WITH_ENCLAVE
    put(eid, n, 1);
#endif // refused merge: own-source
    printf("%d\n", value_of(n));
}

static const void *seen;

static void older_pointer(const struct stay *stay)
{
    struct stay copy;
    seen = &copy;
    put(eid, stay->room, 1); // fixed merge
    copy.guest = 2;
    put(eid, stay->guest, copy.guest);
}

static void moved_pointer(const struct stay *stay, int n)
{
    struct stay copy = *stay;
    if (n > 2)
        stay = &copy;
    put(eid, stay->room, 1);
    copy.guest = 2;
    put(eid, stay->guest, 3); // dropped merge: inputs-unchanged
}

void pointers_and_locals(int n)
{
    older_pointer(new_stay(n, 4));
    puts(seen ? "seen" : "");
    moved_pointer(new_stay(n, 5), n);
}
