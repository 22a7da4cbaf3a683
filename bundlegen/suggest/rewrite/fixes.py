"""One hint's fix, and the edits that any set of fixes comes to."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from bundlegen.diagnostics import Edit
from bundlegen.edl.eligibility import Facts, why_direct, why_unmarkable
from bundlegen.edl.marking import EdlEditor, Marks, Unmarkable
from bundlegen.edl.names import bundle_name, names_in, unique
from bundlegen.edl.printer import print_bundle, print_declaration
from bundlegen.model.interface import Function, Memoize
from bundlegen.model.load import Loaded
from bundlegen.model.reserved import extra_names
from bundlegen.suggest.analysis.function import GENERATED
from bundlegen.suggest.analysis.group import Group
from bundlegen.suggest.analysis.project import Project
from bundlegen.suggest.analysis.threads import Ties
from bundlegen.suggest.frontend.units import Definition
from bundlegen.suggest.rewrite.unused import Helper, Range, removals


@dataclass(frozen=True)
class EditedHelper:
    """Several fixes can share a helper, if they edit it alike."""

    definition: Definition
    edits: tuple[Edit, ...]
    # If it is renamed: where this fix leaves the old name, and what follows from the uses left.
    other_uses: frozenset[int] = frozenset()
    if_used: tuple[Edit, ...] = ()
    if_unused: tuple[Edit, ...] = ()


@dataclass(frozen=True)
class Rewrite:
    marks: dict[str, Marks]  # by EDL name
    bundle: Function | None = None
    edits: list[Edit] = field(default_factory=list)  # to C and C++
    removed: Range | None = None  # the text that the edits take away
    helpers: tuple[Helper, ...] = ()  # that this text called
    edited: tuple[EditedHelper, ...] = ()


class EdlChanges:
    """The EDL files, as something to add to."""

    def __init__(self, loaded: Loaded, project: Project, ties: Ties) -> None:
        self._editor, self._project, self._ties = EdlEditor(loaded), project, ties
        self._in_edl = names_in(project.interface)
        self._taken = {*self._in_edl, *project.defined_symbols}
        for side in project.sides.values():
            self._taken |= side.program.symbols
        self.edited: dict[Definition, EditedHelper] = {}  # by the fixes so far
        self._unmarkable: dict[str, str | None] = {}
        self._bundles = {bundle.name: _shape(bundle) for bundle in project.interface.bundles}

    def why_unmarkable(self, function: Function) -> str | None:
        if function.name not in self._unmarkable:
            self._unmarkable[function.name] = self._why_unmarkable(function)
        return self._unmarkable[function.name]

    def _why_unmarkable(self, function: Function) -> str | None:
        if function.transition_using_threads:
            return "it has `transition_using_threads`, which excludes a mark"
        if function.marked and not function.body:
            return None
        try:
            self._editor.mark(function, Marks())
        except Unmarkable as why:
            return why_unmarkable(function) or str(why)
        return why_unmarkable(function, taken=self._taken)

    def why_uncachable(self, function: Function) -> str | None:
        """Beyond `why_unmarkable`: a cache generates further names."""
        names = set(extra_names(replace(function, memoize=Memoize()), function.name, graphs=True))
        names -= set(extra_names(function, function.name, graphs=True))
        taken = sorted(name for _, name in names if name in self._taken)
        return f"its cache would generate `{taken[0]}`, which is taken" if taken else None

    def marks_for(self, function: Function) -> Marks:
        """Only what the sources clear may go to a worker. A mark of the user's stands."""
        return Marks(
            direct=not function.marked and bool(why_direct(function, Facts(ties=self._ties)))
        )

    def marked_declaration(self, function: Function) -> str:
        direct = function.direct or self.marks_for(function).direct
        return print_declaration(replace(function, marked=True, direct=direct))

    def named(self, bundle: Function, detail: str = "") -> Function:
        """Under the name of an equal bundle, or else a new one, with `detail` if need be."""
        shape = _shape(bundle)
        equal = (n for n, s in self._bundles.items() if s == shape and n.startswith(bundle.name))
        wanted = bundle.name
        if detail and wanted in self._taken:
            detail = detail.removeprefix(f"{wanted.partition('_')[0]}_")
            wanted += "_calls" if wanted.endswith(f"_{detail}") else f"_{detail}"
        name = next(equal, None) or self.new_name(bundle_name(wanted, self._taken))
        self._bundles[name] = shape
        return replace(bundle, name=name, comment=GENERATED)

    def name_after(self, group: Group) -> str:
        """For its bundle: that of the function that makes the calls, with the EDL's own prefix."""
        side = group.callees[0].side
        names = [f.name for f in self._project.interface.functions if f.side is side and not f.body]
        first, *others = {"".join(name.partition("_")[:2]) for name in names}
        is_common = len(names) > 1 and first.endswith("_") and not others
        prefix = first if is_common else "ocall_" if group.is_of_ocalls else "ecall_"
        own = group.function.definition.name.split("::")[-1]
        return prefix + own.removeprefix(prefix).strip("_")

    def save_names(self, in_function: set[str]) -> Callable[[], None]:
        """Gives a function that frees the names taken since, here and in that set."""
        taken, bundles, own = set(self._taken), dict(self._bundles), set(in_function)
        edited = dict(self.edited)

        def restore() -> None:
            self._taken, self._bundles, self.edited = set(taken), dict(bundles), dict(edited)
            in_function.intersection_update(own)

        return restore

    def draft_name(self, wanted: str) -> str:
        return bundle_name(wanted, self._in_edl)

    def new_name(self, wanted: str) -> str:
        return unique(wanted, self._taken)

    def edits(self, fixes: Iterable[Rewrite]) -> tuple[Edit, ...]:
        """Raises Unmarkable."""
        marks: dict[str, Marks] = {}
        bundles: dict[str, Function] = {}
        fixes = list(fixes)
        helpers = (helper for fix in fixes for helper in fix.helpers)
        in_sources = removals((fix.removed for fix in fixes if fix.removed), helpers)
        for fix in fixes:
            for name, new in fix.marks.items():
                marks[name] = _joined(marks.get(name, Marks()), new)
            if fix.bundle and fix.bundle.name not in self._project.functions:
                bundles[fix.bundle.name] = fix.bundle
            in_sources += fix.edits
        in_sources += _helper_edits([each for fix in fixes for each in fix.edited])
        functions = self._project.functions
        in_edl = [e for name, new in marks.items() for e in self._editor.mark(functions[name], new)]
        if bundles:
            in_edl.append(self._editor.add_bundles(list(bundles.values())))
        return (*in_edl, *in_sources)


def _joined(old: Marks, new: Marks) -> Marks:
    return Marks(
        direct=old.direct or new.direct,
        memoize=old.memoize or new.memoize,
        invalidates=old.invalidates + new.invalidates,
        capacity=max(old.capacity, new.capacity),
        lazy=old.lazy or new.lazy,
        prefetches=old.prefetches + new.prefetches,
    )


def _helper_edits(helpers: list[EditedHelper]) -> Iterator[Edit]:
    for helper in {each.definition: each for each in helpers}.values():
        yield from helper.edits
        uses = (each.other_uses for each in helpers if each.definition is helper.definition)
        yield from helper.if_used if frozenset.intersection(*uses) else helper.if_unused


def _shape(bundle: Function) -> str:
    return print_bundle(replace(bundle, name="bundle"))
