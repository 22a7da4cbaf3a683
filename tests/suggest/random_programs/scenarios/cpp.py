"""Code that C++ runs without a call being written."""

from random_programs.scenario import Scenario

CPP = ("c++ caller",)

SCENARIOS = [
    Scenario(
        "operators",
        needs=CPP,
        caller="""
            struct @Counter {
                int last;
                int operator()() { return ++last; }
                int operator*() const { return last; }
                int &operator[](int) { return last; }
                void operator++() { last += 2; }
                @Counter &operator+=(int more) { last += more; return *this; }
                explicit operator int() { return last++; }
            };
            static void operator<<(@Counter &it, int x) { it.last = x; }""",
        body="@Counter it{n};\n$calls\nnote(it.last);",
        choose={
            "calls": [
                "put(eid, 1, $read);\n$change\nput(eid, 2, $read);",
                "fresh(eid, &it.last);\nput(eid, 2, $read);",
                "for (int i = 0; i < 4; i++) put(eid, i, $read);",
            ],
            "read": ["it.last", "*it", "it()", "it[0]", "int(it)"],
            "change": ["++it;", "it += 5;", "it << 9;", "it[1] = 7;", "it = @Counter{8};"],
        },
    ),
    Scenario(
        "references",
        needs=CPP,
        caller="""
            static void @raise(int &x) { x += 3; }
            static int &@pick(int &x, int &y, int n) { return n > 2 ? x : y; }
            static void @load(int &into, const int &key) { add(eid, &into, key, 1); }""",
        body="$bind\n$first\n$between\nput(eid, a, r);",
        choose={
            "bind": [
                "int &r = a;",
                "int &r = @pick(a, b, n);",
                "const int &r = a;",
                "int &r = *p;",
            ],
            "first": ["fresh(eid, &a);", "@load(a, r);", "put(eid, r, 1);", "bump(eid, &e);"],
            "between": ["", "@raise(a);", "@pick(a, e, n) = 6;", "@load(a, a);"],
        },
    ),
    Scenario(
        "default-arguments",
        needs=CPP,
        caller="""
            static int @ticket() { return ++g; }
            static int @plain(int x = @ticket()) { return x; }
            static void @store(int key, int value = @ticket()) { put(eid, key, value); }
            struct @Tagged { int tag = @ticket(); };""",
        body="$calls",
        choose={
            "calls": [
                "put(eid, 1, g);\n$hidden\nput(eid, 2, g);",
                "@store(1);\n@store(n);",
                "for (int i = 0; i < n; i++) @store(i);",
                "for (int i = 0; i < n; i++) put(eid, i, @plain());",
            ],
            "hidden": ["@plain();", "a = @plain();", "@Tagged tagged;", "@Tagged{};"],
        },
    ),
    Scenario(
        "destructors",
        needs=CPP,
        caller="""
            struct @Guard {
                int &x;
                @Guard(int &given) : x(given) { $enter }
                ~@Guard() { $exit }
            };""",
        body="$calls",
        choose={
            "enter": ["", "", "x++;", "put(eid, 3, x);"],
            "exit": ["x += 10;", "put(eid, 2, x);", "note(x);", "fresh(eid, &x); bump(eid, &x);"],
            "calls": [
                "{\n@Guard guard(a);\nemit(eid, a);\n}\nemit(eid, a);",
                "emit(eid, a);\n@Guard{a};\nemit(eid, a);",
                "emit(eid, a);\n{ @Guard guard(a); }\nemit(eid, a);",
                "emit(eid, @Guard(a).x);\nemit(eid, a);",
                "@Guard *guard = new @Guard(a);\nemit(eid, a);\ndelete guard;\nemit(eid, a);",
                "for (int i = 0; i < n; i++) {\n@Guard guard(a);\nput(eid, i, a);\n}",
                "@Guard guard(a);\nfresh(eid, &a);\nif (a > n) $leave\nput(eid, 2, 5);",
            ],
        },
    ),
    Scenario(
        "destructor-writes-a-global",
        needs=CPP,
        caller="""
            struct @Scope { ~@Scope() { g += 10; } };
            struct @Holder { @Scope member; };
            static int @take(const @Scope &) { return 1; }""",
        body="$calls",
        choose={
            "calls": [
                "{\n$kind scope;\nput(eid, 1, g);\n}\nput(eid, 2, g);",
                "put(eid, 1, g);\n{ $kind scope; }\nput(eid, 2, g);",
                "put(eid, 1, g);\n$kind{};\nput(eid, 2, g);",
                "put(eid, 1, @take({}));\nput(eid, 2, g);",
                "for (int i = 0; i < n; i++) put(eid, @take({}), g);",
            ],
            "kind": ["@Scope", "@Holder"],
        },
    ),
    Scenario(
        "copies-and-conversions",
        needs=CPP,
        caller="""
            struct @Number {
                int x;
                @Number(int given) : x(given) { g++; }
                @Number(const @Number &other) : x(other.x + 1) { g += 2; }
                operator int() const { return x + g; }
            };
            static void @store(@Number it) { put(eid, 1, it.x); }""",
        body="@Number it(n);\n$first\n$second",
        choose={
            "first": ["put(eid, 2, g);", "@store(it);", "fresh(eid, &it.x);"],
            "second": [
                "@store(it);",
                "@store(g);",
                "@Number copy = it;\nput(eid, copy.x, g);",
                "put(eid, 3, it);",
            ],
        },
    ),
    Scenario(
        "lambdas",
        needs=CPP,
        body="auto f = $closure;\n$calls",
        choose={
            "closure": [
                "[&] { return ++a; }",
                "[&a] { return a; }",
                "[a]() mutable { return ++a; }",
                "[=] { return ++*p; }",
                "[&] { fresh(eid, &b); put(eid, b, a); return b; }",
            ],
            "calls": [
                "fresh(eid, &a);\nput(eid, 1, f());",
                "put(eid, a, e);\nf();\nput(eid, a, e);",
                "for (int i = 0; i < n; i++) put(eid, i, f());",
                "for (int &x : v) add(eid, &x, f(), 1);",
            ],
        },
    ),
    Scenario(
        "exceptions",
        needs=CPP,
        caller="""
            static int @checked(int x) { if (x > 2) throw x; return x; }
            static void @store(int key, int x) { if (put(eid, key, x) || key == 3) throw key; }""",
        body="try {\n$calls\n} catch (int thrown) {\nnote(thrown);\n$call\n}",
        choose={
            "calls": [
                "fresh(eid, &a);\n@checked(n);\nput(eid, 1, 70);",
                "fresh(eid, &a);\nput(eid, 1, @checked(n));",
                "fresh(eid, &a);\nif (a < n) throw a;\nput(eid, 1, 70);",
                "@store(n, 1);\n@store(1, 70);",
                "for (int i = 0; i < n; i++) put(eid, @checked(i), 70);",
                "for (int i = 0; i < n; i++) @store(i, 70);",
            ]
        },
    ),
    Scenario(
        "methods-and-templates",
        needs=CPP,
        caller="""
            namespace @space {
            struct Client {
                int last = 1;
                int load(int key) { add(eid, &last, key, last); return last; }
                void both(int key) {
                    fresh(eid, &last);
                    put(eid, key, this->last);
                }
            };
            template <class T> void twice(T x) {
                int got = 0;
                add(eid, &got, 200, 3);
                put(eid, 1, T(got) + x);
            }
            }""",
        body="@space::Client one, two, &either = n > 2 ? one : two;\n$calls\nnote(one.last);",
        choose={
            "calls": [
                "a = one.load(n);\nb = either.load(a);",
                "either.both(n);\nput(eid, one.last, 2);",
                "@space::twice<signed char>(1);\n@space::twice<int>(n);",
            ]
        },
    ),
    Scenario(
        "virtual-methods",
        needs=(*CPP, "callbacks"),
        caller="""
            struct @Base { virtual void act(int x) { $usual } };
            struct @Other : @Base { void act(int x) override { g += x + 1; } };""",
        body="""
            @Base base;
            @Other other;
            @Base &it = n > 1 ? other : base;
            put(eid, 1, g);
            it.act(n);
            put(eid, 2, g);""",
        choose={"usual": ["", "put(eid, 3, x);"]},
    ),
]
