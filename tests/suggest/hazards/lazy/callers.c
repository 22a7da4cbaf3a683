#include "hazard.h"

void log_value(int v)
{
    printf("logged %d\n", v);
}

void plain(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        put(eid, i); // fixed lazy
        putchar('.');
    }
}

void always_succeeds(int n)
{
    int result = -1;
    for (int i = 0; i < 20 * n; i++) {
        put_and_succeed(eid, &result, i - 2); // fixed lazy
        printf("%d\n", result);
    }
}

void has_a_result(int n)
{
    int result = -1;
    for (int i = 0; i < 20 * n; i++) {
        put_and_count(eid, &result, i - 2); // no hint
        printf("%d\n", result);
    }
}

void changes_its_buffer(int n)
{
    char text[] = "abc";
    for (int i = 0; i < 20 * n; i++) {
        put_text(eid, text); // fixed lazy
        printf("%c\n", text[i % 3] = (char)('a' + i % 7));
    }
}

void aborts_without_memory(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        put_in_new_node(eid, i); // fixed lazy
        putchar('.');
    }
}

void takes_a_lock(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        put_locked(eid, i); // fixed lazy
        putchar('.');
    }
}

void passes_a_key(int n)
{
    int keys[2];
    for (int i = 0; i < 20 * n; i++) {
        forget(eid, &keys[i / 2 % 2]); // fixed lazy
        putchar('.');
    }
}

void is_intels(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        put_switchless(eid, i); // refused lazy: can-be-marked
        putchar('.');
    }
}

void makes_an_ocall(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        put_and_log(eid, i); // dropped lazy: stays-inside
        putchar('.');
    }
}

void uses_a_thread_local(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        put_per_thread(eid, 0); // refused lazy: stays-inside
        putchar('.');
    }
}

void may_abort(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        put_small(eid, i); // refused lazy: no-crash
        putchar('.');
    }
}

void aborts_for_another_reason_too(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        put_in_checked_node(eid, i); // refused lazy: no-crash
        putchar('.');
    }
}

void reads_the_host(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        put_from(eid, &i); // refused lazy: no-host-memory
        putchar('.');
    }
}

void writes_the_host(int n)
{
    int value = -1;
    for (int i = 0; i < 20 * n; i++) {
        get_into(eid, &value); // dropped lazy: no-host-memory
        printf("%d\n", value);
    }
}

void reads_a_kept_pointer(int n)
{
    static int value;
    watch(eid, &value);
    for (int i = 0; i < 20 * n; i++) {
        put_watched(eid); // refused lazy: no-host-memory
        printf("%d\n", value = i);
    }
}

void runs_rarely(int n)
{
    put_rarely(eid, n); // no hint
}

void is_silenced(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        // bundlegen: no-suggest(lazy)
        put_quietly(eid, i); // no hint
        putchar('.');
    }
}

void may_reallocate_nothing(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        resize(eid, 8); // refused lazy: no-crash
        putchar('.');
    }
}

void never_reallocates_nothing(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        resize_to_some(eid, 8); // fixed lazy
        putchar('.');
    }
}

void has_a_dead_allocation(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        put_if_positive(eid, i); // refused lazy: no-crash
        putchar('.');
    }
}

void has_wide_arguments(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        put_wide(eid, i, 1, 2, 3, 4, 5, 6, 7); // no hint
        putchar('.');
    }
}

void has_a_large_buffer(int n)
{
    for (int i = 0; i < 20 * n; i++) {
        put_page(eid, (int[129]){1}); // no hint
        putchar('.');
    }
}
