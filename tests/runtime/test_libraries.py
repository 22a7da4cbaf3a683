"""Unloading one of several libraries with stubs hurts no other library or thread."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from harness import GCC, Enclave, build, run_tool
from harness.platforms import Simulator

HERE = Path(__file__).parent
EDL = """enclave {
    trusted {
        [bundle] public int PART_add(int a, int b);
        public int PART_add_plainly(int a, int b);
        [memoize] public int PART_get(void);
        [invalidates(PART_get)] public void PART_set(int value);
    };
    untrusted { [bundle] int PART_host_add(int a, int b); };
};"""
ENCLAVE = """#include "PART_t.h"
    static int kept;
    int PART_get(void) { return kept; }
    void PART_set(int value) { kept = value; }
    int PART_add_plainly(int a, int b) { return PART_add(a, b); }
    int PART_add(int a, int b) {
        int sum = -1;
        PART_host_add(&sum, a, b);
        return sum;
    }"""
PARTS = ("a", "b", "main")


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """By what the main program has: no stubs, stubs, or stubs whose symbols libraries see."""
    folder = tmp_path_factory.mktemp("libraries")
    program = build(
        folder,
        enclaves=[
            Enclave(EDL.replace("PART", part), ENCLAVE.replace("PART", part), name=part, tcs=8)
            for part in PARTS
        ],
        host="int main(void) {}"
        + "".join(f"int {part}_host_add(int a, int b) {{ return a + b; }}" for part in PARTS),
        cflags=["-O0"],  # three interfaces take long to optimize
        host_cflags=["-fPIC"],
    )
    platform = Simulator(GCC, None)

    def link(output, *inputs):
        flags = [*platform.host_cflags, f"-I{HERE.parent}/harness", "-Wall", "-Werror", "-fPIC"]
        run_tool(GCC, *flags, *inputs, *platform.host_ldflags, "-ldl", "-o", output, cwd=folder)
        return replace(program, path=folder / output)

    def stubs(part):
        return [f"-DPART={part}", f"-include{part}_u.h", HERE / "libraries_part.c", f"{part}_u.o"]

    link("liba.so", "-shared", *stubs("a"))
    link("libb.so", "-shared", *stubs("b"))
    shutil.copy(folder / "liba.so", folder / "libtwin.so")
    host = HERE / "libraries_host.c"
    return {
        "none": link("none", host),
        "private": link("private", host, *stubs("main")),
        "exported": link("exported", host, *stubs("main"), "-rdynamic"),
    }


def run(program, *arguments):
    return program.run(*arguments, env={"BUNDLEGEN_MODE": "switchless"}, timeout=20).stdout


@pytest.mark.parametrize("leaving", ["a", "b"])
@pytest.mark.parametrize("scope", ["global", "local"])
@pytest.mark.parametrize("stubs", ["none", "private", "exported"])
def test_a_library_is_unloaded_and_loaded_again(programs, stubs, scope, leaving):
    output = run(programs[stubs], scope, leaving)
    # The loader keeps the first library while the second uses its symbols.
    is_kept = scope == "global" and leaving == "a" and stubs != "exported"
    assert output.split() == ([] if is_kept else ["unloaded"] * 3)


@pytest.mark.parametrize("scope", ["global", "local"])
@pytest.mark.parametrize("stubs", ["none", "exported"])
def test_two_libraries_call_one_enclave(programs, stubs, scope):
    run(programs[stubs], scope, "twins")
