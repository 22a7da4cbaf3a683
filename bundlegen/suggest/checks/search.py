"""Runs every check on every function that may get hints."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from bundlegen.suggest import ir
from bundlegen.suggest.analysis.crossings import Crossings
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.helpers import Helpers
from bundlegen.suggest.analysis.project import Project, SideAnalysis
from bundlegen.suggest.analysis.wrappers import Wrappers
from bundlegen.suggest.analysis.writers import Writers
from bundlegen.suggest.checks import ahead, batch, memoize, merge, outline
from bundlegen.suggest.checks.choice import chosen
from bundlegen.suggest.checks.measuring import measured
from bundlegen.suggest.checks.preconditions import Finding
from bundlegen.suggest.checks.traced_marks import TracedMarks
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
    return hint.kind, hint.sites, hint.message if hint.kind == "prefetch" else None


class _Search:
    def __init__(
        self, project: Project, side: SideAnalysis, edl: EdlChanges, notes: list[str]
    ) -> None:
        self._project, self._edl, self._notes = project, edl, notes
        self._program, self._wrappers = side.program, Wrappers(side)
        self._crossings, self._writers = Crossings(project), Writers(project)
        self._helpers = Helpers(self._wrappers, self._function)
        self._functions: dict[Definition, AnalysedFunction | None] = {}
        self._found: dict[Definition, list[Finding]] = {}
        self._superseded: set[Definition] = set()
        self._marks = TracedMarks(project, self._callers_of_stubs(), edl, self._writers)

    def findings(self) -> Iterator[Finding]:
        crossing = [each for each in self._program.definitions if each in self._program.crossing]
        for definition in crossing:
            try:
                yield from self._of(definition)
            except RecursionError:
                self._notes.append(f"`{definition.name}` is nested too deeply to get hints")
        functions = [each for each in map(self._functions.get, crossing) if each]
        found = [finding for each in self._found.values() for finding in each]
        for finding in memoize.find_across(functions, found, self._edl, self._writers):
            yield measured(finding, self._project.evidence)
        yield from self._marks.findings(found)

    def _callers_of_stubs(self) -> Iterator[AnalysedFunction]:
        for definition in self._program.definitions:
            if any(self._program.stubs_called_by([definition])):
                with suppress(RecursionError):
                    yield from filter(None, [self._function(definition)])

    def _function(self, definition: Definition) -> AnalysedFunction | None:
        if definition not in self._functions:
            arguments = (definition, self._wrappers, self._project, self._crossings)
            self._functions[definition] = AnalysedFunction(*arguments) if definition.tree else None
        return self._functions[definition]

    def _of(self, definition: Definition) -> list[Finding]:
        if definition not in self._found:
            self._found[definition] = []  # for a recursive call
            if self._is_edited(definition):
                return []
            if self._is_superseded(definition):
                self._superseded.add(definition)
            elif function := self._function(definition):
                self._found[definition] = self._best(function)
        return self._found[definition]

    def _best(self, function: AnalysedFunction) -> list[Finding]:
        save_names = partial(self._edl.save_names, function.taken_names)
        free_names = save_names()
        found = list(self._checked(function, function))
        needed = (each for each in found if not self._marks.is_needless(each))
        best = chosen([measured(each, self._project.evidence) for each in needed])
        outlined = [each.extent for each in best if each.fix and each.extent]
        has_lost_a_fix = sum(bool(f.fix) for f in best) < sum(bool(f.fix) for f in found)
        if not (has_lost_a_fix or (outlined and len(best) < len(found))):
            return best
        # Again, for the calls that outlines have left, and for the names that lost fixes had taken.
        free_names()
        dropped = {_key(each.hint) for each in found} - {_key(each.hint) for each in best}
        kept = []
        for each in self._checked(function, function.without_sites_in(outlined)):
            finding = measured(each, self._project.evidence)
            if _key(finding.hint) not in dropped:
                kept.append(finding)
            if finding.fix and _key(finding.hint) not in dropped:
                free_names = save_names()
            else:
                free_names()
        return chosen(kept)

    def _checked(self, whole: AnalysedFunction, function: AnalysedFunction) -> Iterator[Finding]:
        yield from outline.find(whole, self._edl)
        yield from merge.find(function, self._edl, self._helpers)
        if function.sites:
            yield from batch.find(function, self._edl)
            yield from ahead.find(function, self._edl, self._writers)
            yield from memoize.find(function, self._edl, self._writers)

    def _is_edited(self, helper: Definition) -> bool:
        """Whether a caller's fix changes its text."""
        if self._helpers.is_helper(helper):
            for caller in self._program.callers_of(helper):
                self._of(caller)
        return helper in self._edl.edited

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
        found = self._of(caller)
        outlined = [each.extent for each in found if each.fix and helper in each.helpers]
        calls = [n for n in function.nodes if isinstance(n, ir.Call) and n.symbol == helper.symbol]
        left = (call for call in calls if not any(call.at.begin in each for each in outlined))
        return caller in self._superseded or (bool(calls) and all(map(function.is_fallback, left)))
