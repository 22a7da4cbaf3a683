"""Random functions must print the same before and after --fix."""

import os
import random
import shutil

import pytest
from harness import build
from suggesting import STORE, snapshot, suggest

SEEDS = range(int(os.environ.get("SUGGEST_SEEDS", "1")))
FUNCTIONS = 60
HEAD = """\
#include "host.h"
#include "store_u.h"
sgx_enclave_id_t eid;
int g;
int emit(int value) { return value; }
void emit_text(const char *text) { puts(text); }
int w_get(int key) { int r = 0; if (get(eid, &r, key) != SGX_SUCCESS) return -1; return r; }
int w_add(long b, int a) { int r = 0; add(eid, &r, a, b); return r; }
sgx_status_t w_peek(int *x) { return peek(eid, x); }
void show(int a, int b, int c, int e, int *v, int *u) {
    printf("%d %d %d %d %d", a, b, c, e, g);
    for (int k = 0; k < 4; k++) printf(" %d %d", v[k], u[k]);
    puts("");
}
"""
SHOW = "show(a, b, c, e, (int[]){v[0], v[1], v[2], v[3]}, (int[]){u[0], u[1], u[2], u[3]});"


class Writer:
    def __init__(self, seed):
        self.pick = random.Random(seed).choice

    def place(self):
        return self.pick(["a", "b", "c", "a", "b", "c", "e", "g", "*p", "v[1]", "u[0]"])

    def value(self):
        place = self.place
        return self.pick([place(), place(), "n", "3", f"{place()} - {place()}", f"(char){place()}"])

    def condition(self):
        simple = f"{self.value()} {self.pick(['<', '!=', '>='])} {self.pick(['2', self.value()])}"
        call = f"w_get({self.value()}) > 2"
        return self.pick([simple, simple, call, f"{call} && {simple}", f"{simple} || {call}"])

    def statement(self, depth):
        place, value, array = self.place, self.value, self.pick(["v", "u", "q"])
        round_ = self.pick(["i", f"{array}[i]", value(), f"i * 2 - {place()}"])
        simple = [
            f"put(eid, {value()}, {value()});",
            f"put(eid, {value()}, {value()});",
            f"add(eid, &{place()}, {value()}, {value()});",
            f"s = get(eid, &{place()}, {value()});",
            f"{place()} = w_get({value()});",
            f"{place()} = w_add({value()}, {value()});",
            f"bump(eid, &{place()});",
            f"s = w_peek(&{place()});",
            f"fill(eid, {array}, {self.pick('34')});",
            f"sum(eid, &{place()}, {array}, {self.pick('34')});",
            f"{place()} {self.pick(['=', '+=', '^='])} {value()};",
            f"{self.pick('abc')}++;",
        ]
        if depth == 2 or self.pick(range(4)):
            return self.pick(simple)
        block, result = self.block, self.pick(["u[i]", place()])
        return self.pick(
            [
                f"if ({self.condition()}) {block(depth + 1, 1)}",
                f"if ({self.condition()}) {block(depth + 1, 2)} else {block(depth + 1, 1)}",
                f"if ({self.condition()}) {{ {self.statement(2)} {SHOW} return; }}",
                f"if ({self.condition()}) {self.statement(2)}",
                f"{{ int i = 0; while (i <= n - 2) {{ put(eid, {round_}, i); i++; }} a += i; }}",
                "if (s != SGX_SUCCESS) return;",
                f"for (int i = 0; i < 4; i++) add(eid, &{result}, {round_}, 1);",
                f"for (int i = 1; i < n; i++) put(eid, {round_}, {value()});",
            ]
        )

    def block(self, depth, count):
        return "{\n" + "".join(f"{self.statement(depth)}\n" for _ in range(count)) + "}"

    def program(self):
        start = (
            "int a = n, b = 1, c = 2, e = 5, v[4] = {4, 3, 2, 1}, u[4] = {0}, *p = &e, *q = v;\n"
            "sgx_status_t s = SGX_SUCCESS;"
        )
        functions = "".join(
            f"void f{k}(int n) {{\n{start}\n{self.block(0, 6)}\n{SHOW}\n}}\n"
            for k in range(FUNCTIONS)
        )
        table = ", ".join(f"f{k}" for k in range(FUNCTIONS))
        return f"""{HEAD}{functions}
void (*const functions[])(int) = {{{table}}};
int main(void) {{
    eid = create_enclave(ENCLAVE_PATH);
    for (int k = 0; k < {FUNCTIONS}; k++)
        for (int n = 0; n < 5; n++) {{
            printf("f%d: ", k);
            functions[k](n);
            for (int key = 0; key < 64; key++) printf("%d ", w_get(key));
            puts("");
        }}
}}
"""


def output(folder, target):
    target.mkdir()
    sources = {"edl": folder / "store.edl", "enclave": folder / "enclave.c"}
    program = build(target, **sources, host=folder / "random.c", cflags=["-O0", "-fwrapv"])
    return program.run().stdout.splitlines()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fix_changes_no_output(tmp_path, seed):
    folder = tmp_path / "source"
    folder.mkdir()
    for name in ("store.edl", "enclave.c"):
        shutil.copy(STORE / name, folder)
    (folder / "random.c").write_text(Writer(seed).program())
    before = output(folder, tmp_path / "before")
    flags = ["random.c", "--", f"-I{STORE.parents[1] / 'harness'}", '-DENCLAVE_PATH=""']
    done = suggest(folder, "--fix", *flags)
    assert done.stdout.count("--fix applies this") > FUNCTIONS / 2
    assert "would not compile" not in done.stdout
    assert output(folder, tmp_path / "after") == before
    fixed = snapshot(folder)
    suggest(folder, "--fix", *flags)
    assert snapshot(folder) == fixed
