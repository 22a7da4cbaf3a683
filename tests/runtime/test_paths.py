"""The short cuts of a call give the same results as the long way, and are taken when they pay."""

from pathlib import Path

import pytest
from harness import MODES, build_cases, cases_in, run_case

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def program(tmp_path_factory, variant):
    return build_cases(tmp_path_factory, HERE, "paths", tcs=4, heap=16 << 20, **variant)


@pytest.mark.parametrize("mode", [*MODES, "auto"])
@pytest.mark.parametrize("case", cases_in(HERE, "paths"))
def test_case(program, case, mode):
    assert run_case(program, case, mode).stdout == ""
