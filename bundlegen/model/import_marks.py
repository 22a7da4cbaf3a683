"""Marks on an import, which hold for the functions that it brings, in this interface only."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bundlegen.diagnostics import Code, Diagnostic, error, respelling
from bundlegen.model.imports import Flattener, functions_of
from bundlegen.model.interface import Function
from bundlegen.model.marks import MARKS
from bundlegen.model.sdk_files import EVENT_OCALLS, sleeps_or_wakes
from bundlegen.syntax import tree

SPIN = "spin"
IMPORT_MARKS = (*MARKS, SPIN)


class ImportMarks:
    def __init__(self, flat: Flattener, diagnostics: list[Diagnostic]) -> None:
        self._diagnostics = diagnostics
        self._marks: dict[str, list[tuple[tree.Attribute, bool]]] = {}  # and whether by name
        self._spin: tree.Attribute | None = None
        self._is_complete = not flat.lacks_files
        self._imported = flat.imported
        self._offered: dict[tree.File, frozenset[str]] = {}
        for item in flat.imported:
            for attribute in item.attributes.items if item.attributes else ():
                self._take(attribute, item)

    def marked(self, node: tree.Function, word: str) -> tree.Function:
        """The declaration as if the marks had been written on it."""
        marks = self._marks.get(node.name.text, ())
        added = [mark for mark, is_named in marks if is_named or _takes_marks(node, word)]
        if added and node.body:
            message = f"`{node.name.text}` is a bundle, which takes no marks"
            self._diagnostics.append(error(Code.BAD_MARK, message, added[0].span))
        if not added or node.body:
            return node
        merged: dict[str, tree.Attribute] = {}
        repeated = []
        for own in node.attributes.items if node.attributes else ():
            if merged.setdefault(own.name.text, own) is not own:
                repeated.append(own)
        for mark in added:
            merged[mark.name.text] = _combined(merged.get(mark.name.text), mark)
        span = node.attributes.span if node.attributes else node.span.start
        return replace(node, attributes=tree.Attributes(span, (*merged.values(), *repeated)))

    def spins(self, function: Function) -> bool:
        return self._spin is not None and function.name in EVENT_OCALLS

    def check_spin(self, functions: Mapping[str, Function]) -> Iterator[Diagnostic]:
        if self._spin is None:
            return
        for name, declared in EVENT_OCALLS.items():
            function = functions.get(name)
            if function is None:
                fault = f"`{name}` is not imported" if self._is_complete else None
            elif function.marked or function.transition_using_threads:
                fault = f"`{name}` has another mark"
            elif _signature(function) != declared or function.propagate_errno:
                fault = f"`{name}` is not declared as in the SDK"
            else:
                fault = None
            if fault:
                advice = 'write `[spin] from "sgx_tstdc.edl" import *;`'
                yield error(Code.CANNOT_SPIN, f"cannot spin: {fault}", self._spin.span, help=advice)
                return

    def _take(self, attribute: tree.Attribute, item: tree.Import) -> None:
        word, names = attribute.name.text, self._brought_by(item)
        if word not in IMPORT_MARKS:
            advice = f"an import takes {', '.join(IMPORT_MARKS)}"
            advice, fixes = respelling(word, attribute.name.span, IMPORT_MARKS, advice)
            message = f"`{word}` is no mark"
            problem = error(
                Code.UNKNOWN_ATTRIBUTE, message, attribute.span, help=advice, fixes=fixes
            )
            self._diagnostics.append(problem)
        elif word != SPIN:
            for name in names:
                self._marks.setdefault(name, []).append((attribute, item.names is not None))
        elif attribute.value or attribute.arguments is not None:
            self._diagnostics.append(
                error(Code.BAD_MARK, "`spin` takes no settings", attribute.span)
            )
        elif names.isdisjoint(EVENT_OCALLS):
            message = "cannot spin: this import has none of the SDK's sleep and wake ocalls"
            advice = "put `spin` on the import of sgx_tstdc.edl"
            self._diagnostics.append(error(Code.CANNOT_SPIN, message, attribute.span, help=advice))
        else:
            self._spin = attribute

    def _brought_by(self, item: tree.Import) -> frozenset[str]:
        if item.names is not None:
            return frozenset(name.text for name in item.names)
        file = self._imported.get(item)
        if file is None:
            return frozenset()
        if file not in self._offered:
            own = frozenset(function.name.text for _, function in functions_of(file))
            self._offered[file] = own
            nested = (self._brought_by(i) for i in file.items if isinstance(i, tree.Import))
            self._offered[file] = own.union(*nested)
        return self._offered[file]


def _takes_marks(node: tree.Function, word: str) -> bool:
    """Whether `*` includes it."""
    if node.body or node.transition_using_threads or sleeps_or_wakes(node.name.text):
        return False
    return word == "untrusted" or node.public is not None


def _combined(earlier: tree.Attribute | None, later: tree.Attribute) -> tree.Attribute:
    """An import adds to a mark, and takes nothing away that its author may have needed."""
    if earlier is None or not earlier.arguments:
        return later
    if not later.arguments and not later.value:
        return earlier
    if later.name.text == "invalidates" and later.arguments:
        return replace(later, arguments=earlier.arguments + later.arguments)
    return later


def _signature(function: Function) -> tuple[str, ...]:
    return function.result.declare(), *(item.type.declare() for item in function.parameters)
