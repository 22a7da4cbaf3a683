"""The entries of a compilation database, from the programs that a build has started."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from bundlegen.optimize.sources import SOURCE
from bundlegen.optimize.watching import Start

_COMPILER = re.compile(r"(.+-)?(cc|c\+\+|gcc|g\+\+|clang|clang\+\+|icx|icpx)(-[\d.]+)?")


class Entry(NamedTuple):
    directory: str
    file: str
    arguments: list[str]


def compilations(starts: Sequence[Start]) -> list[Entry]:
    """Where a build preprocesses a source in a step of its own, that step is the one to read."""
    entries = [entry for start in starts for entry in _entries(start)]
    preprocessing = {
        os.path.realpath(os.path.join(entry.directory, output)): entry
        for entry in entries
        for flag, output in pairwise(entry.arguments)
        if flag == "-o" and "-E" in entry.arguments
    }
    compiling = (e for e in entries if {"-E", "-M", "-MM", "-cc1"}.isdisjoint(e.arguments))
    return [preprocessing.get(entry.file, entry) for entry in compiling]


def _entries(start: Start) -> Iterator[Entry]:
    directory, words = start
    if words[:1] and os.path.basename(words[0]) in ("ccache", "sccache", "distcc"):
        words = words[1:]
    if not (words and _COMPILER.fullmatch(os.path.basename(words[0]))):
        return
    if not os.path.isdir(directory):
        return  # a test of the compiler, such as CMake's, which is no part of the program
    for before, word in pairwise(words):
        path = os.path.realpath(os.path.join(directory, word))
        if SOURCE.fullmatch(word) and before not in ("-o", "-include") and os.path.isfile(path):
            yield Entry(directory, path, words)
