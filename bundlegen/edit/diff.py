"""Unified diffs for `patch -p0`."""

import difflib
import os
import re

_NO_NEWLINE = b"\n\\ No newline at end of file\n"


def shown_path(path: str) -> str:
    """Relative for a file under the working directory, and else absolute."""
    relative = os.path.relpath(path)
    return os.path.abspath(path) if relative.split(os.sep)[0] == os.pardir else relative


def unified_diff(path: str, old: bytes, new: bytes, encoding: str) -> bytes:
    """In the file's own bytes, except that UTF-16 and UTF-32 are shown as UTF-8."""
    if encoding.startswith(("utf-16", "utf-32")):
        old, new = (data.decode(encoding, errors="replace").encode() for data in (old, new))
    shown = shown_path(os.path.realpath(path))  # patch refuses a symbolic link
    # The tab tells patch where a name with spaces ends.
    name = os.fsencode(f"{shown}\t" if " " in shown else shown)
    lines = difflib.diff_bytes(difflib.unified_diff, _lines(old), _lines(new), name, name)
    return b"".join(line if line.endswith(b"\n") else line + _NO_NEWLINE for line in lines)


def _lines(data: bytes) -> list[bytes]:
    """To patch, a carriage return ends no line."""
    return re.findall(rb"[^\n]*\n|[^\n]+", data)
