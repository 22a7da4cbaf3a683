"""The rows and phrases that the text and the page share."""

import os
import signal
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bundlegen.diagnostics.wording import counted
from bundlegen.profile.analysis import Comparison, Report, Totals
from bundlegen.profile.evidence import NEAR_FRAMES, Frame, Site
from bundlegen.profile.fallbacks import WORDING
from bundlegen.profile.measure import Measured, Run
from bundlegen.profile.problems import TITLES
from bundlegen.profile.savings import Advice
from bundlegen.profile.schema import Reason, Route
from bundlegen.profile.wording import duration

MOST_WAKE_UPS = 20
_LONGEST_NAME = 40
_ROUTES = {
    Route.ORDINARY: "ordinary",
    Route.INTEL_SWITCHLESS: "Intel's switchless",
    Route.SWITCHLESS: "switchless",
    Route.FALLBACK: "fallback",
    Route.DIRECT: "direct",
    Route.CACHE_HIT: "from the cache",
    Route.DEFERRED: "deferred",
}
_TIMES = ("total", "mean", "median", "deviation", "p90", "p95", "p99")


class Table(NamedTuple):
    heads: list[str]
    rows: list[list[str]]
    labels: int  # leading columns that hold words; the others hold numbers


def ending(run: Run) -> str:
    if run.exit_status >= 0:
        return f"exit status {run.exit_status}"
    names = {number.value: number.name for number in signal.Signals}
    return f"killed by {names.get(-run.exit_status, f'signal {-run.exit_status}')}"


def kind(function: Measured) -> str:
    callee = function.callee
    return callee.side if callee.kind == "call" else f"{callee.side} {callee.kind}"


def details(function: Measured) -> list[str]:
    """How the calls crossed, and what went wrong."""
    tally = function.tally
    counts = {_ROUTES[route]: count for route, count in function.routes.items()}
    counts |= {"failed": tally.failed, "unfinished": tally.unfinished}
    if tally.extra_calls:
        counts["calls carried"] = tally.count + tally.extra_calls
    return [f"{count:,} {what}" for what, count in counts.items() if count]


def statistics(report: Report) -> Table:
    def times(function: Measured) -> list[str]:
        timing = function.timing
        return [duration(getattr(timing, f"{name}_ns")) if timing else "-" for name in _TIMES]

    rows = [[f.name, kind(f), f"{f.count:,}", *times(f)] for f in report.functions]
    return Table(["call", "kind", "count", *_TIMES], rows, 2)


def edges(report: Report, most: int) -> Table:
    words = {"direct": "inside", "indirect": "after"}
    rows = [[e.call, words[e.kind], e.parent, f"{e.count:,}"] for e in report.edges[:most]]
    return Table(["call", "runs", "parent", "times"], rows, 3)


def summary(report: Report) -> str:
    """What all the advice is worth, and what that rests on."""
    if not report.advice:
        return report.cost.explanation
    saved_ns = sum(advice.saved_ns for advice in report.advice)
    transitions = sum(advice.saved_transitions for advice in report.advice)
    threads = ", summed over the threads" if report.run.threads > 1 else ""
    return (
        f"Together, these steps save about {duration(saved_ns)}{threads}, and {transitions:,} of "
        f"{counted(report.transitions, 'transition')}. No call counts twice. "
        f"{report.cost.explanation}"
    )


def gain(advice: Advice) -> str:
    if not (advice.saved_ns or advice.saved_transitions):
        return "an alternative"
    transitions = counted(advice.saved_transitions, "transition")
    amount = "a further" if advice.overlaps else "about"
    return f"saves {amount} {duration(advice.saved_ns)} and {transitions}"


def overlap(advice: Advice) -> str:
    """A sentence, or nothing."""
    if not advice.overlaps:
        return ""
    others = " and ".join(f"“{title}”" for title in advice.overlaps)
    return f"It overlaps with {others}. By itself it saves about {duration(advice.alone_ns)}."


