"""Guarantee 1 on random signatures: marked and ordinary calls agree, in both directions.

Each function folds all that it receives into its result and its outputs. One C file makes the
calls and another defines them; both compile for either side.
"""

import random

import pytest
from harness import MODES, build

SCALARS = [
    "char",
    "uint16_t",
    "int",
    "int64_t",
    "size_t",
    "float",
    "double",
    "struct odd",
    "enum kind",
]
ELEMENTS = ["uint8_t", "short", "int", "uint64_t", "struct odd", "word_t"]
TYPES = """include "types.h"
    struct odd { char bytes[3]; }; enum kind { A, B };
    struct deep { size_t n; [count=n] short *items; [size=5] void *raw; };"""
HEADER = """#pragma once
    #include <stdint.h>
    #include <string.h>
    typedef uint32_t word_t; typedef word_t *words_t; typedef uint16_t triple_t[3];
    static inline uint64_t fold(uint64_t h, const void *p, size_t n) {
        for (size_t i = 0; p && i < n; i++) h = h * 131 + ((const uint8_t *)p)[i];
        return h * 7 + !p;
    }
    static inline void smear(uint64_t h, void *p, size_t n) {
        for (size_t i = 0; p && i < n; i += 2) ((uint8_t *)p)[i] = (uint8_t)(h + i) | 1;
    }"""


def parameter(draw, name, slot):
    """Its EDL, its C, what the callee does with it, and an argument that lies in `memory`."""
    place = f"(void *)(memory[{slot}] + %d)"
    direction = draw.choice(["in", "out", "in, out"])
    element, kind = draw.choice(ELEMENTS), draw.randrange(9)
    pointer = draw.choice([place % draw.randrange(0, 24, 8)] * 5 + ["NULL"])

    def touch(size):
        read = f"h = fold(h, {name}, {size});"
        return f"{read} smear(h, {name}, {size});" if "out" in direction else read

    if kind < 2:
        ctype = draw.choice(SCALARS)
        value = "(struct odd){{1, 2, 3}}" if "odd" in ctype else f"({ctype}){draw.randrange(2)} + 1"
        return f"{ctype} {name}", f"{ctype} {name}", f"h = fold(h, &{name}, sizeof {name});", value
    if kind < 5:
        word = draw.choice(["size", "count"])
        length = draw.choice([0, 1, 3, 8, 24, 60]) if draw.random() < 0.95 else "SIZE_MAX / 2 + 9"
        if word == "size" and element != "word_t" and not isinstance(length, int):
            length = 7
        if element in ("uint8_t", "struct odd") or not isinstance(length, int):
            pointer = place % draw.randrange(8)
        if not isinstance(length, int):
            word, element = "count", "uint64_t"
        text = f"{element} *{name}, size_t n_{name}"
        size = f"n_{name} * sizeof *{name}" if word == "count" else f"n_{name}"
        if not isinstance(length, int):  # sgx_edger8r's ocalls have no overflow check
            length = f"TOO_MANY({length})"
        return f"[{direction}, {word}=n_{name}] {text}", text, touch(size), f"{pointer}, {length}"
    if kind == 5:
        flag, text, size = draw.choice(
            [
                ("", f"{element} {name}[2][3]", f"6 * sizeof({element})"),
                (", isary", f"triple_t {name}", "6"),
                (", isptr, count=2", f"words_t {name}", "8"),
                ("", f"{element} *{name}", f"sizeof({element})"),
            ]
        )
        return f"[{direction}{flag}] {text}", text, touch(size), pointer
    if kind == 6:
        word, ctype, make = draw.choice(
            [("string", "char", "text_at"), ("wstring", "wchar_t", "wide_at")]
        )
        direction = draw.choice(["in", "in, out"])
        work = f"for (size_t i = 0; {name}[i]; i++) h = h * 5 + (uint64_t){name}[i];"
        if "out" in direction:
            work += f" if ({name}[0]) {name}[h % 2] = 0;"
        text = f"{ctype} *{name}"
        return (
            f"[{direction}, {word}] {text}",
            text,
            work,
            f"{make}({place % 8}, {draw.randrange(20)})",
        )
    if kind == 7:
        direction, text = draw.choice(["in", "in, out"]), f"struct deep *{name}"
        work = f"h = fold(fold(h, {name}->items, 2 * {name}->n), {name}->raw, 5);"
        work += f" smear(h, {name}->items, 2 * {name}->n); {name}->n /= 2;"
        return f"[{direction}] {text}", text, work, f"deep_at({place % 0}, {draw.randrange(9)})"
    text = f"void *{name}"
    return f"[user_check] {text}", text, f"h += (uintptr_t){name};", f"(void *){draw.randrange(99)}"


