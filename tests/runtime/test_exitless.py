"""Marked ocalls, and streams in both directions."""

from pathlib import Path

import pytest
from harness import MODES, build_cases, cases_in, run_case

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def program(tmp_path_factory, variant):
    return build_cases(tmp_path_factory, HERE, "exitless", tcs=10, heap=32 << 20, **variant)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("case", cases_in(HERE, "exitless"))
def test_case(program, case, mode):
    done = run_case(program, case, mode)
    assert done.stdout == ("0\n1\n2\n" if "pending" in case else "")
