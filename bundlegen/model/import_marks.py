"""Marks on an import, which hold for the functions that it brings, in this interface only."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from bundlegen.diagnostics import Code, Diagnostic, error, respelling
from bundlegen.model.imports import Flattener, functions_of, identity_of
from bundlegen.model.interface import Function, Side
from bundlegen.model.marks import MARKS
from bundlegen.model.sdk_files import EVENT_OCALLS, runs_threads
from bundlegen.model.variables import repeated
from bundlegen.syntax import tree

SPIN = "spin"
IMPORT_MARKS = (*MARKS, SPIN)

_Declared = tuple[str, str]  # a file's identity, and the name of a function in it


class ImportMarks:
    def __init__(self, flat: Flattener, diagnostics: list[Diagnostic]) -> None:
        self._diagnostics = diagnostics
        self._marks: dict[_Declared, list[tuple[tree.Attribute, bool]]] = {}  # and whether by name
        self._spin: tree.Attribute | None = None
        self._is_complete = not flat.lacks_files
        self._imported = flat.imported
        # Later marks win: those of an importer over its library's, and those by name over `*`.
        for file in flat.innermost_first:
            for item in sorted(_imports(file), key=lambda item: item.names is not None):
                if item.attributes and item in flat.imported:
                    self._take_all(item.attributes, item)

    def marked(self, node: tree.Function, word: str, file: tree.File) -> tree.Function:
        """The declaration as if the marks had been written on it."""
        marks = self._marks.get((identity_of(file), node.name.text), ())
        added = [mark for mark, is_named in marks if is_named or _takes_marks(node, word)]
        if added and node.body:
            message = f"`{node.name.text}` is a bundle, which takes no marks"
            self._diagnostics.append(error(Code.BAD_MARK, message, added[0].span))
        if not added or node.body:
            return node
        merged: dict[str, tree.Attribute] = {}
        repeats = []
        for own in node.attributes.items if node.attributes else ():
            if merged.setdefault(own.name.text, own) is not own:
                repeats.append(own)
        for mark in added:
            merged[mark.name.text] = _combined(merged.get(mark.name.text), mark)
        span = node.attributes.span if node.attributes else node.span.start
        return replace(node, attributes=tree.Attributes(span, (*merged.values(), *repeats)))

    def spins(self, function: Function) -> bool:
        return self._spin is not None and function.name in EVENT_OCALLS

    def check_spin(self, functions: Mapping[str, Function]) -> Iterator[Diagnostic]:
        # A library may ask for it though the enclave takes nothing of that library's locks.
        if self._spin is None or not self._is_complete or functions.keys().isdisjoint(EVENT_OCALLS):
            return
        if fault := why_no_spin(functions):
            advice = 'write `[spin] from "sgx_tstdc.edl" import *;`'
            yield error(Code.CANNOT_SPIN, f"cannot spin: {fault}", self._spin.span, help=advice)

    def _take_all(self, attributes: tree.Attributes, item: tree.Import) -> None:
        brought, given = self._brought_by(item), set()
        for attribute in attributes.items:
            if attribute.name.text in given:
                self._diagnostics.append(repeated(attribute).diagnostic)
            else:
                given.add(attribute.name.text)
                self._take(attribute, brought, item.names is not None)

    def _take(self, attribute: tree.Attribute, brought: set[_Declared], is_named: bool) -> None:
        word = attribute.name.text
        if word not in IMPORT_MARKS:
            advice = f"an import takes {', '.join(IMPORT_MARKS)}"
            advice, fixes = respelling(word, attribute.name.span, IMPORT_MARKS, advice)
            message = f"`{word}` is no mark"
            problem = error(
                Code.UNKNOWN_ATTRIBUTE, message, attribute.span, help=advice, fixes=fixes
            )
            self._diagnostics.append(problem)
        elif word != SPIN:
            for declared in brought:
                self._marks.setdefault(declared, []).append((attribute, is_named))
        elif attribute.value or attribute.arguments is not None:
            self._diagnostics.append(
                error(Code.BAD_MARK, "`spin` takes no settings", attribute.span)
            )
        elif self._is_complete and not any(name in EVENT_OCALLS for _, name in brought):
            message = "cannot spin: this import has none of the SDK's sleep and wake ocalls"
            advice = "put `spin` on the import of sgx_tstdc.edl"
            self._diagnostics.append(error(Code.CANNOT_SPIN, message, attribute.span, help=advice))
        else:
            self._spin = attribute

    def _brought_by(self, item: tree.Import) -> set[_Declared]:
        """As in `Flattener`, the first list of names on the way overrides those below it."""
        brought: set[_Declared] = set()
        steps = [(item, item.names)]
        seen = set(steps)
        for each, names in steps:
            if file := self._imported.get(each):
                own = {function.name.text for _, function in functions_of(file)}
                wanted = own & {name.text for name in names} if names else own
                brought |= {(identity_of(file), name) for name in wanted}
                below = {(nested, names or nested.names) for nested in _imports(file)} - seen
                seen |= below
                steps += below
        return brought


def why_no_spin(functions: Mapping[str, Function]) -> str | None:
    """`functions` are those of an interface, by name."""
    for name, declared in EVENT_OCALLS.items():
        function = functions.get(name)
        if function is None:
            return f"`{name}` is not imported"
        if function.marked or function.transition_using_threads:
            return f"`{name}` has another mark"
        is_ocall = function.side is Side.UNTRUSTED
        if not is_ocall or _signature(function) != declared or function.propagate_errno:
            return f"`{name}` is not declared as in the SDK"
    return None


def _imports(file: tree.File) -> list[tree.Import]:
    return [item for item in file.items if isinstance(item, tree.Import)]


def _takes_marks(node: tree.Function, word: str) -> bool:
    """Whether `*` includes it."""
    if node.body or node.transition_using_threads or runs_threads(node.name.text):
        return False
    return word == "untrusted" or node.public is not None


def _combined(earlier: tree.Attribute | None, later: tree.Attribute) -> tree.Attribute:
    """An import adds to a mark, and takes nothing away that its author may have needed."""
    if earlier is None or not earlier.arguments:
        return later
    if not later.arguments and not later.value:
        return earlier
    if later.name.text in ("invalidates", "prefetches") and later.arguments:
        return replace(later, arguments=earlier.arguments + later.arguments)
    return later


def _signature(function: Function) -> tuple[str, ...]:
    return function.result.declare(), *(item.type.declare() for item in function.parameters)
