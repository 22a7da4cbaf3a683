/* Work that changes what looking ahead has relied on. */
#include "hazard.h"
#include "rules.h"

static void set_curve(int points)
{
    log_line("curve %d\n", points);
    curve(eid, points);
}

void work_runs_a_writer(int n)
{
    for (int id = 1; id < 40 * n; id++) { // fixed ahead
        int before = 0, after = 0;
        ratio(eid, &before, id);
        if (id % 25 == 0)
            set_curve(id);
        grade(eid, &after, id);
        printf("%d %d\n", before, after);
    }
}

static void turn_verbose(struct key **later)
{
    log_line("verbose\n");
    verbose = 1;
    later[0]->id = 0;
}

void work_changes_the_flag(int n)
{
    struct key **keys = make_keys(20);
    for (int i = 0; i < 20; i++) { // fixed ahead
        int result = 0;
        if (verbose)
            break;
        ratio(eid, &result, keys[i]->id);
        printf("%d\n", result);
        if (i == n)
            turn_verbose(keys + i + 1);
    }
}

static void repair(struct key *key)
{
    log_line("repairing\n");
    key->id = 7;
}

void work_changes_the_array(int n)
{
    struct key **keys = make_keys(20);
    keys[n + 1]->id = 0;
    for (int i = 0; i < 20; i++) { // fixed ahead
        int result = 0;
        ratio(eid, &result, keys[i]->id);
        printf("%d\n", result);
        if (i == n)
            repair(keys[i + 1]);
    }
}

static void end_if(int is_last)
{
    if (is_last)
        exit(puts("digest") < 0);
}

void next_key_would_crash(int n)
{
    for (int id = n + 3; id > -3; id--) { // fixed ahead
        int result = 0;
        ratio(eid, &result, id);
        printf("%d\n", result);
        end_if(id == 1);
    }
}

void only_a_result_decides(int n)
{
    for (int id = n + 3; id > -3; id--) {
        int result = 0;
        ratio(eid, &result, id); // refused ahead: harmless-in-vain
        printf("%d\n", result);
        end_if(result == 1000);
    }
}

void pointer_is_valid_by_a_result(int n)
{
    const struct rule *none = NULL;
    for (int id = n + 3; id > 0; id--) {
        int result = 0;
        ratio(eid, &result, id); // refused ahead: harmless-in-vain
        if (result > 1000 && none->is_watched)
            log_line("watched\n");
        printf("%d\n", result);
    }
}

void flag_has_no_value_yet(int n)
{
    int is_wanted;
    if (n > 99)
        is_wanted = 1;
    for (int id = n + 3; id > 0; id--) {
        int result = 0;
        ratio(eid, &result, id); // refused ahead: harmless-in-vain
        if (result > 1000 && is_wanted)
            log_line("wanted\n");
        printf("%d\n", result);
    }
}

void other_code_sets_the_flag(int n)
{
    static int is_due[10];
    for (int i = 0; i < 9; i++) {
        int points = 0;
        grade(eid, &points, i);
        printf("%d\n", points);
        if (is_due[i])
            set_curve(i); // dropped ahead: no-writer-between
        is_due[i + 1] = points == n;
    }
}

void skipped_calls_leave_answers(int n)
{
    for (int i = 0, points = 0; i < 9; i++) {
        if (points != n)
            grade(eid, &points, 2);
        printf("%d\n", points++);
        if (i == 4)
            set_curve(i); // dropped ahead: no-writer-between
    }
}

static int graded(int id)
{
    int points = 0;
    grade(eid, &points, id);
    return points;
}

static int curved(int points)
{
    set_curve(points);
    return 0;
}

void compiler_chooses_the_order(int n)
{
    for (int i = 0; i < 9; i++) {
        printf("%d %d\n", graded(i), i == n ? curved(i) : 0); // dropped ahead: no-writer-between
        if (i == n)
            log_line("curved\n");
    }
}

static int odd(int number)
{
    return 2 * number - 3;
}

void helper_is_given_a_step(int n)
{
    for (int i = 0; i < 9 * n;) { // fixed ahead
        int id = odd(i++) + 1, result = 0;
        if (i == 2)
            continue;
        ratio(eid, &result, id);
        printf("%d\n", result);
    }
}
