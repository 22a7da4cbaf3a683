"""Plain statements, and the filling of a template's holes.

Each `$name` in a template becomes one of the alternatives of RULES[name], picked anew each time.
The statements use the variables of `$locals`, the global `g`, and the input `n`, from 0 to 5, which
nothing changes. Calls return numbers below 1,000, so that no arithmetic here overflows.
"""

import re

RULES = {
    "locals": [
        "int a = n, b = 1, c = 2, e = 5, *p = &e;\n"
        "int v[8] = {4, 3, 2, 1, 9, 7}, u[8] = {0}, *q = v;\n"
        "sgx_status_t s = SGX_SUCCESS;"
    ],
    # By value: printing must not be what lets an address escape.
    "show": ["show(a, b, c, e, s, FOLD(v), FOLD(u));"],
    "leave": ["{ $show return; }"],
    "digit": list("0123457"),
    "local": ["a", "b", "c"],
    "place": ["a", "b", "c", "a", "b", "c", "e", "g", "*p", "v[1]", "u[0]", "q[1]"],
    "array": ["v", "u", "q"],
    "easy": ["n", "$digit", "$local", "n + $digit"],
    "value": ["$place", "$place", "$easy", "$place - $place", "(signed char)$place", "$place / 2"],
    "compare": ["<", "!=", ">=", "=="],
    "test": ["$value $compare $digit", "$value $compare $value", "($place & 1)"],
    "asking": ["w_get($value) > 2", "w_fresh() % 2"],
    "condition": ["$test", "$test", "$asking", "$asking && $test", "$test || $asking"],
    "integer": [
        *["signed char", "unsigned char", "char", "short", "unsigned short", "int", "unsigned"],
        *["long", "unsigned long", "long long", "size_t", "int8_t", "uint16_t", "uint64_t"],
    ],
    "work": ["$place = $value;", "$place += $value;", "$place ^= $value;", "$local++;"],
    "gap": ["", "", "", "$local++;", "$local = $easy;"],
    "call": [
        "put(eid, $value, $value);",
        "s = put(eid, $value, $value);",
        "add(eid, &$place, $value, $value);",
        "s = get(eid, &$place, $value);",
        "fresh(eid, &$place);",
        "$place = w_get($value);",
        "$place = w_add($value, $value);",
        "bump(eid, &$place);",
        "s = w_peek(&$place);",
        "fill(eid, $array, $digit);",
        "sum(eid, &$place, $array, $digit);",
        "emit(eid, $value);",
    ],
    "simple": ["$call", "$call", "$call", "$work"],
    "element": ["i", "$array[i]", "$value", "i * 2 - $place"],
    "compound": [
        "if ($condition) $call",
        "if ($condition) {\n$simple\n$simple\n} else {\n$simple\n}",
        "if ($condition) $leave",
        "if (s != SGX_SUCCESS) $leave",
        "for (int i = 0; i < 4; i++) add(eid, &u[i], $element, 1);",
        "for (int i = 0; i < n; i++) add(eid, &$place, $element, 1);",
        "for (int i = 1; i < n; i++) put(eid, $element, $value);",
    ],
    "statement": [*["$simple"] * 6, "$compound", "$compound", "if ($test) {\n$compound\n}"],
    # For scenarios/outlines.py, with integers `x` and `y` of any type, and `int r`.
    "own": ["x", "y", "r"],
    "own_value": [
        *["$own", "$own", "$digit", "-$digit", "$own - $own", "($integer)$own", "~$own", "!$own"],
        *["($own & 255) * 3 + $own", "$own / 2", "$own % 3", "$own >> 1", "($own & 7) << 5"],
        *["($own $compare $own)", "($own ? $own : -1)", "$own ^ 0x80000000", "($own && $own)"],
    ],
    "own_test": ["($own_value) $compare ($own_value)", "$own & 1", "$own $compare $digit"],
    "own_work": ["x = $own_value;", "y += $own_value;", "y ^= $own_value;", "x--;", "y /= 2;"],
    "own_call": [
        "put(eid, ($own_value) & 7, ($own_value) & 511);",
        "wide(eid, NULL, $own_value);",
        "@CHECK(add(eid, &r, $own & 511, $own & 511));",
        "if (get(eid, &r, $own_value) != SGX_SUCCESS) return 9;",
        "bump(eid, &r);",
        "x = w_add(w_get($own), $own & 255);",
        "y = w_get($own) - w_get($own_value);",
        "y = $own_test ? w_fresh() : w_get($own);",
        "x = w_get($own) > 1 && w_fresh() % 2;",
        "{ sgx_status_t s = w_peek(&r); if (s) note(s); }",
    ],
    "own_simple": ["$own_call", "$own_call", "$own_work"],
    "own_statement": [
        "$own_call",
        "$own_call\n$own_work",
        "if ($own_test) {\n$own_simple\n} else {\n$own_call\n}",
        "if ($own_test) {\n$own_call\nif ($own_test) return $own_value;\n}",
        "do {\n$own_call\nif ($own_test) break;\n$own_simple\n} while (0);",
        "for (int k = 0; k < 2; k++) {\n$own_call\nif ($own_test) return $own_value;\n}",
    ],
    "own_step": ["", "$own_work", "if ($own_test) break;", "if ($own_test) continue;"],
    "own_loop": [
        "for (int i = 0; i < n; i++) {\n$own_step\n$own_statement\n}",
        "while (n-- > 0 && w_fresh() % 4) {\n$own_step\n$with_helpers\n}",
        "do {\n$own_statement\n$own_step\n} while (n-- > 0);",
        "for (; @helper(x, y, &r) % 2 && n > 0; n--) {\n$own_step\n$own_simple\n}",
    ],
    "with_helpers": [
        "x = @helper($own_value, y, &r);",
        "y += @pure($own_value, w_fresh());",
        "if ($own_test || @helper(y, @pure(x, r), &r)) $own_call",
        "y = $own_test ? @helper(x, x, &r) : @pure(y, 1);",
    ],
    # Nothing stands in the way of rewriting these.
    "harmless": [
        "put(eid, $easy, $easy);\nput(eid, $easy, $easy);",
        "put(eid, $easy, $easy);\nint x = 0;\nadd(eid, &x, $easy, 3);\nnote(x);",
        "int x = 0, y = 0;\nfresh(eid, &x);\nadd(eid, &y, x, $easy);\nnote(x);\nnote(y);",
        "int x = 0;\nget(eid, &x, $easy);\nif (x $compare $digit) put(eid, n, x + 1);\nnote(x);",
        "if (put(eid, n, $easy) != SGX_SUCCESS) $leave\n"
        "if (put(eid, $digit, $easy) != SGX_SUCCESS) $leave",
        "for (int i = 0; i < n; i++) put(eid, i, $easy);",
        "int xs[6] = {5, 1, 4, 2, 8, 3}, ys[6] = {0};\n"
        "for (int i = 0; i < 6; i++) add(eid, &ys[i], xs[i], n);\nnote(ys[0] + 3 * ys[5]);",
        "int xs[6] = {7, 1, 6, 2, 5, 3};\n"
        "for (int i = 0; i <= n; i++)\nif (put(eid, xs[i], i) != SGX_SUCCESS) $leave",
    ],
}


def expand(template, chance, chosen=None):
    """Fill every hole. One that `chosen` names gets that text wherever it stands."""

    def fill(hole):
        name = hole[1]
        text = chosen[name] if chosen and name in chosen else chance.choice(RULES[name])
        return expand(text, chance, chosen)

    return re.sub(r"\$([a-z_]+)", fill, template)
