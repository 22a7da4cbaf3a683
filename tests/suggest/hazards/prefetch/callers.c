#include "hazard.h"

void safe_for_any_key(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        add(eid, NULL, i);
        putchar('.');
        total(eid, &value); // fixed prefetch
        printf("%d\n", value);
    }
}

void same_element(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        raise_price(eid, NULL, i % 8, i);
        putchar('.');
        price(eid, &value, i % 8); // fixed prefetch
        printf("%d\n", value);
    }
}

void same_search_and_test(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        deposit(eid, NULL, i, i % 5);
        putchar('.');
        balance(eid, &value, i % 5); // fixed prefetch
        printf("%d\n", value);
    }
}

void element_only_sometimes(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        stock_if_positive(eid, NULL, i % 8, i);
        putchar('.');
        stock(eid, &value, i % 8); // refused prefetch: harmless-in-vain
        printf("%d\n", value);
    }
}

void getter_lacks_the_test(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        add_bonus(eid, NULL, i % 3);
        putchar('.');
        bonus(eid, &value, i % 3); // refused prefetch: harmless-in-vain
        printf("%d\n", value);
    }
}

void getter_goes_further(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        touch(eid, NULL, i % 3);
        putchar('.');
        owners_age(eid, &value, i % 3); // refused prefetch: harmless-in-vain
        printf("%d\n", value);
    }
}

void first_changes_the_way(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        advance(eid, NULL);
        putchar('.');
        current(eid, &value); // refused prefetch: harmless-in-vain
        printf("%d\n", value);
    }
}

void first_may_free(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        spend(eid, NULL, 1);
        putchar('.');
        credit(eid, &value); // refused prefetch: harmless-in-vain
        printf("%d\n", value);
    }
}

void getter_divides(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        weigh(eid, NULL, i + 1);
        putchar('.');
        share(eid, &value, i + 1); // refused prefetch: harmless-in-vain
        printf("%d\n", value);
    }
}

void first_moves_the_index(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        rotate(eid, NULL, i % 7);
        putchar('.');
        slot(eid, &value, i % 7); // refused prefetch: harmless-in-vain
        printf("%d\n", value);
    }
}

void first_is_intels(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        nudge(eid, NULL, i);
        putchar('.');
        constant(eid, &value, i); // refused prefetch: can-prefetch
        printf("%d\n", value);
    }
}

void getter_reads_the_host(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        watch(eid, NULL, &value);
        putchar('.');
        watched_value(eid, &value); // refused prefetch: cache-is-safe
        printf("%d\n", value);
    }
}

void a_writer_takes_no_mark(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        raise_level(eid, NULL);
        putchar('.');
        if (i == 7)
            reset_level(eid, NULL);
        level(eid, &value); // refused prefetch: cache-is-safe
        printf("%d\n", value);
    }
}

void divides_by_a_distance_of_pointers(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        shorten(eid, NULL);
        putchar('.');
        mean(eid, &value); // refused prefetch: harmless-in-vain
        printf("%d\n", value);
    }
}

void indexes_by_a_test_of_a_pointer(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        release(eid, NULL);
        putchar('.');
        cost(eid, &value); // refused prefetch: harmless-in-vain
        printf("%d\n", value);
    }
}

void a_name_of_the_cache_is_taken(int n)
{
    int value = 0;
    for (int i = 0; i < 20 * n; i++) {
        tick(eid, NULL);
        putchar('.');
        ticks(eid, &value); // refused prefetch: cache-is-safe
        printf("%d\n", value);
    }
}
