"""The command line of `generate`, and the files that it writes."""

import codecs
import json
import os
import re

import pytest
from harness import BUNDLEGEN, ROOT, needs_sdk, run_tool

EDL = """enclave {
    // Adds, in café style.
    trusted { [bundle] public int add(int a, int b); public void plain(void); };
    untrusted { void say([in, string] const char *text) allow(plain); };
};
"""
BUILTIN = ("--bridges", "builtin")
INCLUDES = [f"-I{ROOT}/runtime/sim/include", f"-I{ROOT}/runtime/sim/include/tlibc"]
# With those of Intel's SampleEnclave.
STRICT = [
    *("-Wall", "-Wextra", "-Wconversion", "-Werror", "-Wcast-qual", "-Wcast-align"),
    *("-Wredundant-decls", "-Wundef", "-Wstrict-prototypes", "-Wpointer-arith"),
]


def written(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*_[tu].[ch]")}


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ([], "e_t.c e_t.h e_u.c e_u.h"),
        (["--trusted"], "e_t.c e_t.h"),
        (["--UNTRUSTED", "--header-only"], "e_u.h"),
    ],
)
def test_flags_choose_the_files(cli, tmp_path, flags, names):
    assert cli("e.edl", *flags, *BUILTIN, files={"e.edl": EDL}).status == 0
    assert sorted(written(tmp_path)) == names.split()


def test_two_commands_give_what_one_does(cli, tmp_path):
    cli("e.edl", *BUILTIN, files={"e.edl": EDL})
    cli("e.edl", *BUILTIN, "--trusted", "--trusted-dir", "a b/c")
    cli("generate", "--untrusted", "--untrusted-dir", "a b/c", tmp_path / "e.edl", *BUILTIN)
    assert written(tmp_path / "a b/c") == written(tmp_path)
    assert not any(bytes(tmp_path) in text for text in written(tmp_path).values())


@pytest.mark.parametrize(
    "content",
    [
        EDL.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF8 + EDL.encode(),
        EDL.encode("utf-16"),
        EDL.encode("latin-1"),
        EDL.rstrip().encode(),
    ],
    ids=["crlf", "bom", "utf-16", "latin-1", "no final newline"],
)
def test_files_as_people_save_them(cli, tmp_path, content):
    cli("e.edl", *BUILTIN, files={"e.edl": EDL, "my dir/e.edl": content})
    assert cli("my dir/e.edl", *BUILTIN, "--trusted-dir", "b", "--untrusted-dir", "b").status == 0
    assert written(tmp_path / "b") == written(tmp_path)


@pytest.mark.parametrize("name", ["calls", "caches", "merging", "exitless"])
@pytest.mark.parametrize("bridges", ["builtin", pytest.param("edger8r", marks=needs_sdk)])
def test_output_has_no_warnings_and_headers_are_cpp(cli, cc, name, bridges):
    folder = ROOT / "tests/runtime"
    path = f"{folder}:{ROOT}/runtime/sim/include"
    assert cli(f"{name}.edl", "--search-path", path, "--bridges", bridges).status == 0
    flags = ["-fsyntax-only", f"-I{folder}", *INCLUDES]
    run_tool(
        cc, *flags, *(STRICT if bridges == "builtin" else STRICT[:4]), f"{name}_t.c", f"{name}_u.c"
    )
    run_tool(cc, *flags, *STRICT[:4], "-xc++", "-std=c++11", f"{name}_t.h", f"{name}_u.h")


def test_ocalls_may_have_the_names_of_libc(cli):
    edl = """enclave { trusted { [bundle] public void frame(int call); };
        untrusted { [bundle] long read(long x); void sleep(void); int time(int clock);
        int puts(int x); }; };"""
    cli("e.edl", *BUILTIN, files={"e.edl": edl})
    run_tool(
        "gcc", "-fsyntax-only", "-fno-builtin", "-Wall", "-Werror", *INCLUDES, "e_u.c", "e_t.c"
    )


def test_a_headers_struct_with_a_const_member(cli):
    edl = """enclave { include "h.h" trusted { [bundle] public kv e(kv k); };
        untrusted { [bundle] kv o(kv k); }; bundle kv b(kv k) { return e(k); }; };"""
    cli("e.edl", *BUILTIN, files={"e.edl": edl, "h.h": "typedef struct { const int k; } kv;"})
    run_tool("gcc", "-fsyntax-only", *STRICT, *INCLUDES, "e_u.c", "e_t.c")


def test_no_name_made_from_the_users_can_collide(cli, tmp_path):
    """Whatever stood in the place of Zz, such a name would be no other name in the files."""
    edl = """enclave { struct Zz0 { size_t n; [size=n] char *p; };
        trusted { [memoize] public int Zz1(int Zz2);
            [bundle] public int Zz3([in, string] char *Zz4, [out, size=8, length=return] char *Zz8);
            [bundle, invalidates(Zz1(Zz2))] public void Zz5([in] struct Zz0 *Zz9, int Zz2); };
        untrusted { [bundle] void Zz6(long double Zz2); };
        bundle void Zz7(void) { Zz1(1); }; };"""
    assert cli("e.edl", *BUILTIN, files={"e.edl": edl}).status == 0
    names = set(re.findall(r"\bbundlegen_\w+", b"".join(written(tmp_path).values()).decode()))
    prefixes = {name.partition("Zz")[0] for name in names if "Zz" in name}
    others = {name for name in names if "Zz" not in name and not name.endswith(("NAME", "retval"))}
    assert len(prefixes) > 12
    for prefix in prefixes:
        assert [name for name in others | prefixes if name.startswith(prefix)] == [prefix]


