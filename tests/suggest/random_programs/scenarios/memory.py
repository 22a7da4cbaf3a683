"""Two names for one place, and buffers."""

from random_programs.scenario import Scenario

PARTS = ["$array + ($digit & 3)", "&$array[n / 2]", "$array"]

SCENARIOS = [
    Scenario(
        "read-by-address",
        caller="static int @total(const int *xs) { return xs[0] + 2 * xs[1]; }",
        body="""
            int got[2] = {0}, zero[2] = {0};
            $fill
            $use
            note(got[0]);""",
        choose={
            "fill": ["fill(eid, got, 2);", "peek(eid, &got[1]);", "fresh(eid, got);"],
            "use": [
                "if (memcmp(got, zero, sizeof got) == 0) put(eid, 1, 99);",
                "put(eid, 2, @total(got));",
                "int first = @total(got);\nfill(eid, got, 2);\nnote(first);",
                "memcpy(zero, got, sizeof got);\nput(eid, zero[0], zero[1]);",
            ],
        },
    ),
    Scenario(
        "pointer-to-local",
        caller="""
            static int *@kept;
            static int *@same(int *x) { return x; }
            static void @set(int *x, int to) { *x = to; }""",
        body="""
            int x = 1, y = 2;
            $point
            $first
            $between
            put(eid, x, $alias);
            note(x + 10 * y);""",
        choose={
            "point alias": [
                ("int *r = &x;", "*r"),
                ("int *r = n > 2 ? &x : &y;", "*r"),
                ("int *r = @same(&x);", "r[0]"),
                ("int *r = &x, **rr = &r;", "**rr"),
                ("@kept = &x;", "*@kept"),
                ("struct { int *to; } box = {&x};", "*box.to"),
                ("uintptr_t bits = (uintptr_t)&x;", "*(int *)bits"),
                ("unsigned char *bytes = (unsigned char *)&x;", "bytes[0]"),
            ],
            "first": ["fresh(eid, &x);", "bump(eid, &x);", "put(eid, x, y);", "x = w_fresh();"],
            "between": ["", "$alias += 3;", "y = $alias;", "@set(&x, n);", "x++;"],
        },
    ),
    Scenario(
        "aliased-parameters",
        caller="$linkage void @both(int *x, int *y, int n) {\n$calls\n}",
        body="@both(&$place, &$place, n);\n@both(v, v + $offset, n);",
        choose={
            "linkage": ["static", "extern"],
            "offset": ["0", "1"],
            "calls": [
                "fresh(eid, x);\nput(eid, *y, n);",
                "bump(eid, x);\nbump(eid, y);",
                "put(eid, *x, 1);\n*y = n + 7;\nput(eid, *x, 2);",
                "fresh(eid, x);\n*y = 40;\nadd(eid, y, *x, g);",
                "for (int i = 0; i < n; i++) add(eid, x, *y, i);",
            ],
        },
    ),
    Scenario(
        "union",
        caller="union @either { struct { int x; } one; struct { int x, y; } two; };",
        body="""
            union @either w;
            w.two.x = w.two.y = 1;
            $first
            $between
            put(eid, $read, n);
            note(w.one.x);""",
        choose={
            "first": ["fresh(eid, &w.two.x);", "bump(eid, &w.two.x);", "put(eid, w.one.x, 1);"],
            "between": ["", "w.one.x = n + 4;", "w.two.x = 6;"],
            "read": ["w.one.x", "w.two.x"],
        },
    ),
    Scenario(
        "struct",
        calls="""
            struct pair @swap(struct pair given);
            void @grow([in, out] struct pair *it);""",
        callee="""
            struct pair @swap(struct pair given) {
                struct pair other = {given.y, given.x + 1};
                record(given.x);
                return other;
            }
            void @grow(struct pair *it) { record(it->x++); it->y += 2; }""",
        body="""
            struct pair one = {n, 2}, two = {3, 4};
            $first
            $between
            $second
            show(one.x, one.y, two.x, two.y, 0, 0, 0);""",
        choose={
            "first": ["@swap(eid, &one, two);", "@grow(eid, &one);", "fresh(eid, &one.y);"],
            "between": ["", "two = one;", "one.x = 9;", "memset(&one, 0, sizeof one);"],
            "second": ["@swap(eid, &two, one);", "@grow(eid, &two);", "put(eid, one.x, two.y);"],
        },
    ),
    Scenario(
        "overlapping-buffers",
        body="$first\n$gap\n$second",
        choose={
            "first": ["fill(eid, $part, $size);", "shift(eid, $part, $other, $size);"],
            "second": [
                "sum(eid, &$place, $other, $size);",
                "shift(eid, $other, $part, $size);",
                "bump(eid, &v[2]);",
                "fill(eid, $other, 1);",
            ],
            "part": PARTS,
            "other": PARTS,
            "size": ["n", "$digit % 5", "2"],
        },
    ),
    Scenario(
        "null-and-empty-buffers",
        body="""
            int *r = n > 2 ? v : NULL;
            $first
            $second""",
        choose={
            "first": ["fresh(eid, &a);", "fresh(eid, r);", "get(eid, NULL, n);", "peek(eid, r);"],
            "second": [
                "sum(eid, &b, r, 2);",
                "sum(eid, &b, v, 0);",
                "bump(eid, NULL);",
                "if (r) put(eid, *r, a);",
                "if (r && a > 0) add(eid, r, r[1], 2);",
                "if (a > 1000) put(eid, *r, 1);",
            ],
        },
    ),
    Scenario(
        "size-from-a-call",
        body="""
            int count = 0;
            fresh(eid, &count);
            $use""",
        choose={
            "use": [
                "fill(eid, u, (size_t)count % 8);",
                "if (count < 8) sum(eid, &a, v, count);",
                "put(eid, v[count % 8], 1);",
                "add(eid, &u[count & 7], n, 1);",
            ]
        },
    ),
    Scenario(
        "strings",
        body="""
            char text[12] = "abcdefg";
            $first
            $between
            $second
            note_text(text);""",
        choose={
            "first": ["shout(eid, text);", "measure(eid, &a, text);", 'measure(eid, &a, "x\\"y");'],
            "between": ["", "text[n] = 0;", 'strcat(text, "z");', "b = (int)strlen(text);"],
            "second": [
                "measure(eid, &c, text + n);",
                "shout(eid, text);",
                "measure(eid, &c, n ? text : NULL);",
                "put(eid, text[0], b);",
            ],
        },
    ),
    Scenario(
        "short-lived-buffer",
        body="""
            int *heap = (int *)calloc(4, sizeof *heap);
            $calls
            free(heap);""",
        choose={
            "calls": [
                "fill(eid, heap, 4);\nsum(eid, &a, heap, 4);",
                "sum(eid, &a, heap, 4);\nfree(heap);\nheap = NULL;\nsum(eid, &b, heap, 4);",
                "put(eid, 1, n);\n{\nint inner[2] = {n, 8};\nsum(eid, &a, inner, 2);\n}",
                "int *r = heap;\nfresh(eid, r++);\nfresh(eid, r++);\nnote(heap[0] - 2 * heap[1]);",
            ]
        },
    ),
]
