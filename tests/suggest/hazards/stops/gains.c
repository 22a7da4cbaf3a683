/* Loops that must be fetched ahead, though some rounds may do anything. With n = 3 few do. */
#include "hazard.h"
#include "rules.h"

#include <assert.h>

static struct rule *rule_of(const struct key *key)
{
    return key ? container_of(key, struct rule, key) : NULL;
}

static int ratio_of(int id)
{
    int result;
    ratio(eid, &result, id);
    return result;
}

static int is_hidden(const struct rule *rule)
{
    return ratio_of(rule->key.id) > 100;
}

static int matches(const struct rule *rule, int port)
{
    return port == 3 || has_port(rule, port);
}

void collects_into_a_list(int n)
{
    struct key **keys = make_keys(40 * n);
    struct link found = {&found, &found};
    int i;
    if (n == 1)
        rule_of(keys[30])->is_pending = 1, keys[30]->id = 0;
    for (i = 0; i < 40 * n; i++) { // fixed ahead
        struct rule *rule = rule_of(keys[i]);
        if (rule->is_pending)
            goto done;
        if (!is_hidden(rule) && matches(rule, n))
            link_append(&found, &rule->link);
    }
done:
    print_list(&found);
}

void logs_if_verbose(int n)
{
    struct key **keys = make_keys(40 * n);
    verbose = n == 1;
    for (int i = 0; i < 40 * n; i++) { // fixed ahead
        int result = ratio_of(keys[i]->id);
        if (verbose)
            log_line("ratio %d\n", result);
        printf("%d\n", result);
    }
}

void helper_logs_before_the_call(int n)
{
    struct key **keys = make_keys(40 * n);
    verbose = n == 1;
    for (int i = 0; i < 40 * n; i++) { // fixed ahead
        log_if_verbose("asking for %d\n", i);
        printf("%d\n", ratio_of(keys[i]->id));
    }
}

static int is_checking;

static void check(int result)
{
    if (is_checking)
        assert(result > 0);
}

void asserts_behind_a_flag(int n)
{
    is_checking = n == 1;
    for (int id = 1; id <= 40 * n; id++) { // fixed ahead
        int result = ratio_of(id);
        check(result);
        printf("%d\n", result);
    }
}

struct tally {
    size_t length;
    long items[200];
};

static void tally_add(struct tally *tally, long item)
{
    tally->items[tally->length++] = item;
}

void appends_to_an_array(int n)
{
    struct key **keys = make_keys(40 * n);
    struct tally tally = {0, {0}};
    for (int i = 0; i < 40 * n; i++) { // fixed ahead
        struct rule *rule = container_of(keys[i], struct rule, key);
        int result = ratio_of(rule->key.id);
        if (rule->is_watched && result > 9)
            log_line("watched %d\n", result);
        tally_add(&tally, result);
    }
    printf("%zu %ld\n", tally.length, tally.items[20 * n]);
}

void may_end_by_a_result(int n)
{
    for (int id = 40 * n; id > -(n == 1); id--) { // fixed ahead
        int result = ratio_of(id);
        printf("%d\n", result);
        if (result == 1000 && n == 1)
            break;
    }
}

void tests_after_a_skip(int n)
{
    struct key **keys = make_keys(40 * n);
    keys[n] = NULL;
    for (int i = 0; i < 40 * n; i++) { // fixed ahead
        if (!keys[i])
            continue;
        if (keys[i]->id % 2)
            printf("%d\n", ratio_of(keys[i]->id));
    }
}
