"""Sees which programs a build starts, and stands in for its sgx_edger8r, by runtime/watch."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bundlegen.launcher import write_launcher
from bundlegen.optimize import OptimizeError
from bundlegen.resources import RUNTIME


class Start(NamedTuple):
    directory: str
    words: list[str]


class Watcher:
    def __init__(self, scratch: Path) -> None:
        self._library, self._log = scratch / "watch.so", scratch / "build.log"
        self._generator = scratch / "bundlegen"  # this very installation, as a program
        if any(separator in str(scratch) for separator in " :"):  # those of LD_PRELOAD
            raise OptimizeError("set TMPDIR to a folder with no space or colon in its path")
        write_launcher(self._generator)
        compiler = shlex.split(os.environ.get("CC") or "cc")
        source = RUNTIME / "watch" / "watch.c"
        command = [*compiler, "-O1", "-shared", "-fPIC", "-o", str(self._library), str(source)]
        try:
            subprocess.run(command, check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError):
            message = f"`{shlex.join(compiler)}` cannot build a library; install gcc, or set CC"
            raise OptimizeError(message) from None

    def logging(self) -> dict[str, str]:
        """The environment of a build whose `starts` are wanted."""
        self._log.write_bytes(b"")
        return self._preloading(BUNDLEGEN_WATCH_LOG=str(self._log))

    def standing_in(self, edl_files: Sequence[str]) -> dict[str, str]:
        """The environment of a build in which bundlegen does sgx_edger8r's work on these files."""
        names = "".join(f"/{os.path.basename(path)}/" for path in edl_files)
        generator = str(self._generator)
        return self._preloading(BUNDLEGEN_WATCH_EDL=names, BUNDLEGEN_WATCH_GENERATOR=generator)

    def starts(self) -> Iterator[Start]:
        fields = map(os.fsdecode, self._log.read_bytes().split(b"\0")[:-1])
        for count in fields:
            yield Start(next(fields), list(islice(fields, int(count))))

    def _preloading(self, **variables: str) -> dict[str, str]:
        libraries = f"{os.environ.get('LD_PRELOAD', '')} {self._library}".strip()
        return {**os.environ, **variables, "LD_PRELOAD": libraries}
