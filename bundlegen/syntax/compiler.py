"""Runs the C compiler on text from an EDL file, within bounds of time and space."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterable
from typing import NamedTuple

from bundlegen.diagnostics import Code, Problem, Span
from bundlegen.diagnostics.source import MAX_FILE_BYTES

_SECONDS = 20
# In sh, -f counts blocks of 512 bytes and -v kilobytes.
_BOUNDED = f'ulimit -c 0; ulimit -f {MAX_FILE_BYTES // 512}; ulimit -v 1000000; exec "$@"'
_EXHAUSTION = ("out of memory", "memory exhausted", "File size limit")


class Outcome(NamedTuple):
    succeeded: bool
    exhausted: bool  # it ran out of time or space
    output: str
    errors: str


def compiler_command(defines: Iterable[str], include_dirs: Iterable[str], cause: Span) -> list[str]:
    # gcc first, because files written for sgx_edger8r rely on its macros.
    program = next(filter(None, map(shutil.which, ("gcc", "cc", "clang", "clang-19"))), None)
    if program is None:
        raise Problem(
            Code.PREPROCESSOR_FAILED,
            "this needs a C compiler, and none was found",
            cause,
            help="install gcc, or put it on PATH",
        )
    return [
        *(os.path.abspath(program), "-x", "c", "-w"),
        *(f"-D{define}" for define in defines),
        *(f"-I{os.path.abspath(directory)}" for directory in include_dirs),
    ]


def run_compiler(command: list[str], text: str, folder: str = "") -> Outcome:
    """Gives `text` to `command` on its standard input, with `folder` as the working directory."""
    with (
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            ["/bin/sh", "-c", _BOUNDED, "sh", *command, "-"],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=errors,
            cwd=folder if os.path.isdir(folder) else None,
            env={**os.environ, "LC_ALL": "C"},
            start_new_session=True,
        ) as process,
    ):
        try:
            process.communicate(text.encode(errors="replace") + b"\n", timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            return Outcome(False, True, "", "")
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        errors.seek(0)
        result = output.read()
        complaints = errors.read(1 << 16).decode(errors="replace")
    failed = process.returncode != 0
    exhausted = len(result) >= MAX_FILE_BYTES or any(sign in complaints for sign in _EXHAUSTION)
    return Outcome(not failed, failed and exhausted, os.fsdecode(result), complaints)