def advice_sites(advice: Advice) -> list[str]:
    """One site of each function, or a few where there is only one function."""
    if len(advice.sites) == 1:
        return site_lines(*advice.sites.values())
    return [
        f"{name}: {line}" for name, found in advice.sites.items() for line in site_lines(found[:1])
    ]


def site_lines(found: Sequence[Site]) -> list[str]:
    return [f"{item.count:,} from {site(item.frames)}" for item in found]


def fallbacks(report: Report) -> Table:
    found = [(f, reason, n) for f in report.functions for reason, n in f.fallbacks.items()]
    found.sort(key=lambda item: -item[2])
    rows = [[f.name, WORDING[reason][0], f"{n:,}", f"{f.count:,}"] for f, reason, n in found]
    return Table(["call", "reason", "fell back", "of"], rows, 2)


def fallback_meanings(report: Report) -> list[str]:
    total: Counter[Reason | None] = sum((f.fallbacks for f in report.functions), Counter())
    found = (WORDING[reason] for reason, _ in total.most_common())
    return [f"{label[0].upper()}{label[1:]}. {meaning}" for label, meaning in found]


def sites(report: Report) -> Table:
    """By function, the most called first."""
    rows = [
        [function.name, site(item.frames), f"{item.count:,}"]
        for function in sorted(report.functions, key=lambda function: -function.count)
        for item in function.evidence.near_sites
    ]
    return Table(["call", "from", "times"], rows, 2)


def site(frames: Sequence[Frame]) -> str:
    return " ← ".join(map(_frame, frames[:NEAR_FRAMES]))


def _frame(frame: Frame) -> str:
    name = frame.function or "?"
    if len(name) > _LONGEST_NAME:  # as those of C++ templates are
        name = f"{name[: _LONGEST_NAME - 1]}…"
    return f"{name} ({os.path.basename(frame.file)}:{frame.line})" if frame.file else name


def repeats(report: Report) -> Table:
    found = ((f.name, f.evidence.repeats) for f in report.functions if not (f.sleeps or f.wakes))
    rows = [
        [name, f"{counts.compared:,}", f"{counts.same_arguments:,}", f"{counts.same_results:,}"]
        for name, counts in found
        if counts.same_arguments
    ]
    return Table(["call", "compared", "same arguments", "and same results"], rows, 1)


def wake_ups(report: Report) -> Table:
    rows = [
        [str(item.waker), str(item.woken), f"{item.count:,}", duration(item.slept_ns)]
        for item in report.wake_ups[:MOST_WAKE_UPS]
    ]
    return Table(["thread", "woke", "times", "which had slept"], rows, 2)


def changes(report: Report, comparison: Comparison) -> Table:
    def cells(totals: Totals | None) -> list[str]:
        if totals is None:
            return ["-"] * 4
        mean, total = duration(totals.total_ns / totals.count), duration(totals.total_ns)
        return [f"{totals.count:,}", f"{totals.transitions:,}", mean, total]

    def row(name: str, before: list[str], after: list[str]) -> list[str]:
        pairs = zip(before, after, strict=True)
        return [name, *(f"{old} → {new}" if old or new else "" for old, new in pairs)]

    rows = [row(item.call, cells(item.before), cells(item.after)) for item in comparison.calls]
    old = ["", f"{comparison.transitions:,}", "", duration(comparison.run.duration_ns)]
    new = ["", f"{report.transitions:,}", "", duration(report.run.duration_ns)]
    rows.append(row("the whole run", old, new))
    return Table(["call", "count", "transitions", "mean", "total"], rows, 1)


def changed_findings(comparison: Comparison) -> list[str]:
    groups = (("Resolved", comparison.resolved), ("New", comparison.introduced))
    return [
        f"{word}: {TITLES[finding.kind].lower()} ({', '.join(finding.calls)})"
        for word, findings in groups
        for finding in findings
    ]
