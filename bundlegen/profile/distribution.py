"""The statistics of one function's durations."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from operator import mul

from bundlegen.profile.scan import Tally

_BINS = 40
_SAMPLES = 3000


@dataclass(frozen=True, slots=True)
class Timing:
    total_ns: int
    mean_ns: float
    median_ns: float
    deviation_ns: float  # of the population
    p90_ns: int
    p95_ns: int
    p99_ns: int
    min_ns: int
    max_ns: int


@dataclass(frozen=True, slots=True)
class Histogram:
    edges_ns: list[int]  # a bin holds its lower edge; they grow geometrically
    counts: list[int]


def describe(tally: Tally) -> tuple[Timing, Histogram]:
    """At least one call must have finished."""
    ordered = sorted(chain.from_iterable(durations for _, durations in tally.times))
    count, total = len(ordered), sum(ordered)
    variance = (count * sum(map(mul, ordered, ordered)) - total * total) / count**2
    p90, p95, p99 = (ordered[-(-count * percent // 100) - 1] for percent in (90, 95, 99))
    median = (ordered[(count - 1) // 2] + ordered[count // 2]) / 2
    timing = Timing(
        total, total / count, median, math.sqrt(variance), p90, p95, p99, ordered[0], ordered[-1]
    )
    return timing, _histogram(ordered)


def _histogram(ordered: Sequence[int]) -> Histogram:
    low, high = max(ordered[0], 1), ordered[-1] + 1
    inner = (round(low * (high / low) ** (step / _BINS)) for step in range(1, _BINS))
    edges = sorted({ordered[0], *inner, high})
    places = [bisect_left(ordered, edge) for edge in edges]
    return Histogram(edges, [after - before for before, after in pairwise(places)])


def sample(tally: Tally) -> list[tuple[int, int]]:
    """Starts and durations for a scatter plot: of each run of calls, the first and the slowest."""
    step = -(-tally.finished // _SAMPLES) or 1
    points = []
    for starts, durations in tally.times:
        for first in range(0, len(starts), step):
            run = durations[first : first + step]
            for index in {first, first + run.index(max(run))}:
                points.append((starts[index], durations[index]))
    return points
