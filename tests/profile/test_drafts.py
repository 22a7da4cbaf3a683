"""The declarations that a trace keeps, and the EDL that a report drafts from them."""

import json
import re
import shutil
from dataclasses import replace

import pytest
from trace_tools import HERE, US, Trace, query, report_of

from bundlegen.cli import main
from bundlegen.edl.printer import print_declaration
from bundlegen.model.load import load
from bundlegen.profile.declarations import Declarations, declarations_of
from bundlegen.resources import RUNTIME

VERSION_1 = (HERE / "kept_version_1.json").read_text()  # as the first release wrote kept.edl


def test_a_version_1_trace_keeps_its_declarations_whole():
    functions = load(str(HERE / "kept.edl")).interface.functions
    kept = Declarations.from_json("kept", VERSION_1).functions
    assert [(f.id, f.side, print_declaration(f)) for f in kept] == [
        (f.id, f.side, print_declaration(replace(f, memoize=None))) for f in functions
    ]


def test_the_stored_functions_extend_those_of_version_1():
    def words(items):
        """The order of a parameter's attributes means nothing."""
        for parameter in (parameter for item in items for parameter in item["parameters"]):
            parameter["text"] = sorted(re.split(r"[][, ]+", parameter["text"]))
        return items

    written = declarations_of(load(str(HERE / "kept.edl")).interface).to_json()
    old = json.loads(VERSION_1)
    new = [{key: item[key] for key in old[0]} for item in json.loads(written)["functions"]]
    assert words(new) == words(old)


@pytest.mark.parametrize("text", ['\n#include "kept.edl"\n', "int @a); void g(int b", "int *@p", 3])
def test_a_kept_parameter_must_be_one(text):
    items = json.loads(VERSION_1)
    items[0]["parameters"][0]["text"] = text
    with pytest.raises(ValueError, match="malformed"):
        Declarations.from_json("kept", json.dumps(items))


READ = "[bundle] public int e_read([out, size=n, length=return] void *into, size_t n);"
SOME = "[bundle] public void e_some([out, count=4, length=n] int *into, [out] size_t *n);"
PLAIN = "public int e_plain(int x);"
TYPES = "struct blob { size_t n; [size=n] char *data; }; struct fixed { const int x; };"


