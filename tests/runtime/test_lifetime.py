"""Guarantees 7 and 8: nothing hangs, and idle is free."""

from pathlib import Path

import pytest
from harness import ASAN, SDK, TSAN, build, build_cases, cases_in, needs_sdk, run_case

HERE = Path(__file__).parent
SIMULATOR_ONLY = {"g7_crash_on_a_worker", "g7_crash_elsewhere_and_loss"}
# The sanitizers' own thread and fork handling stands in the way of these.
UNSANITIZED = {"g7_no_thread_can_start": (ASAN, TSAN), "g7_fork": (TSAN,)}
ONE_WORKER = {"BUNDLEGEN_MAX_WORKERS": "1"}  # without which bound TCSs get none
ENDS_EARLY = {"ASAN_OPTIONS": "detect_leaks=0"}


@pytest.fixture(scope="module")
def program(tmp_path_factory, variant):
    return build_cases(tmp_path_factory, HERE, "lifetime", **variant)


@pytest.mark.parametrize("case", cases_in(HERE, "lifetime"))
def test_case(program, variant, case):
    if case in SIMULATOR_ONLY and program.backend != "sim":
        pytest.skip("only the simulator injects faults")
    if variant.get("sanitizer") in UNSANITIZED.get(case, ()):
        pytest.skip("not under this sanitizer")
    mode = "auto" if case.startswith("auto") else "switchless"
    run_case(program, case, mode, env=ENDS_EARLY if "exit" in case else {})


@pytest.mark.parametrize("policy", ["bound", "unbound"])
def test_g7_a_single_tcs_is_enough(tmp_path_factory, backend, policy):
    program = build_cases(tmp_path_factory, HERE, "lifetime", backend=backend, tcs=1, policy=policy)
    for mode in ("switchless", "auto"):
        run_case(program, "g7_one_tcs_serves_marked_and_unmarked_calls", mode, env=ONE_WORKER)


@needs_sdk
@pytest.mark.parametrize("bridges", ["builtin", "edger8r"])
def test_g7_a_worker_gives_its_tcs_to_a_thread_of_the_enclave(tmp_path, bridges):
    edl = """enclave {
        from "sgx_tstdc.edl" import *; from "sgx_pthread.edl" import *;
        trusted { [bundle] public void nothing(void); public int spawn(void); };
    };"""
    enclave = """#include <pthread.h>
        void nothing(void) {}
        static void *run(void *unused) { return unused; }
        int spawn(void) {
            pthread_t thread;
            return pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL);
        }"""
    host = """#include "test_u.h"
        #include "host.h"
        int main(void) {
            sgx_enclave_id_t eid = create_enclave(ENCLAVE_PATH);
            int failure = -1;
            while (!bundlegen_ecall_counters(eid).switchless)
                CHECK_OK(nothing(eid));
            CHECK_OK(spawn(eid, &failure));
            CHECK_OK(failure);
        }"""
    library = ["-Wl,--whole-archive", SDK / "lib64/libsgx_pthread.a", "-Wl,--no-whole-archive"]
    program = build(
        tmp_path,
        edl=edl,
        enclave=enclave,
        host=host,
        backend=f"sdk-{bridges}",
        tcs=2,
        policy="bound",
        enclave_ldflags=library,
    )
    program.run(env={"BUNDLEGEN_MODE": "switchless", **ONE_WORKER}, timeout=20)
