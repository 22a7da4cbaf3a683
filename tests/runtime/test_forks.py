"""Forks and destroys as on hardware, and processes that lack memory or system calls."""

import signal
from pathlib import Path

import pytest
from harness import build_cases, cases_in, run_case, run_tool

HERE = Path(__file__).parent
MODES = ["switchless", "direct"]


def cases(prefix):
    return [case for case in cases_in(HERE, "forks") if case.startswith(prefix)]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return build_cases(tmp_path_factory, HERE, "forks")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("case", cases("shared"))
def test_parent_and_child_share_the_enclave(program, case, mode):
    run_case(program, case, mode, env={"BUNDLEGEN_SIM_FORK": "1"}, timeout=20)


def test_in_simulation_the_child_has_lost_the_enclave(program, tmp_path_factory, backend):
    if backend != "sim":
        program = build_cases(tmp_path_factory, HERE, "forks", backend=backend)
    for mode in MODES:
        run_case(program, "lost_in_the_child", mode, timeout=20)


@pytest.mark.parametrize("case", cases("edmm"))
def test_workers_are_out_before_a_destroy(program, case):
    run_case(program, case, env={"BUNDLEGEN_SIM_EDMM": "1"}, timeout=20)


def test_with_edmm_a_thread_inside_is_a_fault(program):
    env = {"BUNDLEGEN_SIM_EDMM": "1"}
    result = run_case(program, "fault_of_a_thread_inside", env=env, check=False, timeout=20)
    assert result.returncode == -signal.SIGABRT
    assert "a thread is inside" in result.stderr


@pytest.mark.parametrize("case", cases("scarce"))
def test_calls_need_no_mapping(program, case):
    run_case(program, case, timeout=20)


def test_direct_mode_opens_no_file_and_starts_no_thread(program):
    case = "direct_opens_no_file_and_starts_no_thread"
    run_case(program, case, "direct")
    assert run_case(program, case, "switchless", check=False).returncode == -signal.SIGSYS


def test_the_generated_host_code_has_no_thread_locals(program):
    sections = run_tool("readelf", "--wide", "--sections", program.directory / "forks_u.o")
    assert ".text" in sections
    assert ".tbss" not in sections
    assert ".tdata" not in sections
