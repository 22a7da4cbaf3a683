/* Calls that must not be fetched ahead. */
#include "hazard.h"
#include "pupils.h"

#include <pthread.h>

#define LOGGED(call) (puts(#call), call)

void writer_in_the_loop(int n)
{
    for (int i = 0; i < n; i++) {
        int points = 0;
        grade(eid, &points, i);
        printf("%d\n", points);
        curve(eid, points); // dropped ahead: no-writer-between
    }
}

void writer_before_the_fill(int n)
{
    size_t late = 0;
    count(eid, &late, n);
    int ids[late + 1];
    ids[0] = 0;
    for (int i = 0; i < 2; i++) // dropped ahead: no-writer-between
        curve(eid, i);
    list(eid, n, ids, late);
    printf("%d\n", ids[0]);
}

void may_abort(int n)
{
    for (int i = 0; i < n; i++) {
        int same = 0;
        checked(eid, &same, i); // refused ahead: only-reads
        printf("%d\n", same);
    }
}

void reads_a_thread_local(int n)
{
    for (int i = 0; i < n; i++) {
        int found = 0;
        per_thread(eid, &found, i); // refused ahead: only-reads
        printf("%d\n", found);
    }
}

void logging_macro(int n)
{
    for (int i = 0; i < n; i++) {
        int points = 0;
        LOGGED(grade(eid, &points, i)); // refused ahead: plain-wrappers
    }
}

void partly_filled(int n)
{
    for (int i = 0; i < n; i++) {
        char bytes[8] = "abcdefg";
        size_t length = 0;
        some(eid, &length, bytes); // refused ahead: plain-functions
        puts(bytes);
    }
}

void counted_by_a_writer(int n)
{
    int late = 0;
    take(eid, &late, n); // refused ahead: plain-first-call
    int ids[late];
    list(eid, n, ids, (size_t)late);
    printf("%d\n", ids[0]);
}

static int calls;

static int counting_grade(int id)
{
    int points = 0;
    if (id > 1)
        calls++;
    grade(eid, &points, id);
    return points;
}

void wrapper_that_counts(int n)
{
    for (int i = 0; i < n; i++)
        printf("%d\n", counting_grade(i)); // refused ahead: answer-can-stand-in
    printf("%d\n", calls);
}

void key_from_a_result(int n)
{
    int id = n;
    for (int i = 0; i < 5; i++) {
        grade(eid, &id, id); // refused ahead: foreseen-arguments
        printf("%d\n", id);
    }
}

void floating_key(int n)
{
    for (int i = 0; i < n; i++) {
        int result = 0;
        half(eid, &result, i * 1.5); // refused ahead: foreseen-arguments
        printf("%d\n", result);
    }
}

void renames_the_next(int n)
{
    for (struct pupil *p = enrol(n); p; p = p->next) {
        int letter = 0;
        initial(eid, &letter, p->name); // refused ahead: foreseen-arguments
        printf("%d\n", letter);
        if (p->next)
            p->next->name[0] = 'z';
    }
}

static int first_id = 2;

static int next_id(void)
{
    return first_id;
}

void hidden_name(int n)
{
    int first_id = n;
    for (int i = 0; i < first_id; i++) { // refused ahead: names-in-scope
        int id = next_id() + i, points = 0;
        grade(eid, &points, id);
        printf("%d\n", points);
    }
}

void recursive(int n)
{
    for (int i = 0; i < n; i++) {
        int points = 0;
        grade(eid, &points, i); // refused ahead: not-recursive
        printf("%d\n", points);
    }
    if (n > 0)
        recursive(n - 1);
}

static void *raising(void *unused)
{
    raise_level(eid);
    return unused;
}

void writer_in_a_thread(int n)
{
    for (int i = 0; i < n; i++) {
        pthread_t thread;
        int found = 0;
        level(eid, &found, i); // refused ahead: no-writer-elsewhere
        printf("%d\n", found);
        pthread_create(&thread, NULL, raising, NULL);
        pthread_join(thread, NULL);
    }
}

void reads_the_hosts_memory(int n)
{
    static int shared;
    watch(eid, &shared);
    puts("watching");
    for (int i = 0; i < n; i++) {
        int found = 0;
        watched(eid, &found, i);
        printf("%d\n", found);
        shared += 10; // refused ahead: no-shared-state
    }
}

void dangling_after_the_match(int n)
{
    struct pupil last = {5, 0, "", (struct pupil *)8}, first = {n, 0, "", &last};
    for (struct pupil *p = &first; p; p = p->next) {
        int points = 0;
        grade(eid, &points, p->id); // refused ahead: safe-to-look-ahead
        printf("%d\n", points);
        if (points > 9)
            break;
    }
}

void links_as_it_goes(int n)
{
    struct pupil last = {5, 0, "", NULL}, first = {n, 0, "", &last};
    last.next = (struct pupil *)8;
    for (struct pupil *p = &first, *next; p; p = next) {
        int points = 0;
        next = p->next;
        grade(eid, &points, p->id); // refused ahead: safe-to-look-ahead
        printf("%d\n", points);
        if (p == &first)
            last.next = NULL;
    }
}

static void if_late(int day, const struct pupil *late)
{
    size_t found = 0;
    int points = 0;
    count(eid, &found, day);
    printf("%zu\n", found);
    if (found)
        grade(eid, &points, late->id); // refused ahead: safe-to-look-ahead
    printf("%d\n", points);
}

void null_unless_counted(int n)
{
    if_late(n, enrol(n));
}

void zero_after_the_match(int n)
{
    for (int id = 3; id > -n; id--) {
        int quotient = 0;
        ratio(eid, &quotient, id); // refused ahead: harmless-in-vain
        printf("%d\n", quotient);
        if (quotient == 1000)
            break;
    }
}

void endless_after_the_match(int n)
{
    static const int ids[] = {2, 4, 7};
    for (int i = 0; i < 3; i++) {
        int taken = 0;
        steps(eid, &taken, ids[i]); // refused ahead: harmless-in-vain
        printf("%d\n", taken + n);
        if (taken == 2)
            break;
    }
}

void index_after_the_match(int n)
{
    for (int i = 0; i < 3; i++) {
        int value = 0;
        slot(eid, &value, i << 28); // refused ahead: harmless-in-vain
        printf("%d\n", value + n);
        if (value == 3)
            break;
    }
}

void among_directives(int n)
{
    for (int i = 0; i < n; i++) {
        int points = 0;
        grade(eid, &points, i);
#ifdef CURVED // refused ahead: own-source
        curve(eid, points);
#endif
        printf("%d\n", points);
    }
}

void argument_has_no_value_yet(int n)
{
    int first = 0, second = 0, id;
    if (n > 2)
        id = n;
    grade(eid, &first, n);
    puts("asked");
    if (first > 99 || n > 2)
        grade(eid, &second, id); // refused ahead: safe-to-look-ahead
    printf("%d\n", second);
}

void bytes_of_an_overlay(int n)
{
    struct overlay {
        unsigned char bytes[4];
    } *overlay = calloc(1, sizeof(struct card));
    struct card *card = (struct card *)overlay;
    int first = 0, second = 0;
    grade(eid, &first, card->id);
    puts("asked");
    overlay->bytes[0] = 3;
    if (n > 0)
        grade(eid, &second, card->id); // refused ahead: foreseen-arguments
    printf("%d\n", second);
    free(overlay);
}
