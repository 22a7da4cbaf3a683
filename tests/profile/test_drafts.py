"""The declarations that a trace keeps, and the EDL that a report drafts from them."""

import json
import re
from dataclasses import replace

import pytest
from trace_tools import HERE, Trace, query, report_of

from bundlegen.cli import main
from bundlegen.edl.printer import print_declaration
from bundlegen.model.load import load
from bundlegen.profile.declarations import Declarations, declarations_of

VERSION_1 = (HERE / "kept_version_1.json").read_text()  # as the first release wrote kept.edl


def test_a_version_1_trace_keeps_its_declarations_whole():
    functions = load(str(HERE / "kept.edl")).interface.functions
    kept = Declarations.from_json("kept", VERSION_1).functions
    assert [(f.id, f.side, print_declaration(f)) for f in kept] == [
        (f.id, f.side, print_declaration(replace(f, memoize=None))) for f in functions
    ]


def test_the_stored_form_is_that_of_version_1():
    def words(text):
        """The order of a parameter's attributes means nothing."""
        items = json.loads(text)
        for parameter in (parameter for item in items for parameter in item["parameters"]):
            parameter["text"] = sorted(re.split(r"[][, ]+", parameter["text"]))
        return items

    written = declarations_of(load(str(HERE / "kept.edl")).interface).to_json()
    assert words(written) == words(VERSION_1)


@pytest.mark.parametrize("text", ['\n#include "kept.edl"\n', "int @a); void g(int b", "int *@p", 3])
def test_a_kept_parameter_must_be_one(text):
    items = json.loads(VERSION_1)
    items[0]["parameters"][0]["text"] = text
    with pytest.raises(ValueError, match="malformed"):
        Declarations.from_json("kept", json.dumps(items))


READ = "[bundle] public int e_read([out, size=n, length=return] void *into, size_t n);"
SOME = "[bundle] public void e_some([out, count=4, length=n] int *into, [out] size_t *n);"
PLAIN = "public int e_plain(int x);"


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
        path.write_text(f"enclave {{ trusted {{{ecalls}}}; untrusted {{{ocalls}}}; {bundle} }};")

    write(declarations)
    declared = declarations_of(load(str(path)).interface)
    trace = Trace(tmp_path / "run.db")
    for name in calls.split() * 200:
        trace.then(name, 1000, gap=100)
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