@pytest.mark.parametrize("is_kept", [False, True])
@pytest.mark.parametrize(
    ("declarations", "calls", "wanted", "unwanted"),
    [
        ([READ, PLAIN], "e_read e_plain", "length=e_read_result]", "length=return"),
        ([READ, PLAIN], "e_plain e_read", "length=return]", "length=e_"),
        ([SOME, PLAIN], "e_some e_plain", "length=e_some_n]", "length=n"),
        (
            ["public void e_lock(void);", PLAIN],
            "e_lock e_plain",
            "[bundle] public void e_l",
            "direct",
        ),
        (
            ["public void e_wait(void) transition_using_threads;", PLAIN],
            "e_wait e_plain",
            "[bundle] public void e_wait(void);",
            "direct",
        ),
        (
            ["public void e([in, string] char *s, int s_len_, int result);", PLAIN],
            "e e_plain",
            "bundle int e_e_plain(",
            "...",
        ),
        (
            ["public void e(void);", "public void e_batch(void);", PLAIN],
            "e e_plain",
            "[bundle] public int e_plain",
            "void e(",
        ),
        (
            ["public void e(void);", "public void e_e_plain_async(void);", PLAIN],
            "e e_plain",
            "bundle int e_e_plain_2(",
            "e_e_plain(",
        ),
        (
            [PLAIN, "int o_a(void) allow(e_plain) propagate_errno;", "void o_b(void);"],
            "o_a o_b",
            "[bundle(direct)] int o_a(void) allow(e_plain) propagate_errno;",
            "...",
        ),
        (
            ["public struct blob e_blob(void);", PLAIN],
            "e_blob e_plain",
            "[bundle] public struct blob e_blob",
            "bundle int",
        ),
        (["public fixed e_fixed(void);", PLAIN], "e_fixed e_plain", "e_fixed(void);", "bundle int"),
        (
            ["public blob e_blob(void);", PLAIN],
            "e_plain e_blob",
            "bundle blob e_plain_e_blob(",
            "...",
        ),
        (
            [PLAIN, "void o_a(int x) transition_using_threads;"],
            "o_a",
            "[bundle] void o_a(int x);",
            "...",
        ),
        (
            [PLAIN, "[bundle] void o_a([in, string] char *s);"],
            "o_a",
            "[bundle(defer)] void o_a(",
            "memoize",
        ),
        (
            [PLAIN, "[bundle(defer)] void o_a(void);", "void o_b(void);"],
            "o_a o_b",
            "[bundle(defer)] void o_b",
            "o_a",
        ),
        (
            [PLAIN, "[memoize] int o_a(void);", "[invalidates(o_a)] void o_b(void);"],
            "o_a o_b",
            "bundle void o_a_o_b",
            "memoize",
        ),
        ([PLAIN, "int o_a(int x) propagate_errno;"], "o_a", "[memoize] int o_a(int x)", "defer"),
        (
            [PLAIN, "[bundle(direct)] int o_a(int x);"],
            "o_a",
            "[bundle(direct), memoize] int",
            "defer",
        ),
        ([PLAIN, "int o_a([in] struct blob *b);"], "o_a", "[bundle] int o_a", "memoize"),
        ([PLAIN, "int o_a(void);", "int o_a_invalidate(void);"], "o_a", "[bundle] int", "memoize"),
        ([PLAIN, "void o_a(int eid);", "void o_b(void);"], "o_a o_b", "void o_b", "o_a"),
    ],
)
def test_every_draft_passes_check(tmp_path, declarations, calls, wanted, unwanted, is_kept):
    path = tmp_path / "test.edl"

    def name_of(line):
        return re.search(r" \*?([eo]\w*)\(", line)[1]

    def write(lines, bundle=""):
        by_name = {name_of(line): line for line in lines}
        ecalls, ocalls = ("".join(by_name[n] for n in by_name if n[0] == side) for side in "eo")
        sections = f"trusted {{{ecalls}}}; untrusted {{{ocalls}}};"
        path.write_text(f"enclave {{ {TYPES} {sections} {bundle} }};")

    write(declarations)
    declared = declarations_of(load(str(path)).interface)
    trace = Trace(tmp_path / "run.db")
    for name in calls.split() * 200:
        trace.then(name, 1000, gap=100, digests=(calls.split().index(name), 1))
    trace.save()
    if is_kept:
        query(trace.path, "INSERT INTO interfaces VALUES ('test', ?)", declared.to_json())
    report = report_of(trace.path, [] if is_kept else [declared])
    drafts = [item["edl"] for item in report["advice"] + report["hints"]]
    assert wanted in "".join(drafts) and unwanted not in "".join(drafts)
    for draft in drafts:
        marks, *bundle = re.split(r"(?m)^(?=bundle )", draft)
        write([*declarations, *filter(None, marks.split("\n"))], *bundle)
        assert main(["check", str(path)]) == 0, draft


WAIT, SET = (f"sgx_thread_{verb}_untrusted_event_ocall" for verb in ("wait", "set"))
LIBRARY = "enclave { untrusted { void o_log(int x); int o_size(void); }; };"
IMPORTER = """enclave {
    %s from "sgx_tstdc.edl" import *;
    from "lib/library.edl" import *;
    trusted { public void e(void); };
    %s
};"""


def advice_of(tmp_path, calls, marks="", is_kept=True):
    """`calls` are of (name, duration, digests). Checks each draft beside the imports."""
    path = tmp_path / "test.edl"
    shutil.copy(RUNTIME / "sim/include/sgx_tstdc.edl", tmp_path)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/library.edl").write_text(LIBRARY)
    path.write_text(IMPORTER % (marks, ""))
    declared = declarations_of(load(str(path)).interface)
    trace = Trace(tmp_path / "run.db")
    for name, duration, digests in calls:
        trace.then(name, duration, gap=30 * US, digests=digests)
    trace.save()
    query(trace.path, "UPDATE functions SET side = 'ocall'")
    if is_kept:
        query(trace.path, "INSERT INTO interfaces VALUES ('test', ?)", declared.to_json())
    advice = {item["kind"]: item for item in report_of(trace.path)["advice"]}
    for item in advice.values():
        path.write_text(IMPORTER % (marks, item["edl"]))
        assert main(["check", str(path)]) == 0, item["edl"]
    return advice


