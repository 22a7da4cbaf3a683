"""Between our spans, which count characters from 1, and the protocol's positions."""

import os
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, unquote, urlsplit

from lsprotocol import types

from bundlegen.diagnostics import Edit, Span
from bundlegen.diagnostics.source import normalize, read_source

Point = tuple[int, int]  # a line and a column, as in a span

_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


def path_of(uri: str) -> str:
    """A document that is not a file, such as a new one, gets a name in the working directory."""
    parts = urlsplit(uri)
    if parts.scheme == "file":
        return os.path.realpath(unquote(parts.path, errors="surrogateescape"))
    return os.path.realpath(re.sub(r"[^\w.]", "_", uri))


def holds(span: Span, path: str, point: Point) -> bool:
    """Whether a cursor at `point` is in or just after `span`."""
    return span.file == path and span[1:3] <= point <= span[3:]


class Places:
    """For one request: it remembers the files that it reads."""

    def __init__(self, encoding: str, open_files: Mapping[str, tuple[str, str]]) -> None:
        """`open_files` has the URI and the text of each, by real path."""
        self._codec, self._width = _CODECS[encoding]
        self._open = open_files
        self._lines: dict[str, list[str]] = {}

    def uri(self, path: str) -> str:
        path = os.path.realpath(path)
        return self._open[path][0] if path in self._open else f"file://{quote(os.fsencode(path))}"

    def text(self, path: str) -> str:
        if opened := self._open.get(os.path.realpath(path)):
            return normalize(opened[1])
        try:
            return read_source(path)
        except (OSError, ValueError):
            return ""

    def line(self, path: str, number: int) -> str:
        if path not in self._lines:
            self._lines[path] = self.text(path).split("\n")
        return "".join(self._lines[path][number - 1 : number])

    def point(self, path: str, position: types.Position) -> Point:
        line = self._hidden(path, position.line + 1) + self.line(path, position.line + 1)
        units = line.encode(self._codec, "replace")[: position.character * self._width]
        column = len(units.decode(self._codec, "ignore"))
        return position.line + 1, max(column - len(self._hidden(path, position.line + 1)), 0) + 1

    def range(self, span: Span) -> types.Range:
        return types.Range(
            self._position(span.file, span.line, span.column),
            self._position(span.file, span.end_line, span.end_column),
        )

    def location(self, span: Span) -> types.Location:
        return types.Location(self.uri(span.file), self.range(span))

    def workspace_edit(self, edits: Iterable[Edit]) -> types.WorkspaceEdit:
        changes: dict[str, list[types.TextEdit]] = {}
        for edit in edits:
            change = types.TextEdit(self.range(edit.span), edit.text)
            changes.setdefault(self.uri(edit.span.file), []).append(change)
        return types.WorkspaceEdit(changes=changes)

    def _position(self, path: str, line: int, column: int) -> types.Position:
        before = self._hidden(path, line) + self.line(path, line)[: column - 1]
        units = len(before.encode(self._codec, "replace")) // self._width
        return types.Position(max(line - 1, 0), units)

    def _hidden(self, path: str, line: int) -> str:
        """A byte-order mark that the editor counts and spans do not."""
        opened = self._open.get(os.path.realpath(path)) if line == 1 else None
        return "\ufeff" if opened and opened[1].startswith("\ufeff") else ""
