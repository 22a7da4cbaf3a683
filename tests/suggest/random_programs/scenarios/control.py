"""Ways into and out of the middle of a run of calls."""

from random_programs.scenario import Scenario

SCENARIOS = [
    Scenario(
        "goto",
        body="int rounds = 0;\n$jumps",
        choose={
            "jumps": [
                "$call\nif ($condition) goto @out;\n$call\n@out:\n$call",
                "if (n > 2) goto @middle;\n$call\n@middle:\n$call\n$call",
                "$call\n@again:\n$call\nif (++rounds < n) goto @again;\n$call",
                "if (n > 2) goto @inside;\n"
                "for (; rounds < 4; rounds++) {\n@inside:\nput(eid, rounds, n);\n}",
            ]
        },
    ),
    Scenario(
        "switch",
        body="""
            $call
            switch ($selector) {
            case 0:
                $call
            case 1:
                $call
                $gap
                $call
                break;
            default:
                $call
            case 3:
                $call
            }
            $call""",
        choose={"selector": ["n", "n % 3", "w_fresh() & 3", "$place & 3"]},
    ),
    Scenario(
        "conditional-calls",
        body="$calls",
        choose={
            "calls": [
                "a = w_fresh() > n ? w_add(n, 1) : w_get(2);",
                "b = w_get(n) > 2 && w_fresh() > 1;",
                "c = w_get(n) || (a++, w_fresh());",
                "if (get(eid, &a, n) == SGX_SUCCESS && a > 2) s = put(eid, a, b++);",
                "if (w_fresh() > 3) $call else if (w_get(n) > 2) $call else $call",
                "if (n > 1) $call\n$call",
                "a = w_add(w_get(w_fresh()), n);",
                "$call\nb = (int)sizeof(put(eid, 1, 1));\n$call",
                "$call\n{\nint a = 7, n = b;\nput(eid, a, n);\n}",
            ]
        },
    ),
    Scenario(
        "exit-between-calls",
        needs=("host",),
        caller="static void @need(int fine) { if (!fine) finish(3); }",
        body="fresh(eid, &a);\n$exit\nput(eid, 1, 77);",
        choose={"exit": ["@need(n < 3);", "@need(a > n);", "if (a < n) finish(3);"]},
    ),
    Scenario(
        "longjmp-between-calls",
        needs=("host",),
        caller="""
            static jmp_buf @back;
            static void @need(int fine) { if (!fine) longjmp(@back, 1); }
            static void @steps(int n) {
                put(eid, 1, n);
                @need(n < 3);
                put(eid, 2, 77);
            }
            static void @attempt(int n) { if (!setjmp(@back)) @steps(n); }""",
        body="@attempt(n);",
    ),
    Scenario(
        "cleanup-attribute",
        caller="static void @release(int **it) { **it += 5; }",
        body="""
            {
                int *held __attribute__((cleanup(@release))) = &a;
                put(eid, 1, a);
            }
            put(eid, 2, a);""",
    ),
    Scenario(
        "recursion",
        caller="""
            static int @walk(int depth) {
                int x = 0;
                if (depth <= 0) return 0;
                fresh(eid, &x);
                $middle
                put(eid, depth, x);
                return x;
            }""",
        body="a = @walk(n);",
        choose={"middle": ["x += @walk(depth - 1);", "if (x & 1) return @walk(depth - 2);"]},
    ),
]
