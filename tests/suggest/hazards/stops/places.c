/* Code before which, or in terms of which, looking ahead cannot simply stand. */
#include "hazard.h"
#include "rules.h"

#include <setjmp.h>

#define holder_of(pointer, type, member) ((type *)((char *)pointer - offsetof(type, member)))

/* rules.c has another struct of this name. */
struct session {
    int id, is_dirty;
};

static int is_dirty = 1, is_closed;

static void reload(void)
{
    log_line("reloading\n");
    is_dirty = 0;
}

static int refreshed(void)
{
    if (!is_dirty)
        return 0;
    reload();
    return 1;
}

void a_declaration_holds_a_stop(int n)
{
    int i;
    for (i = 0; i < 8; i++) { // fixed ahead
        int is_fresh = refreshed();
        int result = 0;
        grade(eid, &result, i);
        printf("%d\n", result);
        if (is_fresh)
            curve(eid, 100 + n);
    }
}

void is_entered_again_by_longjmp(int n)
{
    static jmp_buf again;
    static int first, tries;
    int i;
    setjmp(again);
    for (i = first; i < 20; i++) { // fixed ahead
        int result = 0;
        grade(eid, &result, i);
        printf("%d\n", result);
        if (result == 1)
            break;
    }
    if (!tries++) {
        first = i + 1;
        curve(eid, 100 + n);
        longjmp(again, 1);
    }
}

void a_helper_has_its_own_struct(int n)
{
    void *session = open_session();
    int i;
    for (i = 0; i < 8; i++) {
        int result = 0;
        grade(eid, &result, i); // no hint
        printf("%d\n", result);
        sync_session(session, i + n);
    }
}

void a_macro_lacks_parentheses(int n)
{
    struct key **keys = make_keys(8), **others = make_keys(8);
    int i;
    for (i = 0; i < n; i++) { // fixed ahead
        struct key *key = keys[i] ? keys[i] : others[i];
        struct rule *rule = holder_of(key, struct rule, key);
        int result = 0;
        ratio(eid, &result, rule->key.id);
        printf("%d\n", result);
    }
}

static int ratio_of(int id)
{
    int result = 0;
    if (is_closed)
        log_line("closed\n");
    ratio(eid, &result, id);
    return result;
}

static void print_ratios(struct key **keys, int count)
{
    int i;
    for (i = 0; i < count; i++) { // fixed ahead
        printf("%d\n", ratio_of(keys[i]->id));
        if (is_closed)
            break;
    }
}

void a_wrapper_takes_its_other_branch(int n)
{
    struct key **keys = make_keys(8);
    is_closed = n % 2;
    keys[1] = is_closed ? NULL : keys[1];
    print_ratios(keys, 8);
}

static void check(const struct rule *rule, const int *ports, unsigned level)
{
    if ((rule && rule->is_watched) || (ports && level > 300))
        log_line("watched\n");
}

static void print_grades(const struct rule *rules, const unsigned char *levels, int count)
{
    int i;
    for (i = 0; i < count; i++) { // fixed ahead
        int result = 0;
        grade(eid, &result, rules[i].key.id);
        printf("%d\n", result);
        check(&rules[i], rules[i].ports, levels[i]);
    }
}

void a_helper_tests_what_cannot_be(int n)
{
    static struct rule rules[8];
    static unsigned char levels[8];
    rules[2].is_watched = 1;
    print_grades(rules, levels, n);
}

void both_loops_are_fixed(int n)
{
    int i, j;
    for (i = 0; i < n; i++) { // fixed ahead
        int outer = 0;
        grade(eid, &outer, i);
        for (j = 0; j < n; j++) { // fixed ahead
            int inner = 0;
            ratio(eid, &inner, j + 1);
            printf("%d %d\n", outer, inner);
        }
    }
}
