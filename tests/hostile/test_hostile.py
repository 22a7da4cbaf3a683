"""A misbehaving host, on the simulator. `make mutants` runs part of this."""

import re

import pytest
from harness import ASAN, ROOT, cases_in
from mutants import checks_in, guards_outside_checks, with_mutants
from playground import HERE, QUIET, WATCHFUL, build_playground

from bundlegen.backends.c.amalgamator import files_by_feature
from bundlegen.model.interface import Side

CASES = cases_in(HERE, "hostile")
ENCLAVE_FILES = sorted(name for names in files_by_feature(Side.TRUSTED).values() for name in names)


@pytest.fixture(scope="module")
def mutable(tmp_path_factory):
    """One program with every mutant, and the description of each."""
    checks = {}

    def edit(text):
        text, descriptions = with_mutants(text)
        checks.update(descriptions)
        return f'#include "faults.h"\n{text}'

    folder = tmp_path_factory.mktemp("mutants")
    flags = [*WATCHFUL, "-O1"]
    return build_playground(folder, "hostile_host.c", flags, sanitizer=ASAN, edit=edit), checks


@pytest.mark.parametrize("case", CASES)
def test_bad_requests_are_refused(mutable, case):
    mutable[0].run(case, env={"MUTANT": "0", **QUIET})


def test_every_mutant_is_caught(mutable):
    program, checks = mutable
    reports = {case: program.run(case, env={"MUTANT": "0", **QUIET}).stderr for case in CASES}
    survivors = []
    # A mutant's wild write can ruin the sanitizer's heap, and its report of the fault then hangs.
    options = "detect_leaks=0:symbolize=0:handle_segv=0"
    for number, description in checks.items():
        env = {"MUTANT": str(number), "ASAN_OPTIONS": options}
        cases = [case for case in CASES if f"check {number}\n" in reports[case]]
        killer = next((c for c in cases if program.run(c, env=env, check=False).returncode), None)
        print(f"{killer or ('SURVIVED' if cases else 'NEVER REFUSED'):55} {description}")
        survivors += [] if killer else [description]
    assert not survivors


def test_the_mutants_are_made_from_every_module(mutable):
    text = (mutable[0].directory / "hostile_t.c").read_text()
    assert set(re.findall(r"/\* ---- (\S+) ---- \*/", text)) >= set(ENCLAVE_FILES)


def test_no_guard_is_out_of_the_mutants_reach():
    # A bundle's arithmetic wraps, so an overflow there is no refusal.
    names = [name for name in ENCLAVE_FILES if not name.startswith("bundle/")]
    found = {name: guards_outside_checks((ROOT / "runtime" / name).read_text()) for name in names}
    assert {name: lines for name, lines in found.items() if lines} == {}


@pytest.mark.parametrize(
    ("text", "replaced"),
    [
        ("BUNDLEGEN_REQUIRE(f(a, b));", ["f(a, b)"]),
        ("BUNDLEGEN_REQUIRE_OR(f(a, b), BUNDLEGEN_ERROR_BAD_GRAPH);", ["f(a, b)"]),
        ("if (i >= (n))\n    return BUNDLEGEN_ERROR_CHECK_FAILED;", ["i >= (n)"]),
        ("if (a) { return SGX_ERROR_UNEXPECTED; }", ["a"]),
        ("if (a > b)\n    return NULL;", ["a > b"]),
        ("return a ? SGX_ERROR_INVALID_PARAMETER : f();", ["SGX_ERROR_INVALID_PARAMETER"]),
        ("default: status = SGX_ERROR_UNEXPECTED;", ["SGX_ERROR_UNEXPECTED"]),
        ("if (a) return SGX_SUCCESS; /* if (b) return SGX_ERROR_UNEXPECTED; */", []),
    ],
)
def test_each_spelling_of_a_refusal_gives_a_mutant(text, replaced):
    assert [text[check.start : check.end] for check in checks_in(text)] == replaced


@pytest.mark.parametrize(
    "line",
    ["if (__builtin_add_overflow(a, b, &c))", "is_good = bundlegen_port_is_host_range(p, n);"],
)
def test_a_guard_without_a_mutant_is_noticed(line):
    assert guards_outside_checks(f"    {line}\n        return 0;\n") == [line]
