"""Whole functions of calls, control flow and integer arithmetic, with helpers of the same kind."""

from random_programs.scenario import Scenario

_FUNCTIONS = """
    #define @CHECK(call) do { if ((call) != SGX_SUCCESS) abort(); } while (0)
    static $integer @pure($integer x, $integer y) {
        int r = 4;
        if ($own_test) return $own_value;
        for (int i = 0; i < 3; i++) {
            if ($own_test) return i;
            $own_work
        }
        return $own_value;
    }
    static $integer @helper($integer x, $integer y, int *z) {
        int r = 0;
        $own_statement
        if ($own_test) { *z = $own_value; return $own_value; }
        $own_statement
        return $own_value;
    }"""

SCENARIOS = [
    Scenario(
        "outlined-function",
        needs=("host",),
        caller=_FUNCTIONS
        + """
            static $integer @whole($integer x, int n, int *z) {
                $integer y = 2;
                int r = 1;
                $first
                $own_loop
                $with_helpers
                $own_statement
                $last
                return $own_value;
            }""",
        body="note(@whole($value, n, &$place));\nnote(@whole(n - 3, 3, &a));",
        choose={
            "first": ["", "$own_call", "*z = w_fresh();", "r = *z;", "@CHECK(put(eid, n, *z));"],
            "last": ["", "", "*z = y;", "*z += r;", "if (r & 1) goto out;\n$own_call\nout: y++;"],
        },
    ),
    Scenario(
        "outlined-loop",
        needs=("host",),
        caller=_FUNCTIONS
        + """
            static long @mixed(int n) {
                $integer x = n;
                $integer y = 3;
                int r = 1;
                for (int round = 0; round < 2; round++) {
                    note(round);
                    $loop
                    note($seen);
                }
                return $seen;
            }""",
        body="note(@mixed(n));",
        choose={
            "loop": [
                "for (int i = 0; i < n; i++) {\n$own_call\n$own_step\n$own_simple\n}",
                "for (int i = 0; i < n; i++) {\n$own_step\n$with_helpers\n}",
                "for (r = 0; r < n; r++) y += w_add(r, x & 63);",
            ],
            "seen": ["x", "y", "r", "x + y + r", "0"],
        },
    ),
    Scenario(
        "outlined-arrays",
        needs=("host",),
        caller="""
            static int @arrays(int *in, int *out, $integer n) {
                int count = 0, keys[8] = {0};
                $before
                for ($integer i = 0; i < n; i++) {
                    int r = w_fresh();
                    $exit
                    $use
                    $other
                }
                return count;
            }""",
        body="b = @arrays($array, $target, n);",
        choose={
            "before": ["", "", "fill(eid, keys, 8);", "put(eid, in[0], 1);", "count = n > 2;"],
            "exit": [
                "",
                "",
                "if (r % 4 == 3) break;",
                "if (r & 1) continue;",
                "if (r > 3) return -1;",
            ],
            "use": [
                "out[i] = r;",
                "out[count++] = r;",
                "if (r % 3) out[count++] = r + keys[i];",
                "out[i] = w_add(keys[i], r);",
                "out[i] += r;",
                "if (r & 2) out[i] = r;",
                "count += w_add(in[i], r);",
                "out[i] = w_add(in[i], r);",
                "bump(eid, &out[i]);",
                "keys[i] = r;\nsum(eid, &count, keys, i);",
                "sum(eid, &count, in, n);",
                "fill(eid, out, 2);",
                "*out += r;",
            ],
            "other": ["", "", "put(eid, r, count);", "put(eid, r, *in);"],
            "target": ["u", "u", "v", "v + 1"],
        },
    ),
    Scenario(
        "outlined-structs",
        needs=("host",),
        caller="""
            static struct pair @made(int x) { struct pair made = {x, w_fresh()}; return made; }
            static struct pair @structs(const struct pair *in, struct pair *out, int n) {
                struct pair own = @made(in->x);
                for (int i = 0; i < $rounds; i++) {
                    $use
                }
                $after
                return own;
            }""",
        body="""
            struct pair pairs[6] = {{n, 2}, {3, 4}}, one = {5, 6};
            one = @structs($source, pairs, n);
            note(one.x + 7 * one.y);
            for (int i = 0; i < 6; i++) note(pairs[i].x + 7 * pairs[i].y);""",
        choose={
            "rounds": ["n", "2"],
            "use": [
                "out[i] = @made(own.y + i);",
                "own = @made(own.x + in->y);",
                "out[i].y = w_add(own.x, i);",
                "out->x += w_fresh();\nout->y = own.x;",
                "own.x = w_add(own.y, in->y);\nout[i] = own;",
            ],
            "after": ["", "put(eid, in->x, in->y);", "*out = own;"],
            "source": ["&one", "pairs", "&pairs[1]"],
        },
    ),
]
