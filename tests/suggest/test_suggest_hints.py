"""Each function in store/ says in a comment above it which hint it must get."""

import re

import pytest
from suggesting import STORE, hints, require_clang

from bundlegen.suggest.api import analyse, commands_from_flags

EXPECTED = {
    function: expectation
    for path in sorted(STORE.glob("*.c*"))
    for expectation, function in re.findall(r"// expect: (.*)\nvoid (\w+)", path.read_text())
}


@pytest.fixture(scope="module")
def found():
    return hints(STORE)


def only(found, function):
    [hint] = [hint for hint in found if hint["function"] == function]
    return hint


@pytest.mark.parametrize("function", EXPECTED)
def test_pattern(found, function):
    if EXPECTED[function] == "nothing":
        assert [hint for hint in found if hint["function"] == function] == []
        return
    pattern, verdict = EXPECTED[function].split(", ", 1)
    kind, *calls = pattern.split()
    hint = only(found, function)
    assert (hint["kind"], hint["reason"] is None) == (kind, verdict == "fixed"), hint["reason"]
    assert hint["calls"] == calls or (kind == "memoize" and set(hint["calls"]) == set(calls))
    assert hint["fixable"] == bool(hint["edits"]) == (verdict == "fixed")
    assert verdict == "fixed" or verdict.strip('"') in hint["reason"]
    assert calls[0] in hint["edl"]


def test_no_other_function_gets_a_hint(found):
    assert {hint["function"] for hint in found} <= set(EXPECTED)


def test_hints_are_ranked_by_the_crossings_saved(found):
    saved = [hint["saved"] for hint in found]
    assert saved == sorted(saved, reverse=True)
    assert only(found, "each")["saved"] > only(found, "flowing")["saved"] == 2


def test_a_site_has_its_place_and_wrappers(found):
    site = only(found, "behind_macros")["sites"][0]
    line = (STORE / site["file"]).read_text().split("\n")[site["line"] - 1]
    assert line[site["column"] - 1 : site["end_column"] - 1] == "FETCH(n)"
    assert site["wrappers"] == ["db_lookup", "db_get"]


def test_only_the_secret_branch_is_flagged(found):
    assert [hint["function"] for hint in found if hint["leaks"]] == ["audit"]


def test_a_getter_names_its_writers(found):
    assert only(found, "getter")["writers"] == ["put"]


def test_without_the_enclave_nothing_is_cached_or_moved_to_another_thread():
    host_only = hints(STORE, "direct.c", "db.c")
    getter = only(host_only, "getter")
    assert (getter["writers"], getter["fixable"]) == (None, False)
    marks = [edit["text"] for edit in only(host_only, "checked")["edits"][:2]]
    assert marks == ["[bundle(direct)] "] * 2


def test_what_ties_a_function_to_its_thread():
    require_clang()
    ties = analyse(str(STORE / "store.edl"), commands_from_flags([STORE / "enclave.c"])).ties
    assert {name: tie for name, tie in ties.items() if tie} == {
        "hold": "it may return holding `lock`",
        "release": "it releases `lock`, which an earlier call took",
        "mine": "it uses the thread-local `visits`",
    }
    assert "put" in ties
    assert "emit" not in ties
