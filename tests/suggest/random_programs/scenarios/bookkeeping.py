"""Calls in helpers that do work of their own, past new memory, through tables and into buffers."""

from random_programs.scenario import Scenario

SCENARIOS = [
    Scenario(
        "helper-with-a-list",
        caller="""
            struct @node { int key, value; struct @node *next; };
            static struct @node *@list;
            static int @total;
            static struct @node *@make(int key, int value) {
                struct @node *node = (struct @node *)malloc(sizeof *node);
                if (!node) abort();
                $filling
                return node;
            }
            static int @link(struct @node *node) {
                int r = -3;
                $inside
                return r;
            }
            static int @outer(struct @node *node) { @total *= 2; return @link(node) + @total; }""",
        body="""
            $first
            struct @node *node = @make($value, n);
            $uses
            note(node->value + @total + (@list == node) + @outer(node));""",
        choose={
            "filling": [
                "node->key = key; node->value = value; node->next = 0;",
                "struct @node blank = {key, value, 0}; *node = blank;",
                "node->key = key; node->value = g++; node->next = @list;",
            ],
            "inside": [
                "put(eid, node->key, node->value);\nnode->next = @list; @list = node;\n"
                "get(eid, &r, node->key);",
                "@total += node->value;\nadd(eid, &node->value, node->key, @total);",
                "fresh(eid, &r);\nif (r & 1) { @total++; return r; }\nput(eid, r, g);",
                "if (node->value > 2) add(eid, &r, node->key, 1);\n@total += r;",
                "g++;\nemit(eid, node->key);\nnode->value = g;",
                "node->key++;\nr = w_get(node->key);\nnote(r);",
                "static int turn;\nturn++;\nif (put(eid, turn, node->value)) return -1;",
                "if (@list) @list->value++;\n@list = node;\nput(eid, 1, node->value);",
            ],
            "first": ["put(eid, 1, n);", "fresh(eid, &a);", "a = w_get(n);", "emit(eid, g);"],
            "uses": [
                "b = @link(node);",
                "b = @link(node);\nc = @link(node);",
                "b = @outer(node);\n$gap\n$call",
                "if (a & 1) b = @link(node);\nput(eid, b, node->key);",
                "b = @link(@make(w_get(1), 2));",
                "get(eid, &node->value, node->key);\nput(eid, node->value, 2);",
            ],
        },
    ),
    Scenario(
        "table-of-functions",
        needs=("callbacks",),
        caller="""
            static void @store(int x) { put(eid, x, 8); }
            static void @count(int x) { g++; put(eid, x, 9); }
            static void @quiet(int x) { g += x + 1; }
            struct @hooks { void (*first)(int), (*second)(int); };
            $storage struct @hooks @table[] = {{@quiet, @count}, {@store, @quiet}};
            static const struct @hooks @fixed = {@store, @count};
            static const struct @hooks *const @ops = &@fixed;""",
        body="$change\n$uses",
        choose={
            "storage change": [
                ("static const", ""),
                ("static", ""),
                ("static", "if (n > 2) @table[1].first = @quiet;"),
                ("", "if (n > 2) @table[1].first = @count;"),
            ],
            "uses": [
                "put(eid, 1, n);\n@table[1].first(n);",
                "@table[1].first(1);\n@table[0].second(g);\n@table[1].second(2);",
                "@ops->first(n);\n(*@ops->second)(g);\n@table[1].first(g);",
                "@table[n % 2].first(n);\n@table[1].first(n);",
            ],
        },
    ),
    Scenario(
        "transfer-after-a-seek",
        calls="""
            long @seek(long offset);
            long @read([out, size=size] void *data, size_t size);
            long @write([in, size=size] const void *data, size_t size);""",
        callee="""
            static long @position;
            long @seek(long offset) { record((int)offset); return @position = offset; }
            long @read(void *data, size_t size) {
                memset(data, (int)@position + 1, size / 2);
                return (long)size;
            }
            long @write(const void *data, size_t size) {
                record(size ? *(const char *)data : -1);
                return (long)size;
            }""",
        caller="""
            static long @go(long offset) {
                long r;
                if (@seek(eid, &r, offset)) return -1;
                $checking
                return r;
            }
            static long @move(long offset, int *data, size_t size) {
                long r = -7;
                if ($failed) { $handling return -1; }
                $transfer
                return r;
            }""",
        body="a = (int)@move(n - 2, v, (size_t)n);\nnote(v[0] + v[1]);",
        choose={
            "failed": ["@go(offset) < 0", "@go(offset) != offset", "@go(offset) == -1"],
            "checking": ["", "if (r < 0) { g = (int)r; return -1; }", "if (r > 1) r = 0;"],
            "handling": ["", "data[0]++;", "note(data[1]);"],
            "transfer": [
                "@read(eid, &r, data, size);",
                "@write(eid, &r, data, size);",
                "data[0] += 2;\n@write(eid, &r, data, size);",
                "do { @read(eid, &r, data, size); if (!r) break; } while (size-- > 2);",
                "while (size > 1) { @write(eid, &r, data, size--); if (r == 3) break; }",
                "for (;;) { if (size++ % 2) continue; @read(eid, &r, data, size); break; }",
                "g = data[0];\n@read(eid, &r, data, size);",
                "@read(eid, &r, data, size);\n@write(eid, &r, data, size);",
            ],
        },
    ),
    Scenario(
        "calls-as-operands",
        body="$gap\n$uses",
        choose={
            "uses": [
                "a = w_get(1) - w_get(n);",
                "put(eid, w_get(n), g);",
                "b = w_add(w_get(1), w_get(2));",
                "b = w_fresh() * 3 + w_get(n);\n$call",
            ]
        },
    ),
]
