"""Edits to offer in an EDL file: for its diagnostics, and to mark a function."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from bundlegen.diagnostics import Code, Diagnostic, Span
from bundlegen.lsp.places import holds
from bundlegen.migrate.marking import Marker, Unmarkable
from bundlegen.migrate.risks import risk
from bundlegen.model.imports import functions_of
from bundlegen.model.interface import Function, Side
from bundlegen.model.lints.policy import WARNINGS
from bundlegen.model.lints.silence import silencing_comment
from bundlegen.model.load import Loaded
from bundlegen.model.sdk_files import is_sdk_file
from bundlegen.suggest.results import Edit
from bundlegen.syntax import tree

_SUGGESTION = re.compile(r"did you mean `(\w+)`\?")


class Fix(NamedTuple):
    title: str
    edits: list[Edit]


class Fixer:
    """For the first of `loaded.files`."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded
        self._file = loaded.files[0]
        self._lines = self._file.text.split("\n")
        self._functions = loaded.partial.functions if loaded.partial else ()

    def marks(self, line: int) -> Iterator[Fix]:
        for _, node in functions_of(self._file):
            if node.span.file == self._file.path and node.span.line <= line <= node.span.end_line:
                function = next((f for f in self._functions if f.span == node.name.span), None)
                yield from self._mark(function)

    def quick_fixes(self, found: Diagnostic) -> Iterator[Fix]:
        span = found.span
        if span is None or span.file != self._file.path or span.end_line > len(self._lines):
            return
        end = span.end_column - 1 if span.end_line == span.line else None
        text = self._lines[span.line - 1][span.column - 1 : end]
        name = text.partition("(")[0].rstrip()  # an error in a call spans its arguments too
        if (meant := _SUGGESTION.match(found.help)) and name.isidentifier():
            misspelt = span._replace(end_line=span.line, end_column=span.column + len(name))
            yield Fix(f"Change to `{meant[1]}`", [Edit(misspelt, meant[1])])
        if found.label == "add `;` here":
            yield Fix("Add `;`", [Edit(span, ";")])
        if found.label == "remove this":
            yield Fix(f"Remove `{text}`", [Edit(self._with_separator(span), "")])
        if found.code is Code.BAD_CALLEE:
            yield from self._mark(next((f for f in self._functions if f.name == name), None))
        if found.code is Code.BAD_MARK and found.message.startswith("private"):
            if marks := self._around(span, tree.Attributes):
                yield Fix("Make it `public`", [Edit(_end(marks.span), " public")])
        elif found.code in (Code.MISSING_DIRECTION, Code.UNSIZED_CHAR_POINTER):
            yield from self._pointer_fixes(found.code, span)
        if found.code in WARNINGS - {Code.UNKNOWN_WARNING}:
            line = self._lines[span.line - 1]
            comment = f"{line[: len(line) - len(line.lstrip())]}{silencing_comment(found.code)}\n"
            edit = Edit(Span(span.file, span.line, 1, span.line, 1), comment)
            yield Fix(f"Silence `{found.code.slug}` here", [edit])

    def _mark(self, function: Function | None) -> Iterator[Fix]:
        if not function or function.marked or is_sdk_file(function.span.file):
            return
        if function.side is Side.TRUSTED and not function.public:
            return
        danger = risk(function)
        for file in self._loaded.files:
            for _, node in functions_of(file):
                if node.name.span != function.span:
                    continue
                for direct in (True, False) if danger else (False, True):
                    title = f"Mark `{function.name}` as bundle{'(direct)' * direct}"
                    title += f": {danger}" if direct and danger else ""
                    with suppress(Unmarkable):
                        yield Fix(title, Marker(file).edits(node, direct))

    def _pointer_fixes(self, code: Code, span: Span) -> Iterator[Fix]:
        parameter = self._around(span, tree.Variable)
        if not isinstance(parameter, tree.Variable):
            return
        given = (
            {item.name.text for item in parameter.attributes.items}
            if parameter.attributes
            else set()
        )
        text = {"char": "string", "wchar_t": "wstring"}.get(parameter.type.words[-1].text)
        if code is Code.UNSIZED_CHAR_POINTER:
            choices = [*([text] if text and "in" in given else []), "count=1"]
        else:
            is_text = (
                text and len(parameter.type.const) == 2 and not (given or parameter.dimensions)
            )
            choices = [*([f"in, {text}"] if is_text else []), "in"]
            choices += [] if parameter.type.const[0] else ["out", "in, out"]
            choices += [] if given else ["user_check"]
        for choice in choices:
            if parameter.attributes:
                edit = Edit(_end(parameter.attributes.items[-1].span), f", {choice}")
            else:
                edit = Edit(_start(parameter.span), f"[{choice}] ")
            yield Fix(f"Add `{choice}`", [edit])

    def _around(self, span: Span, kind: type[tree.Node]) -> tree.Node | None:
        nodes = (node for node in self._file.walk() if isinstance(node, kind))
        return next((node for node in nodes if holds(node.span, span.file, span[1:3])), None)

    def _with_separator(self, span: Span) -> Span:
        """An attribute goes with its comma, or with its brackets if it is the only one."""
        block = self._around(span, tree.Attributes)
        if isinstance(block, tree.Attributes):
            spans = [item.span for item in block.items]
            at = max(index for index, item in enumerate(spans) if item <= _end(span))
            if at:
                return _end(spans[at - 1]).to(spans[at])
            if len(spans) > 1:
                return _start(spans[0]).to(_start(spans[1]))
            span = block.span
        if self._lines[span.end_line - 1][span.end_column - 1 :].startswith(" "):
            return span._replace(end_column=span.end_column + 1)
        if self._lines[span.line - 1][: span.column - 1].endswith(") "):
            return span._replace(column=span.column - 1)
        return span


def _start(span: Span) -> Span:
    return span._replace(end_line=span.line, end_column=span.column)


def _end(span: Span) -> Span:
    return span._replace(line=span.end_line, column=span.end_column)
