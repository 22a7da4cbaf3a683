"""What a reader of the generated files relies on: the banner, the markers and the guide."""

import re
import shlex

import pytest
from harness import ROOT, run_tool

BUILTIN = ("--bridges", "builtin")
SIM = ROOT / "runtime/sim/include"
MARKED = "enclave { trusted { [bundle] public int add(int a, int b); }; };"
PLAIN = "enclave { trusted { public int add(int a, int b); }; };"
NAME = "a_name_that_is_far_longer_than_most"
LONG = f"""enclave {{
    struct {NAME}_s {{ size_t {NAME}_n; [count={NAME}_n] unsigned long long *{NAME}_p; }};
    struct {NAME}_k {{ int {NAME}_a; int {NAME}_b; int {NAME}_c; }};
    trusted {{
        // {"A comment that goes on. " * 12}
        [memoize] public long double {NAME}_get(struct {NAME}_k {NAME}_x, int {NAME}_y);
        [bundle, invalidates({NAME}_get({NAME}_x, _))] public void {NAME}_put(
            struct {NAME}_k {NAME}_x, [in] struct {NAME}_s *{NAME}_z,
            [in, string] const char *{NAME}_t);
    }};
    untrusted {{
        [bundle] int {NAME}_out([out, count={NAME}_n, length=return] int *{NAME}_p, int {NAME}_n)
            allow({NAME}_get, {NAME}_put) propagate_errno;
    }};
}};"""


def generated(folder):
    return {path.name: path.read_text() for path in sorted(folder.glob("*_[tu].[ch]"))}


def long_lines(folder):
    lines = "".join(generated(folder).values()).splitlines()
    assert lines
    return [line for line in lines if len(line) > 120]


@pytest.mark.parametrize("name", ["calls", "caches", "merging", "exitless"])
def test_no_line_is_over_120_columns(cli, tmp_path, name):
    cli(f"{name}.edl", "--search-path", f"{ROOT}/tests/runtime:{SIM}", *BUILTIN)
    assert not long_lines(tmp_path)


def test_long_names_are_folded_and_still_compile(cli, tmp_path):
    cli("e.edl", *BUILTIN, files={"e.edl": LONG})
    assert not long_lines(tmp_path)
    flags = ["-fsyntax-only", "-Wall", "-Werror", f"-I{SIM}", f"-I{SIM}/tlibc"]
    run_tool("gcc", *flags, "e_t.c", "e_u.c")


@pytest.mark.parametrize(
    "flags", [[], ["--use-prefix", "--no-graphs", "-DT=long", "-D", "U=a */b"]]
)
def test_the_banners_command_writes_the_same_files(cli, tmp_path, flags):
    edl = f"#ifndef T\n#define T int\n#endif\n{MARKED.replace('int b', 'T b')}"
    assert cli(tmp_path / "my e.edl", *flags, *BUILTIN, files={"my e.edl": edl}).status == 0
    first = generated(tmp_path)
    (command,) = {re.search(r"bundlegen (generate .*)", text)[1] for text in first.values()}
    assert str(tmp_path) not in command
    for name in first:
        (tmp_path / name).unlink()
    assert cli(*shlex.split(command)).status == 0
    assert generated(tmp_path) == first


@pytest.mark.parametrize("file", ["e_t.c", "e_u.c"])
def test_the_banner_lists_the_modules_that_have_markers(cli, tmp_path, file):
    cli("e.edl", *BUILTIN, files={"e.edl": LONG})
    text = generated(tmp_path)[file].partition("carries these modules")[2]
    contents, _, rest = text.partition("*/")
    listed = re.findall(r"^ \*   (\w+/\S+)", contents, re.MULTILINE)
    assert "marshal/buffer" in listed
    assert set(listed) == set(re.findall(r"(?m)^/\* ---- (\S+)\.[ch] ---- \*/$", rest))


@pytest.mark.parametrize(
    ("edl", "flags", "has_interpreter"),
    [
        (MARKED, [], True),
        (MARKED, ["--no-graphs"], False),
        (MARKED.replace("trusted", "option no_graphs; trusted"), [], False),
        (PLAIN, [], False),
    ],
)
def test_the_banner_says_whether_there_is_an_interpreter(
    cli, tmp_path, edl, flags, has_interpreter
):
    cli("e.edl", *flags, *BUILTIN, files={"e.edl": edl})
    text = generated(tmp_path)["e_t.c"]
    assert ("/* ---- enclave/graph/interpreter.c" in text) == has_interpreter
    assert f"holds {'the' if has_interpreter else 'no'} graph interpreter" in text


NO_WORKER = """enclave {
    [spin] from "sgx_tstdc.edl" import *;
    trusted { public void run(void); };
    untrusted { [bundle(defer)] void note(int x); [memoize] int size(void); };
};"""


@pytest.mark.parametrize(
    "edl", [LONG, MARKED, PLAIN, NO_WORKER], ids=["everything", "marked", "plain", "no worker"]
)
def test_the_guide_names_only_what_the_file_holds(cli, tmp_path, edl):
    cli("e.edl", f"--search-path={SIM}", *BUILTIN, files={"e.edl": edl})
    guide, _, code = generated(tmp_path)["e_t.c"].partition("How to read")[2].partition("*/")
    names = re.findall(r"\b\w+_\w+(?!\])\b|\w+/[\w./]*\w", guide)
    assert "bundlegen_buffer_validate" in names
    own = {"bundlegen_defer_append", "enclave/ocall_cache.c", "bundlegen_spin_longest"}
    assert own.issubset(names) == (edl is NO_WORKER)
    assert [name for name in names if name.removesuffix("NAME") not in code] == (
        [] if edl in (LONG, NO_WORKER) else ["bundlegen_buffers_of_NAME"]  # these have no buffer
    )
