"""`bundlegen migrate` from the EDL alone."""

import codecs
import os
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, require

from bundlegen.backends.description import describe
from bundlegen.model.load import Options, load

# <<...>> is added by the migration, and {{...}} removed.
LEGACY = """\
/* Größe: public void in_comment(void); */
#define SIZE 16
enclave {
\ttrusted {
\t\t/* é */ <<[bundle] >>public int add(int a, int b); // sum
\t\t<<[bundle] >>public
\t\tvoid fill([out] char text[SIZE]){{ transition_using_threads}};
\t\t<<[bundle(direct)] >>public void lock_table(void);
\t\tvoid nested(void) transition_using_threads;
#if 0
\t\tpublic void unseen(void);
#endif
\t};
\tuntrusted {
\t\tvoid plain(void);
\t\t[<<bundle, >>cdecl] int quick(int x){{ transition_using_threads}} propagate_errno;
\t\tvoid outer(void) allow(nested) transition_using_threads;
\t};
};"""


def versions(marked):
    def without(text, opening, closing):
        first, *rest = text.split(opening)
        return first + "".join(part.split(closing, 1)[1] for part in rest)

    before = without(marked, "<<", ">>").replace("{{", "").replace("}}", "")
    return before, without(marked, "{{", "}}").replace("<<", "").replace(">>", "")


def trusted(declarations, name="a.edl"):
    Path(name).write_text(f"enclave {{ trusted {{\n{declarations}\n}}; }};\n")
    return Path(name)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"], ids=["lf", "crlf", "cr"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16", "utf-16-be"])
def test_only_the_marks_change_and_only_once(migrate, encoding, line_end):
    before, after = (text.replace("\n", line_end).encode(encoding) for text in versions(LEGACY))
    Path("a.edl").write_bytes(before)
    assert not migrate("a.edl")["written"]
    assert Path("a.edl").read_bytes() == before
    assert migrate("a.edl", "--write")["written"]
    assert Path("a.edl").read_bytes() == after
    assert migrate("a.edl", "--write")["files"] == []


def test_a_byte_order_mark_does_not_shift_the_first_line(migrate):
    before, after = versions(
        "enclave { trusted { <<[bundle] >>public void f(void); }; };\r\n\n\x1a"
    )
    Path("a.edl").write_bytes(codecs.BOM_UTF8 + before.encode())
    migrate("a.edl", "--write")
    assert Path("a.edl").read_bytes() == codecs.BOM_UTF8 + after.encode()


def test_patch_applies_the_diff(tmp_path, command):
    before, after = (text.replace("\n", "\r\n").encode("latin-1") for text in versions(LEGACY))
    (tmp_path / "my file.edl").write_bytes(before)
    done = command("migrate", "my file.edl")
    assert b"direct lock_table: `lock` in its name" in done.stderr
    patch = [require("patch"), "--binary", "-p0"]
    subprocess.run(patch, input=done.stdout, cwd=tmp_path, check=True)
    assert (tmp_path / "my file.edl").read_bytes() == after


def test_writing_keeps_links_and_permissions(migrate):
    trusted("public void f(void);", "real.edl").chmod(0o640)
    os.symlink("real.edl", "a.edl")
    migrate("a.edl", "--write")
    assert Path("a.edl").is_symlink()
    assert "[bundle]" in Path("real.edl").read_text()
    assert Path("real.edl").stat().st_mode & 0o777 == 0o640
    assert sorted(os.listdir()) == ["a.edl", "real.edl"]


