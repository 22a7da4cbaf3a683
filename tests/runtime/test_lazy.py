"""Lazy ecalls, and answers that are prefetched into a cache."""

from pathlib import Path

import pytest
from harness import MODES, build_cases, cases_in, run_case

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def program(tmp_path_factory, variant):
    return build_cases(tmp_path_factory, HERE, "lazy", tcs=4, **variant)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("case", cases_in(HERE, "lazy"))
def test_case(program, case, mode):
    warnings = run_case(program, case, mode).stderr
    assert ("`append_checked` gave a result other than 0" in warnings) == ("reported" in case)
