"""Shares a run's crossings out among the pieces of advice, so that none is saved twice."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from bundlegen.profile.evidence import Site
from bundlegen.profile.measure import Measured

_MOST_SITES = 3


@dataclass(frozen=True, slots=True)
class Step:
    """A change to the program, before it is weighed against the others."""

    kind: str  # mark, batch, merge, defer, memoize or spin
    title: str
    message: str
    edl: str  # empty if the EDL has all that it needs, or is not known
    spared: Mapping[Measured, int]  # of each function, the calls that would not cross as they do
    hand_over_ns: int = 0  # what each call, or each call of a bundle, would cost instead


@dataclass(frozen=True, slots=True)
class Advice:
    kind: str
    calls: list[str]
    title: str
    message: str
    edl: str
    saved_ns: int  # on calls that no better advice has saved
    saved_transitions: int  # likewise
    alone_ns: int  # if no other advice is taken
    overlaps: list[str]  # the titles of better advice for the same functions
    sites: dict[str, tuple[Site, ...]]  # the most frequent of each function


def rank(steps: Iterable[Step]) -> list[Advice]:
    """The best first. Two steps for one function are taken to be for the same calls, as far as
    their numbers allow, so a sum can be too low but not too high."""
    taken: Counter[Measured] = Counter()
    takers: dict[Measured, list[str]] = defaultdict(list)
    advice = []
    for step in sorted(steps, key=lambda step: _gain(step, step.spared), reverse=True):
        alone_ns, alone_transitions = _gain(step, step.spared)
        if not (alone_ns or alone_transitions):
            continue
        fresh = {f: max(calls - taken[f], 0) for f, calls in step.spared.items()}
        overlaps = list(dict.fromkeys(title for f in fresh for title in takers[f]))
        sites = {f.name: f.evidence.near_sites[:_MOST_SITES] for f in fresh}
        advice.append(
            Advice(
                step.kind,
                [function.name for function in step.spared],
                step.title,
                step.message,
                step.edl,
                *_gain(step, fresh),
                alone_ns,
                overlaps,
                sites,
            )
        )
        for function, calls in fresh.items():
            if calls:
                taken[function] += calls
                takers[function].append(step.title)
    return sorted(advice, key=lambda item: (-item.saved_ns, -item.saved_transitions))


def _gain(step: Step, spared: Mapping[Measured, int]) -> tuple[int, int]:
    """In nanoseconds and in transitions."""
    finished = {f: min(calls, f.tally.finished) for f, calls in spared.items() if f.tally.finished}
    crossings_ns = sum(calls * function.crossing_ns for function, calls in finished.items())
    hand_overs_ns = max(finished.values(), default=0) * step.hand_over_ns
    transitions = sum(calls * f.transitions // f.tally.finished for f, calls in finished.items())
    return max(round(crossings_ns - hand_overs_ns), 0), transitions
