/* Calls that must be fetched ahead. */
#include "hazard.h"
#include "pupils.h"

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((call) != SGX_SUCCESS)                                                                 \
            abort();                                                                               \
    } while (0)

void stores_into_nodes(int n)
{
    int passed = 0;
    for (struct pupil *p = enrol(n); p; p = p->next) { // fixed ahead
        int points = 0;
        CHECK(grade(eid, &points, p->id));
        p->passed = points > 4;
        passed += p->passed;
        put(eid, points);
    }
    printf("%d\n", passed);
}

void frees_its_nodes(int n)
{
    struct pupil *p = enrol(n);
    while (p != NULL) { // fixed ahead
        struct pupil *next = p->next;
        int quotient;
        sgx_status_t status = ratio(eid, &quotient, p->id);
        if (status != SGX_SUCCESS) {
            fprintf(stderr, "failed: %#x\n", status);
            exit(1);
        }
        printf("%s: %d\n", p->name, quotient);
        free(p);
        p = next;
    }
}

void filtered_keys(int n)
{
    for (int i = -3; i < 30 * n; i++) { // fixed ahead
        int quotient = 0;
        if (i == 0)
            continue;
        ratio(eid, &quotient, i);
        printf("%d\n", quotient);
    }
}

static void up_to_a_sentinel(const int *indexes)
{
    for (;; indexes++) { // fixed ahead
        int value = 0;
        if (*indexes < 0)
            break;
        slot(eid, &value, *indexes);
        printf("%d\n", value);
    }
}

void sentinel(int n)
{
    int indexes[] = {n, 1, 2, -1, 1 << 30};
    up_to_a_sentinel(indexes);
}

void several_in_a_round(int n)
{
    for (struct pupil *p = enrol(n); p; p = p->next) { // fixed ahead
        int points = 0, letter = 0, quotient = 0;
        grade(eid, &points, p->id);
        initial(eid, &letter, p->name);
        printf("%d %d\n", points, letter);
        if (points > 5 && ratio(eid, &quotient, points) == SGX_SUCCESS)
            printf("%d\n", quotient);
    }
}

void outputs_of_each_kind(int n)
{
    int i = 0;
    do { // fixed ahead
        struct card card;
        char label[8];
        int third, rest;
        card_of(eid, i, &card);
        printf("%d %ld\n", card.id, card.points);
        label_of(eid, i, label);
        puts(label);
        split(eid, &third, i, &rest);
        for (int star = 0; star < rest; star++)
            printf("%d*", third);
    } while (++i < 30 * n);
}

void ends_by_a_result(int n)
{
    static int ids[90];
    for (int i = 0; i < 90; i++)
        ids[i] = i < 17 * n ? 1 : 5;
    for (int i = 0; i < 1000000; i++) { // fixed ahead
        int points = 0;
        grade(eid, &points, ids[i]);
        printf("%d\n", points);
        if (points > 9)
            break;
    }
}

static void look_up(const int *indexes, int *out, int length)
{
    for (int i = 0; i < length; i++) { // fixed ahead
        int value = 0;
        slot(eid, &value, indexes[i]);
        out[i] = value % 8;
        printf("%d\n", value);
    }
}

void results_become_keys(int n)
{
    int indexes[] = {n, 1 << 30, 1 << 30, 1 << 30};
    look_up(indexes, indexes + 1, 3);
    look_up(indexes, indexes, 4);
}

void changes_a_later_key(int n)
{
    for (struct pupil *p = enrol(n); p; p = p->next) { // fixed ahead
        int points = 0;
        grade(eid, &points, p->id);
        printf("%d\n", points);
        if (p->next && points > 8)
            p->next->id = points;
    }
}

void behind_a_flag(int n)
{
    int taken = 0, points = -1, is_wanted = n > 1;
    take(eid, &taken, n); // fixed ahead
    printf("%d\n", taken);
    if (is_wanted)
        ratio(eid, &points, taken);
    printf("%d\n", points);
}

void into_an_array(int n)
{
    size_t late = 0;
    CHECK(count(eid, &late, n)); // fixed ahead
    if (!late)
        return;
    int ids[late];
    CHECK(list(eid, n, ids, late));
    printf("%d\n", ids[late - 1]);
}

void into_the_heap(int n)
{
    int length, written;
    if (count_signed(eid, &length, n) != SGX_SUCCESS || length < 0) // fixed ahead
        return;
    char *bytes = malloc((size_t)length + 1);
    if (!bytes) {
        perror("malloc");
        exit(1);
    }
    printf("%d bytes\n", length);
    if (text(eid, &written, n, bytes, length + 1) == SGX_SUCCESS)
        printf("%d %s\n", written, bytes);
    free(bytes);
}

void of_the_enclave(int n)
{
    int result = 0;
    run_ocalls(eid, &result, n);
    printf("%d\n", result);
}
