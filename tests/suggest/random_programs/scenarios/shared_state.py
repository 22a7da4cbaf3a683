"""The other side reads or writes the caller's state while a call runs."""

from random_programs.scenario import Scenario

# `$state` is a place of the caller's. Each call of @touch reads it, and then changes it.
USES = [
    "@touch(eid, 1);\n$state = 20 + n;\n@touch(eid, 2);",
    "put(eid, 1, n);\n$state = 20 + n;\n@touch(eid, 2);",
    "@touch(eid, 1);\nput(eid, 2, $state);",
    "@touch(eid, n);\nif ($state > 3) put(eid, 2, 9);",
    "@touch(eid, 1);\na = $state;\n@touch(eid, 2);",
    "fresh(eid, &$state);\n@touch(eid, 2);",
    "for (int i = 0; i < 4; i++) @touch(eid, $state % 5);",
    "for (int i = 0; i < 6 - $state; i++) @touch(eid, 1);",
]

SCENARIOS = [
    Scenario(
        "call-back-reaches-state",
        calls="void @touch(int x);",
        calls_back="void @on_touch(int x);",
        callee="void @touch(int x) { @on_touch(eid, x); }",
        caller="""
            static int @global, *@context = &@global;
            void @on_touch(int x) { record(*@context); *@context += x + 1; }""",
        body="""
            int local = 0;
            struct pair *heap = (struct pair *)calloc(1, sizeof *heap);
            @context = &$state;
            $uses
            note($state);
            free(heap);""",
        choose={"state": ["@global", "local", "heap->y"], "uses": USES},
    ),
    Scenario(
        "call-back-writes-an-array",
        calls="void @touch(int x);",
        calls_back="void @on_touch(int x);",
        callee="void @touch(int x) { record(x); @on_touch(eid, x); }",
        caller="""
            static int *@items, @turn;
            void @on_touch(int x) { @items[++@turn] = x + 11; }
            static void @all(const int *items, int n) {
                for (int i = 0; i < n; i++) @touch(eid, items[i]);
            }""",
        body="@items = v;\n$loop",
        choose={"loop": ["@all(v, n);", "for (int i = 0; i < n; i++) @touch(eid, v[i]);"]},
    ),
    Scenario(
        "context-comes-back",
        needs=("addresses",),
        calls="void @relay($declared context, int x);",
        calls_back="void @on_relay($declared context, int x);",
        callee="void @relay($kind context, int x) { @on_relay(eid, context, x); }",
        caller="void @on_relay($kind context, int x) { record(*(int *)context += x); }",
        body="""
            int local = 1;
            $kind context = ($kind)&local;
            @relay(eid, context, 2);
            $next
            note(local);""",
        choose={
            "declared kind": [("uint64_t", "uint64_t"), ("[user_check] void *", "void *")],
            "next": ["put(eid, 1, local);", "local = n;\n@relay(eid, context, 3);"],
        },
    ),
    Scenario(
        "kept-host-address",
        needs=("host", "addresses"),
        calls="void @keep($declared at);\nvoid @touch(int x);",
        callee="""
            static $kind @at;
            void @keep($kind at) { @at = at; }
            void @touch(int x) { record(*(int *)@at); *(int *)@at += x + 1; }""",
        caller="static int @global;",
        body="""
            int local = 0;
            @keep(eid, ($kind)&$state);
            $pause
            $uses
            note($state);""",
        choose={
            "declared kind": [("uint64_t", "uint64_t"), ("[user_check] int *", "int *")],
            "state": ["local", "@global"],
            "pause": ["", "note(0);"],
            "uses": USES,
        },
    ),
    Scenario(
        "passed-host-address",
        needs=("host", "addresses"),
        calls="void @poke($declared at, int x);",
        callee="void @poke($kind at, int x) { record(*(int *)at); *(int *)at += x; }",
        body="$calls",
        choose={
            "declared kind": [
                ("uint64_t", "uint64_t"),
                ("size_t", "size_t"),
                ("[user_check] int *", "int *"),
            ],
            "calls": [
                "@poke(eid, ($kind)&a, 4);\nput(eid, 1, a);",
                "fresh(eid, &a);\n@poke(eid, ($kind)&a, 4);",
                "$kind at = ($kind)&b;\n@poke(eid, at, 4);\nb = n;\n@poke(eid, at, 5);",
                "$kind at = ($kind)&v[2];\nfor (int i = 0; i < 4; i++) @poke(eid, at, v[i]);",
            ],
        },
    ),
    Scenario(
        "ecalls-inside-an-ocall",
        needs=("host", "allow"),
        calls="void @enter(int x);",
        calls_back="void @inside(int n) allow($allowed);",
        callee="void @enter(int x) { record(x); @inside(eid, x); }",
        caller="""
            static void @work(int n) {
                $locals
                $calls
                $show
            }
            void @inside(int n) { @work(n); }""",
        body="$also\n@enter(eid, n);",
        choose={
            "allowed": ["put, get, add, fresh", "put, get, add, fresh", "put"],
            "calls": [
                "$harmless",
                "s = put(eid, 1, n);\nb = put(eid, 2, 20);",
                "s = fresh(eid, &a);\nb = put(eid, a, 20);",
            ],
            "also": ["", "@work(1);"],
        },
    ),
    Scenario(
        "ecalls-inside-the-programs-ocall",
        needs=("enclave",),
        calls="int @serve(int x);",
        calls_back="int @ask(int x);",
        caller="int @ask(int x) { return g += x; }",
        callee="""
            int @serve(int x) {
                int first = 0, second = 0;
                sgx_status_t one = @ask(eid, &first, x);
                sgx_status_t two = @ask(eid, &second, first);
                show(first, second, one, two, 0, 0, 0);
                return second % 1000;
            }""",
        body="@serve(eid, &a, n);\n$call",
    ),
    Scenario(
        "errno-from-an-ocall",
        needs=("enclave",),
        calls="int @fail(int code) propagate_errno;\nint @fail_quietly(int code);",
        callee="""
            int @fail(int code) { errno = code; return -1; }
            int @fail_quietly(int code) { int kept = errno; record(code); errno = kept; return -1; }
            """,
        body="errno = 0;\n$calls\nnote(errno);",
        choose={
            "calls": [
                "@fail(eid, &a, n + 1);\nb = errno;\n@fail(eid, &c, 9);",
                "@fail(eid, &a, n + 1);\n@fail_quietly(eid, &c, errno);",
                "@fail(eid, &a, n);\nif (errno == 0) @fail(eid, &c, 9);",
                "@fail(eid, &a, n + 1);\nerrno = 0;\n@fail_quietly(eid, &c, 9);",
                "for (int i = 0; i < n; i++) @fail(eid, &u[i], v[i] & 7);",
            ]
        },
    ),
    Scenario(
        "output-between-calls",
        body="emit(eid, $value);\n$between\nemit(eid, $value);",
        choose={"between": ["note(n);", 'note_text("between");', "if (n > 2) note(a);"]},
    ),
]
