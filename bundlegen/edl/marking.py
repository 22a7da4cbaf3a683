"""The edits that put marks and new bundles into the EDL files that the user wrote."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bundlegen.diagnostics import Edit, Span
from bundlegen.edl.printer import mark_attributes, print_bundle, print_invalidation, print_prefetch
from bundlegen.edl.statements import INDENT
from bundlegen.model.imports import functions_of
from bundlegen.model.interface import Function, Invalidation, Memoize, Prefetch
from bundlegen.model.load import Loaded
from bundlegen.model.sdk_files import EVENT_OCALLS, is_sdk_file
from bundlegen.syntax import tree
from bundlegen.syntax.lexer import tokenize

_SUFFIXES = {"propagate_errno", "transition_using_threads", ";"}
_ONLY_COMMENTS = re.compile(r"\s*(/\*((?!\*/).)*\*/\s*)*(//.*(?<!\\))?")
_INCLUDED = "it comes from `#include` or stands under `#line`"
_OF_THE_SDK = "it belongs to Intel's SDK"


@dataclass(frozen=True, slots=True)
class Marks:
    """What a function should have. With nothing set, that is plain `bundle`."""

    direct: bool = False
    memoize: bool = False
    invalidates: tuple[str | Invalidation, ...] = ()  # a name stands for that whole cache
    defer: bool = False
    capacity: int = Memoize().capacity
    lazy: bool = False
    prefetches: tuple[Prefetch, ...] = ()


class Unmarkable(Exception):
    """Why a small edit cannot do it, as a clause."""


class EdlEditor:
    """Whether a mark is wise is for `eligibility` to say."""

    def __init__(self, loaded: Loaded) -> None:
        self._root = loaded.files[0]
        self._loaded = loaded
        self._lines = {file.path: file.text.split("\n") for file in loaded.files}
        self._files = {os.path.realpath(file.path): file for file in loaded.files}
        self._below: dict[tree.Import, set[Span]] = {}
        self._nodes = {
            (node.name.span, node.name.text): node
            for file in loaded.files
            for _, node in functions_of(file)
            if node.span.file == file.path
        }

    def mark(self, function: Function, marks: Marks) -> list[Edit]:
        """Adds what `function` lacks, and drops `transition_using_threads`. Raises Unmarkable.

        The marks go on an import in the root file if the declaration is not the user's to edit.
        """
        lacking = _lacking(function, marks)
        if not mark_attributes(lacking):
            return []
        imports = self._imports_of(function)
        is_marked_there = function.marked and any(item.attributes for item in imports)
        if imports and (is_marked_there or not self._is_in_project(function.span.file)):
            return self._mark_on_import(function, lacking, imports)
        try:
            return self._mark_declaration(function, lacking)
        except Unmarkable:
            if not imports:
                raise
            return self._mark_on_import(function, lacking, imports)

    def spin(self, functions: Sequence[Function]) -> list[Edit]:
        """Puts `spin` on the import of the SDK's sleep and wake ocalls. Raises Unmarkable."""
        ocalls = [function for function in functions if function.name in EVENT_OCALLS]
        if any(ocall.spins for ocall in ocalls):
            return []
        imports = self._imports_of(ocalls[0]) if ocalls else []
        if not imports:
            raise Unmarkable("`spin` needs an import of sgx_tstdc.edl")
        # The shortest way is the plainest to a reader.
        item = next((i for i in imports if is_sdk_file(i.path.text)), imports[0])
        self._check_import_written_out(item)
        return [_with_attributes(item, "spin")]

    def _is_in_project(self, path: str) -> bool:
        """Whether it can be written, and lies below the working directory or the root file's."""
        folders = (os.getcwd(), os.path.dirname(os.path.realpath(self._root.path)))
        is_below = any(Path(path).resolve().is_relative_to(folder) for folder in folders)
        is_read_only = os.path.exists(path) and not os.access(path, os.W_OK)
        return is_below and not is_read_only and not is_sdk_file(path)

    def _imports_of(self, function: Function) -> list[tree.Import]:
        """Those of the root file through which it may have come."""
        return [
            item
            for item in self._root.items
            if isinstance(item, tree.Import)
            and (item.names is None or function.name in (name.text for name in item.names))
            and function.span in self._declared_below(item)
        ]

    def _declared_below(self, item: tree.Import) -> set[Span]:
        """The names of the functions in its file, and in all that this imports."""
        if item not in self._below:
            reached = {self._target(item)}
            files = list(filter(None, reached))
            for file in files:
                nested = {self._target(i) for i in file.items if isinstance(i, tree.Import)}
                files += filter(None, nested - reached)
                reached |= nested
            self._below[item] = {node.name.span for f in files for _, node in functions_of(f)}
        return self._below[item]

    def _target(self, item: tree.Import) -> tree.File | None:
        path = self._loaded.imports.get(item.path.span)
        return self._files.get(os.path.realpath(path)) if path else None

    def _mark_on_import(
        self, function: Function, lacking: Function, imports: list[tree.Import]
    ) -> list[Edit]:
        if function.transition_using_threads:
            raise Unmarkable("a mark on an import cannot replace `transition_using_threads`")
        # After the last one, a further import brings nothing new, so the ids stay.
        item = imports[-1]
        self._check_import_written_out(item)
        if item.names and len(item.names) == 1:
            return list(_attribute_edits(item, lacking))
        path = re.sub(r"\\+", "/", item.path.text)
        added = f'[{", ".join(mark_attributes(lacking))}] from "{path}" import {function.name};'
        file, first_line, _, line, column = item.span
        start, end = self._lines[file][first_line - 1], self._lines[file][line - 1]
        if _ONLY_COMMENTS.fullmatch(end[column - 1 :]):
            column, added = len(end) + 1, "\n" + start.removesuffix(start.lstrip()) + added
        else:
            added = f" {added}"
        return [Edit(Span(file, line, column, line, column), added)]

    def _check_import_written_out(self, item: tree.Import) -> None:
        if is_sdk_file(self._root.path):
            raise Unmarkable(_OF_THE_SDK)
        if item.span.file != self._root.path:
            raise Unmarkable("its import comes from `#include` or stands under `#line`")
        words = [token.text for token in tokenize(self._text(item.span), item.span.file)[0]]
        attributes = item.attributes.items if item.attributes else ()
        if (
            "#" in words
            or "".join(words[:1]) not in (("[",) if attributes else ("from", "import"))
            or words[-1:] != [";"]
            or self._text(item.path.span) != f'"{item.path.text}"'
            or any(self._text(each.name.span) != each.name.text for each in attributes)
        ):
            raise Unmarkable("the preprocessor writes part of its import")

    def _mark_declaration(self, function: Function, lacking: Function) -> list[Edit]:
        node = self._nodes.get((function.span, function.name))
        if node is None:
            raise Unmarkable(_INCLUDED)
        if is_sdk_file(function.span.file):
            raise Unmarkable(_OF_THE_SDK)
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
    wanted = (
        Invalidation(i, function.span) if isinstance(i, str) else i for i in marks.invalidates
    )
    present = {(i.target, i.key) for i in function.invalidates if i.result is None}
    new = {(i.target, i.key): i for i in wanted if i.target not in dropped}
    prefetched = {item.target for item in function.prefetches}
    return replace(
        function,
        marked=not function.marked,
        direct=marks.direct and not function.direct,
        deferred=marks.defer and not function.deferred,
        memoize=Memoize(marks.capacity) if marks.memoize and not function.memoize else None,
        invalidates=tuple(item for form, item in new.items() if form not in present),
        lazy=marks.lazy and not function.lazy,
        prefetches=tuple(item for item in marks.prefetches if item.target not in prefetched),
    )


