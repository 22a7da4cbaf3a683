"""Programs that a careless fix would break, and near misses that must still be fixed."""

import functools
import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import build
from harness.platforms import Simulator
from hazard_programs import (
    EXPECTED,
    HAZARDS,
    PROGRAMS,
    assert_as_expected,
    built,
    examined,
    runs_of,
    sources_of,
    trace_of,
)
from suggesting import assert_draft_is_valid, suggest

from bundlegen.cli import main
from bundlegen.profile.schema import Route

FUNCTIONS = list(dict.fromkeys((p, item.function) for p in PROGRAMS for item in EXPECTED[p]))
RUNS = [(program, function) for program in PROGRAMS for function in runs_of(program)]
TIED = ["by_table", "by_virtual", "by_constructor", "put"]


@pytest.mark.parametrize(("program", "function"), FUNCTIONS)
def test_the_verdict_and_the_line_that_it_blames(program, function):
    assert_as_expected(program, function, examined(program)[1])


@pytest.mark.parametrize("program", PROGRAMS)
def test_no_other_function_gets_a_hint(program):
    found = {item.function for item in examined(program)[1]}
    assert found <= {item.function for item in EXPECTED[program]}


@pytest.mark.parametrize("program", PROGRAMS)
def test_every_draft_passes_check(program, tmp_path):
    drafts = {hint.edl for hint in examined(program)[0]} - {""}
    assert drafts or program in ("polling", "shared")
    for draft in drafts:
        assert_draft_is_valid((HAZARDS / program / "test.edl").read_text(), draft, tmp_path)


def test_writers_are_found_where_no_call_is_written():
    hints = [hint for hint in examined("caches")[0] if hint.fixable]
    assert {hint.calls[0]: hint.writers for hint in hints} == {
        "live": ("open_session", "close_session"),
        "balance": ("deposit",),
        "commits": ("commit",),
        "last_id": ("create",),
    }


@pytest.fixture(scope="module")
def fixed(tmp_path_factory):
    @functools.cache
    def fix(program):
        folder = shutil.copytree(HAZARDS / program, tmp_path_factory.mktemp(program) / "sources")
        for name in ("main.c", "hazard.h"):
            shutil.copy(HAZARDS / name, folder)
        trace = ["--trace", trace_of(program)] if trace_of(program) else []
        done = suggest(folder, "--search-path", Simulator.include, *trace, "--fix")
        any_fixed = any(item.verdict == "fixed" for item in EXPECTED[program])
        assert not any_fixed or "applied 0," not in done.stderr
        return folder

    return fix


@pytest.fixture(scope="module")
def before_and_after(fixed, tmp_path_factory):
    def both(program):
        folders = (HAZARDS / program, fixed(program))
        return tuple(built(folder, tmp_path_factory.mktemp("build")) for folder in folders)

    return functools.cache(both)


@pytest.mark.parametrize(("program", "function"), RUNS)
def test_equal_output_after_the_fix(before_and_after, program, function):
    for n in (0, 1, 3, 5):
        # Workers take whatever they may, so that a missing `direct` shows.
        before, after = (
            each.run(each.enclaves["test"], function, n, env={"BUNDLEGEN_MODE": "switchless"})
            for each in before_and_after(program)
        )
        assert "digest" in before.stdout
        assert after.stdout == before.stdout


def test_a_build_that_takes_the_other_arms_is_as_before_and_has_no_warning(fixed, tmp_path):
    outputs = []
    for name, folder in (("before", HAZARDS / "bookkeeping"), ("after", fixed("bookkeeping"))):
        sources = shutil.copytree(folder, tmp_path / name / "sources")
        shutil.copy(HAZARDS / "hazard.h", sources)
        helpers = sources / "helpers.c"
        helpers.write_text(helpers.read_text().replace("#define WITH_ENCLAVE", ""))
        program = build(
            tmp_path / name,
            edl=sources / "test.edl",
            enclave=sources / "enclave.c",
            host=[HAZARDS / "main.c", helpers, sources / "archive.c", sources / "files.c"],
            cflags=["-O0", "-Werror=unused-variable", "-Werror=unused-function"],
            ldflags=["-rdynamic", "-ldl"],
        )
        functions = ("under_one_test", "partly_under_a_test")
        outputs.append([program.run(program.enclaves["test"], f, 2).stdout for f in functions])
    assert outputs[0] == outputs[1]
    assert all("no enclave" in output for output in outputs[1])


