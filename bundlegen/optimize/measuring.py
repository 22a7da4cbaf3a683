"""The time and the crossings of a program's runs, and whether a change has won."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bundlegen.optimize.tracing import TraceFailed
from bundlegen.profile import TraceError
from bundlegen.profile.reader import open_trace
from bundlegen.profile.schema import Route
from bundlegen.verify.running import Run

LEAST_NOISE = 0.02
LEAST_FEWER_CROSSINGS = 0.01
# A change may add this much CPU time for each share of the time that it saves: twice the CPU time
# must save a tenth.
CPU_PER_TIME_SAVED = 10


@dataclass(frozen=True)
class Measurement:
    crossings: int
    transitions: int
    seconds: float  # the median
    cpu_seconds: float
    noise: float  # the distance between the quartiles of the time, as a share of the median


def measurement_of(runs: Sequence[Run], trace: str) -> Measurement:
    low, median, high = statistics.quantiles(
        (each.wall_seconds for each in runs), method="inclusive"
    )
    try:
        with open_trace(trace) as database:
            rows = database.execute("SELECT path, count(*) FROM calls GROUP BY path").fetchall()
            counts = {Route(path): count for path, count in rows}
    except TraceError as failure:
        raise TraceFailed(str(failure)) from None
    return Measurement(
        sum(n for route, n in counts.items() if route not in (Route.CACHE_HIT, Route.DEFERRED)),
        sum(n for route, n in counts.items() if route.is_transition),
        median,
        statistics.median(each.cpu_seconds for each in runs),
        (high - low) / median,
    )


def timed_again(old: Measurement, runs: Sequence[Run]) -> Measurement:
    """With the times of new runs of the same program. How far they have moved counts as noise."""
    seconds = statistics.median(each.wall_seconds for each in runs)
    cpu_seconds = statistics.median(each.cpu_seconds for each in runs)
    noise = max(old.noise, abs(seconds / old.seconds - 1))
    return replace(old, seconds=seconds, cpu_seconds=cpu_seconds, noise=noise)


def is_slower_with_fewer_crossings(before: Measurement, after: Measurement) -> bool:
    return _has_fewer_crossings(before, after) and after.seconds > before.seconds


def _has_fewer_crossings(before: Measurement, after: Measurement) -> bool:
    return after.crossings <= (1 - LEAST_FEWER_CROSSINGS) * before.crossings


def why_no_win(
    first: Measurement, before: Measurement, after: Measurement, copies_faster: bool = False
) -> str | None:
    """`first` is of the program as it was, so that small losses cannot add up.

    With `copies_faster`, the step has a way to save time other than by crossing less.
    """
    noise = max(before.noise, after.noise, LEAST_NOISE)
    saved = 1 - after.seconds / before.seconds
    more_cpu = after.cpu_seconds / max(before.cpu_seconds, 1e-3) - 1
    # The step's own noise is no excuse here, or a step that makes the time erratic would pass.
    for earlier, words in ((before, ""), (first, " than at the start")):
        if (lost := after.seconds / earlier.seconds - 1) > max(earlier.noise, LEAST_NOISE):
            return f"the run took {lost:.0%} longer{words}"
    # Any time that such a step seems to save is the machine's doing.
    crosses_less = after.crossings < before.crossings or after.transitions < before.transitions
    if not (crosses_less or copies_faster):
        return "the run made neither fewer crossings nor fewer transitions"
    if saved <= noise and not _has_fewer_crossings(before, after):
        return "it saves no crossings, and no more time than the noise"
    # CPU time is counted in ticks, so it is noisier than the time.
    if more_cpu > max(CPU_PER_TIME_SAVED * saved, 0) + 2 * noise + 0.05:
        return f"it took {more_cpu:.0%} more CPU time, to save {max(saved, 0):.0%} of the time"
    return None
