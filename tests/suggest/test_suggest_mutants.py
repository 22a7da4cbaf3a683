"""Switches each precondition off, and sees a hazard get through. `make mutants` runs all of it."""

import os

import pytest
from hazard_programs import CHECKS, EXPECTED, assert_as_expected, examine

from bundlegen.suggest.checks.preconditions import name_of
from bundlegen.suggest.frontend.reader import Reader

PRECONDITIONS = [
    (check, name_of(precondition))
    for check, module in CHECKS.items()
    for precondition in module.PRECONDITIONS
]
slow = pytest.mark.skipif(not os.environ.get("ALL_MUTANTS"), reason="`make mutants` runs it")


def test_every_precondition_has_a_hazard():
    named = {
        (e.check, e.precondition) for each in EXPECTED.values() for e in each if e.precondition
    }
    assert named == {*PRECONDITIONS, ("merge", "compiles")}


def killer(check, precondition, compile_fixes=False):
    """A hazard that only this precondition stops. A refusal under another name does not count."""
    for program, expected in EXPECTED.items():
        hazards = [e for e in expected if (e.check, e.precondition) == (check, precondition)]
        if not hazards:
            continue
        try:
            _, outcomes = examine(program, compile_fixes)
        except Exception as error:
            # Later preconditions, and the rewrite, rely on it.
            return f"{program}: {error!r:.50}"
        for hazard in hazards:
            now = {o.verdict for o in outcomes if (o.function, o.check) == (hazard.function, check)}
            if "fixed" in now or (hazard.verdict == "dropped" and "refused" in now):
                with pytest.raises(AssertionError):
                    assert_as_expected(program, hazard.function, outcomes)
                return f"{hazard.function}: {min(now - {'dropped'})}"
    return None


@pytest.fixture(scope="module")
def unmutated():
    """Or a broken analysis would pass for the death of every mutant."""
    for program in EXPECTED:
        assert examine(program)[0]


def assert_killed(name, how):
    print(f"\n{name:32} {how or 'SURVIVED'}", end=" ")
    assert how, f"no program in hazards/ needs {name}"


@slow
@pytest.mark.usefixtures("unmutated")
@pytest.mark.parametrize(("check", "name"), PRECONDITIONS)
def test_a_mutant_without_the_precondition_is_caught(check, name, monkeypatch):
    others = tuple(each for each in CHECKS[check].PRECONDITIONS if name_of(each) != name)
    monkeypatch.setattr(CHECKS[check], "PRECONDITIONS", others)
    assert_killed(f"{check}: {name}", killer(check, name))


@slow
@pytest.mark.usefixtures("unmutated")
def test_a_mutant_that_compiles_no_fix_is_caught(monkeypatch):
    monkeypatch.setattr(Reader, "first_error", lambda *_: None)
    assert_killed("compiles", killer("merge", "compiles", compile_fixes=True))
