"""Dependency files."""

import os
import re
from collections.abc import Iterable

from bundlegen.diagnostics import Code, Problem


def depfile(targets: Iterable[str], sources: Iterable[str]) -> bytes:
    """For make and Ninja. Each source is also an empty rule, so that it may be deleted."""
    needed = [_escaped(source) for source in dict.fromkeys(sources)]
    rule = " ".join(map(_escaped, targets)) + ":" + "".join(f" \\\n  {path}" for path in needed)
    # Before 3.23, CMake takes a colon for part of the name unless a space follows it.
    return os.fsencode("\n".join([rule, *(f"{path}: " for path in needed)]) + "\n")


def _escaped(path: str) -> str:
    if re.search(r"[\n\r\t;=|%]|\\$", path):
        message = f"a dependency file has no way to name {path!r}"
        raise Problem(Code.BAD_FILE_NAME, message, None, help="rename it")
    return re.sub(r"(\\*)([ #:])", r"\1\1\\\2", path).replace("$", "$$")
