"""Load and faults: a short run here, and the full one in `make soak`."""

import os
from pathlib import Path

import pytest
from harness import build_cases, cases_in

HERE = Path(__file__).parent
SIZES = {"SOAK_CALLS": "400000", "SOAK_CYCLES": "60"}
FAULTS = "no_heap_then_a_crash_or_a_loss_in_mid_call"


@pytest.fixture(scope="module")
def program(tmp_path_factory, backend):
    # One TCS for each caller and none to spare, so that workers have to give theirs back.
    return build_cases(tmp_path_factory, HERE, "soak", backend=backend, tcs=8, heap=1 << 20)


def run(program, case, env):
    if case == FAULTS and program.backend != "sim":
        pytest.skip("only the simulator can inject these faults")
    sizes = {name: os.environ.get(name, default) for name, default in SIZES.items()}
    print(program.run(case, env=sizes | env, timeout=120 if sizes == SIZES else 1200).stdout)


@pytest.mark.parametrize("case", cases_in(HERE, "soak"))
def test_case(program, case):
    run(program, case, {})


@pytest.mark.parametrize(
    "case",
    ["ocalls_run_once_on_their_own_threads", "threads_end_within_ocalls", FAULTS],
)
def test_case_with_its_ecalls_forced_onto_workers(program, tmp_path, case):
    """On a busy machine most calls fall back, and their ocalls never leave their own threads."""
    log = tmp_path / "log"
    log.touch()
    forced = {"BUNDLEGEN_VERIFY_LOG": str(log), "BUNDLEGEN_VERIFY_WORKERS": "call_host"}
    run(program, case, forced)
    assert "worker call_host\n" in log.read_text()
