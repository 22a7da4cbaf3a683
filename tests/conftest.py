"""Fixtures for every test. The docstring of tests/harness describes them."""

import signal

import pytest
from harness import ASAN, BACKENDS, CLANG, GCC, TSAN

# A shell starts background jobs with SIGINT ignored, and programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

VARIANTS = {
    **{backend: {"backend": backend} for backend in BACKENDS},
    "asan": {"sanitizer": ASAN, "cc": GCC},
    "tsan": {"sanitizer": TSAN, "cc": CLANG},
}


@pytest.fixture(scope="session", params=BACKENDS)
def backend(request):
    return request.param


@pytest.fixture(scope="session", params=[GCC, CLANG])
def cc(request):
    return request.param


@pytest.fixture(scope="session", params=VARIANTS)
def variant(request):
    return dict(VARIANTS[request.param])
