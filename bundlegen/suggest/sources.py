"""The text of source files, and expressions as text."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from functools import cached_property

from bundlegen.diagnostics.span import Span
from bundlegen.suggest.results import Edit
from bundlegen.suggest.tree import CALLS, Node, name_of

_SUFFIXES = {"int": "", "unsigned int": "u", "long": "l", "unsigned long": "ul"}
_COMMENT = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.DOTALL)
_SILENCE = re.compile(r"(?://|/\*).*\bbundlegen:\s*no-suggest\b(?:\(([^)]*)\))?")


class Objection(Exception):
    """Why a hint cannot be applied."""


def decode(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def comments_in(text: str) -> list[str]:
    return [found for found in _COMMENT.findall(text) if found.startswith("/")]


class Source:
    def __init__(self, path: str) -> None:
        self.path = path
        with open(path, "rb") as stream:
            self.data = stream.read()

    @cached_property
    def _starts(self) -> list[int]:
        first = 3 if self.data.startswith(b"\xef\xbb\xbf") else 0
        return [first, *(match.end() for match in re.finditer(rb"\r\n?|\n", self.data))]

    def text(self, begin: int, end: int) -> str:
        return decode(self.data[begin:end]).replace("\r\n", "\n")

    def line(self, offset: int) -> int:
        return max(1, bisect_right(self._starts, offset))

    def line_start(self, offset: int) -> int:
        return self._starts[self.line(offset) - 1]

    def span(self, begin: int, end: int) -> Span:
        columns = [len(self.text(self.line_start(offset), offset)) + 1 for offset in (begin, end)]
        return Span(self.path, self.line(begin), columns[0], self.line(end), columns[1])

    def span_of(self, node: Node) -> Span:
        return self.span(node.begin, node.end) if node.begin >= 0 else self.span(*[node.place] * 2)

    def edit(self, begin: int, end: int, text: str) -> Edit:
        return Edit(self.span(begin, end), text)

    def indentation(self, offset: int) -> str:
        before = self.text(self.line_start(offset), offset)
        return before[: len(before) - len(before.lstrip())]

    def insert_before(self, offset: int, lines: list[str]) -> Edit:
        return self.edit(offset, offset, "".join(f"{x}\n{self.indentation(offset)}" for x in lines))

    def statement_end(self, node: Node) -> int:
        """Past the semicolon, which clang leaves out of most statements."""
        semicolon = re.compile(rb"\s*;").match(self.data, node.end)
        return semicolon.end() if semicolon and self.data[node.end - 1] not in b";}" else node.end

    def delete(self, node: Node) -> Edit:
        """Removes a statement, and its line if that leaves it empty. Comments stay."""
        begin, end = node.begin, self.statement_end(node)
        if comments := comments_in(self.text(begin, end)):
            between = "\n" + self.indentation(begin)
            is_last = re.compile(rb"[ \t]*\r?\n").match(self.data, end)
            return self.edit(begin, end, between.join(comments) + ("" if is_last else between))
        rest = re.compile(rb"[ \t]*(\r?\n)?").match(self.data, end)
        assert rest
        if not self.text(self.line_start(begin), begin).strip():
            return self.edit(self.line_start(begin) if rest[1] else begin, rest.end(), "")
        return self.edit(len(self.data[:begin].rstrip(b" \t")), end, "")

    def mentions(self, name: str) -> int:
        return self._words[name]

    @cached_property
    def _words(self) -> Counter[str]:
        return Counter(re.findall(r"\w+", _COMMENT.sub(" ", decode(self.data))))

    def is_silenced(self, offset: int, kind: str) -> bool:
        """By a comment on this line, or alone on the line above."""
        number = self.line(offset)
        bounds = [*self._starts[max(0, number - 2) : number + 1], len(self.data)]
        lines = [self.text(*bounds[n : n + 2]) for n in range(min(number, 2))]
        above = [line for line in lines[:-1] if line.lstrip().startswith(("//", "/*"))]
        found = filter(None, map(_SILENCE.search, [*above, lines[-1]]))
        return any(not match[1] or kind in re.findall(r"\w+", match[1]) for match in found)

    def spell(self, node: Node) -> str:
        """As the user wrote it, as far as they did."""
        return spell(
            node, lambda part: self.text(part.begin, part.end) if part.begin >= 0 else None
        )


def operand(text: str) -> str:
    is_simple = re.fullmatch(r"(\w|\.|->|\[\w+\])+|\([^()]*\)|[\w.]+\(\)", text)
    return text if is_simple else f"({text})"


def spell(node: Node, known: Callable[[Node], str | None]) -> str:
    """C text for an expression. `known` may give that of any part."""
    if (text := known(node)) is not None:
        return text
    if node.kind in CALLS:
        if node.value.startswith("*") or node.children[0].kind != "function":
            raise Objection("a macro hides a method call in an argument")
        arguments = ", ".join(spell(child, known) for child in node.children[1:])
        return f"{name_of(node.value)}({arguments})"
    parts = [operand(spell(child, known)) for child in node.children]
    match node.kind:
        case "variable" | "function":
            return name_of(node.value)
        case "number" if node.type.category == "enum":
            return f"({node.type.spelling}){node.value}"
        case "number":
            suffix = _SUFFIXES.get(node.type.canonical.replace("long long", "long"), "")
            return node.value + suffix
        case "bind":
            return parts[0]
        case "string":
            return node.value
        case "null" | "status":
            return "0"
        case "unary":
            return node.value + parts[0]
        case "binary":
            return f"{parts[0]} {node.value} {parts[1]}"
        case "choice":
            return f"{parts[0]} ? {parts[1]} : {parts[2]}"
        case "cast":
            name = node.type.canonical if node.type.is_number else node.type.spelling
            return f"({name}){parts[0]}"
        case "index":
            return f"{parts[0]}[{spell(node.children[1], known)}]"
        case "member":
            return parts[0] + node.value
    raise Objection("an argument or a condition cannot be worked out before the first call")


def unique(name: str, taken: set[str]) -> str:
    """`name` or a numbered form of it, which is then taken."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    taken.add(candidate)
    return candidate
