"""Load and faults: a short run here, and the full one in `make soak`."""

import os
from pathlib import Path

import pytest
from harness import build_cases, cases_in

HERE = Path(__file__).parent
SIZES = {"SOAK_CALLS": "400000", "SOAK_CYCLES": "60"}


@pytest.fixture(scope="module")
def program(tmp_path_factory, backend):
    # One TCS for each caller and none to spare, so that workers have to give theirs back.
    return build_cases(tmp_path_factory, HERE, "soak", backend=backend, tcs=8, heap=1 << 20)


@pytest.mark.parametrize("case", cases_in(HERE, "soak"))
def test_case(program, case):
    sizes = {name: os.environ.get(name, default) for name, default in SIZES.items()}
    print(program.run(case, env=sizes, timeout=120 if sizes == SIZES else 1200).stdout)
