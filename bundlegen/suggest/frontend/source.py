"""The text of a source file, by the byte offsets that clang gives."""

import re
from bisect import bisect_right
from functools import cached_property
from pathlib import Path

from bundlegen.diagnostics import Edit, Span
from bundlegen.diagnostics.source import detect_encoding
from bundlegen.suggest.ir import Node

_COMMENT_OR_QUOTE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.DOTALL
)
_SEMICOLON = re.compile(rb"(?:\s|/\*(?:(?!\*/).)*\*/|//[^\n]*\n)*;", re.DOTALL)
_DIRECTIVE = re.compile(rb"[\r\n][ \t]*(#)")
_SILENCE = re.compile(r"(?://|/\*).*\bbundlegen:\s*no-suggest\b(?:\(([^)]*)\))?")


def _blanked(data: bytes) -> str:
    return _COMMENT_OR_QUOTE.sub(lambda found: " " * len(found[0]), data.decode("latin-1"))


class Source:
    def __init__(self, path: str) -> None:
        self.path = path
        self._data = Path(path).read_bytes()
        self._encoding = detect_encoding(self._data)
        first = 3 if self._data.startswith(b"\xef\xbb\xbf") else 0
        self._starts = [first, *(end.end() for end in re.finditer(rb"\r\n?|\n", self._data))]

    def text(self, begin: int, end: int) -> str:
        return self._data[begin:end].decode(self._encoding, "replace").replace("\r\n", "\n")

    @cached_property
    def static_functions(self) -> set[str]:
        """The names of those that a line declares with `static` as its first word."""
        headings = re.findall(r"(?m)^static\b[^;{}=]*", self.code())
        return {name for heading in headings for name in re.findall(r"\b(\w+)\s*\(", heading)}

    def line_start(self, offset: int) -> int:
        return self._starts[self._line(offset) - 1]

    def line_end(self, offset: int) -> int:
        """Before the line break."""
        return offset + len(self._data[offset : self.next_line(offset)].rstrip(b"\r\n"))

    def span(self, begin: int, end: int) -> Span:
        begin, end = max(begin, 0), max(begin, end, 0)
        columns = [len(self.text(self.line_start(offset), offset)) + 1 for offset in (begin, end)]
        return Span(self.path, self._line(begin), columns[0], self._line(end), columns[1])

    def edit(self, begin: int, end: int, text: str) -> Edit:
        return Edit(self.span(begin, end), text)

    def insert(self, offset: int, text: str) -> Edit:
        return self.edit(offset, offset, text)

    def append(self, text: str) -> Edit:
        """After an empty line."""
        end = len(self._data)
        return self.insert(end, f"\n{text}\n" if self.line_start(end) == end else f"\n\n{text}\n")

    def delete(self, statement: Node) -> Edit:
        """Removes a statement, and its line if that leaves it empty. Comments stay."""
        begin, end = statement.at.begin, self.statement_end(statement)
        is_first = not self.text(self.line_start(begin), begin).strip()
        rest = self.text(end, self.line_end(end))
        if comments := self.comments(begin, end):
            between = f"\n{self.indentation(begin)}"
            return self.edit(begin, end, between.join(comments) + (between if rest else ""))
        if is_first and not rest.strip():
            return self.edit(self.line_start(begin), self.next_line(end), "")
        if is_first:
            return self.edit(begin, end + len(rest) - len(rest.lstrip(" \t")), "")
        return self.edit(begin, end, "")

    def delete_paragraph(self, offsets: range) -> Edit:
        """Removes the text, and the space that follows it."""
        rest = self._data[offsets.stop :]
        return self.edit(offsets.start, offsets.stop + len(rest) - len(rest.lstrip()), "")

    def offsets_of(self, word: str) -> tuple[int, ...]:
        pattern = rb"\b%s\b" % re.escape(word.encode())
        return tuple(found.start() for found in re.finditer(pattern, self._data))

    def indentation(self, offset: int) -> str:
        before = self.text(self.line_start(offset), offset)
        return before[: len(before) - len(before.lstrip())]

    def statement_end(self, statement: Node) -> int:
        """Past the semicolon, which clang leaves out of most statements."""
        end = statement.at.end
        semicolon = _SEMICOLON.match(self._data, end)
        return semicolon.end() if semicolon and self._data[end - 1] != ord(";") else end

    def comments(self, begin: int, end: int) -> list[str]:
        found = _COMMENT_OR_QUOTE.findall(self.text(begin, end))
        return [text for text in found if text.startswith("/")]

    def directive(self, begin: int, end: int) -> int | None:
        """Where the first preprocessor line between the offsets stands."""
        found = _DIRECTIVE.search(self._data, begin, end)
        return found.start(1) if found else None

    def code(self) -> str:
        """A character for each byte, with blanks for comments and literals."""
        return self._code

    @cached_property
    def _code(self) -> str:
        return _blanked(self._data)

    def opening_parenthesis(self, begin: int, end: int) -> int | None:
        """The partner of the parenthesis that ends the text between the offsets."""
        text, depth = _blanked(self._data[begin:end]), 0
        for position in reversed(range(len(text))) if text.endswith(")") else ():
            depth += (text[position] == ")") - (text[position] == "(")
            if not depth:
                return begin + position
        return None

    def words(self, begin: int, end: int) -> list[str]:
        return re.findall(r"\w+", _COMMENT_OR_QUOTE.sub(" ", self.text(begin, end)))

    def above_comments(self, offset: int) -> int:
        """The start of the line, or of the comment lines that stand directly above it."""
        start = self.line_start(offset)
        if self.text(start, offset).strip():
            return offset
        while start > self._starts[0]:
            above = self.line_start(start - 1)
            line = self.text(above, start).strip()
            if line.endswith("*/") and not line.startswith("//"):
                opening = self._data.rfind(b"/*", 0, start)
                above = self.line_start(opening)
                if self.text(above, opening).strip():
                    break
            elif not line.startswith("//"):
                break
            start = above
        return start

    def is_silenced(self, offset: int, kind: str) -> bool:
        """By a comment on this line, or alone on the line above."""
        start = self.line_start(offset)
        lines = [self.text(start, self.next_line(offset))]
        above = self.text(self.line_start(start - 1), start)
        if above.lstrip().startswith(("//", "/*")):
            lines.append(above)
        found = filter(None, map(_SILENCE.search, lines))
        return any(not match[1] or kind in re.findall(r"\w+", match[1]) for match in found)

    def _line(self, offset: int) -> int:
        return max(1, bisect_right(self._starts, offset))

    def next_line(self, offset: int) -> int:
        line = self._line(offset)
        return self._starts[line] if line < len(self._starts) else len(self._data)
