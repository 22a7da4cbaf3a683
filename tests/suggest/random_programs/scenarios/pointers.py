"""Getters and writers that meet, or do not meet, somewhere in the enclave's heap."""

from random_programs.scenario import Scenario
from random_programs.scenarios.caches import QUESTIONS

SCENARIOS = [
    Scenario(
        "writer-of-a-field",
        needs=("host",),
        calls="void @open(void);\nint @read(int key);\nvoid @write(int key, int x);",
        callee="""
            struct @row { char name[8]; int before, value, parts[2]; int *own; };
            static struct @row *@rows, *@alias, @spare;
            static void *@allocate(size_t size) { return calloc(1, size); }
            void @open(void) {
                if (@rows) return;
                @rows = (struct @row *)@allocate(64 * sizeof *@rows);
                @alias = @rows;
                for (int i = 0; i < 64; i++) @rows[i].own = &@rows[i].value;
            }
            int @read(int key) {
                if (key < 0 || key > 60) return 0;
                return $reading;
            }
            void @write(int key, int x) {
                if (key < 1 || key > 60) return;
                $writing
            }""",
        body="@open(eid);\nnote(0);\n$questions",
        choose={
            **QUESTIONS,
            "change": [f"@write(eid, {key}, n + 1);" for key in ("1", "2", "n", "n + 1")],
            "reading": [
                "@rows[key].value",
                "*@rows[key].own",
                "@rows[key].value + @rows[key + 1].value",
                "@rows[key].parts[key & 1] + @rows[key].value",
                "(@rows + key)[1].value",
            ],
            "writing": [
                "@rows[key].value += x;",
                "@rows[key].before += x;",
                "@alias[key].value += x;",
                "(@rows - 1)[key].value += x;",
                "(&@rows[key])[-1].value += x;",
                "(&@rows[key])[1 - key].value += x;",
                "*@rows[key].own += x;",
                "@rows[key].parts[x & 1] += x;",
                "for (struct @row *it = @rows; it < @rows + 64; it++) it->value += x;",
                "memset(&@rows[key].before, x, 2 * sizeof x);",
                "memset(@rows[key].name, x, sizeof @rows->name);",
                "@spare = @rows[key]; *@spare.own += x;",
                "@spare = @rows[key]; @spare.value += x; @rows[key - 1] = @spare;",
                "((char *)@rows)[key * sizeof *@rows + 12] += (char)x;",
                "int *at = @rows[key].parts; ((struct @row *)((char *)at - 16))->value += x;",
                "uintptr_t at = (uintptr_t)&@rows[key]; *(int *)(at + 12) += x;",
                "int *at; memcpy(&at, &@rows[key].own, sizeof at); *at += x;",
                "void *more = realloc(@rows, 64 * sizeof *@rows);"
                " @rows = @alias = (struct @row *)more;"
                " for (int i = 0; i < 64; i++) *(@rows[i].own = &@rows[i].value) += x;",
            ],
        },
    ),
    Scenario(
        "writer-of-a-list",
        needs=("host",),
        calls="int @read(int key);\nvoid @write(int x);",
        callee="""
            struct @link { struct @link *next; };
            struct @entry { $members };
            static struct { long size, spare[2]; struct @link head; } @list;
            static struct @link *@head(void) {
                if (!@list.head.next) abort();
                return &@list.head;
            }
            static struct @entry *@entry_at(struct @link *at) {
                return (struct @entry *)((char *)at - __builtin_offsetof(struct @entry, link));
            }
            int @read(int key) {
                int sum = key;
                if (!@list.size) return sum;
                for (struct @link *at = @head()->next; at != @head(); at = at->next)
                    sum += @entry_at(at)->value;
                return sum;
            }
            void @write(int x) {
                struct @entry *entry = (struct @entry *)calloc(1, sizeof *entry);
                entry->link.next = @list.size++ ? @list.head.next : &@list.head;
                @list.head.next = &entry->link;
                for (struct @link *at = @head()->next; at != @head(); at = at->next)
                    ((struct @entry *)((char *)at - __builtin_offsetof(struct @entry, link)))
                        ->value += x;
            }""",
        body="$questions",
        choose={
            **QUESTIONS,
            "change": ["@write(eid, n + 1);"],
            "members": ["struct @link link; int value;", "int value; struct @link link;"],
        },
    ),
    Scenario(
        "writer-by-a-handle",
        needs=("host", "addresses"),
        calls="$kind @lend(void);\nint @read(int key);\nvoid @write($declared at, int x);",
        callee="""
            static int *@cell;
            $kind @lend(void) { if (!@cell) @cell = (int *)calloc(1, 4); return ($kind)@cell; }
            int @read(int key) { return @cell ? *@cell + key : 0; }
            void @write($kind at, int x) { *(int *)at += x; }""",
        body="$kind handle = 0;\n@lend(eid, &handle);\nnote(0);\n$questions",
        choose={
            **QUESTIONS,
            "change": ["@write(eid, handle, n + 1);"],
            "declared kind": [("uint64_t", "uint64_t"), ("[user_check] int *", "int *")],
        },
    ),
    Scenario(
        "writer-of-an-object",
        needs=("host", "c++ callee"),
        calls="int @read(int key);\nvoid @write(int x);",
        callee="""
            struct @Shape { int size = 1; virtual void grow(int x) {} };
            struct @Square : @Shape { void grow(int x) override { size += x; } };
            static @Shape *@shapes[2];
            int @read(int key) { return @shapes[1] ? @shapes[1]->size + key : 0; }
            static struct @Start { @Start() { @shapes[0] = new @Shape; @shapes[1] = new @Square; } }
                @start;
            void @write(int x) { $writing }""",
        body="$questions",
        choose={
            **QUESTIONS,
            "change": ["@write(eid, n + 1);"],
            "writing": [
                "for (@Shape *each : @shapes) each->grow(x);",
                "@shapes[0]->grow(x);",
                "auto member = &@Shape::size; @shapes[1]->*member += x;",
                "auto method = &@Shape::grow; (@shapes[1]->*method)(x);",
                "try { throw @shapes[1]; } catch (@Shape *thrown) { thrown->size += x; }",
            ],
        },
    ),
    Scenario(
        "argument-that-is-followed",
        needs=("host", "addresses"),
        calls="int @peek([user_check] int *at);\nvoid @poke([user_check] int *at, int x);",
        callee="""
            int @peek(int *at) { return *at; }
            void @poke(int *at, int x) { *at += x; }""",
        caller="static int @one, @other;",
        body="""
            int *chosen = n & 1 ? &@one : &@other;
            @poke(eid, $first, n);
            $between
            @peek(eid, &a, $second);
            note(a + b + @one + @other + *chosen);""",
        choose={
            "first": ["&@one", "&@other", "chosen"],
            "second": ["&@one", "&@other", "chosen"],
            "between": ["@one += 3;", "b = @one;", "*chosen += 3;", "b = *chosen;"],
        },
    ),
]
