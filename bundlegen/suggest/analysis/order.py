"""What the order of a traced run's calls says about the worth of a mark, and never its safety."""

from collections.abc import Collection, Mapping
from itertools import pairwise

from bundlegen.profile.evidence import Evidence, Sample

LONGEST_LAZY_NS = 50_000  # of the median call; beside a longer one a crossing hardly counts


def is_short(evidence: Evidence) -> bool:
    durations = sorted(each.duration_ns for each in evidence.samples)
    return bool(durations) and durations[len(durations) // 2] <= LONGEST_LAZY_NS


def has_steady_arguments(evidence: Evidence) -> bool:
    """Whether most calls have the arguments of the one before."""
    pairs = pairwise(each.arguments for each in evidence.samples)
    same = sum(one == other is not None for one, other in pairs)
    return 4 * same >= 3 * len(evidence.samples)


def misses_after(
    first: str, getter: str, writers: Collection[str], evidence: Mapping[str, Evidence]
) -> set[Sample]:
    """The getter's calls that a cache would miss, and that are its first after one of `first`
    with no other writer in between."""
    names = [name for name in dict.fromkeys((first, getter, *writers)) if name in evidence]
    calls = [(name, each) for name in names for each in evidence[name].samples]
    calls.sort(key=lambda call: call[1].start_ns)
    found, cached, is_fresh = set(), set[int | None](), False
    for name, call in calls:
        if name == getter:
            if is_fresh and call.arguments not in cached:
                found.add(call)
            cached.add(call.arguments)
        elif name in writers:
            cached.clear()
        is_fresh = name == first
    return found
