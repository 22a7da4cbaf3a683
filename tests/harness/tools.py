"""Finding and running the programs that tests need."""

import fcntl
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUNDLEGEN = Path(sys.executable).with_name("bundlegen")
SDK = Path(os.environ["SGX_SDK"]) if os.environ.get("SGX_SDK") else None
# Taken out of the environment, or the builds that tests run on the simulator would refuse it.
SGX_MODE = os.environ.pop("SGX_MODE", "") or os.environ.get("BUNDLEGEN_TEST_MODE", "SIM")
os.environ["BUNDLEGEN_TEST_MODE"] = SGX_MODE  # for the processes that share the tests
if SGX_MODE not in (("SIM", "HW") if SDK else ("SIM",)):
    raise pytest.UsageError("SGX_MODE must be SIM, or HW together with SGX_SDK")
BACKENDS = ["sim", *(["sdk-builtin", "sdk-edger8r"] if SDK else [])]

GCC = "gcc"
CLANG = "clang-19"
ASAN = "address,undefined"
TSAN = "thread"

needs_sdk = pytest.mark.skipif(SDK is None, reason="SGX_SDK is not set")


class BuildError(AssertionError):
    pass


def missing(what):
    """Skip for want of something that `make test` installs; in CI that is a failure."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def require(tool):
    places = os.pathsep.join([os.environ["PATH"], str(ROOT / "build/tools/bin")])
    return shutil.which(tool, path=places) or missing(tool)


def run_tool(*command, **options):
    """Run a step of a build, and return what it printed."""
    words = [str(word) for word in command]
    options.setdefault("timeout", 300)
    done = subprocess.run(words, capture_output=True, text=True, errors="replace", **options)
    if done.returncode:
        raise BuildError(f"{shlex.join(words)}\n{done.stdout}{done.stderr}")
    return done.stdout


def cached(key, make):
    """A folder that `make(folder)` has filled, shared between test processes and runs."""
    cache = Path(tempfile.gettempdir()) / f"bundlegen-tests-{os.getuid()}"
    cache.mkdir(mode=0o700, exist_ok=True)
    assert cache.stat().st_uid == os.getuid(), f"{cache} belongs to someone else"
    folder = cache / hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            folder.mkdir(exist_ok=True)
            make(folder)
            (folder / "complete").touch()
    return folder