@pytest.mark.parametrize(
    ("declaration", "action", "reason"),
    [
        ("public void f_mutexUnlock(void);", "direct", "hold a lock"),
        ("public void f_wait_for_work(void);", "direct", "block"),
        ("public void f([user_check] sgx_thread_mutex_t *m);", "direct", "sgx_thread_mutex_t"),
        ("// Fills a thread-local buffer.\npublic void f(void);", "direct", "thread-local"),
        ("public void f_encrypt_block_clock(void);", "bundle", "public ecall"),
        ("void f(void);", "leave", "private"),
        ("[memoize] public int f(void);", "leave", "marked already"),
        ("public void f(void);\nvoid f_batch(void);", "leave", "`f_batch`, which is taken"),
        ("#define E(n) public void n(void);\nE(f)", "leave", "a macro"),
        ("#define FAST\npublic void f(void) FAST;", "leave", "a macro"),
        ("#define FAST transition_using_threads\npublic void f(void) FAST;", "leave", "a macro"),
        (
            "public void f(void)\n#if X\ntransition_using_threads\n#endif\n;",
            "leave",
            "preprocessor",
        ),
    ],
)
def test_each_choice_has_its_reason(migrate, declaration, action, reason):
    trusted(declaration + "\npublic void other(void);")
    result = migrate("a.edl", "--write")
    first, second = result["functions"][0], result["functions"][-1]
    assert (first["action"], second["action"]) == (action, "bundle")
    assert reason in first["reason"]
    assert migrate("a.edl")["files"] == []


@pytest.fixture
def with_imports(migrate):
    Path("sub").mkdir()
    Path("sub/lib.edl").write_text(
        "enclave { trusted { public void lib(void); }; untrusted { void log(void); }; };"
    )
    Path("sgx_tstdc.edl").write_text("enclave { trusted { public void intels(void); }; };")
    Path("a.edl").write_text(
        'enclave { from "sub\\\\lib.edl" import *; from "./sgx_tstdc.edl" import *;\n'
        "trusted { public void get_a(void); public void get_b(void); public void put(void); }; };"
    )


def marked(result):
    return {name for name, action in result["actions"].items() if action != "leave"}


def test_imports_stay_as_they_are_and_their_paths_are_mended(migrate, with_imports):
    result = migrate("a.edl", "--write")
    assert result["files"] == ["a.edl"]
    assert marked(result) == {"get_a", "get_b", "put"}
    assert 'from "sub/lib.edl"' in Path("a.edl").read_text()


def test_only_and_exclude(migrate, with_imports):
    assert marked(migrate("a.edl", "--exclude", "put,get_a")) == {"get_b"}
    result = migrate("a.edl", "--only", "get_*", "--only", "log", "--exclude", "get_b")
    assert marked(result) == {"get_a", "log"}
    assert result["files"] == ["a.edl", "sub/lib.edl"]
    assert (
        "did you mean `put`" in migrate("a.edl", "--only=putt", status=1)["diagnostics"][0]["help"]
    )


def test_the_sdks_files_are_never_touched(migrate, with_imports):
    assert migrate("./sgx_tstdc.edl", "--search-path=.")["files"] == []
    result = migrate("a.edl", "--only=intels", "--search-path=.")
    assert marked(result) == {"intels"}
    assert result["files"] == ["./a.edl"]


@pytest.mark.parametrize(
    ("parameter", "advice"),
    [("[in, sizefunc=size_of] void *p", "new parameter"), ("[in, string] int *p", "strlen")],
)
def test_what_newer_sdks_refuse_is_explained(migrate, parameter, advice):
    before = trusted(f"public void f({parameter});\npublic void g(void);").read_text()
    assert advice in migrate("a.edl", "--write", status=1)["diagnostics"][0]["help"]
    assert Path("a.edl").read_text() == before


def test_a_missing_file_and_a_wrong_command_line(command):
    assert command("migrate", "none.edl").returncode == 1
    assert command("migrate", "a.edl", "--only", ",").returncode == 2


def test_every_accepted_rule_case_keeps_its_tables(migrate):
    subprocess.run(["cp", "-r", ROOT / "tests/edl-rules", "rules"], check=True)

    def tables(path):
        interface = load(str(path), Options((str(path.parent),))).interface
        if interface:
            described = describe(interface)
            return [(f["name"], f["id"]) for f in described["ecalls"] + described["ocalls"]]
        return None

    changed = 0
    for path in sorted(Path("rules").absolute().glob("*/*.edl")):
        if before := tables(path):
            changed += migrate(str(path), f"--search-path={path.parent}", "--write")["written"]
            assert tables(path) == before, path
    assert changed > 30
