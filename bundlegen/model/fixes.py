"""Fixes that edit a declaration's attributes, for the diagnostics of the model."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

from bundlegen.diagnostics import Diagnostic, Edit, Fix, Span
from bundlegen.syntax import tree
from bundlegen.syntax.lexer import tokenize


def adding(words: str, node: tree.Variable | tree.Function) -> Fix:
    if node.attributes:
        edit = Edit(node.attributes.items[-1].span.end, f", {words}")
    else:
        edit = Edit(node.span.start, f"[{words}] ")
    return Fix(f"Add `{words}`", (edit,))


def replacing(attribute: tree.Attribute, words: str) -> Fix:
    return Fix(f"Write `{words}`", (Edit(attribute.span, words),))


def removing(word: str, span: Span) -> tuple[Fix, ...]:
    """Of the attribute or keyword alone: `with_separators` completes it."""
    return (Fix(f"Remove `{word}`", (Edit(span, ""),)),)


def with_separators(
    diagnostics: Iterable[Diagnostic], files: Iterable[tree.File]
) -> Iterator[Diagnostic]:
    """Widens each removal over the comma, brackets or space that it would leave behind. The tree
    does not hold those, so this reads the text."""
    texts = {file.path: file.text for file in files}
    layout = cache(lambda path: _Layout(texts.get(path, ""), path))

    def widened(edit: Edit) -> Edit:
        return edit if edit.text else Edit(layout(edit.span.file).widened(edit.span), "")

    for found in diagnostics:
        fixes = tuple(Fix(fix.title, tuple(map(widened, fix.edits))) for fix in found.fixes)
        yield replace(found, fixes=fixes) if fixes else found


class _Layout:
    def __init__(self, text: str, path: str) -> None:
        self._lines = text.split("\n")
        self._tokens = tokenize(text, path)[0]
        self._starts = {token.span.start: at for at, token in enumerate(self._tokens)}
        self._ends = {token.span.end: at for at, token in enumerate(self._tokens)}

    def widened(self, span: Span) -> Span:
        first, last = self._starts.get(span.start), self._ends.get(span.end)
        if not first or last is None or last + 1 == len(self._tokens):
            return span
        before, after = self._tokens[first - 1], self._tokens[last + 1]
        if before.text == ",":
            return before.span.to(span)
        if after.text == ",":
            span = span.to(after.span)
        elif (before.text, after.text) == ("[", "]"):
            span = before.span.to(after.span)
        if self._lines[span.end_line - 1][span.end_column - 1 :].startswith(" "):
            return span._replace(end_column=span.end_column + 1)
        if after.text == ";" and self._lines[span.line - 1][: span.column - 1].endswith(" "):
            return span._replace(column=span.column - 1)
        return span
