"""The edits that put marks and new bundles into the EDL files that the user wrote."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bundlegen.diagnostics import Edit, Span
from bundlegen.edl.printer import mark_attributes, print_bundle
from bundlegen.edl.statements import INDENT
from bundlegen.model.imports import functions_of
from bundlegen.model.interface import Function, Invalidation, Memoize
from bundlegen.model.load import Loaded
from bundlegen.syntax import tree
from bundlegen.syntax.lexer import tokenize

_SUFFIXES = {"propagate_errno", "transition_using_threads", ";"}
_INCLUDED = "it comes from `#include` or stands under `#line`"


@dataclass(frozen=True, slots=True)
class Marks:
    """What a function should have. With nothing set, that is plain `bundle`."""

    direct: bool = False
    memoize: bool = False
    invalidates: tuple[str, ...] = ()  # the functions whose whole caches it drops


class Unmarkable(Exception):
    """Why a small edit cannot do it, as a clause."""


class EdlEditor:
    """Whether a mark is wise is for `eligibility` to say."""

    def __init__(self, loaded: Loaded) -> None:
        self._root = loaded.files[0]
        self._lines = {file.path: file.text.split("\n") for file in loaded.files}
        self._nodes = {
            (node.name.span, node.name.text): node
            for file in loaded.files
            for _, node in functions_of(file)
            if node.span.file == file.path
        }

    def mark(self, function: Function, marks: Marks) -> list[Edit]:
        """Adds what `function` lacks, and drops `transition_using_threads`. Raises Unmarkable."""
        lacking = _lacking(function, marks)
        if not mark_attributes(lacking):
            return []
        node = self._nodes.get((function.span, function.name))
        if node is None:
            raise Unmarkable(_INCLUDED)
        self._check_written_out(node)
        edits = list(_attribute_edits(node, lacking))
        if word := node.transition_using_threads:
            before = self._lines[word.file][word.line - 1][: word.column - 1].rstrip(" \t")
            edits.append(Edit(word._replace(column=len(before) + 1) if before else word, ""))
        return edits

    def add_bundles(self, bundles: Sequence[Function]) -> Edit:
        """At the end of the root file. Raises Unmarkable if the preprocessor writes that end."""
        root, lines = self._root, self._lines[self._root.path]
        tokens = [t for t in tokenize(root.text, root.path)[0] if t.span[3:] <= root.span[3:]]
        if root.span.file != root.path or [token.text for token in tokens[-2:]] != ["}", ";"]:
            raise Unmarkable("the preprocessor writes the end of the enclave")
        place = tokens[-2].span.start
        if not lines[place.line - 1][: place.column - 1].strip():
            place = place._replace(column=1, end_column=1)
        text = "".join(f"\n{_commented(bundle)}\n" for bundle in bundles)
        margin = self._margin()

        def indent(match: re.Match[str]) -> str:
            return margin * (len(match.group()) // len(INDENT) + 1)

        return Edit(place, re.sub(f"(?m)^(?=.)(?:{INDENT})*", indent, text))

    def _margin(self) -> str:
        """One level of the root file's indentation."""
        spans = (item.span for item in self._root.items if item.span.file == self._root.path)
        first = next(spans, None)
        line = "".join(self._lines[first.file][first.line - 1 : first.line]) if first else ""
        return line[: len(line) - len(line.lstrip())] or INDENT

    def _check_written_out(self, node: tree.Function) -> None:
        """What the preprocessor supplies may be anything under other macro definitions."""
        words = [token.text for token in tokenize(self._text(node.span), node.span.file)[0]]
        if "#" in words:
            raise Unmarkable("a preprocessor line stands inside its declaration")
        attributes = node.attributes.items if node.attributes else ()
        expected = [
            (node.name.span, node.name.text),
            (node.public, "public"),
            (node.transition_using_threads, "transition_using_threads"),
            *((attribute.name.span, attribute.name.text) for attribute in attributes),
        ]
        ending = words[len(words) - words[::-1].index(")") :] if ")" in words else words
        if (
            any(span and self._text(span) != text for span, text in expected)
            or ending[-1:] != [";"]
            or not _SUFFIXES.issuperset(ending)
        ):
            raise Unmarkable("a macro writes part of its declaration")

    def _text(self, span: Span) -> str:
        lines = self._lines.get(span.file, [])[span.line - 1 : span.end_line] or [""]
        lines[-1] = lines[-1][: span.end_column - 1]
        return "\n".join(lines)[span.column - 1 :]


def _lacking(function: Function, marks: Marks) -> Function:
    """`function` with just those of `marks` that it does not have yet."""
    dropped = {i.target for i in function.invalidates if i.key is None and i.result is None}
    targets = (target for target in dict.fromkeys(marks.invalidates) if target not in dropped)
    return replace(
        function,
        marked=not function.marked,
        direct=marks.direct and not function.direct,
        memoize=Memoize() if marks.memoize and not function.memoize else None,
        invalidates=tuple(Invalidation(target, function.span) for target in targets),
    )


def _attribute_edits(node: tree.Function, lacking: Function) -> Iterator[Edit]:
    """No attribute may be given twice, so those that are there are extended."""
    items = node.attributes.items if node.attributes else ()
    given = {attribute.name.text: attribute for attribute in items}
    if lacking.direct and "bundle" in given:
        yield Edit(given["bundle"].span, "bundle(direct)")
        lacking = replace(lacking, direct=False)
    if lacking.invalidates and "invalidates" in given and (old := given["invalidates"].arguments):
        yield Edit(old[0].span.start, "".join(f"{item.target}, " for item in lacking.invalidates))
        lacking = replace(lacking, invalidates=())
    if words := ", ".join(mark_attributes(lacking)):
        yield (
            Edit(items[0].span.start, f"{words}, ")
            if items
            else Edit(node.span.start, f"[{words}] ")
        )


def _commented(bundle: Function) -> str:
    lines = [f"// {line}".rstrip() for line in bundle.comment.splitlines()]
    return "\n".join([*lines, print_bundle(bundle)])
