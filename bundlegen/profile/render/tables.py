"""The rows and phrases that the text and the page share."""

import os
import signal
from typing import NamedTuple

from bundlegen.profile.analysis import Comparison, Report, Totals
from bundlegen.profile.evidence import Frame
from bundlegen.profile.measure import Measured, Run
from bundlegen.profile.problems import TITLES
from bundlegen.profile.schema import Route
from bundlegen.profile.wording import duration

MOST_WAKE_UPS = 20
SITE_SEPARATOR = " ← "
_MOST_FRAMES = 3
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


def sites(report: Report, most: int) -> Table:
    """The most frequent of the whole run."""
    found = [(function, site) for function in report.functions for site in function.evidence.sites]
    found.sort(key=lambda item: -item[1].count)
    rows = [
        [
            function.name,
            SITE_SEPARATOR.join(map(_frame, site.frames[:_MOST_FRAMES])),
            f"{site.count:,}",
        ]
        for function, site in found[:most]
    ]
    return Table(["call", "from", "times"], rows, 2)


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
