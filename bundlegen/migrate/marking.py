"""The edits that put a mark on one declaration."""

from bundlegen.diagnostics import Span
from bundlegen.suggest.results import Edit
from bundlegen.syntax import tree
from bundlegen.syntax.lexer import tokenize

_SUFFIXES = {"propagate_errno", "transition_using_threads", ";"}


class Unmarkable(Exception):
    """Why a declaration cannot be given a mark by a small edit."""


class Marker:
    """Marks the functions of one file."""

    def __init__(self, file: tree.File) -> None:
        self._path = file.path
        self._lines = file.text.split("\n")

    def edits(self, node: tree.Function, direct: bool) -> list[Edit]:
        """Adds the mark and drops `transition_using_threads`. Raises Unmarkable."""
        self._check_written_out(node)
        mark = "bundle(direct)" if direct else "bundle"
        if node.attributes:
            edits = [Edit(_start(node.attributes.items[0].span), f"{mark}, ")]
        else:
            edits = [Edit(_start(node.span), f"[{mark}] ")]
        if word := node.transition_using_threads:
            before = self._lines[word.line - 1][: word.column - 1].rstrip(" \t")
            edits.append(Edit(word._replace(column=len(before) + 1) if before else word, ""))
        return edits

    def _check_written_out(self, node: tree.Function) -> None:
        """What the preprocessor supplies may be anything under other macro definitions."""
        if node.span.file != self._path:
            raise Unmarkable("it comes from `#include` or stands under `#line`")
        words = [token.text for token in tokenize(self._text(node.span), self._path)[0]]
        if "#" in words:
            raise Unmarkable("a preprocessor line stands inside its declaration")
        expected = [
            (node.name.span, node.name.text),
            (node.public, "public"),
            (node.transition_using_threads, "transition_using_threads"),
            *(
                (a.name.span, a.name.text)
                for a in (node.attributes.items if node.attributes else ())
            ),
        ]
        ending = words[len(words) - words[::-1].index(")") :] if ")" in words else words
        if (
            any(span and self._text(span) != text for span, text in expected)
            or ending[-1:] != [";"]
            or not _SUFFIXES.issuperset(ending)
        ):
            raise Unmarkable("a macro writes part of its declaration")

    def _text(self, span: Span) -> str:
        lines = self._lines[span.line - 1 : span.end_line] or [""]
        lines[-1] = lines[-1][: span.end_column - 1]
        return "\n".join(lines)[span.column - 1 :]


def _start(span: Span) -> Span:
    return span._replace(end_line=span.line, end_column=span.column)
