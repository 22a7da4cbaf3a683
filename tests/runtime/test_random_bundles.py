"""Guarantee 1 on random bundles: each equals the same text as host C, call by call."""

import random

import pytest
from harness import CLANG, GCC, MODES, build

FUNCTIONS = """
    [bundle] public int mix(int a, long b);
    [bundle] public void stir([in, out, count=n] int *values, size_t n);
    [bundle] public int spoil([in, count=2] int *values);
    [bundle] public void emit([out, count=2] int *values);
    public int reset(void);"""
ENCLAVE = """#include "test_t.h"
    static unsigned state;
    int mix(int a, long b) { return (int)(state = state * 31 + (unsigned)a + (unsigned)(b >> 7)); }
    void stir(int *values, size_t n) { while (n--) values[n] = mix(values[n], 1); }
    int spoil(int *values) { return values[0] = mix(values[0], values[1]); }
    void emit(int *values) { values[1] = mix(values[0], values[1]); }
    int reset(void) { unsigned last = state; state = 0; return (int)last; }"""
HOST = """#include "test_u.h"
    #include "host.h"
    static sgx_enclave_id_t eid;
    #define mix(a, b) ({ int r; CHECK_OK(mix(eid, &r, a, b)); r; })
    #define spoil(p) ({ int r; CHECK_OK(spoil(eid, &r, p)); r; })
    #define stir(p, n) CHECK_OK(stir(eid, p, n))
    #define emit(p) CHECK_OK(emit(eid, p))
    #define COMPARE(name, a) do { \\
        int one[8] = {3, 1, 4, 1, 5, 9, 2, 6}, other[8], result, states[2]; \\
        memcpy(other, one, sizeof one); \\
        CHECK_OK(name(eid, &result, a, one)); CHECK_OK(reset(eid, &states[0])); \\
        CHECK_EQ(name##_singly(a, other), result); CHECK_OK(reset(eid, &states[1])); \\
        CHECK(states[0] == states[1] && !memcmp(one, other, sizeof one)); } while (0)
"""
LOCALS = "long w = a; unsigned u = 7; unsigned char c = 200; int own[4] = {1, 2}; w = mix(a, 0);"


def place(draw):
    index = f"({value(draw, 0)} & 3)"
    return draw.choice(["a", "w", "u", "c", f"data[{index}]", f"own[{index}]", "*data"])


def value(draw, depth):
    if depth == 0:
        return draw.choice(["a", "w", "u", "c", "data[5]", "2147483647", "0x80000000", "3", "-1L"])
    left, right = value(draw, depth - 1), value(draw, draw.randrange(depth))
    operator = draw.choice(["+", "-", "*", "&", "|", "^", "<", ">=", "==", "!=", "&&", "||"])
    return draw.choice(
        [
            f"({left} {operator} {right})",
            f"({left} {operator} {right})",
            f"({left} {draw.choice('/%')} (({right} & 15) + 1))",
            f"({left} {draw.choice(['<<', '>>'])} ({right} & 31))",
            f"({draw.choice(['- ', '~', '!', '(short)'])}{left})",
            f"({value(draw, 0)} ? {left} : {right})",
        ]
    )


def statement(draw, depth, in_loop=False):
    slice_ = f"&{draw.choice(['data', 'own'])}[{draw.randrange(3)}]"
    simple = [
        lambda: f"{place(draw)} {draw.choice(['=', '+=', '-=', '*=', '^='])} {value(draw, 3)};",
        lambda: f"{draw.choice('awuc')} = mix({value(draw, 2)}, {value(draw, 1)});",
        lambda: f"({place(draw)}){draw.choice(['++', '--'])};",
        lambda: f"stir({slice_}, {draw.randrange(3)});",
        lambda: f"u = spoil({slice_});",
        lambda: f"emit({slice_});",
        lambda: (
            f"if ({value(draw, 1)} % 5 == 1) "
            + draw.choice(["break;", "continue;"] if in_loop else ["return u;"])
        ),
    ]

    def block(looping=in_loop):
        return "{ " + " ".join(statement(draw, depth - 1, looping) for _ in range(3)) + " }"

    i, n = f"i{depth}", draw.randrange(4)
    nested = [
        lambda: f"if ({value(draw, 2)} && mix(a, 1) & 1) {block()} else {block()}",
        lambda: f"for (int {i} = 0; {i} < {n}; {i}++) {block(True)}",
        lambda: f"{{ int {i} = {n}; while ({i}--) {block(True)} }}",
        lambda: f"{{ int {i} = 0; do {block(True)} while (++{i} < {n}); }}",
    ]
    return draw.choice(simple + nested if depth > 0 else simple)()


