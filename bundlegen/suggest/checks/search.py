"""Runs every check on every function that may get hints."""

from collections.abc import Iterator
from functools import partial

from bundlegen.suggest import ir
from bundlegen.suggest.analysis.crossings import Crossings
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.project import Project, SideAnalysis
from bundlegen.suggest.analysis.wrappers import Wrappers
from bundlegen.suggest.analysis.writers import Writers
from bundlegen.suggest.checks import batch, memoize, merge, outline
from bundlegen.suggest.checks.choice import chosen
from bundlegen.suggest.checks.measuring import measured
from bundlegen.suggest.checks.preconditions import Finding
from bundlegen.suggest.frontend.units import Definition
from bundlegen.suggest.results import Hint
from bundlegen.suggest.rewrite.fixes import EdlChanges


def find_all(project: Project, edl: EdlChanges, notes: list[str]) -> list[Finding]:
    found: dict[object, Finding] = {}
    for side in project.sides.values():
        for finding in _Search(project, side, edl, notes).findings():
            # The instances of a template, and the readings of a header, repeat one another.
            found.setdefault(_key(finding.hint), finding)
    return list(found.values())


def _key(hint: Hint) -> object:
    return hint.kind, hint.sites


class _Search:
    def __init__(
        self, project: Project, side: SideAnalysis, edl: EdlChanges, notes: list[str]
    ) -> None:
        self._project, self._edl, self._notes = project, edl, notes
        self._program, self._wrappers = side.program, Wrappers(side)
        self._crossings, self._writers = Crossings(project), Writers(project)
        self._functions: dict[Definition, AnalysedFunction | None] = {}
        self._found: dict[Definition, list[Finding]] = {}
        self._superseded: set[Definition] = set()

    def findings(self) -> Iterator[Finding]:
        crossing = [each for each in self._program.definitions if each in self._program.crossing]
        for definition in crossing:
            try:
                yield from self._of(definition)
            except RecursionError:
                self._notes.append(f"`{definition.name}` is nested too deeply to get hints")

    def _function(self, definition: Definition) -> AnalysedFunction | None:
        if definition not in self._functions:
            arguments = (definition, self._wrappers, self._project, self._crossings)
            self._functions[definition] = AnalysedFunction(*arguments) if definition.tree else None
        return self._functions[definition]

    def _of(self, definition: Definition) -> list[Finding]:
        if definition not in self._found:
            self._found[definition] = []  # for a recursive call
            if self._is_superseded(definition):
                self._superseded.add(definition)
            elif function := self._function(definition):
                self._found[definition] = self._best(function)
        return self._found[definition]

    def _best(self, function: AnalysedFunction) -> list[Finding]:
        save_names = partial(self._edl.save_names, function.taken_names)
        free_names = save_names()
        found = list(self._checked(function))
        best = chosen([measured(each, self._project.evidence) for each in found])
        if sum(bool(each.fix) for each in best) == sum(bool(each.fix) for each in found):
            return best
        # The fixes that are left are written again, to get the plain names that others had taken.
        free_names()
        left = {_key(each.hint): each for each in best}
        for finding in self._checked(function) if any(each.fix for each in best) else ():
            old = left.get(_key(finding.hint))
            if old and old.fix:
                left[_key(finding.hint)] = measured(finding, self._project.evidence)
                free_names = save_names()
            else:
                free_names()
        return list(left.values())

    def _checked(self, function: AnalysedFunction) -> Iterator[Finding]:
        yield from outline.find(function, self._edl)
        if function.sites:
            yield from merge.find(function, self._edl)
            yield from batch.find(function, self._edl)
            yield from memoize.find(function, self._edl, self._writers)

    def _is_superseded(self, helper: Definition) -> bool:
        """Whether bundles stand for all of its calls, so that it will hardly run."""
        callers = self._program.callers_of(helper)
        if not callers or helper in self._program.callbacks:
            return False
        return all(self._supersedes(caller, helper) for caller in callers)

    def _supersedes(self, caller: Definition, helper: Definition) -> bool:
        function = self._function(caller)
        if not function:
            return False
        outlines = [
            each.hint.span for each in self._of(caller) if each.fix and helper in each.helpers
        ]
        calls = [n for n in function.nodes if isinstance(n, ir.Call) and n.symbol == helper.symbol]
        return caller in self._superseded or (
            bool(calls)
            and all(
                function.is_fallback(call)
                or any(
                    span.line <= function.source.span(*call.at[:2]).line <= span.end_line
                    for span in outlines
                )
                for call in calls
            )
        )
