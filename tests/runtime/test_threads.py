"""A mark keeps what the host sees of a call: its thread, errno, signals and cancellation."""

from pathlib import Path

import pytest
from harness import ASAN, TSAN, build, cases_in, run_case

HERE = Path(__file__).parent
LEAVES = "g1_an_exception_or_a_jump_leaves_an_ocall"
CONFIGURED = {
    "g7_a_blocked_call_leaves_a_tcs_for_its_waker": [
        {"tcs": 2, "policy": "bound"},
        {"tcs": 2, "policy": "unbound"},
    ],
    "g7_no_call_waits_for_the_tcs_of_a_blocked_one": [{"tcs": 1}],
    "g7_every_path_fits_a_small_stack": [{"stack": 8192}],
    "bound_tcss_get_workers_only_on_request": [{"policy": "bound"}],
}
# The sanitizers cannot follow a thread that ends on another stack, or they hold signals back.
UNSANITIZED = {
    "g1_cancelling_a_thread_ends_its_ocall": (ASAN, TSAN),
    "g1_a_thread_that_ends_in_an_ocall_cleans_up_in_order": (ASAN, TSAN),
    "g1_a_jump_from_a_handler_ends_the_ocall": (ASAN, TSAN),
    "g1_two_calls_write_the_same_output": (TSAN,),
    "g1_a_signal_interrupts_an_ocall": (TSAN,),
    "g1_a_signal_interrupts_where_all_others_are_blocked": (TSAN,),
    "g1_an_alarm_ends_a_loop_of_quick_reads": (TSAN,),
}


def build_threads(folder, **options):
    return build(
        folder,
        edl=HERE / "threads.edl",
        enclave=HERE / "threads_enclave.c",
        host=[HERE / "threads_host.c", HERE / "threads_exceptions.cpp"],
        tcs=12,
        **options,
    )


@pytest.fixture(scope="module")
def program(tmp_path_factory, variant):
    return build_threads(tmp_path_factory.mktemp("threads"), **variant)


@pytest.mark.parametrize("case", sorted({*cases_in(HERE, "threads")} - {*CONFIGURED, LEAVES}))
def test_case(program, variant, case):
    if variant.get("sanitizer") in UNSANITIZED.get(case, ()):
        pytest.skip("not under this sanitizer")
    run_case(program, case, "direct" if "same_output" in case else "switchless", timeout=30)


@pytest.mark.parametrize("how", [{}, {"THROWS": "1"}], ids=["longjmp", "throw"])
@pytest.mark.parametrize("way", "012", ids=["plain", "marked", "direct"])
def test_leaving_an_ocall(program, variant, way, how):
    if variant.get("sanitizer"):
        pytest.skip("not under a sanitizer")
    run_case(program, LEAVES, env={"WAY": way, **how}, timeout=30)


@pytest.mark.parametrize("case", CONFIGURED)
def test_with_configuration(program, variant, case):
    if variant.get("sanitizer"):
        pytest.skip("not under a sanitizer")
    for settings in CONFIGURED[case]:
        with program.configured(**settings):
            run_case(program, case, timeout=30)
            if case.startswith("bound"):
                run_case(program, case, env={"BUNDLEGEN_MAX_WORKERS": "2"}, timeout=30)