def ordered(draw, depth):
    """An expression full of side effects, and C that spells out its order from left to right."""
    if depth == 0:
        leaf = draw.choice(
            ["a", "u", "w", "c++", "--u", "data[c & 3]", "own[1]", "mix(1, 2)", "spoil(own)"]
        )
        return leaf, leaf
    (left, first), (right, second) = ordered(draw, depth - 1), ordered(draw, draw.randrange(depth))

    def in_order(form):
        saved = f"__auto_type l{depth} = {first}; __auto_type r{depth} = {second};"
        return form.format(left, right), f"({{ {saved} {form.format(f'l{depth}', f'r{depth}')}; }})"

    def as_in_c(form):
        return form.format(left, right), form.format(first, second)

    def update(name):
        saved = f"__auto_type l{depth} = {name}; __auto_type r{depth} = {first};"
        return f"({name} -= {left})", f"({{ {saved} {name} = l{depth} - r{depth}; }})"

    return draw.choice(
        [
            in_order(f"({{}} {draw.choice('+-*^<')} {{}})"),
            in_order("({} / (({} & 7) + 1))"),
            in_order("mix({}, {})"),
            in_order("(data[{} & 3] = {})"),
            in_order("(own[{} & 1] = {})"),
            as_in_c(f"({{}} & 1 {draw.choice(['&&', '||'])} {{}})"),
            as_in_c(draw.choice(["({} & 1 ? {} : c--)", "({} & 1 ? u++ : {})"])),
            update(draw.choice("awuc")),
        ]
    )


def compare(tmp_path, pairs, **options):
    """Each pair is the statements of a bundle, and host C that must do the same."""
    bundles, singles, checks = "", "", ""
    for number, pair in enumerate(pairs):
        body, single = (f"{{ {LOCALS}\n{text}\nreturn a + w + u + c + own[1]; }}" for text in pair)
        bundles += f"bundle int b{number}(int a, [in, out, count=8] int *data) {body};\n"
        singles += f"static int b{number}_singly(int a, int *data) {single}\n"
        checks += "".join(f"COMPARE(b{number}, {a});\n" for a in (0, 5, -2147483647 - 1))
    program = build(
        tmp_path,
        edl=f"enclave {{ trusted {{ {FUNCTIONS} }}; {bundles} }};",
        enclave=ENCLAVE,
        host=f"{HOST}{singles}int main(void) {{ eid = create_enclave(ENCLAVE_PATH); {checks} }}",
        host_cflags=["-fwrapv"],
        **options,
    )
    for mode in MODES:
        program.run(env={"BUNDLEGEN_MODE": mode})


def test_g1_bundles_equal_their_calls(tmp_path, backend):
    draw = random.Random(3)
    bodies = ["\n".join(statement(draw, 2) for _ in range(5)) for _ in range(25)]
    compare(tmp_path, [(body, body) for body in bodies], backend=backend)


@pytest.mark.parametrize("cc", [GCC, CLANG])
def test_operands_are_evaluated_from_left_to_right(tmp_path, cc):
    draw = random.Random(4)
    pairs = []
    for _ in range(15):
        sides = zip(*(ordered(draw, 3) for _ in range(4)), strict=True)
        pairs.append(["".join(f"w = {text}; mix(w, 0);\n" for text in side) for side in sides])
    compare(tmp_path, pairs, cc=cc)
