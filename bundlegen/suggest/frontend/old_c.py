"""Lets clang read old C that gcc accepts with a warning: a function that is `void` in one
declaration, and by default `int` in another.

Writing `int ` for that `void` keeps every offset, and no caller uses the result.
"""

import os
import re
from collections.abc import Callable

_CONFLICT = re.compile(
    r"^(.+):(\d+):(\d+): error: conflicting types for .*\n(?:In file included .*\n)*"
    r"(.+):(\d+):(\d+): note: previous",
    re.MULTILINE,
)
_VOID_BEFORE = re.compile(rb"\bvoid\s+(?:#.*\s+)*\Z")


def without_conflicts(
    messages: str, directory: str, read: Callable[[str], bytes]
) -> dict[str, bytes]:
    """The files that clang's messages blame, as it should see them instead."""
    mended: dict[str, bytes] = {}
    for found in _CONFLICT.findall(messages):
        for name, line, column in (found[:3], found[3:]):
            path = os.path.realpath(os.path.join(directory, name))
            if not os.path.isfile(path):
                continue
            content = mended.get(path) or read(path)
            offset = sum(map(len, content.splitlines(True)[: int(line) - 1])) + int(column) - 1
            if void := _VOID_BEFORE.search(content, max(0, offset - 200), offset):
                mended[path] = content[: void.start()] + b"int " + content[void.start() + 4 :]
    return mended
