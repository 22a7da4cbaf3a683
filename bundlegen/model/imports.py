"""Reads a file with all that it imports, and flattens them in sgx_edger8r's order."""

import errno
import os
import re
from typing import NamedTuple

from bundlegen.diagnostics import Code, Diagnostic, Problem, Span, error, respelling
from bundlegen.diagnostics.source import MAX_FILE_BYTES, normalize, read_source
from bundlegen.model.options import Options
from bundlegen.syntax import tree
from bundlegen.syntax.parser import parse

MAX_IMPORT_DEPTH = 64
# sgx_edger8r repeats a side's includes each time it reaches their file, which can be
# exponentially often. Repeats mean nothing to C, so past this many they are left out.
_MAX_REPEATED_INCLUDES = 4096

Wanted = frozenset[str] | None  # None for everything


class _Visit(NamedTuple):
    found: frozenset[str]  # which of the wanted names the file and its imports have
    side_includes: slice


def base_name(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def identity_of(file: tree.File) -> str:
    """To sgx_edger8r, files with one base name are one file."""
    return re.sub(r"[^A-Za-z0-9]", "_", base_name(file.path))


def functions_of(file: tree.File) -> list[tuple[str, tree.Function]]:
    """Each function with the word that introduces it: trusted, untrusted or bundle."""
    found = []
    for item in file.items:
        if isinstance(item, tree.Section):
            found += [(item.keyword, f) for f in item.items if isinstance(f, tree.Function)]
        elif isinstance(item, tree.Function):
            found.append(("bundle", item))
    return found


class Flattener:
    """After `run`, its attributes hold the declarations that make up the interface."""

    def __init__(self, options: Options, diagnostics: list[Diagnostic]) -> None:
        self._options = options
        self._diagnostics = diagnostics
        self._overlays = {os.path.realpath(path): text for path, text in options.overlays.items()}
        self._parsed: dict[str, tree.File | None] = {}
        self._visits: dict[tuple[tree.File, Wanted], _Visit] = {}
        self._open: list[tree.File] = []
        self._identities: set[str] = set()
        self._taken: dict[tuple[str, str, str], list[tree.Function]] = {}
        self.includes: list[str] = []
        self.side_includes: list[tuple[str, str]] = []  # the side's keyword, and the path
        self.types: list[tree.Record | tree.Enumeration] = []
        self.functions: list[tree.Function] = []
        self.bundles: list[tree.Function] = []  # imported ones first, so that they can be called
        self.targets: dict[Span, str] = {}  # the file that each import's path led to
        self.imported: dict[tree.Import, tree.File] = {}
        self.lacks_files = False

    @property
    def files(self) -> tuple[tree.File, ...]:
        return tuple(file for file in self._parsed.values() if file)

    @property
    def innermost_first(self) -> tuple[tree.File, ...]:
        """Each file after those that it imports."""
        return tuple(dict.fromkeys(file for file, _ in self._visits))

    def run(self, path: str) -> tree.File | None:
        candidates = [os.path.join(folder, path) for folder in self._options.search_path]
        try:
            root = self._read(next(filter(self._exists, candidates), path), None)
        except Problem as problem:
            self._diagnostics.append(problem.diagnostic)
            return None
        if root:
            self._visit(root, None)
        return root

    def _exists(self, path: str) -> bool:
        if os.path.isfile(path):
            return True
        return "\0" not in path and os.path.realpath(path) in self._overlays

    def _find(self, written: tree.Name, importer: tree.File) -> str:
        options, beside = self._options, os.path.dirname(importer.path)
        folders = list(dict.fromkeys([*options.search_path, "", beside, *options.fallback_path]))
        for name in (written.text, re.sub(r"\\+", "/", written.text)):
            for folder in folders:
                if self._exists(path := os.path.join(folder, name)):
                    return path.removeprefix("./")
        searched = ", ".join(folder or "the working directory" for folder in folders)
        raise Problem(
            Code.IMPORT_NOT_FOUND,
            f"cannot find `{written.text}`, which {importer.path} imports",
            written.span,
            "not found",
            f"searched {searched}\nadd its folder with --search-path",
        )

    def _read(self, path: str, cause: Span | None) -> tree.File | None:
        key = os.path.realpath(path)
        if key not in self._parsed:
            options = self._options
            text = self._text(path, key, cause)
            self._parsed[key], errors = parse(text, path, options.defines, options.include_dirs)
            self._diagnostics += errors
        return self._parsed[key]

    def _text(self, path: str, key: str, cause: Span | None) -> str:
        try:
            if key not in self._overlays:
                return read_source(path)
            if len(self._overlays[key]) <= MAX_FILE_BYTES:
                return normalize(self._overlays[key])
        except OSError as failure:
            if failure.errno != errno.EFBIG:
                message = f"cannot read {path}: {failure.strerror}"
                raise Problem(Code.CANNOT_READ, message, cause or Span(path, 1, 1, 1, 1)) from None
        message = f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MB"
        raise Problem(Code.LIMIT_EXCEEDED, message, cause or Span(path, 1, 1, 1, 1))

    def _visit(self, file: tree.File, wanted: Wanted) -> frozenset[str]:
        """Takes what is wanted of a file, then of its imports. Returns the names found."""
        if earlier := self._visits.get((file, wanted)):
            if len(self.side_includes) < _MAX_REPEATED_INCLUDES:
                self.side_includes += self.side_includes[earlier.side_includes]
            return earlier.found

        start = len(self.side_includes)
        identity = identity_of(file)
        self._take_declarations(file, identity not in self._identities)
        self._identities.add(identity)
        chosen = [
            (word, function)
            for word, function in functions_of(file)
            if wanted is None or function.name.text in wanted
        ]
        found = frozenset(function.name.text for _, function in chosen)
        fresh = self._not_yet_taken(identity, chosen)
        self.functions += [function for function in fresh if not function.body]

        self._open.append(file)
        remaining = None if wanted is None else wanted - found
        for item in file.items:
            if isinstance(item, tree.Import):
                found |= self._import(item, file, remaining)
        self._open.pop()

        self.bundles += [function for function in fresh if function.body]
        self._visits[file, wanted] = _Visit(found, slice(start, len(self.side_includes)))
        return found

    def _take_declarations(self, file: tree.File, is_first: bool) -> None:
        for item in file.items:
            if isinstance(item, tree.Section):
                includes = (part for part in item.items if isinstance(part, tree.Include))
                self.side_includes += [(item.keyword, include.path.text) for include in includes]
            elif is_first and isinstance(item, tree.Include):
                self.includes.append(item.path.text)
            elif is_first and isinstance(item, tree.Record | tree.Enumeration):
                self.types.append(item)

    def _not_yet_taken(
        self, identity: str, chosen: list[tuple[str, tree.Function]]
    ) -> list[tree.Function]:
        fresh = []
        for word, function in chosen:
            namesakes = self._taken.setdefault((identity, word, function.name.text), [])
            if not any(_is_repeat(function, other) for other in namesakes[:8]):
                namesakes.append(function)
                fresh.append(function)
        return fresh

    def _import(self, item: tree.Import, importer: tree.File, passed: Wanted) -> frozenset[str]:
        """Names passed down from a selective import override the list of a nested one."""
        try:
            file = self._follow(item, importer)
        except Problem as problem:
            self._diagnostics.append(problem.diagnostic)
            file = None
        if file is None:
            self.lacks_files = True
            return frozenset()
        self.imported[item] = file
        if passed is not None:
            return self._visit(file, passed)
        if item.names is None:
            self._visit(file, None)
            return frozenset()
        found = self._visit(file, frozenset(name.text for name in item.names))
        for name in item.names:
            if name.text not in found and not self.may_have_lost(name.text):
                known = (function.name.text for _, function in functions_of(file))
                message = f"`{item.path.text}` has no function `{name.text}`"
                advice = "only functions and bundles are named here"
                advice, fixes = respelling(name.text, name.span, known, advice)
                self._diagnostics.append(
                    error(
                        Code.UNKNOWN_FUNCTION, message, name.span, "not found", advice, fixes=fixes
                    )
                )
        return frozenset()

    def _follow(self, item: tree.Import, importer: tree.File) -> tree.File | None:
        span = item.path.span
        if len(self._open) > MAX_IMPORT_DEPTH:
            message = f"imports are nested more than {MAX_IMPORT_DEPTH} deep"
            raise Problem(Code.LIMIT_EXCEEDED, message, span)
        self.targets[span] = self._find(item.path, importer)
        file = self._read(self.targets[span], span)
        if file and file in self._open:
            circle = " -> ".join(f.path for f in [*self._open[self._open.index(file) :], file])
            raise Problem(
                Code.IMPORT_CYCLE,
                f"imports form a cycle: {circle}",
                span,
                "closes the cycle",
                "move what both files need to a third",
            )
        return file

    def may_have_lost(self, name: str) -> bool:
        """Whether an error that is already reported could explain why `name` is unknown."""
        return self.lacks_files or any(name in file.skipped_names for file in self.files)


def _is_repeat(function: tree.Function, other: tree.Function) -> bool:
    if function.span.file == other.span.file:
        return function is other
    return _shape(function) == _shape(other)


def _shape(value: object) -> object:
    """A declaration without its places."""
    if isinstance(value, Span):
        return True
    if isinstance(value, tree.Node):
        return [_shape(getattr(value, field)) for field in value.__match_args__]
    return [_shape(item) for item in value] if isinstance(value, tuple) else value
