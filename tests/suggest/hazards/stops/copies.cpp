/* Text that would mean something else where looking ahead copies it. */
#include "hazard.h"
#include "rules.h"

#include <vector>

namespace core
{
struct Node {
    int id;
};
} // namespace core

namespace ui
{
struct Node {
    int flags;
    core::Node base;
};
} // namespace ui

struct Row {
    int id, spare, kind;
};

int column_of(const Row *row, int column)
{
    return row->id + column;
}

int column_of(const Row *row, bool is_spare)
{
    return is_spare ? row->spare : row->id;
}

static std::vector<int> ones(9, 1), zeros(9, 0), *current = &ones;

static void reload()
{
    log_line("reloading\n");
    current = &zeros;
}

static void choose(std::vector<int> *&chosen)
{
    chosen = &zeros;
}

static void print_nodes(core::Node **nodes, ui::Node **following)
{
    for (int i = 0; i < 8; i++) {
        int result = 0;
        ratio(eid, &result, nodes[i]->id); // refused ahead: harmless-in-vain
        printf("%d\n", result);
        following[i]->base.id = i + 2;
    }
}

static void print_rows(const Row *rows, int count)
{
    for (int i = 0; i < count; i++) { // fixed ahead
        int column = rows[i].kind > 0, result = 0;
        int id = column_of(&rows[i], column);
        ratio(eid, &result, id);
        printf("%d\n", result);
    }
}

extern "C" {

void a_stop_points_the_range_elsewhere(int n)
{
    int round = 0;
    for (int id : *current) {
        int result = 0;
        ratio(eid, &result, id); // refused ahead: safe-to-look-ahead
        printf("%d\n", result);
        if (round++ == n)
            reload();
    }
}

void a_helper_points_the_range_elsewhere(int n)
{
    std::vector<int> *chosen = &ones;
    for (int id : *chosen) {
        int result = 0;
        ratio(eid, &result, id); // refused ahead: safe-to-look-ahead
        printf("%d\n", result + n);
        choose(chosen);
    }
}

void two_structs_share_a_name(int n)
{
    static ui::Node all[9];
    core::Node *nodes[8];
    ui::Node *following[8];
    all[0].base.id = n + 1;
    for (int i = 0; i < 8; i++)
        nodes[i] = &all[i].base, following[i] = &all[i + 1];
    print_nodes(nodes, following);
}

void a_helper_is_overloaded(int n)
{
    const Row rows[5] = {{1, 0, 0}, {3, 0, 1}, {5, 0, 1}, {7, 0, 0}, {9, 0, 1}};
    print_rows(rows, n);
}
}