def test_a_helper_keeps_its_attribute_and_a_forwarder_draws_no_warning(fixed):
    text = (fixed("bookkeeping") / "headings.c").read_text()
    assert "static void audit(int key) __attribute__((noinline));" in text
    assert "__attribute__((unused))\nstatic void total(int key)" in text


def test_a_body_gets_one_pair_of_braces(fixed):
    text = (fixed("bookkeeping") / "objects.cpp").read_text()
    assert re.search(r"for \(int key : keys\) {\n( {8}[^{}\n]*\n)+    }\n}\n", text)


def test_a_fix_keeps_on_its_thread_what_is_tied_to_it(fixed):
    edl = (fixed("threads") / "test.edl").read_text()
    marks = {name: mark for mark, name in re.findall(r"\[(bundle.*)\] public \w+ (\w+)", edl)}
    assert marks == {"put": "bundle(direct)", "twice": "bundle"}


def test_migrate_keeps_them_on_their_thread_too(tmp_path, capsys):
    examined("threads")  # skips without clang
    folder = HAZARDS / "threads"
    entries = [
        {"directory": str(folder), "file": str(path), "arguments": ["cc", "-I..", "-c", str(path)]}
        for path in sources_of(folder)
    ]
    (tmp_path / "compile_commands.json").write_text(json.dumps(entries))
    options = ["--format=json", f"--search-path={Simulator.include}", f"-p{tmp_path}"]
    assert main(["migrate", str(folder / "test.edl"), *options]) == 0
    found = {item["name"]: item for item in json.loads(capsys.readouterr().out)["functions"]}
    tied = [*TIED, "set_user", "begin", "end"]
    assert [found[name]["action"] for name in tied] == ["direct"] * len(tied)
    assert found["twice"]["action"] == "bundle"
    assert "thread-local `user`" in found["by_constructor"]["reason"]
    assert "a lock that its thread may still hold" in found["put"]["reason"]


@pytest.mark.parametrize(
    ("program", "function", "n", "before", "after"),
    [
        ("ahead", "frees_its_nodes", 5, 150, 3),
        ("ahead", "through_a_wrapper", 3, 90, 2),
        ("ahead", "into_an_array", 3, 2, 1),
        ("stops", "collects_into_a_list", 3, 120, 2),
        ("stops", "logs_if_verbose", 3, 120, 2),
        ("stops", "logs_if_verbose", 1, 40, 40),
        ("stops", "helper_logs_before_the_call", 3, 120, 2),
        ("stops", "asserts_behind_a_flag", 3, 120, 2),
        ("stops", "appends_to_an_array", 3, 120, 3),
        ("stops", "may_end_by_a_result", 3, 120, 2),
        ("stops", "throws_if_strict", 3, 120, 2),
        ("stops", "helper_is_given_a_step", 3, 26, 1),
        ("stops", "work_runs_a_writer", 3, 242, 18),
        ("lazy", "plain", 5, 100, 1),
        ("lazy", "changes_its_buffer", 3, 60, 0),
        ("prefetch", "safe_for_any_key", 3, 120, 60),
        ("prefetch", "same_search_and_test", 3, 120, 60),
    ],
)
def test_the_crossings_before_and_after(
    before_and_after, program, function, n, before, after, tmp_path
):
    def crossings(built):
        path = tmp_path / "run.db"
        command = [built.path, built.enclaves["test"], function, n]
        assert main(["trace", "--force", "-o", str(path), "--", *map(str, command)]) == 0
        with closing(sqlite3.connect(path)) as trace:
            no_crossing = (Route.CACHE_HIT, Route.DEFERRED)
            calls = trace.execute(
                "SELECT count(*) FROM calls WHERE path NOT IN (?, ?)", no_crossing
            )
            return calls.fetchone()[0] - 1  # the digest

    assert tuple(map(crossings, before_and_after(program))) == (before, after)
