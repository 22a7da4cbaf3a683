"""Where each function was called from, and how often its calls repeated."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bundlegen.model.interface import Interface
from bundlegen.profile import TraceError
from bundlegen.profile.catalogue import Callee, read_catalogue
from bundlegen.profile.declarations import declarations_of
from bundlegen.profile.reader import open_trace
from bundlegen.profile.schema import FORK_REMARK

NEAR_FRAMES = 3
MAX_SAMPLES = 200_000  # the calls at the start of a run whose order is kept

# Each instance of an enclave has its own state, and would have its own cache. A marked function
# can have two rows in `functions`, which share their digests.
_REPEATS = """
SELECT function, count(*), count(previous), count(nullif(previous = results, 0)) FROM (
    SELECT function, results,
        lag(results) OVER (PARTITION BY enclave, arguments ORDER BY start_ns, calls.id) AS previous
    FROM calls JOIN functions ON functions.id = function WHERE arguments IS NOT NULL)
GROUP BY function
"""


@dataclass(frozen=True, slots=True)
class Frame:
    """A place in the source. Without debug information it has only a function."""

    function: str | None  # None in a stripped library
    file: str | None
    line: int | None


@dataclass(frozen=True, slots=True)
class Site:
    """The first frame calls the function's stub, and each further one calls the one before."""

    frames: tuple[Frame, ...]
    count: int


@dataclass(frozen=True, slots=True)
class Repeats:
    """Each count is a part of the one before."""

    compared: int = 0  # calls whose arguments and results have digests
    same_arguments: int = 0  # as some earlier call
    same_results: int = 0  # as the latest call with those arguments


class Sample(NamedTuple):
    """One call."""

    start_ns: int
    duration_ns: int
    arguments: int | None  # their digest


@dataclass(frozen=True, slots=True)
class Evidence:
    calls: int
    sites: tuple[Site, ...]  # the most frequent first; calls from an unknown site are in none
    repeats: Repeats
    samples: tuple[Sample, ...] = field(default=(), compare=False)  # in order
    has_forked: bool = False  # the program, after its first ecall

    @property
    def near_sites(self) -> tuple[Site, ...]:
        """Cut to the frames that a reader is shown, and joined where those are the same."""
        counts: Counter[tuple[Frame, ...]] = Counter()
        for site in self.sites:
            counts[site.frames[:NEAR_FRAMES]] += site.count
        return tuple(Site(frames, count) for frames, count in counts.most_common())


def call_evidence(db_path: str, interface: Interface | None = None) -> dict[str, Evidence]:
    """By EDL name, for calls that the caller waits for: not batches, graphs or streams. A function
    that never ran is absent, and a trace of version 1 has only counts. Raises TraceError, also if
    the interface is not that of an enclave in the trace."""
    with open_trace(db_path) as database:
        catalogue = read_catalogue(database, [declarations_of(interface)] if interface else [])
        if catalogue.misfits:
            raise TraceError(catalogue.misfits[0])
        found = gather_evidence(database, catalogue.callees)
        samples = _read_samples(database, catalogue.callees)
        has_forked = (FORK_REMARK,) in database.execute("SELECT text FROM remarks").fetchall()
    return {
        callee.function if interface else callee.name: replace(
            evidence, samples=tuple(samples[callee]), has_forked=has_forked
        )
        for callee, evidence in found.items()
        if callee.is_single and (not interface or callee.interface == interface.name)
    }


def _read_samples(
    database: sqlite3.Connection, callees: Mapping[int, Callee]
) -> dict[Callee, list[Sample]]:
    samples = defaultdict(list)
    for function, *sample in database.execute(
        """SELECT function, CAST(start_ns AS INTEGER), CAST(end_ns - start_ns AS INTEGER), arguments
        FROM calls WHERE end_ns IS NOT NULL ORDER BY start_ns LIMIT ?""",
        (MAX_SAMPLES,),
    ):
        samples[callees[function]].append(Sample(*sample))
    return samples


def read_stacks(database: sqlite3.Connection) -> dict[int, tuple[Frame, ...]]:
    frames = defaultdict(list)
    for stack, function, file, line in database.execute(
        """SELECT stack, CAST(function AS TEXT), CAST(file AS TEXT), CAST(line AS INTEGER)
        FROM frames ORDER BY stack, depth"""
    ):
        frames[stack].append(Frame(function, file, line))
    return {stack: tuple(items) for stack, items in frames.items()}


def gather_evidence(
    database: sqlite3.Connection, callees: Mapping[int, Callee]
) -> dict[Callee, Evidence]:
    stacks = read_stacks(database)
    counts: dict[Callee, Counter[int | None]] = defaultdict(Counter)
    for function, stack, count in database.execute(
        "SELECT function, stack, count(*) FROM calls GROUP BY function, stack"
    ):
        counts[callees[function]][stack] += count

    repeats: dict[Callee, list[list[int]]] = defaultdict(list)
    for function, *numbers in database.execute(_REPEATS):
        repeats[callees[function]].append(numbers)

    return {
        callee: Evidence(
            by_stack.total(),
            tuple(Site(stacks[key], n) for key, n in by_stack.most_common() if key is not None),
            Repeats(*map(sum, zip(*repeats[callee], strict=True))),
        )
        for callee, by_stack in counts.items()
    }
