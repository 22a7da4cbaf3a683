"""What each lint finds and spares, and the ways to switch it."""

import json
import re
from pathlib import Path

import pytest

from bundlegen.cli import main
from bundlegen.model.lints.policy import LINTS

MANUAL = (Path(__file__).parents[2] / "docs/lints.md").read_text()
EXAMPLES = dict(re.findall(r"^## ([a-z-]+)\n[^#]*?```diff\n(.*?)```", MANUAL, re.S | re.M))
UNSIZED = "trusted { public void f([in] char *c, [user_check] void *p); };"


@pytest.fixture
def check(tmp_path, capsys, monkeypatch):
    """Gives each finding as (name, line), with a `!` before the name of an error."""
    monkeypatch.chdir(tmp_path)

    def run(body, *flags):
        Path("a.edl").write_text(body if "enclave {" in body else f"enclave {{ {body}\n}};")
        status = main(["check", "a.edl", "--format=json", *flags])
        found = json.loads(capsys.readouterr().out)["diagnostics"]
        assert status == any(item["severity"] == "error" for item in found)
        prefix = {"error": "!", "warning": ""}
        return [(prefix[d["severity"]] + d["name"], d["line"]) for d in found]

    return run


def names(found):
    return [name for name, _ in found]


def test_the_manual_has_every_lint():
    for code in LINTS:
        assert f"| {code.value} | [`{code.slug}`]" in MANUAL
        assert f"\n## {code.slug}\n" in MANUAL


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_manuals_fault_fires_and_its_cure_does_not(check, name):
    def without(sign):
        return "\n".join(line[1:] for line in EXAMPLES[name].splitlines() if line[0] != sign)

    assert names(check(without("+"), "-Wall")) == [name]
    assert check(without("-"), "-Wall") == []


def test_the_manuals_comments_silence_everything(check):
    example = re.search(r"```c\n(.*?)```", MANUAL, re.S)[1]
    assert check(example) == []
    assert len(check(example.replace("bundlegen:", ""))) == 4


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ("[out] wchar_t *text", ["unsized-char-pointer"]),
        ("[in, count=1] char *c", []),
        ("[in] char c[8]", []),
        ("[out] uint8_t *flag", ["unsized-byte-pointer"]),
        ("[in] const unsigned char *data, size_t len", ["unsized-byte-pointer"]),
        ("[out, count=1] uint8_t *flag", []),
        ("[in] uint8_t key[16], size_t len", []),
        ("[in] int *values, size_t values_count", ["unused-length"]),
        ("size_t numValues, [in] int *values", ["unused-length"]),
        ("[out, size=64] char *name, uint32_t len", ["unused-length"]),
        ("[in] char *name, size_t len", ["unsized-char-pointer"]),
        ("[in] int *value, int other, size_t len", []),
        ("[in] int *value, size_t n, [in, count=n * 2] int *rest", []),
        ("[in] int *value, [out] size_t *len", []),
        ("[user_check] int *values, size_t len", []),
        ("[out] int *error, size_t size, [in, out] long *off_in, size_t len", []),
        ("[in, size=6] uint32_t *words", ["uneven-size"]),
        ("[in, size=6, count=2] uint32_t *words", []),
        ("[in, size=6] void *bytes, [in, size=8] uint32_t *words", []),
        ("[in, count=n + 1] int *p, int n", ["signed-size"]),
        ("[user_check] char **p", []),
        ("[out] void **handle", ["pointer-to-pointer"]),
        ("[in, count=n] int *p, [out, count=n] int *q, int64_t n", ["signed-size"]),
        ("[in, count=n] int *p, unsigned n, int other", []),
    ],
)
def test_pointers(check, parameters, expected):
    assert names(check(f"untrusted {{ void f({parameters}); }};")) == expected


@pytest.mark.parametrize(
    ("section", "leaves"),
    [
        ("trusted { public void f([out] struct s *p); };", True),
        ("trusted { public void f([in] struct s *p, struct s v); };", False),
        ("trusted { public struct s *f([user_check] struct s *p); };", False),
        ("untrusted { void f(s v); };", True),
        ("untrusted { void f([in] struct s p[2]); };", True),
        ("untrusted { struct s f([out] struct s *p); };", False),
        ("struct outer { struct s inner[2]; }; trusted { public outer f(); };", True),
    ],
)
def test_padding_matters_only_on_the_way_out(check, section, leaves):
    found = check(f"struct s {{ long a; char b; }};\n{section}")
    assert found == ([("padded-struct", 1)] if leaves else [])


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("struct s { char a[4]; int b; double c; };", []),
        ("struct s { char a; foreign_t b; };", []),
        ("union s { char a; int b; };", ["padded-struct"]),
        ("union s { float a; int b; };", []),
        ("union s { void *a; long b; };", ["shallow-struct"]),
        ("struct s { long n; [count=n] int *p; };", ["signed-size"]),
        ("struct unused { char a; int *p; }; struct s { int a; };", []),
    ],
)
def test_definitions(check, definition, expected):
    use = f"untrusted {{ void f([in] {definition.split()[0]} s *p); }};"
    assert names(check(definition + use)) == expected


