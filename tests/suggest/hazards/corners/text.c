/* Text whose meaning depends on where it stands. */
#include "hazard.h"

#define MAGIC 0x1234
#define LENGTH sizeof(buffer)
#define NO_DEPENDENCE _Pragma("GCC ivdep")

static int key = 7, counter = 100;
char buffer[64];

static void store(int value)
{
    put(eid, key, value);
}
static void store_counted(int value)
{
    put(eid, 1, counter + value);
}
static void store_byte(uint8_t value)
{
    put(eid, 1, value);
}

void global_named_like_a_parameter(int n)
{
    for (int i = 0; i < n; i++) // fixed batch
        store(i);
}

void global_named_like_a_new_variable(int n)
{
    for (int i = 0; i < n; i++) // fixed batch
        store_counted(i);
}

void narrowed_constants(int n)
{
    store_byte(MAGIC); // fixed merge
    unsigned char mask = ~0x0f;
    put(eid, n, mask);
}

void macro_names_a_variable(int n)
{
    put(eid, n, LENGTH); // fixed merge
    char buffer[8];
    put(eid, 2, LENGTH);
}

void pragma_before_the_loop(int n)
{
#pragma GCC ivdep
    for (int i = 0; i < n; i++) // refused batch: own-source
        put(eid, i, 1);
}

void pragma_from_a_macro(int n)
{
    NO_DEPENDENCE
    for (int i = 0; i < n; i++) // refused batch: own-source
        put(eid, i, 1);
}

void two_statements_on_a_line(int n)
{
    // clang-format off
    put(eid, 1, 1); n++; // fixed merge
    put(eid, 2, n);
    // clang-format on
}
