"""The user's build: what it shows of the generator and the compilers, and how it is run again."""

import argparse
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bundlegen.edit.diff import shown_path
from bundlegen.edit.rebuild import outdate_generated
from bundlegen.model.options import Options
from bundlegen.model.sdk_files import sdk_folders
from bundlegen.optimize import OptimizeError
from bundlegen.optimize.compilations import compilations
from bundlegen.optimize.sources import as_if_edited
from bundlegen.optimize.watching import Start, Watcher
from bundlegen.verify.outcome import ending
from bundlegen.verify.running import Command, run

_LINES_SHOWN = 12


class BuildFailed(OptimizeError):
    pass


@dataclass(frozen=True)
class Enclave:
    """An EDL file, as the build reads it."""

    edl: str
    options: Options
    use_prefix: bool
    has_intels_generator: bool


class Build:
    def __init__(self, command: str, edl_files: Sequence[str], scratch: Path) -> None:
        self._command, self._edl_files = command, edl_files
        self._watcher = Watcher(scratch)
        self.database = scratch / "compile_commands.json"
        self.enclaves: list[Enclave] = []
        self.generated: list[str] = []  # NAME_t.[ch] and NAME_u.[ch]

    def learn(self, timeout: float) -> None:
        """Builds the project as it is. Raises OptimizeError."""
        with as_if_edited(Path.cwd(), self._edl_files):
            self._run(self._watcher.logging(), timeout)
        starts = list(self._watcher.starts())
        self.enclaves = [_enclave(path, starts) for path in self._edl_files]
        entries = compilations(starts)
        self.database.write_text(json.dumps([entry._asdict() for entry in entries]))
        stems = {f"{Path(path).stem}_{side}.c" for path in self._edl_files for side in "tu"}
        sources = {entry.file for entry in entries if Path(entry.file).name in stems}
        both = (path[:-1] + suffix for path in sorted(sources) for suffix in "hc")
        self.generated = list(filter(os.path.isfile, both))

    def run(self, timeout: float, with_bundlegen: bool = True) -> None:
        """Raises BuildFailed."""
        outdate_generated(*self._edl_files, known=self.generated)
        own = self._watcher.standing_in(self._edl_files)
        self._run(own if with_bundlegen else dict(os.environ), timeout)

    def _run(self, environment: Mapping[str, str], timeout: float) -> None:
        done = run(Command(f"exec 2>&1; {self._command}", env=environment), timeout, warns=True)
        if done.status != 0:
            lines = done.stdout.data.decode(errors="replace").splitlines()[-_LINES_SHOWN:]
            advice = "; see --budget" if done.status is None else ""
            raise BuildFailed("\n".join([f"the build gave {ending(done)}{advice}", *lines]))


def _enclave(edl: str, starts: Sequence[Start]) -> Enclave:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in ("--search-path", "-D", "-I"):
        parser.add_argument(flag, action="append", default=[])
    runs = [start for start in starts if _generates(start, edl)]
    if not runs:
        raise OptimizeError(
            f"the build did not run sgx_edger8r or bundlegen on {shown_path(edl)}. Give --build a "
            "command that does, such as `make clean && make`, in this machine's own processes."
        )
    directory, words = runs[0]
    flags = parser.parse_known_args(words[1:])[0]
    folders = [folder for flag in reversed(flags.search_path) for folder in flag.split(":")]
    search_path, include_dirs = (
        tuple(os.path.normpath(os.path.join(directory, folder)) for folder in each if folder)
        for each in ([*folders, "."], flags.I)
    )
    return Enclave(
        edl,
        Options(search_path, tuple(flags.D), include_dirs, fallback_path=sdk_folders()),
        any("--use-prefix" in start.words for start in runs),
        not any("bundlegen" in map(os.path.basename, start.words[:3]) for start in runs),
    )


def _generates(start: Start, edl: str) -> bool:
    """The first words of a script's are those of its interpreter."""
    programs = set(map(os.path.basename, start.words[:3]))
    named = [word for word in start.words if os.path.basename(word) == os.path.basename(edl)]
    paths = [os.path.join(start.directory, word) for word in named]
    # One that is not there has been found on the search path.
    is_named = any(not os.path.exists(path) or os.path.samefile(path, edl) for path in paths)
    return is_named and not programs.isdisjoint(("sgx_edger8r", "bundlegen"))
