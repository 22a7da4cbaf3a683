"""Weighs `lazy` and `prefetches`, which hold for all calls of an ecall, against rewrites."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from bundlegen.model.interface import Function, Side
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.function import AnalysedFunction, is_generated
from bundlegen.suggest.analysis.hits import traced_hits
from bundlegen.suggest.analysis.order import has_steady_arguments
from bundlegen.suggest.analysis.project import Project
from bundlegen.suggest.analysis.writers import Writers
from bundlegen.suggest.checks import lazy, prefetch
from bundlegen.suggest.checks.measuring import calls_at, least_saved
from bundlegen.suggest.checks.preconditions import Finding
from bundlegen.suggest.rewrite.fixes import EdlChanges


class TracedMarks:
    def __init__(
        self,
        project: Project,
        functions: Iterable[AnalysedFunction],
        edl: EdlChanges,
        writers: Writers,
    ) -> None:
        self._project, self._writers = project, writers
        self._evidence = project.evidence or {}
        self._host = project.sides[Side.UNTRUSTED].program
        self._replacing_merges: set[str] = set()
        callers = self._callers(functions) if self._evidence else {}
        found = [*lazy.find(callers, edl, writers), *prefetch.find(callers, edl, writers)]
        self._found = [each for each in found if not self._is_silenced(each, callers)]

    def _callers(self, functions: Iterable[AnalysedFunction]) -> dict[str, lazy.Caller]:
        found: dict[str, lazy.Caller] = {}
        rewritten = self._rewritten_since_trace()
        for function in (each for each in functions if each.side.program is self._host):
            for call in (node for node in function.nodes if isinstance(node, ir.Call)):
                stub = self._host.stub(call.symbol, function.definition.unit)
                if stub and not stub.function.body and stub.function.name not in rewritten:
                    found.setdefault(stub.function.name, lazy.Caller(function, call))
        return found

    def _rewritten_since_trace(self) -> set[str]:
        """The ecalls whose traced calls may no longer be made singly."""
        stubs = self._host.stubs_called_by(self._host.definitions)
        names = {stub.function.name for stub in stubs if stub.suffix}
        for bundle in self._project.interface.bundles:
            if is_generated(bundle) and bundle.name not in self._evidence:
                names.update(bundle.callees)
        return names

    @staticmethod
    def _is_silenced(finding: Finding, callers: dict[str, lazy.Caller]) -> bool:
        caller = callers[finding.hint.calls[0]]
        return caller.function.source.is_silenced(caller.call.at.begin, finding.hint.kind)

    def is_needless(self, finding: Finding) -> bool:
        """Whether it would merge calls of which, with these marks, none crosses by itself."""
        if finding.hint.kind not in ("merge", "branch", "outline") or finding.loops:
            return False
        functions = [self._project.functions[name] for name in finding.hint.calls]
        rest = [each for each in functions if not self._stops_crossing(each)]
        # Should its cache be refused, one getter crosses as often as the bundle would have.
        if len(rest) >= min(2, len(functions)) or not all(map(self._has_many_hits, rest)):
            return False
        self._replacing_merges.update(finding.hint.calls)
        return True

    def _stops_crossing(self, function: Function) -> bool:
        kinds = {f.hint.kind for f in self._found if f.fix and f.hint.calls == (function.name,)}
        if function.lazy or "lazy" in kinds:
            return lazy.surely_waits(self._project, function)
        items = (item for each in self._project.interface.ecalls for item in each.prefetches)
        is_prefetched = "prefetch" in kinds or any(item.target == function.name for item in items)
        evidence = self._evidence.get(function.name)
        # A trace does not show whether the first ecall had the same arguments.
        is_steady = not function.parameters or bool(evidence and has_steady_arguments(evidence))
        return is_prefetched and is_steady

    def _has_many_hits(self, function: Function) -> bool:
        if function.memoize or not self._writers.is_getter(function):
            return bool(function.memoize)
        writers = self._writers.of(function.name)
        return traced_hits(function, writers, self._evidence, self._host) > 0

    def findings(self, others: Iterable[Finding]) -> Iterator[Finding]:
        """Those that stand in for a merge, or for which the other fixes leave enough calls."""
        covered: Counter[str] = Counter()
        for hint in (each.hint for each in others if each.fix and each.hint.kind != "memoize"):
            for site in (each for each in hint.sites if each.call in self._evidence):
                covered[site.call] += calls_at(site, hint, self._evidence[site.call])
        for finding in self._found:
            name = finding.hint.calls[0]
            left = min(finding.hint.measured or 0, self._evidence[name].calls - covered[name])
            if name in self._replacing_merges:
                yield finding
            elif left >= least_saved(self._evidence):
                yield replace(finding, hint=replace(finding.hint, measured=left))