def write(path, body):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(f"enclave {{ {body} }};")


def test_an_import_that_hides_a_different_file(check):
    write("lib/x.edl", "untrusted { void f(); };")
    write("x.edl", "untrusted { void f(); };")
    assert check('from "x.edl" import *;', "--search-path=lib") == []
    write("x.edl", "untrusted { void other(); };")
    assert names(check('from "x.edl" import *;', "--search-path=lib")) == ["shadowed-import"]


def test_two_imports_with_one_base_name(check):
    write("p/x.edl", "untrusted { void f(); };")
    write("q/x.edl", "untrusted { void g(); };")
    assert check('from "p/x.edl" import *;\nfrom "q/x.edl" import *;') == [("shadowed-import", 2)]


def test_the_sdks_files_are_spared_and_the_users_are_not(check):
    write("sgx_tstdc.edl", "untrusted { void f([in] char *c); };")
    write("mine.edl", "untrusted { void g([in] char *c); };")
    assert len(check('from "sgx_tstdc.edl" import *; from "mine.edl" import *;')) == 1


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "unsized-char-pointer"),
        ("-Wall", "unsized-char-pointer user-check"),
        ("-Wno-W101 -Wuser_check", "user-check"),
        ("-Wall -Wno-all", ""),
        ("-Werror", "!unsized-char-pointer"),
        ("-Werror -Wno-error", "unsized-char-pointer"),
        ("-Werror=user-check", "unsized-char-pointer !user-check"),
        ("-Wall -Werror -Wno-error=W107", "!unsized-char-pointer user-check"),
    ],
)
def test_switches(check, flags, expected):
    assert names(check(UNSIZED, *flags.split())) == expected.split()


def test_a_misspelt_switch_is_a_wrong_command_line(capsys):
    assert main(["check", "a.edl", "-Wsigned-sise"]) == 2
    assert "did you mean `signed-size`?" in capsys.readouterr().err


def test_a_comment_reaches_one_declaration_and_one_lint(check):
    body = """untrusted {
        /* bundlegen: ignore(W101) */
        void f([in] char *a,
               [in] char *b, [in] int **c);
        void g([in] char *a);
        void h(
            // bundlegen: ignore(W101)
            [in] char *a,
            [in] char *b);
    };"""
    assert [line for _, line in check(body, "-Werror")] == [4, 5, 9]


def test_errors_cannot_be_silenced(check):
    body = "untrusted { void f(int *p); }; // bundlegen: ignore(E109)"
    assert names(check(body)) == ["!missing-direction", "unknown-warning"]


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ("void f([in, size=n] const void *p, size_t n)", ["unbounded-ocall-buffer"]),
        ("void f([in, string] const char *p)", ["unbounded-ocall-buffer"]),
        ("void f([out, size=n] void *p, uint16_t n)", []),
        ("void f([out, size=n, count=n] void *p, uint16_t n)", ["unbounded-ocall-buffer"]),
        ("void f([out, size=64] void *p)", []),
        ("[bundle] void f([in, string] const char *p)", []),
    ],
)
def test_buffers_on_the_hosts_stack(check, declaration, expected):
    assert check(f"untrusted {{ {declaration}; }};") == []
    assert names(check(f"untrusted {{ {declaration}; }};", "-Wall")) == expected


@pytest.mark.parametrize(
    ("name", "parameters", "mended"),
    [
        ("unsized-byte-pointer", "[in] uint8_t *p", "[in, count=1] uint8_t *p"),
        ("unsized-byte-pointer", "[in] uint8_t *p, size_t n", "[in, size=n] uint8_t *p"),
        ("unused-length", "[in] int *p, size_t n", "[in, count=n] int *p"),
        ("unused-length", "[in] int *p, size_t p_size", "[in, size=p_size] int *p"),
        ("unused-length", "[out, size=8] void *p, size_t len", "[out, size=len] void *p"),
        ("uneven-size", "[in, size=3] int *p", "[in, count=3] int *p"),
        ("unbounded-ocall-buffer", "[in, string] char *p", "[bundle(direct)] void f("),
    ],
)
def test_a_lint_on_sizes_has_a_fix_and_passes_werror(check, capsys, name, parameters, mended):
    text = f"enclave {{ untrusted {{ void f({parameters}); }}; }};"
    assert names(check(text, "-Werror", f"-W{name}")) == [name]
    assert names(check(text, f"-Werror={name}")) == [f"!{name}"]
    main(["check", "a.edl", "--format=json", f"-W{name}"])
    (edit,) = json.loads(capsys.readouterr().out)["diagnostics"][0]["fixes"][0]["edits"]
    text = text[: edit["column"] - 1] + edit["text"] + text[edit["end_column"] - 1 :]
    assert mended in text
    assert check(text, f"-W{name}") == []
