"""From a path to a checked interface."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from bundlegen.diagnostics import Diagnostic, Span, has_errors, in_order
from bundlegen.model import caches, deferral, rules
from bundlegen.model.constants import Enumerators
from bundlegen.model.definitions import Definitions, resolve_definitions
from bundlegen.model.fixes import with_separators
from bundlegen.model.functions import Comments, resolve_function
from bundlegen.model.import_marks import ImportMarks
from bundlegen.model.imports import Flattener, base_name, functions_of
from bundlegen.model.interface import Function, Interface, Option, Side
from bundlegen.model.options import Options
from bundlegen.syntax import tree

__all__ = ["Loaded", "Options", "load"]


class Loaded(NamedTuple):
    interface: Interface | None  # None if there is any error
    diagnostics: tuple[Diagnostic, ...]
    partial: Interface | None = None  # what could be made out in spite of errors
    files: tuple[tree.File, ...] = ()  # the file itself, then its imports
    imports: Mapping[Span, str] = {}  # the file that each import's path led to


def load(path: str, options: Options | None = None) -> Loaded:
    """Reads `path`, which like an import is first sought on the search path."""
    diagnostics: list[Diagnostic] = []
    flat = Flattener(options or Options(), diagnostics)
    root = flat.run(str(path))
    if root is None:
        return Loaded(None, in_order(diagnostics))
    interface = _Resolver(flat, diagnostics).resolve(root)
    diagnostics = list(with_separators(diagnostics, flat.files))
    if has_errors(diagnostics):
        partial = replace(interface, complete=False)
        return Loaded(None, in_order(diagnostics), partial, flat.files, flat.targets)
    return Loaded(interface, in_order(diagnostics), interface, flat.files, flat.targets)


class _Resolver:
    def __init__(self, flat: Flattener, diagnostics: list[Diagnostic]) -> None:
        self.flat = flat
        self.diagnostics = diagnostics
        self.import_marks = ImportMarks(flat, diagnostics)
        self.faulty: set[str] = set()  # functions whose declarations have errors

    def resolve(self, root: tree.File) -> Interface:
        flat = self.flat
        types, enumerators = resolve_definitions(flat.types, self.diagnostics)
        resolved = self._functions(enumerators)
        functions = [resolved[node] for node in flat.functions]
        sources = (path for file in flat.files for path in (file.path, *file.included))
        interface = Interface(
            name=base_name(root.path),
            path=root.path,
            includes=tuple(flat.includes),
            trusted_includes=tuple(h for side, h in flat.side_includes if side == "trusted"),
            untrusted_includes=tuple(h for side, h in flat.side_includes if side == "untrusted"),
            types=types,
            ecalls=tuple(function for function in functions if function.side is Side.TRUSTED),
            ocalls=tuple(function for function in functions if function.side is Side.UNTRUSTED),
            bundles=tuple(resolved[node] for node in flat.bundles),
            sources=tuple(dict.fromkeys(sources)),
            options=self._options(),
        )
        self.diagnostics += self._check(interface)
        return self._with_bodies(interface, enumerators) if flat.bundles else interface

    def _options(self) -> tuple[Option, ...]:
        """Imported ones count too: a graph could call the functions of a file that wants none."""
        known = {option.value: option for option in Option}
        items = (item for file in self.flat.files for item in file.items)
        names = [item.name for item in items if isinstance(item, tree.Option)]
        self.diagnostics += (rules.unknown_option(name) for name in names if name.text not in known)
        return tuple(dict.fromkeys(known[name.text] for name in names if name.text in known))

    def _with_bodies(self, interface: Interface, enumerators: Enumerators) -> Interface:
        from bundlegen.model.bundles import check_bundles

        def excused(name: str) -> bool:
            return name in self.faulty or self.flat.may_have_lost(name)

        nodes = self.flat.bundles
        bundles = check_bundles(nodes, interface, enumerators, excused, self.diagnostics)
        return replace(interface, bundles=bundles)

    def _functions(self, enumerators: Enumerators) -> dict[tree.Function, Function]:
        """Every function of every file: like sgx_edger8r, it checks those not imported too."""
        words = {node: word for file in self.flat.files for word, node in functions_of(file)}
        ids = {
            node: position
            for side in ("trusted", "untrusted")
            for position, node in enumerate(n for n in self.flat.functions if words[n] == side)
        }
        taken = {*self.flat.functions, *self.flat.bundles}
        resolved = {}
        for file in self.flat.files:
            self.diagnostics += rules.check_layout(file)
            comments = Comments(file)
            for word, node in functions_of(file):
                before = len(self.diagnostics)
                comment = comments.above(node.span)
                marked = self.import_marks.marked(node, word, file) if node in taken else node
                function = resolve_function(
                    marked, word, ids.get(node, -1), comment, enumerators, self.diagnostics
                )
                spins = self.import_marks.spins(function)
                resolved[node] = replace(function, spins=True) if spins else function
                if len(self.diagnostics) > before:
                    self.faulty.add(node.name.text)
        return resolved

    def _check(self, interface: Interface) -> Iterator[Diagnostic]:
        definitions = Definitions(interface.types)
        by_name = {function.name: function for function in reversed(interface.functions)}

        def excused(name: str) -> bool:
            """Whether a complaint about `name` would only echo an earlier error."""
            return name in self.faulty or (name not in by_name and self.flat.may_have_lost(name))

        yield from rules.check_unique_names(interface)
        yield from self.import_marks.check_spin(by_name)
        yield from rules.check_allow_lists(self.flat.functions, interface, excused)
        for function in interface.functions:
            yield from rules.check_deep_copies(function, definitions)
            if function.name in self.faulty:
                continue
            yield from rules.check_lengths(function, definitions)
            if function.deferred:
                yield from deferral.check_deferred(function)
            if function.lazy:
                yield from deferral.check_lazy(function, definitions)
            if function.memoize:
                yield from caches.check_memoize(function, definitions)
            yield from caches.check_invalidations(function, by_name, definitions, excused)
            yield from caches.check_prefetches(function, by_name, definitions, excused)
