"""Everything that a report says, as one value that each format renders."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bundlegen.diagnostics.wording import counted
from bundlegen.profile.advice import Caution, advise
from bundlegen.profile.declarations import Declarations
from bundlegen.profile.hints import InterfaceHint, interface_hints
from bundlegen.profile.measure import Measured, Measurements, Run, WakeUps, measure
from bundlegen.profile.problems import Finding, find_problems
from bundlegen.profile.savings import Advice
from bundlegen.profile.settings import ReportSettings
from bundlegen.profile.transition import TransitionCost


@dataclass(frozen=True, slots=True)
class Edge:
    kind: str  # direct or indirect
    parent: str
    call: str
    count: int


@dataclass(frozen=True, slots=True)
class Totals:
    count: int
    transitions: int
    total_ns: int


@dataclass(frozen=True, slots=True)
class Change:
    call: str
    before: Totals | None
    after: Totals | None


@dataclass(frozen=True, slots=True)
class Baseline:
    """What is kept of an earlier run."""

    run: Run
    totals: dict[str, Totals]
    findings: list[Finding]


@dataclass(frozen=True, slots=True)
class Comparison:
    run: Run  # the earlier one
    transitions: int
    calls: list[Change]
    resolved: list[Finding]
    introduced: list[Finding]


@dataclass(frozen=True, slots=True)
class Report:
    run: Run
    settings: ReportSettings
    cost: TransitionCost
    notes: list[str]
    functions: list[Measured]
    edges: list[Edge]
    wake_ups: list[WakeUps]
    findings: list[Finding]
    advice: list[Advice]
    cautions: list[Caution]
    hints: list[InterfaceHint]
    comparison: Comparison | None

    @property
    def events(self) -> int:
        return sum(function.count for function in self.functions)

    @property
    def site_count(self) -> int:
        return sum(len(function.evidence.near_sites) for function in self.functions)

    @property
    def transitions(self) -> int:
        return sum(function.transitions for function in self.functions)


def analyse(
    path: str,
    interfaces: Sequence[Declarations] = (),
    settings: ReportSettings | None = None,
    earlier: str | None = None,
) -> Report:
    settings = settings or ReportSettings()
    # First, so that the two runs are never in memory together.
    baseline = _baseline(earlier, interfaces, settings) if earlier is not None else None
    measurements = measure(path, interfaces, settings)
    findings = find_problems(measurements, settings)
    advice, cautions = advise(measurements, settings)
    return Report(
        measurements.run,
        replace(settings, transition_ns=measurements.cost.ns),
        measurements.cost,
        _notes(measurements, baseline),
        list(measurements.functions.values()),
        _edges(measurements),
        measurements.wake_ups,
        findings,
        advice,
        cautions,
        interface_hints(measurements),
        _compare(baseline, _totals(measurements), findings) if baseline else None,
    )


def _notes(measurements: Measurements, baseline: Baseline | None) -> list[str]:
    run, functions = measurements.run, measurements.functions.values()
    notes = [f"{remark[:1].upper()}{remark[1:]}." for remark in run.remarks]
    if run.lost_events:
        notes.append(f"The trace lost {counted(run.lost_events, 'event')}, so counts are too low.")
    if baseline and baseline.run.lost_events:
        notes.append(f"The earlier trace lost {counted(baseline.run.lost_events, 'event')}.")
    if unfinished := [f.name for f in functions if f.tally.unfinished]:
        notes.append(f"Calls that never returned have no duration: {', '.join(unfinished)}.")
    callees = [f.callee for f in functions if f.callee.kind != "graph"]
    if any(each.declaration is None and not each.is_lazy_queue for each in callees):
        notes.append(
            "Some calls have no declaration. With --edl, the advice has drafts of EDL, and "
            "covers deferred ocalls; `trace --edl` also finds repeats."
        )
    return notes


def _edges(measurements: Measurements) -> list[Edge]:
    edges = []
    for tally in measurements.functions:
        name = tally.callee.name
        for parent, (bands, _) in tally.parents.items():
            edges.append(Edge("direct", parent.callee.name, name, sum(bands)))
        for parent, bands in tally.predecessors.items():
            edges.append(Edge("indirect", parent.callee.name, name, sum(bands)))
    return sorted(edges, key=lambda edge: (-edge.count, edge.kind, edge.parent, edge.call))


def _totals(measurements: Measurements) -> dict[str, Totals]:
    return {
        f.name: Totals(f.count, f.transitions, f.timing.total_ns if f.timing else 0)
        for f in measurements.functions.values()
    }


def _baseline(path: str, interfaces: Sequence[Declarations], settings: ReportSettings) -> Baseline:
    measurements = measure(path, interfaces, settings, must_fit=False)
    return Baseline(measurements.run, _totals(measurements), find_problems(measurements, settings))


def _compare(baseline: Baseline, totals: dict[str, Totals], findings: list[Finding]) -> Comparison:
    def missing(these: list[Finding], others: list[Finding]) -> list[Finding]:
        known = {(other.kind, *other.calls) for other in others}
        return [finding for finding in these if (finding.kind, *finding.calls) not in known]

    names = {**baseline.totals, **totals}
    return Comparison(
        baseline.run,
        sum(item.transitions for item in baseline.totals.values()),
        [Change(name, baseline.totals.get(name), totals.get(name)) for name in names],
        resolved=missing(baseline.findings, findings),
        introduced=missing(findings, baseline.findings),
    )