CALLER = """
    static _Alignas(8) uint8_t memory[6][600], expected[6][600];
    static void *text_at(char *p, int n) { p[n] = 0; return p; }
    static void *wide_at(wchar_t *p, int n) { p[n] = 0; return p; }
    static void *deep_at(struct deep *p, size_t n) {
        *p = (struct deep){n, (short *)(p + 1), p + 3}; return p; }
    #define COMPARE(line, plain, marked) do { \\
        uint64_t result = 0, first; memset(memory, 'a', sizeof memory); \\
        sgx_status_t status = plain; first = result; result = 0; \\
        memcpy(expected, memory, sizeof memory); memset(memory, 'a', sizeof memory); \\
        if (marked != status || result != first || memcmp(memory, expected, sizeof memory)) \\
            return line; \\
        successes += !status; } while (0)
    int COMPARE_ALL(void) { int successes = 0; (void)text_at, (void)wide_at, (void)deep_at;
"""


def sources(seed, count=40):
    draw = random.Random(seed)
    edl, callees, callers = {"e": "", "o": ""}, {"e": "", "o": ""}, {"e": "", "o": ""}
    for number in range(1, count + 1):
        parts = [parameter(draw, f"p{slot}", slot) for slot in range(draw.randrange(7))]
        declared, own, work, given = ([part[i] for part in parts] for i in range(4))
        for side, public, first in (("e", "public", ["eid"]), ("o", "", [])):
            calls = []
            for mark, name in (("", f"{side}{number}"), ("[bundle]", f"{side}{number}_marked")):
                edl[side] += f"{mark} {public} uint64_t {name}({', '.join(declared)});\n"
                callees[side] += f"uint64_t {name}({', '.join(own) or 'void'}) "
                callees[side] += f"{{ uint64_t h = {number}; {' '.join(work)} return h; }}\n"
                calls.append(f"{name}({', '.join([*first, '&result', *given])})")
            callers[side] += f"COMPARE({number}, {calls[0]}, {calls[1]});\n"
    end = f"return successes > {count // 2} ? 0 : -1; }}\n"
    return {
        "edl": f"enclave {{ {TYPES} trusted {{ public int compare_ocalls(void); {edl['e']} }};"
        f" untrusted {{ {edl['o']} }}; }};",
        "enclave": '#include "test_t.h"\n#define COMPARE_ALL compare_ocalls\n'
        "#define TOO_MANY(n) 2\n" + callees["e"] + CALLER + callers["o"] + end,
        "host": '#include "test_u.h"\n#include "host.h"\n#define COMPARE_ALL compare_ecalls\n'
        "#define TOO_MANY(n) n\nstatic sgx_enclave_id_t eid;\n"
        + callees["o"]
        + CALLER
        + callers["e"]
        + end
        + """int main(void) { int first_difference; eid = create_enclave(ENCLAVE_PATH);
            CHECK_OK(compare_ecalls());
            for (int round = 0; round < 20; round++) {
                CHECK_OK(compare_ocalls(eid, &first_difference));
                CHECK_OK(first_difference); } }""",
    }


@pytest.mark.parametrize("seed", [1, 2])
def test_g1_marked_calls_equal_ordinary_ones(tmp_path, backend, seed):
    program = build(tmp_path, **sources(seed), files={"types.h": HEADER}, backend=backend)
    for mode in MODES:
        program.run(env={"BUNDLEGEN_MODE": mode})