def test_users_text_stays_text(cli):
    edl = r"""enclave { trusted {
        // */ #error comment /* ??/
        [bundle] public void f([in, string] const char *s); };
        bundle void g(void) { f("\"); ??/ \\"); }; };"""
    assert cli("e*.edl", *BUILTIN, files={"e*.edl": edl}).status == 0
    run_tool(
        "gcc", "-fsyntax-only", "-trigraphs", "-Wall", "-Werror", *INCLUDES, "e*_u.c", "e*_t.c"
    )
    assert "error[E504]" in cli('a"b.edl', files={'a"b.edl': EDL}).err


def test_the_compiler_blames_the_edl_for_a_name_from_a_header(cli):
    edl = 'enclave {\ninclude "stddef.h"\ntrusted { [bundle] public void f(int x); };\n'
    cli("e.edl", *BUILTIN, files={"e.edl": edl + "bundle void g(void) {\n\nf(MISSING); }; };"})
    with pytest.raises(AssertionError, match=r"e\.edl:6:.*MISSING"):
        run_tool("gcc", "-fsyntax-only", *INCLUDES, "e_t.c")


def test_the_parsers_cache_is_used_and_mended(tmp_path):
    (tmp_path / "e.edl").write_text(EDL)

    def cache_after_a_run():
        environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
        run_tool(BUNDLEGEN, "check", tmp_path / "e.edl", env=environment)
        (path,) = tmp_path.glob("bundlegen/parser-*")
        return path, path.stat().st_mtime_ns

    path, _ = first = cache_after_a_run()
    assert cache_after_a_run() == first
    path.write_bytes(path.read_bytes()[:500])
    assert cache_after_a_run()[0].stat().st_size > 500


def test_a_failure_writes_nothing(cli, tmp_path):
    files = {"e.edl": EDL, "bad.edl": "enclave { trusted { public void f(int *p); }; };"}
    assert cli("e.edl", "bad.edl", *BUILTIN, files=files).status == 1
    (tmp_path / "e_u.c").mkdir()
    assert "error[E503]" in cli("e.edl", *BUILTIN).err
    assert sorted(os.listdir(tmp_path)) == ["bad.edl", "e.edl", "e_u.c"]


def test_a_broken_or_missing_generator(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SGX_SDK", "")
    monkeypatch.setenv("PATH", "")
    assert "error[E502]" in cli("e.edl", "--edger8r", "/bin/false", files={"e.edl": EDL}).err
    assert "was not found" in cli("e.edl", "--bridges", "edger8r").err
    assert cli("e.edl").status == 0
    assert b"bundlegen's own templates" in written(tmp_path)["e_t.c"]


def test_the_depfile_lists_imports_and_includes(cli, tmp_path):
    files = {
        "e.edl": '#include "my $#.h"\nenclave { from "lib.edl" import *; };',
        "my $#.h": "",
        "lib.edl": EDL,
    }
    cli("e.edl", "--trusted", "--depfile", "e.d", *BUILTIN, files=files)
    rule = (tmp_path / "e.d").read_text().replace(" \\\n ", "").splitlines()[0]
    assert rule.replace("./", "") == r"e_t.h e_t.c: e.edl my\ $$\#.h lib.edl"


def test_describe_and_lower(cli):
    files = {"e.edl": (ROOT / "tests/runtime/exitless.edl").read_text()}
    ours = json.loads(cli("describe", "e.edl", files=files).out)
    plain = json.loads(cli("describe", "p.edl", files={"p.edl": cli("lower", "e.edl").out}).out)
    for side in ("ecalls", "ocalls"):
        assert [(f["name"], f["id"]) for f in plain[side]] == [
            (f["name"], f["id"]) for f in ours[side]
        ]
    assert not plain["bundles"]
    assert not any(function["bundle"] for function in plain["ecalls"])
    assert (ours["bundles"][1]["direct"], ours["bundles"][1]["allow"]) == (True, ["private_one"])


def test_exit_statuses_and_init(cli, tmp_path):
    assert cli("generate").status == cli("e.edl", "--nonsense").status == 2
    assert cli("missing.edl").status == 1
    assert cli("--version").out.startswith("bundlegen 0.")
    assert cli("init", "x", files={"x/app.c": "mine"}).status == 1
    assert os.listdir(tmp_path / "x") == ["app.c"]


def test_a_key_of_deeply_nested_structs_names_each_once(cli, tmp_path):
    structs = "".join(f"struct s{n + 1} {{ s{n} a; s{n} b; }};" for n in range(60))
    functions = "[memoize] public int f([in] s60 *key);"
    functions += "[invalidates(f(key))] public void g([in] s60 *key);"
    edl = f"enclave {{ struct s0 {{ char c; }}; {structs} trusted {{ {functions} }}; }};"
    assert cli("e.edl", "-Wall", files={"e.edl": edl}).status == 0
    assert (tmp_path / "e_t.c").read_text().count("sizeof(s30)") == 2


def test_plain_edl_cannot_hold_a_formula(cli):
    edl = "enclave { trusted { public void f([in, size=n * 2 + 1] char *p, size_t n); }; };"
    assert "error[E505]" in cli("lower", "e.edl", files={"e.edl": edl}).err
    assert '"size": "((n * 2) + 1)"' in cli("describe", "e.edl").out
