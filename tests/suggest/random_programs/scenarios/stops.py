"""Loops of calls that only read, in which some rounds run work that may do anything."""

from random_programs.scenario import Scenario
from random_programs.scenarios.ahead import GETTERS, asking

HELPERS = """
    static int @flag;
    struct @link { struct @link *next; };
    struct @item { int mark, key; struct @link link; };
    #define @item_of(pointer, type, member) ((type *)((char *)(pointer) - offsetof(type, member)))
    static struct @item *@from(int *key) { return key ? @item_of(key, struct @item, key) : NULL; }
    static void @push(struct @link *list, struct @link *added) {
        added->next = list->next;
        list->next = added;
    }
    static void @rewrite(int by) { for (int j = 0; j < 2; j++) @shift(eid, by + j); }
    static void @clear(int *key) { for (int j = 0; j < 1; j++) key[j] = 0; }
    static void @mend(int *key) { for (int j = 0; j < 1; j++) key[j] = 2; }
    static void @rewrite_if(int is_due, int by) { if (is_due) @rewrite(by); }
    static void @rewrite_if_flag(int by) {
        if (!@flag)
            return;
        @rewrite(by);
        @flag = by & 1;
    }"""
CONDITIONS = [
    *["@flag", "n == 3", "i == n", "i % 3 == 1", "item->mark", "item->mark && a > 2", "a == 3"],
    *["a > 2 && @flag", "a > 2 && item->mark", "a > 2 || @flag", "$test"],
]
WORK = [
    *["@rewrite(i);", "@rewrite(a);", "@clear(&items[i + 1].key);", "@mend(&items[i + 1].key);"],
    *["{ @rewrite(a); @flag = !@flag; }", "{ @rewrite(i); i++; }", "{ @rewrite(i); continue; }"],
    *["break;", "$leave", "{ @clear(&items[i + 1].mark); keys[i + 1] = keys[0]; }"],
]
BESIDE = [
    *["", "", "", "", "@push(&list, &item->link);", "if (a > 2) @push(&list, &item->link);"],
    *["@rewrite_if(i == n, i);", "@rewrite_if_flag(i);", "if (!item->key) continue;"],
    *["if (item->key == 4) break;", "@flag = a & 1;", "items[i + 1].mark = a & 1;"],
]

SCENARIOS = [
    Scenario(
        "ahead-up-to-a-stop",
        **GETTERS,
        caller=HELPERS,
        body="""
            struct @item items[12];
            struct @link list = {NULL};
            int *keys[12];
            for (int i = 0; i < 12; i++) {
                items[i].key = v[i % 7] + (i != n + 2);
                items[i].mark = i % 4 == n;
                keys[i] = &items[i].key;
            }
            @flag = n & 1;
            for (int i = 0; i < 10; i++) {
                struct @item *item = $item;
                $first
                $ask
                note(a);
                if ($when) $then
                $last
            }
            int left = 12; /* an item that was pushed twice makes a ring */
            for (struct @link *at = list.next; at && left--; at = at->next)
                note(@item_of(at, struct @item, link)->key);""",
        choose={
            "item": ["@from(keys[i])", "@item_of(keys[i], struct @item, key)", "&items[i]"],
            "first": [each for each in BESIDE if "@push" not in each],
            "ask": [*asking("item->key"), *asking("i")],
            "when": CONDITIONS,
            "then": WORK,
            "last": BESIDE,
        },
    ),
]
