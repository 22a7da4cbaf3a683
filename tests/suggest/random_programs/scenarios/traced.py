"""Calls that run often with output between them, which a trace may make lazy or prefetch for."""

from random_programs.scenario import Scenario

OFTEN = "for (int i = 0; i < 12; i++) {{\n{}\n}}"
NEEDS = ("host", "traced")
LIST = """
    struct @node { struct @node *next; int key, value; int *extra; };
    static struct @node *@head;
    static int @cells[4], @other;
    static struct @node *@find(int key) {
        struct @node *each = @head;
        while (each && each->key != key)
            each = each->next;
        return each;
    }
    static struct @node *@insert(int key) {
        struct @node *made = (struct @node *)calloc(1, sizeof *made);
        if (!made)
            abort();
        made->key = key;
        made->next = @head;
        return @head = made;
    }
    static void @drop_first(void) {
        struct @node *old = @head;
        @head = old->next;
        free(old);
    }"""
# Keys from 0 to 2 are there. The host asks only for those.
FILL = "@fill(eid, NULL);\nnote(0);\n"
FILLER = "int @fill(void) { for (int k = 0; k < 3; k++) @insert(k)->extra = &@other; return 1; }"

SCENARIOS = [
    Scenario(
        "lazy",
        needs=NEEDS,
        calls="$result @set(int x);\nint @get(void);",
        callee="static int @state;\n$result @set(int x) { $setting }\n"
        "int @get(void) { return @state; }",
        body=OFTEN.format("$call\nnote(a);\n$between"),
        choose={
            "result setting call": [
                ("void", "@state = @state % 1000 * 3 + x;", "@set(eid, i + n);"),
                ("void", "@state += x; note(x);", "note(@set(eid, i));"),
                ("void", "@state += x; print_for_enclave(x);", "@set(eid, i);"),
                ("int", "@state += x; return 0;", "a = 7; @set(eid, &a, i);"),
                ("int", "@state += x; return x > 9;", "@set(eid, &a, i);"),
                ("int", "if (x > 9) return -1; @state += x; return 0;", "@set(eid, &a, i);"),
            ],
            "between": [
                "",
                "@get(eid, &a);\nnote(a);",
                "@get(eid, &a);\nnote(a);\n@get(eid, &a);\nnote(a);",
                "if (i % 5 == n) {\n@get(eid, &a);\nnote(a);\n}",
            ],
        },
    ),
    Scenario(
        "lazy-pointer",
        needs=(*NEEDS, "addresses"),
        calls="void @take([$how] const int *x);",
        callee="static const int *@kept;\nvoid @take(const int *x) { $taking }",
        body="static int @cell;\n" + OFTEN.format("@cell = i;\n@take(eid, &@cell);\nnote(i);"),
        choose={
            "how taking": [
                ("in", "(void)@kept; record(*x);"),
                ("user_check", "(void)@kept; record(*x);"),
                ("user_check", "record(x == @kept); @kept = x;"),
                ("user_check", "if (@kept) record(*@kept); @kept = x;"),
            ]
        },
    ),
    Scenario(
        "prefetch",
        needs=NEEDS,
        calls="int @fill(void);\nint @change(int key, int x);\nint @ask(int key);",
        callee=f"{LIST}\n{FILLER}\n"
        "int @change(int key, int x) { (void)@drop_first; (void)@cells; $changing }\n"
        "int @ask(int key) { $asking }",
        body=FILL
        + OFTEN.format(
            "@change(eid, &a, i == 7 ? $stray : i % 3, i);\nnote(a);\n"
            "@ask(eid, &a, i % 3);\nnote(a);"
        ),
        choose={
            "stray changing": [
                ("1", "return @find(key)->value += x;"),
                ("1", "return @cells[key] += x;"),
                ("1 << 28", "struct @node *it = @find(key); return it ? it->value += x : -1;"),
                (
                    "1 << 28",
                    "struct @node *it = @find(key); if (!it) return -1; return ++it->value;",
                ),
                ("1 << 28", "if (key < 4) @cells[key] += x; return x;"),
                ("1 << 28", "if (x == 7) return -1; return @cells[key] = ++@find(key)->value;"),
                ("1 << 28", "key &= 1; return @cells[key] = ++@find(key)->value;"),
                ("9", "if (x == 7) @insert(key); return ++@find(key)->value;"),
                (
                    "9",
                    "if (x == 7) @insert(key); int it = ++@find(key)->value; "
                    "if (x == 7) @drop_first(); return it;",
                ),
            ],
            "asking": [
                "return @find(key)->value;",
                "struct @node *it = @find(key); return it ? it->value : -1;",
                "struct @node *it = @find(key); return it->value + *it->extra;",
                "return @cells[key];",
                "return key >= 0 && key < 4 ? @cells[key] : -1;",
                "return @find(key)->value + @cells[key];",
            ],
        },
    ),
]
