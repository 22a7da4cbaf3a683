"""Gives a project's sources new times, so that its build compiles them again."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from bundlegen.edit.rebuild import CLOCK_TICK

SOURCE = re.compile(r"[^-].*\.(c|cc|cp|cpp|cxx|c\+\+|C|CPP|ii?|[sS]|asm)")


@contextmanager
def as_if_edited(project: Path, edl_files: Sequence[str]) -> Iterator[None]:
    """A build that is up to date starts no compiler, so the sources get new times for a while."""
    old, new = {}, {}
    try:
        # The EDL files come last, since they must be newer than the sources made from them.
        for paths in (_sources(project), edl_files):
            time.sleep(CLOCK_TICK)
            for path in paths:
                with suppress(OSError):
                    old[path] = os.stat(path)
                    os.utime(path)
                    new[path] = os.stat(path).st_mtime_ns
        yield
    finally:
        # Backwards, so that a file with two names ends with its first time.
        for path, touched in reversed(new.items()):
            with suppress(OSError):
                if os.stat(path).st_mtime_ns == touched:
                    os.utime(path, ns=(old[path].st_atime_ns, old[path].st_mtime_ns))


def outdate_includers(project: Path, changed: Iterable[str]) -> None:
    """Many Makefiles do not know which sources include a header."""
    if any(not (SOURCE.fullmatch(path) or path.endswith(".edl")) for path in changed):
        for path in _sources(project):
            with suppress(OSError):
                os.utime(path)
        time.sleep(CLOCK_TICK)


def _sources(project: Path) -> Iterator[str]:
    for folder, subfolders, names in os.walk(project):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        yield from (os.path.join(folder, name) for name in names if SOURCE.fullmatch(name))
