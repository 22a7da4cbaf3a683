"""Finds Intel's sgx_edger8r, and has it write the ordinary bridges."""

import os
import shutil
from collections.abc import Iterator, Sequence

from bundlegen.diagnostics import Code, Problem

_DEFAULT_SDKS = ("/opt/intel/sgxsdk",)
_SECONDS = 600


def _candidates() -> Iterator[str | None]:
    for sdk in filter(None, (os.environ.get("SGX_SDK"), *_DEFAULT_SDKS)):
        yield os.path.join(sdk, "bin", "x64", "sgx_edger8r")
    for folder in os.get_exec_path():
        yield shutil.which("sgx_edger8r", path=folder)


def _is_intels(path: str) -> bool:
    """A script in its place may be bundlegen itself, which would never end."""
    try:
        with open(path, "rb") as file:
            return os.access(path, os.X_OK) and b"bundlegen" not in file.read(2048)
    except OSError:
        return False


def find_edger8r() -> str | None:
    return next((path for path in _candidates() if path and _is_intels(path)), None)


def run_edger8r(program: str, name: str, edl: str, flags: Sequence[str]) -> dict[str, bytes]:
    """The files that it writes for `edl`, a flat file, by name."""
    import subprocess
    import tempfile

    with tempfile.TemporaryDirectory(prefix="bundlegen-") as folder:
        source = os.path.join(folder, f"{name}.edl")
        with open(source, "wb") as file:
            file.write(os.fsencode(edl))
        # With no gcc to be found it skips preprocessing, which the text has had already.
        environment = {**os.environ, "PATH": ""}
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
