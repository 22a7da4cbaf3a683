"""The marks that need no worker: deferred ocalls, memoized ocalls and locks that spin."""

from pathlib import Path

import pytest
from harness import MODES, build_cases, cases_in, run_case

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def deferral(tmp_path_factory, variant):
    # Intel's workers are never started, so `transition_using_threads` needs only this function.
    on_sdk = variant.get("backend", "").startswith("sdk")
    stand_in = ["-Wl,--defsym=sgx_ocall_switchless=sgx_ocall"] if on_sdk else []
    return build_cases(
        tmp_path_factory, HERE, "deferral", tcs=8, enclave_ldflags=stand_in, **variant
    )


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("case", cases_in(HERE, "deferral"))
def test_deferral(deferral, case, mode):
    if "crash" in case and not deferral.backend.startswith("sim"):
        pytest.skip("a crash ends the SDK's process")
    run_case(deferral, case, mode)


@pytest.fixture(scope="module")
def caches(tmp_path_factory, variant):
    return build_cases(tmp_path_factory, HERE, "ocall_caches", **variant)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("case", cases_in(HERE, "ocall_caches"))
def test_cached_ocalls(caches, case, mode):
    warnings = run_case(caches, case, mode).stderr
    assert ("the cache of `get` held a stale entry" in warnings) == ("stale" in case)


@pytest.fixture(scope="module")
def spinning(tmp_path_factory, variant):
    return build_cases(tmp_path_factory, HERE, "spinning", tcs=8, **variant)


@pytest.mark.parametrize("case", cases_in(HERE, "spinning"))
def test_spinning(spinning, case):
    if "rwlock" in case and spinning.backend.startswith("sim"):
        pytest.skip("the simulator has no rwlocks")
    run_case(spinning, case, "auto")
