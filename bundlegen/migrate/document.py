"""A file as it was saved, to be edited by spans and written back in the same form."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator

from bundlegen.diagnostics import Code, Problem
from bundlegen.diagnostics.source import detect_encoding, normalize
from bundlegen.suggest.results import Edit

_LINE_END = re.compile(r"\r\n?|\n")
_BYTE_ORDER_MARK = re.compile("\ufeff?(\xef\xbb\xbf)?")


class Document:
    def __init__(self, path: str, parsed: str) -> None:
        """`parsed` is the text that the spans of later edits count in."""
        self.path = path
        try:
            with open(path, "rb") as file:
                data = file.read()
            self._encoding = detect_encoding(data)
            self.text = data.decode(self._encoding)
        except (OSError, UnicodeError) as failure:
            raise Problem(Code.CANNOT_READ, f"cannot edit {path}: {failure}", None) from None
        if normalize(self.text) != parsed:
            message = f"{path} changed while it was being read"
            raise Problem(Code.CANNOT_READ, message, None, help="run the command again")

    def edited(self, edits: Iterable[Edit]) -> str:
        """The text after `edits`, which do not overlap. New lines end like the file's first."""
        mark = _BYTE_ORDER_MARK.match(self.text)
        ends = list(_LINE_END.finditer(self.text))
        starts = [mark.end() if mark else 0, *(end.end() for end in ends)]
        line_end = ends[0].group() if ends else "\n"
        pieces, done = [], 0
        for edit in sorted(edits, key=lambda edit: edit.span):
            _, line, column, end_line, end_column = edit.span
            pieces.append(self.text[done : starts[line - 1] + column - 1])
            pieces.append(edit.text.replace("\n", line_end))
            done = starts[end_line - 1] + end_column - 1
        return "".join([*pieces, self.text[done:]])

    def encode(self, text: str) -> bytes:
        return text.encode(self._encoding, errors="replace")

    def diff(self, text: str) -> bytes:
        """For `patch -p0`, in the file's own bytes; UTF-16 and UTF-32 are shown as UTF-8."""
        shown = "latin-1" if self._encoding == "latin-1" else "utf-8"
        old, new = (
            re.findall(rb"[^\n]*\n|[^\n]+", version.encode(shown, errors="replace"))
            for version in (self.text, text)
        )
        # The tab tells patch where a name with spaces ends.
        name = os.fsencode(self.path + "\t" * (" " in self.path))
        return b"".join(_ended(difflib.diff_bytes(difflib.unified_diff, old, new, name, name)))


def _ended(lines: Iterable[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
