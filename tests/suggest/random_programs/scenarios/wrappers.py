"""Calls behind functions, macros and pointers."""

from random_programs.scenario import Scenario

SCENARIOS = [
    Scenario(
        "wrapper",
        caller="""
            static int @count, @ready;
            static int @ask(int key, int more) {
                int r = -5;
                $inside
                return r;
            }""",
        body="$uses\nnote(@count);",
        choose={
            "inside": [
                "add(eid, &r, more, key);",
                "if (add(eid, &r, key, more) != SGX_SUCCESS) { note(-1); return -1; }",
                "@count++;\nadd(eid, &r, key, @count);",
                "add(eid, &r, key, more);\n@count += r;",
                "add(eid, &r, key, more);\nr = r / 2 + g++;",
                "key = (unsigned char)(key - 4);\nadd(eid, &r, key, more);",
                "if (key < 2) return 0;\nadd(eid, &r, key, more);",
                "static int turn;\nadd(eid, &r, key, turn++);",
                "add(eid, &r, key, more);\nnote(r);",
                "if (!@ready) { @ready = 1; put(eid, 1, 50); }\nget(eid, &r, 1);",
                "if (!@ready) { @ready = 1; g = 30; }\nadd(eid, &r, key, g);",
            ],
            "uses": [
                "a = @ask(n, $value);\n$gap\nb = @ask(a, @count);",
                "$call\nb = @ask($value, $value);",
                "b = @ask($value, 1);\n$call",
                "if (@ask(n, 1) & 1) c = @ask(g, 2);",
                "for (int i = 0; i < n; i++) u[i] = @ask(v[i], i);",
            ],
        },
    ),
    Scenario(
        "lazy-enclave",
        needs=("host",),
        caller="""
            static sgx_enclave_id_t @id;
            static void @open(void) { if (!@id) @id = start_enclave(); }
            static void @store(int key, int value) { @open(); put(@id, key, value); }
            static int @load(int key) { int r = -1; @open(); get(@id, &r, key); return r; }""",
        body="$first\n@store(n, 41);\nb = @load(n);",
        choose={"first": ["", "s = put(@id, n, 3);", "put(eid, n, 3);", "a = @load(1);"]},
    ),
    Scenario(
        "wrapper-in-another-file",
        header="void @step(int key);\nint @run(int n);",
        caller="void @step(int key) { emit(eid, key); }",
        elsewhere="int @run(int n) {\nint x = n;\n$steps\nreturn x;\n}",
        body="a = @run(n);",
        choose={
            "steps": [
                "@step(1);\n@step(n);",
                "x = w_get(n);\nx = w_add(x, 2);",
                "x = w_fresh();\nif (x > 1) @step(x);",
                "for (int i = 0; i < n; i++) @step(i);",
            ]
        },
    ),
    # The enclave has a `puts` of its own that does nothing, as many ports do.
    Scenario(
        "library-name-on-both-sides",
        needs=("host",),
        header="void @step(int key);\nvoid @run(int n);",
        caller="void @step(int key) { emit(eid, key); }",
        elsewhere='void @run(int n) {\n@step(1);\nputs("between");\n@step(n);\n}',
        body="@run(n);",
    ),
    Scenario(
        "own-name-on-both-sides",
        header="int @adjust(int x);",
        elsewhere="int @adjust(int x) { g += 3; note(x); return x + g; }",
        callee="int @adjust(int x) { return x; }",
        body="emit(eid, g);\n$between\nemit(eid, g + a);",
        choose={"between": ["@adjust(n);", "a = @adjust(n);"]},
    ),
    Scenario(
        "checking-macro",
        caller="#define @CHECK(call) $definition",
        body="$uses",
        choose={
            "definition": [
                "do { if ((call) != SGX_SUCCESS) $leave } while (0)",
                "do { s = (call); if (s) { note_text(#call); $show return; } } while (0)",
                "do { s = (call); note_text(#call); } while (0)",
                "(last_text = #call, s = (call))",
                "do { if ((call) == SGX_SUCCESS) c++; } while (0)",
                "do { call; call; } while (0)",
            ],
            "uses": [
                "@CHECK(fresh(eid, &a));\n$gap\n@CHECK(put(eid, a, $value));",
                "@CHECK(put(eid, 1, n));\n@CHECK(sum_bytes(eid, &b, v, 4 + n % 2));",
                "for (int i = 0; i < n; i++) @CHECK(put(eid, i, v[i]));",
                "for (int i = 0; i < n; i++) @CHECK(sum_bytes(eid, &u[i], v, 2 * i));",
            ],
        },
    ),
    Scenario(
        "macro-arguments",
        caller="""
            #define @STORE(key, value) put(eid, key, (value) + (value))
            #define @CALL(function, ...) function(eid, __VA_ARGS__)
            #define @TWO(x) put(eid, 1, x); put(eid, 2, x)
            #define @NEXT (++c)""",
        body="$first\n$second",
        choose={
            "first": ["@STORE(n, a);", "@CALL(fresh, &a);", "if (n > 2) @TWO(b);"],
            "second": ["@STORE(@NEXT, a - 1);", "@CALL(put, a, @NEXT);", "@TWO(@NEXT);"],
        },
    ),
    Scenario(
        "function-pointer",
        needs=("callbacks",),
        header="extern void (*@action)(int);\nvoid @quiet(int x);\nvoid @redirect(int n);",
        caller="""
            static void @store(int x) { put(eid, x, 8); }
            void (*@action)(int) = @store;
            static void @replace(void (**it)(int)) { *it = @quiet; }""",
        elsewhere="""
            void @quiet(int x) { g += x + 1; }
            void @redirect(int n) { if (n > 2) @action = @quiet; }""",
        body="$change\n$uses",
        choose={
            "change": ["", "@redirect(n);", "if (n > 1) @replace(&@action);"],
            "uses": [
                "@action(1);\n@action(n);",
                "put(eid, 1, g);\n@action(n);\nput(eid, 2, g);",
                "for (int i = 0; i < n; i++) @action(i);",
            ],
        },
    ),
    Scenario(
        "callback",
        needs=("callbacks",),
        caller="""
            static void @visit(void *context) { *(int *)context += 4; }
            static void @apply(void (*action)(void *), void *context) { action(context); }
            static int @order(const void *x, const void *y) {
                return *(const int *)x - *(const int *)y;
            }""",
        body="fresh(eid, &v[0]);\n$between\nput(eid, v[0], v[1]);",
        choose={"between": ["@apply(@visit, v);", "qsort(v, 4, sizeof *v, @order);"]},
    ),
]
