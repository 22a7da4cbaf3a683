"""What one transition cost in a run, there and back."""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from operator import index

from bundlegen.profile.scan import Tally
from bundlegen.profile.schema import ECALL, Route
from bundlegen.profile.settings import ASSUMED_TRANSITION_NS, HAND_OVER_NS, LEAST_TRANSITION_NS
from bundlegen.profile.wording import duration

_LONGEST_SAMPLE_NS = 10_000  # a longer stretch is more likely work than a transition
_ORIGINS = {
    "runtime": "the time of an empty ecall, as the runtime measured it in this run",
    "ecall": "the time of this run's fastest ecall",
    "ocall": "the shortest time that this run spent going from one ocall to the next",
    "assumed": "the sgx-perf paper's figure, since nothing in this run was short enough to show "
    "it. --transition-ns sets another",
    "option": "as --transition-ns says",
}


@dataclass(frozen=True, slots=True)
class TransitionCost:
    ns: int
    source: str  # a key of _ORIGINS
    measured_ns: int | None  # what the run shows, even where the option overrides it

    @property
    def hand_over_ns(self) -> int:
        """A simulated transition can be cheaper than a hand-over, which then saves nothing."""
        return min(HAND_OVER_NS, self.ns)

    @property
    def deciding_ns(self) -> int:
        """What to weigh a mark against. Like the runtime, it takes a simulator for hardware."""
        return self.ns if self.source == "option" else max(self.ns, LEAST_TRANSITION_NS)

    @property
    def explanation(self) -> str:
        text = f"A transition counts as {duration(self.ns)}, {_ORIGINS[self.source]}."
        if self.source == "option" and self.measured_ns is not None:
            text += f" In this run one took at most {duration(self.measured_ns)}"
            is_more = self.ns > self.measured_ns
            text += ", so the savings are those of a slower machine." if is_more else "."
        elif self.deciding_ns > self.ns:
            text += " That is as on a simulator; hardware has more to save."
        return text


def find_cost(
    database: sqlite3.Connection, tallies: Sequence[Tally], given_ns: int | None
) -> TransitionCost:
    """Each sample holds one transition and some work, so the least is nearest to the truth. It
    also keeps the transitions' sum within the time of the calls."""
    rows = database.execute("SELECT transition_ns FROM enclaves WHERE transition_ns > 0")
    samples = [(index(ns), "runtime") for (ns,) in rows]
    longest = inf if samples else _LONGEST_SAMPLE_NS
    samples += [(ns, "ecall") for ns in fastest_ecalls(tallies) if 0 < ns <= longest]
    samples += [(t.least_gap_ns, "ocall") for t in tallies if 0 < t.least_gap_ns <= longest]
    if not samples:
        source = "option" if given_ns else "assumed"
        return TransitionCost(given_ns or ASSUMED_TRANSITION_NS, source, None)
    measured, source = min(samples)
    return TransitionCost(given_ns or measured, "option" if given_ns else source, measured)


def fastest_ecalls(tallies: Sequence[Tally]) -> Iterator[int]:
    """Of each function, among the calls that made a transition. A refused call made none."""
    for tally in tallies:
        if tally.callee.side != ECALL:
            continue
        if not tally.failed:
            for route, (_, durations) in zip(Route, tally.times, strict=True):
                if route.is_transition and durations:
                    yield min(durations)
        elif tally.fastest_success_ns:
            yield tally.fastest_success_ns
