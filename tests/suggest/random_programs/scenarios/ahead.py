"""Calls that only read, with work between them that may or may not let them be fetched ahead."""

from random_programs.scenario import Scenario

# `get` is safe for any key. @inverse crashes on 0, and @slot far outside its table.
GETTERS = {
    "calls": """
        int @inverse(int key);
        int @slot(int key);
        void @pair(int key, [out] int *low, [out, count=2] int *both);
        void @shift(int by);""",
    "callee": """
        static int @offset, @slots[4] = {2, 1, 3, 1};
        int @inverse(int key) { return 900 / key + @offset; }
        int @slot(int key) { return @slots[key] + @offset; }
        void @pair(int key, int *low, int *both) { *low = key & 3; both[1] = key + @offset; }
        void @shift(int by) { @offset = by & 3; }""",
}
ASKING = [
    "get(eid, &a, KEY);",
    "s = get(eid, &$place, KEY);",
    "a = w_get(KEY);",
    "b += w_get(KEY) & 3;",
    "if (get(eid, &a, KEY) != SGX_SUCCESS) $leave",
    "if (KEY != 0) @inverse(eid, &a, KEY);",
    "if (KEY >= 0 && KEY < 4) @slot(eid, &a, KEY); else a = 1;",
    "if ($test) get(eid, &a, KEY + $digit);",
    "get(eid, &a, KEY);\nif (a > 2) @inverse(eid, &b, a);",
    "get(eid, &a, KEY);\nnote(a);\nb = w_get(a);",
    "@pair(eid, KEY, &a, u);",
]
WORK = [
    *["", "", "", "c = (c + a) % 100;", "$place = $easy;", "emit(eid, a);", "g = a;"],
    *["if (a == 5) break;", "if (a > 2) continue;", "if ($test) $leave", "@shift(eid, a);"],
    *["if (a == 3) put(eid, 2, n);", "for (int j = 0; j < (a & 3); j++) note(j);"],
    "switch (a) { case 3: c++; break; case 5: continue; default: note(1); }",
]


def asking(key):
    return [each.replace("KEY", key) for each in ASKING]


SCENARIOS = [
    Scenario(
        "ahead-in-arrays",
        **GETTERS,
        body="$loop {\n$before\n$ask\nnote(a);\n$after\n}",
        choose={
            "loop": [
                "for (int i = 0; i < 7; i++)",
                "for (int i = 6; i >= n; i--)",
                "for (int i = 0; i < 7 && v[i]; i += 2)",
                "for (int i = -1; ++i < 7;)",
            ],
            "before": ["", "", "", "if (v[i] == 9) break;", "if (!v[i]) continue;", "v[i]--;"],
            "ask": [*asking("v[i]"), *asking("q[i]"), *asking("(i - n)")],
            "after": [*WORK, "u[i] = a;", "q[i + 1] = a & 3;", "v[i + 1] = 0;", "q[i] = 0;"],
        },
    ),
    Scenario(
        "ahead-in-many-rounds",
        **GETTERS,
        body="for (int i = 0; i < 40 * n; i++) {\n$ask\nrecord(a);\n$after\n}",
        choose={"ask": asking("(i % 9)"), "after": WORK},
    ),
    Scenario(
        "ahead-in-lists",
        **GETTERS,
        caller="struct @node { int key, mark; struct @node *next; };",
        body="""
            struct @node nodes[6], *first = n ? nodes : NULL;
            for (int i = 0; i < 6; i++) {
                nodes[i].key = v[i] - n;
                nodes[i].mark = i & 1;
                nodes[i].next = i < 5 ? nodes + i + 1 : NULL;
            }
            for (struct @node *at = first; at; at = at->next) {
                $ask
                note(a + at->mark);
                $after
            }""",
        choose={
            "ask": asking("at->key"),
            "after": [
                *WORK,
                *["at->mark = a;", "at->key = 0;", "if (at->next) at->next->key = a & 3;"],
                *["if (a == 3) at->next = NULL;", "nodes[3].next = NULL;", "nodes[4].key = 0;"],
            ],
        },
    ),
    Scenario(
        "ahead-behind-a-flag",
        **GETTERS,
        body="$first\nnote(a);\n$between\nif ($flag) $second\nnote(b);",
        choose={
            "first": ["get(eid, &a, n);", "a = w_fresh();", "@shift(eid, n);", "put(eid, 1, n);"],
            "between": ["", "", "$work", "c = 0;", "if ($test) $leave", "@shift(eid, 2);"],
            "flag": ["c && n > 1", "c && a > 2", "c && $test", "c"],
            "second": ["b = w_get($value);", "@inverse(eid, &b, c);", "@pair(eid, a, &b, u);"],
        },
    ),
    Scenario(
        "count-allocate-fill",
        calls="""
            $counter @count(int key);
            void @list(int key, [out, count=length] int *xs, $counter length);
            void @grow(void);""",
        callee="""
            static int @extra;
            $counter @count(int key) { return key == 5 ? 1100 : key + @extra; }
            void @list(int key, int *xs, $counter length) {
                for (int i = 0; i < (int)length; i++)
                    xs[i] = 100 / (key + 1) + i + @extra;
            }
            void @grow(void) { @extra = (@extra + 1) % 3; }""",
        body="""
            $counter length = 0;
            a = n;
            @count(eid, &length, a);
            $check
            $allocate
            xs[0] = xs[length / 2] = -1;
            $between
            $fill
            note(xs[0] + 3 * xs[length / 2]);
            $release""",
        choose={
            "counter": ["int", "size_t", "unsigned short"],
            "check": ["", "if (!length) $leave", "if (length > 3) $leave", "note(length);"],
            "allocate release": [
                ("int xs[length + 1];", ""),
                (
                    "int *xs = (int *)malloc((length + 1) * sizeof *xs);\nif (!xs) abort();",
                    "free(xs);",
                ),
            ],
            "between": [
                "",
                "",
                "",
                "note(1);",
                "a++;",
                "@grow(eid);",
                "length /= 2;",
                "a = g & 3;",
            ],
            "fill": [
                "@list(eid, a, xs, length);",
                "s = @list(eid, a, xs, length + 1);",
                "if (length > 1) @list(eid, n, xs + 1, length - 1);",
            ],
        },
    ),
]
