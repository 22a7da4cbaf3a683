"""The command line: its inputs, its outputs, and what goes wrong."""

import json
import os
import re
import subprocess

import pytest
from harness import BUNDLEGEN, build, require, run_tool
from suggesting import hints, snapshot, suggest

from bundlegen.profile.evidence import Evidence, Frame, Repeats, Site
from bundlegen.suggest.api import analyse, commands_from_flags
from bundlegen.suggest.checks.measuring import measured
from bundlegen.suggest.checks.preconditions import Finding

EDL = """\
enclave {
    trusted {
        public void put(int key);
        public void flush(void);
        public void tick(int n);
    };
};
"""
HEAD = '#include "kv_u.h"\n'
PAIR = "void save(sgx_enclave_id_t eid)\n{\n    put(eid, 1);\n    flush(eid);\n}\n"
LOOP = "void idle(sgx_enclave_id_t eid) { for (int i = 0; i < 9; i++) tick(eid, 1); }\n"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "kv.edl").write_text(EDL)
    (tmp_path / "app.c").write_text(HEAD + PAIR)
    return tmp_path


def test_text_is_in_a_compilers_style(project):
    done = suggest(project)
    assert re.match(r"app\.c:4:5: warning: .*saves about 1 crossing.* \[merge\]\n", done.stdout)
    assert "bundle void ecall_save(void) {" in done.stdout
    assert done.stderr.endswith("1 hint; --fix applies 1\n")


def test_sarif(project):
    log = json.loads(suggest(project, "--format", "sarif").stdout)
    [result] = log["runs"][0]["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (log["version"], result["ruleId"]) == ("2.1.0", "merge")
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("app.c", 4)
    changes = result["fixes"][0]["artifactChanges"]
    assert [change["artifactLocation"]["uri"] for change in changes] == ["kv.edl", "app.c"]


def test_a_diff_changes_nothing_and_is_what_fix_does(project):
    before = snapshot(project)
    diff = suggest(project, "--diff").stdout
    assert snapshot(project) == before
    suggest(project, "--fix")
    run_tool(require("git"), "apply", "-p0", "--reverse", input=diff, cwd=project)
    assert diff
    assert snapshot(project) == before


def test_a_broken_source_is_named_and_the_rest_analysed(project):
    (project / "broken.c").write_text("int f(void) { return nonsense; }\n")
    done = suggest(project, "--format", "json", "broken.c", "absent.c", "app.c", status=1)
    assert "broken.c:1:22: error: use of undeclared identifier 'nonsense'" in done.stderr
    report = json.loads(done.stdout)
    assert [failure["file"] for failure in report["failures"]] == ["broken.c", "absent.c"]
    assert len(report["hints"]) == 1


def test_a_compilation_database_gives_each_file_its_flags(project):
    (project / "app.c").write_text(f"{HEAD}#if WANTED == 2\n{PAIR}#endif\n")
    (project / "out").mkdir()
    command = "ccache gcc -D WANTED=2 -MD -MF app.d -fgcc-only -c ../app.c -o app.o"
    entries = [{"directory": str(project / "out"), "file": "../app.c", "command": command}]
    (project / "out/compile_commands.json").write_text(json.dumps(entries))
    assert [hint["function"] for hint in hints(project, "-p", "out")] == ["save"]
    assert os.listdir(project / "out") == ["compile_commands.json"]
    assert hints(project) == []


@pytest.mark.parametrize("content", [None, "{", "{}", "[]", "[1]", '[{"file": "app.c"}]'])
def test_a_bad_compilation_database(project, content):
    if content:
        (project / "compile_commands.json").write_text(content)
    assert "compile_commands.json" in suggest(project, "-p", ".", status=1).stderr


def test_a_faulty_interface(project):
    (project / "kv.edl").write_text("enclave { trusted { public void put(int *key); }; };")
    assert "kv.edl:1:" in suggest(project, status=1).stderr


def test_without_clang_it_says_what_to_install(project):
    done = suggest(project, status=1, env=os.environ | {"BUNDLEGEN_LLVM": str(project)})
    assert "apt-get install clang-19 libclang-19-dev" in done.stderr


@pytest.mark.parametrize("words", [[], ["a.c", "--fix", "--diff"], ["a.c", "-j", "0"]])
def test_a_wrong_command_line(words):
    done = subprocess.run([BUNDLEGEN, "suggest", "--edl", "kv.edl", *words], capture_output=True)
    assert done.returncode == 2


def test_headers_of_the_last_build_give_the_prefix_and_may_be_stale(project):
    run_tool(BUNDLEGEN, "--use-prefix", "--header-only", "kv.edl", cwd=project)
    (project / "app.c").write_text(HEAD + re.sub(r"(put|flush)\(", r"kv_\1(", PAIR))
    suggest(project, "--fix")
    assert "    kv_ecall_save(eid);\n}" in (project / "app.c").read_text()
    assert hints(project) == []


def test_line_ends_and_encodings_stay(project):
    source = HEAD + PAIR.replace("    put", "    /* caf\xe9 */ put")
    (project / "app.c").write_bytes(source.replace("\n", "\r\n").encode("latin-1"))
    (project / "kv.edl").write_bytes(EDL.replace("\n", "\r\n").encode("utf-16"))
    suggest(project, "--fix")
    assert b"{\r\n    /* caf\xe9 */ ecall_save(eid);\r\n}" in (project / "app.c").read_bytes()
    edl = (project / "kv.edl").read_bytes().decode("utf-16")
    assert "bundle void ecall_save" in edl
    assert edl.count("\n") == edl.count("\r\n")


def test_an_imported_function_is_marked_where_it_is_declared(project):
    (project / "kv.edl").write_text('enclave { from "lib.edl" import *; };')
    (project / "lib.edl").write_text(EDL)
    suggest(project, "--edl", "kv.edl", "--fix")
    assert (project / "lib.edl").read_text().count("[bundle(direct)] public") == 2
    assert "ecall_save" in (project / "kv.edl").read_text()


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        ("kv.edl", "public void flush", "void flush", "private"),
        ("kv.edl", "flush(void)", "flush(void) transition_using_threads", "excludes a mark"),
        ("app.c", "    flush(eid);", "#if 1\n    flush(eid);\n#endif", "directive"),
        ("app.c", "void save", "int ecall_save;\nvoid save", "would not compile"),
    ],
)
def test_what_cannot_be_fixed_is_left_alone(project, file, old, new, reason):
    (project / file).write_text((project / file).read_text().replace(old, new))
    before = snapshot(project)
    assert reason in suggest(project, "--fix").stdout
    assert snapshot(project) == before