def _attribute_edits(node: tree.Function | tree.Import, lacking: Function) -> Iterator[Edit]:
    """No attribute may be given twice, so those that are there are extended."""
    items = node.attributes.items if node.attributes else ()
    given = {attribute.name.text: attribute for attribute in items}
    if (lacking.direct or lacking.deferred) and "bundle" in given:
        yield Edit(given["bundle"].span, "bundle(defer)" if lacking.deferred else "bundle(direct)")
        lacking = replace(lacking, direct=False, deferred=False)
    if lacking.invalidates and "invalidates" in given and (old := given["invalidates"].arguments):
        yield Edit(
            old[0].span.start,
            "".join(f"{print_invalidation(item)}, " for item in lacking.invalidates),
        )
        lacking = replace(lacking, invalidates=())
    if lacking.prefetches and "prefetches" in given and (old := given["prefetches"].arguments):
        added = "".join(f"{print_prefetch(item)}, " for item in lacking.prefetches)
        yield Edit(old[0].span.start, added)
        lacking = replace(lacking, prefetches=())
    if words := ", ".join(mark_attributes(lacking)):
        yield _with_attributes(node, words)


def _with_attributes(node: tree.Function | tree.Import, words: str) -> Edit:
    if node.attributes and node.attributes.items:
        return Edit(node.attributes.items[0].span.start, f"{words}, ")
    return Edit(node.span.start, f"[{words}] ")


def _commented(bundle: Function) -> str:
    lines = [f"// {line}".rstrip() for line in bundle.comment.splitlines()]
    return "\n".join([*lines, print_bundle(bundle)])
