"""A file as it was saved, to be edited by spans without touching any other byte."""

import re
from collections.abc import Iterable

from bundlegen.diagnostics import Code, Edit, Problem
from bundlegen.diagnostics.source import detect_encoding, read_bytes

_LINE_END = re.compile(r"\r\n?|\n")
_BYTE_ORDER_MARK = re.compile("\ufeff?(\xef\xbb\xbf)?")


class Document:
    def __init__(self, path: str) -> None:
        """Raises Problem."""
        self.path = path
        try:
            self.content = read_bytes(path)
        except OSError as failure:
            message = f"cannot edit {path}: {failure.strerror}"
            raise Problem(Code.CANNOT_READ, message, None) from None
        self.encoding = detect_encoding(self.content)
        self._text = self.content.decode(self.encoding, errors="replace")
        mark = _BYTE_ORDER_MARK.match(self._text)
        self._ends = list(_LINE_END.finditer(self._text))
        self._starts = [mark.end() if mark else 0, *(end.end() for end in self._ends)]

    def edited(self, edits: Iterable[Edit]) -> bytes:
        """Insertions at one place keep their order. Raises Problem."""
        pieces = []
        characters = size = 0  # how far the old text and the old content have been used
        for edit in sorted(edits, key=lambda edit: edit.span[1:]):
            _, line, column, end_line, end_column = edit.span
            start, end = self._offset(line, column), self._offset(end_line, end_column)
            if not characters <= start <= end:
                message = f"two changes overlap at {self.path}:{line}"
                raise Problem(Code.CANNOT_WRITE, message, None)
            # Only UTF-16 and UTF-32 can be invalid, where U+FFFD is as wide as what it replaces.
            kept = len(self._encode(self._text[characters:start]))
            pieces.append(self.content[size : size + kept])
            pieces.append(self._encode(edit.text.replace("\n", self._line_end(line))))
            size += kept + len(self._encode(self._text[start:end]))
            characters = end
        return b"".join([*pieces, self.content[size:]])

    def _offset(self, line: int, column: int) -> int:
        if 1 <= line <= len(self._starts):
            limit = self._ends[line - 1].start() if line <= len(self._ends) else len(self._text)
            if 0 <= column - 1 <= limit - self._starts[line - 1]:
                return self._starts[line - 1] + column - 1
        message = f"{self.path} has no column {column} in line {line}"
        raise Problem(Code.CANNOT_READ, message, None, help="if it changed, run the command again")

    def _line_end(self, line: int) -> str:
        """New lines end like the line that they are put into."""
        return self._ends[min(line, len(self._ends)) - 1].group() if self._ends else "\n"

    def _encode(self, text: str) -> bytes:
        return text.encode(self.encoding, errors="replace")
