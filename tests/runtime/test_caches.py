"""Memoized ecalls."""

from pathlib import Path

import pytest
from harness import MODES, build_cases, cases_in, run_case

HERE = Path(__file__).parent
VERIFY = {"BUNDLEGEN_VERIFY_CACHE": "1"}


@pytest.fixture(scope="module")
def program(tmp_path_factory, variant):
    return build_cases(tmp_path_factory, HERE, "caches", tcs=8, **variant)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("case", cases_in(HERE, "caches"))
def test_case(program, case, mode):
    run_case(program, case, mode)


def test_the_checking_mode_names_a_stale_function(program):
    assert run_case(program, "a_missed_writer", env=VERIFY).stderr.count("cache of `get`") == 1


def test_the_checking_mode_raises_no_false_alarm(program):
    case = "no_read_is_stale_and_no_audit_fails_under_load"
    assert "stale" not in run_case(program, case, env=VERIFY).stderr
