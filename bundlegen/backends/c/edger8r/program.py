"""Finds Intel's sgx_edger8r, and has it write the ordinary bridges."""

import os
import sys
from collections.abc import Iterator, Sequence

from bundlegen.diagnostics import Code, Problem

DEFAULT_SDK = "/opt/intel/sgxsdk"
PLACE_IN_SDK = os.path.join("bin", "x64", "sgx_edger8r")
KEPT_SUFFIX = ".intel"  # of Intel's generator, where bundlegen stands in its place
# Set for the program that we take for Intel's, in case that is bundlegen again.
NESTED_VARIABLE = "BUNDLEGEN_RUN_AS_EDGER8R"
_SECONDS = 600


def _places() -> Iterator[str]:
    if os.path.basename(sys.argv[0]) == "sgx_edger8r":
        yield sys.argv[0]
    for sdk in filter(None, (os.environ.get("SGX_SDK"), DEFAULT_SDK)):
        yield os.path.join(sdk, PLACE_IN_SDK)
    yield from (os.path.join(folder, "sgx_edger8r") for folder in os.get_exec_path())


def _is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK | os.X_OK)


def _is_bundlegen(path: str) -> bool:
    if not _is_program(path):
        return False
    with open(path, "rb") as file:
        return b"bundlegen" in file.read(2048)


def unwrapped(path: str) -> str:
    """Intel's generator, if it is kept beside `path`; otherwise `path`."""
    return path + KEPT_SUFFIX if _is_program(path + KEPT_SUFFIX) else path


def is_intels(path: str) -> bool:
    return _is_program(path) and not _is_bundlegen(path)


def find_edger8r() -> str | None:
    return next(filter(is_intels, map(unwrapped, _places())), None)


def find_replaced_edger8r(search_path: Sequence[str]) -> str | None:
    """A place of Intel's generator that bundlegen has taken. An SDK may be on the search path."""
    beside = (os.path.join(folder, os.pardir, PLACE_IN_SDK) for folder in search_path)
    return next(map(os.path.normpath, filter(_is_bundlegen, (*_places(), *beside))), None)


def run_edger8r(program: str, name: str, edl: str, flags: Sequence[str]) -> dict[str, bytes]:
    """The files that it writes for `edl`, a flat file, by name."""
    import subprocess
    import tempfile

    with tempfile.TemporaryDirectory(prefix="bundlegen-") as folder:
        source = os.path.join(folder, f"{name}.edl")
        with open(source, "wb") as file:
            file.write(os.fsencode(edl))
        # With no gcc to be found it skips preprocessing, which the text has had already.
        environment = {**os.environ, "PATH": "", NESTED_VARIABLE: "1"}
        try:
            done = subprocess.run(
                [os.path.abspath(program), *flags, f"./{name}.edl"],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as failure:
            raise _failed(program, str(failure)) from None
        os.remove(source)
        if done.returncode or not os.listdir(folder):
            raise _failed(
                program, done.stderr.decode(errors="replace").strip() or "it wrote nothing"
            )
        written = {}
        for entry in sorted(os.listdir(folder)):
            with open(os.path.join(folder, entry), "rb") as output:
                written[entry] = output.read()
        return written


def _failed(program: str, reason: str) -> Problem:
    return Problem(
        Code.GENERATOR_FAILED,
        f"{program} failed: {reason}",
        None,
        help="`bundlegen lower` prints the EDL that it got; `--bridges builtin` does without it",
    )