def test_imported_functions_get_their_marks_on_an_import(tmp_path):
    advice = advice_of(tmp_path, [("o_log", US, (None, None)), ("o_size", US, (1, 2))] * 200)
    assert advice["defer"]["edl"] == '[bundle(defer)] from "lib/library.edl" import o_log;'
    assert advice["memoize"]["edl"] == '[memoize] from "lib/library.edl" import o_size;'
    assert advice["mark"]["edl"].startswith('[bundle] from "lib/library.edl" import o_')
    assert (advice["defer"]["saved_ns"], advice["memoize"]["saved_ns"]) == (200 * 5000, 199 * 5000)
    assert all("Only you can know" in advice[kind]["message"] for kind in ("defer", "memoize"))


@pytest.mark.parametrize(
    "calls",
    [
        [("o_size", US, (1, 2))] * 200 + [("o_size", US, (1, 3))],
        [("o_size", US, (key, 2)) for key in range(1025)] * 3,
        [("o_size", US, (1, 2))] * 99,
        [("o_size", US, (None, None))] * 200,
        [("o_log", US, (1, 2))] * 99,
        [("o_log", 51 * US, (1, 2))] * 200,
        [(WAIT, 51 * US, (None, None)), (SET, US, (None, None))] * 200,
    ],
)
def test_no_advice_without_evidence_of_a_gain(tmp_path, calls):
    assert advice_of(tmp_path, calls).keys().isdisjoint({"defer", "memoize", "spin"})


@pytest.mark.parametrize(("marks", "is_kept"), [("", True), ("", False), ("[spin]", True)])
def test_short_sleeps_are_advised_to_spin(tmp_path, marks, is_kept):
    calls = [(WAIT, 9 * US, (None, None)), (SET, US, (None, None))] * 200
    advice = advice_of(tmp_path, calls, marks, is_kept)
    expected = [] if marks else [('[spin] from "sgx_tstdc.edl" import *;', 400 * 5000)]
    assert [(item["edl"], item["saved_ns"]) for item in advice.values()] == expected


def test_without_declarations_only_the_sdks_functions_get_drafts(tmp_path):
    trace = Trace(tmp_path / "run.db")
    for name in ["e", "e_next", "u_sgxprotectedfs_fread_node"] * 200:
        trace.then(name, US, gap=100)
    query(trace.save(), "UPDATE functions SET side = 'ocall' WHERE name LIKE 'u%'")
    advice = report_of(trace.path)["advice"]
    assert {item["kind"] for item in advice} == {"mark", "merge"}
    assert {item["edl"] for item in advice} == {
        "",
        '[bundle] from "sgx_tprotected_fs.edl" import u_sgxprotectedfs_fread_node;',
    }


@pytest.mark.parametrize(
    "inner", ["void e_in(void);", "public void e_in(void) transition_using_threads;"]
)
def test_each_hint_passes_check(tmp_path, inner):
    path = tmp_path / "test.edl"
    lines = {
        "e": "public void e(void);",
        "e_in": inner,
        "e_never": "void e_never(void);",
        "o": "void o(void) allow(e_in, e_never);",
    }

    def write(e, e_in, e_never, o):
        path.write_text(f"enclave {{ trusted {{ {e} {e_in} {e_never} }}; untrusted {{ {o} }}; }};")

    write(**lines)
    trace = Trace(tmp_path / "run.db")
    trace.add("e_in", 2, 3, parent=trace.add("o", 1, 4, parent=trace.add("e", 0, 5)))
    hints = trace.report([declarations_of(load(str(path)).interface)])["hints"]
    assert "void o(void) allow(e_in);" in [hint["edl"] for hint in hints]
    for hint in hints:
        write(**lines | {hint["call"]: hint["edl"]})
        assert main(["check", str(path)]) == 0, hint["edl"]
