"""Builds hostile.edl with one of the hosts that use playground.h."""

from pathlib import Path

from harness import ROOT, Program, build

HERE = Path(__file__).parent
# Every copy gets a block of its own, and no access is hidden from the sanitizer.
WATCHFUL = ["-DBUNDLEGEN_ARENA_SCALE=0", "-DBUNDLEGEN_AT_EDGE=", "-Wno-type-limits"]
QUIET = {"ASAN_OPTIONS": "detect_leaks=0"}


def build_playground(folder: Path, host: str, enclave_cflags=(), **options) -> Program:
    return build(
        folder,
        edl=HERE / "hostile.edl",
        enclave=HERE / "hostile_enclave.c",
        host=HERE / host,
        # The host's runtime is linked and never runs, so it need not be optimised.
        host_cflags=[f"-I{ROOT}/runtime", "-DBUNDLEGEN_IN_ENCLAVE=0", "-O0"],
        enclave_cflags=[f"-I{ROOT}/runtime", "-DBUNDLEGEN_IN_ENCLAVE=1", *enclave_cflags],
        tcs=40,  # more than the most workers
        **options,
    )
