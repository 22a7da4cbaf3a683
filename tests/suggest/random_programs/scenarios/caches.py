"""Getters that are asked again, and what changes their answer meanwhile."""

from random_programs.scenario import Scenario

ASK = "@read(eid, &a, $key);\nnote(a);"
ASK_OFTEN = f"for (int i = 0; i < 20; i++) {{\n{ASK}\n}}"
# `$change` stands between questions that a cache would answer.
QUESTIONS = {
    "questions": [
        f"{ASK_OFTEN}\n$change\nnote(0);\n{ASK_OFTEN}",
        f"for (int round = 0; round < 3; round++) {{\n{ASK_OFTEN}\n$change\n}}",
        f"{ASK}\n{ASK}\n$change\nnote(0);\n{ASK}\n{ASK}",
    ],
    "key": ["1", "n"],
}


def hidden_writer(name, writers, needs=()):
    """Each of `writers` is some definitions, and a statement that changes @state through them."""
    return Scenario(
        name,
        needs=("host", *needs),
        calls="int @read(int key);\nvoid @write(int x);",
        callee="""
            static int @state;
            $helpers
            int @read(int key) { return @state + key; }
            void @write(int x) { $writing }""",
        body="$questions",
        choose={**QUESTIONS, "change": ["@write(eid, n + 1);"], "helpers writing": writers},
    )


SCENARIOS = [
    hidden_writer(
        "writer",
        [
            ("", "@state += x;"),
            ("", "memcpy(&@state, &x, sizeof x);"),
            ("", "__atomic_fetch_add(&@state, x, __ATOMIC_SEQ_CST);"),
            ("static int *@alias = &@state;", "*@alias += x;"),
            ("static int *@find(void) { return &@state; }", "*@find() += x;"),
            ("static void @raise(int *it) { ++*it; }", "@raise(&@state);"),
            ("", "uintptr_t at = (uintptr_t)&@state; *(int *)at += x;"),
            (
                "static void @done(int *x) { @state += *x; }",
                "int held __attribute__((cleanup(@done))) = x;",
            ),
        ],
    ),
    hidden_writer(
        "implicit-writer",
        [
            ("struct @Commit { ~@Commit() { @state++; } };", "@Commit{};"),
            ("struct @Commit { ~@Commit() { @state++; } };", "delete new @Commit;"),
            ("struct @Tag { int id = ++@state; };", "@Tag tag;"),
            ("struct @Sum { void operator+=(int x) { @state += x; } };", "@Sum sum; sum += x;"),
            ("static void @make(int = ++@state) {}", "@make();"),
            ("static int &@alias = @state;", "@alias += x;"),
            ("", "[x] { @state += x; }();"),
            ("", "try { throw x; } catch (int thrown) { @state += thrown; }"),
        ],
        needs=("c++ callee",),
    ),
    hidden_writer(
        "indirect-writer",
        [
            (
                "static void @raise(int x) { @state += x; }\n"
                "static void (*@table[])(int) = {@raise, @raise};",
                "@table[x & 1](x);",
            ),
            (
                "static int @order(const void *x, const void *y) { @state++; return x == y; }",
                "int one = 1; if (bsearch(&x, &one, 1, sizeof one, @order)) record(x);",
            ),
        ],
        needs=("callbacks",),
    ),
    Scenario(
        "getter-with-effects",
        needs=("host",),
        calls="int @read(int key);",
        callee="static int @asked;\nint @read(int key) { $answer }",
        body="$questions",
        choose={
            **QUESTIONS,
            "change": [""],
            "answer": [
                "return key * 3;",
                "return key + @asked++;",
                "static int turn; return key + turn++;",
                "record(key); return key;",
                "int *it = &@asked; return ++*it;",
            ],
        },
    ),
    Scenario(
        "getter-asks-the-host",
        needs=("host",),
        calls="int @read(int key);",
        calls_back="int @setting(void);",
        callee="int @read(int key) { int x = 0; @setting(eid, &x); return x + key; }",
        caller="static int @state;\nint @setting(void) { return @state; }",
        body="$questions",
        choose={**QUESTIONS, "change": ["@state += 2;"]},
    ),
    Scenario(
        "getter-reads-host-memory",
        needs=("host", "addresses"),
        calls="int @read(int key);\nvoid @keep($declared at);",
        callee="""
            static $kind @at;
            void @keep($kind at) { @at = at; }
            int @read(int key) { $answer }""",
        body="@keep(eid, ($kind)&e);\nnote(0);\n$questions",
        choose={
            **QUESTIONS,
            "change": ["e += 2;"],
            "declared kind": [("uint64_t", "uint64_t"), ("[user_check] int *", "int *")],
            "answer": [
                "return *(int *)@at + key;",
                "int x; memcpy(&x, (void *)@at, sizeof x); return x + key;",
            ],
        },
    ),
    Scenario(
        "getter-inside-its-writer",
        needs=("host", "allow"),
        calls="int @read(int key);\nvoid @write(int x);",
        calls_back="void @halfway(int n) allow(@read);",
        callee="""
            static int @state;
            int @read(int key) { return @state + key; }
            void @write(int x) { @state++; @halfway(eid, x); @state++; }""",
        caller=f"void @halfway(int n) {{\nint a = 0;\n{ASK_OFTEN}\n}}",
        body="$questions",
        choose={**QUESTIONS, "change": ["@write(eid, n);"]},
    ),
    Scenario(
        "writer-in-a-bundle",
        needs=("host", "bundles"),
        calls="int @read(int key);\n[bundle] void @write(int x);",
        bundles="bundle void @write_twice(int x) { @write(x); @write(1); };",
        callee="""
            static int @state;
            int @read(int key) { return @state + key; }
            void @write(int x) { @state += x; }""",
        body="$questions",
        choose={**QUESTIONS, "change": ["@write_twice(eid, n);"]},
    ),
    Scenario(
        "getter-with-buffers",
        needs=("host",),
        calls="void @look([in, count=2] const int *key, [out] int *answer);\nvoid @write(int x);",
        callee="""
            static int *@cell;
            void @look(const int *key, int *answer) { if (@cell) *answer = *@cell + key[1]; }
            void @write(int x) { if (!@cell) @cell = (int *)malloc(sizeof x); *@cell = x; }""",
        body="""
            for (int i = 0; i < 30; i++) {
                @look(eid, v, &a);
                note(a);
                if (i == 10) @write(eid, n + 1);
                if (i == 20) v[1]++;
            }""",
    ),
]
