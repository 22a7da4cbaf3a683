"""Fixtures for every test. The docstring of tests/harness describes them."""

import pytest
from harness import ASAN, BACKENDS, CLANG, GCC, TSAN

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