def test_a_fix_is_compiled_before_it_is_made(project):
    (project / "app.c").write_text(HEAD + PAIR.replace("{\n", "{\n    int ecall_save;\n"))
    before = snapshot(project)
    assert "would not compile" in suggest(project, "--fix").stdout
    assert snapshot(project) == before


def test_memory_that_the_enclave_can_reach_is_not_stepped_over(project):
    edl = "enclave { struct box { int *p; }; trusted { public void look(struct box b); }; };"
    (project / "kv.edl").write_text(edl)
    body = "int x = 1; struct box b = {&x}; look(eid, b); x = 2; look(eid, b);"
    (project / "app.c").write_text(f"{HEAD}void f(sgx_enclave_id_t eid) {{ {body} }}")
    [hint] = hints(project)
    assert hint["refusal"]["precondition"] == "no-shared-state"


def test_a_file_that_cannot_be_written_keeps_the_others_unchanged(project, monkeypatch, capsys):
    from bundlegen.cli import main

    before = snapshot(project)
    suggest(project)
    monkeypatch.chdir(project)
    monkeypatch.setattr(os, "access", lambda path, mode: not str(path).endswith("app.c"))
    assert main(["suggest", "--edl", "kv.edl", "app.c", "--fix"]) == 1
    assert "app.c is read-only" in capsys.readouterr().err
    assert snapshot(project) == before


def test_a_trace_ranks_the_hints(project, tmp_path_factory):
    (project / "app.c").write_text(HEAD + PAIR + LOOP)
    main = (
        '#include "host.h"\nvoid save(sgx_enclave_id_t);\n'
        "int main(void) { sgx_enclave_id_t eid = create_enclave(ENCLAVE_PATH);"
        " for (int i = 0; i < 40; i++) save(eid); }"
    )
    enclave = "void put(int key) {} void flush(void) {} void tick(int n) {}"
    folder = tmp_path_factory.mktemp("traced")
    program = build(folder, edl=project / "kv.edl", enclave=enclave, host=[main, project / "app.c"])
    program.run(under=[BUNDLEGEN, "trace", "-o", folder / "run.db", "--"])
    assert [hint["kind"] for hint in hints(project)] == ["batch", "merge"]
    ranked = hints(project, "--trace", folder / "run.db")
    assert [(hint["kind"], hint["measured"]) for hint in ranked] == [("merge", 40), ("batch", 0)]
    assert "app.c" in suggest(project, "app.c", "--trace", "app.c", status=1).stderr


def test_calls_without_a_site_may_have_been_made_at_a_hint(project):
    (project / "app.c").write_text(HEAD + PAIR)
    [hint] = analyse(str(project / "kv.edl"), commands_from_flags([project / "app.c"], [])).hints
    few_with_a_site = Evidence(9000, (Site((Frame("save", None, None),), 3),), Repeats())
    evidence = dict.fromkeys(hint.calls, few_with_a_site)
    assert measured(Finding(hint), evidence).hint.measured == 9000
