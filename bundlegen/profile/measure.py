"""From a trace file to the numbers that findings and advice rest on."""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from operator import floordiv

from bundlegen.profile import TraceError, distribution, equations
from bundlegen.profile.catalogue import Callee, read_catalogue
from bundlegen.profile.declarations import Declarations
from bundlegen.profile.distribution import Histogram, Timing
from bundlegen.profile.evidence import Evidence, gather_evidence
from bundlegen.profile.fallbacks import count_fallbacks
from bundlegen.profile.reader import open_trace
from bundlegen.profile.scan import Tally, scan
from bundlegen.profile.schema import ECALL, OCALL, Reason, Route
from bundlegen.profile.settings import ReportSettings
from bundlegen.profile.transition import TransitionCost, fastest_ecalls, find_cost

_MILLISECOND = 1_000_000
_BUSY_SHARE = 0.05  # of a millisecond spent in transitions; below it, the runtime starts no worker


@dataclass(frozen=True, slots=True)
class Run:
    command: str
    started: str
    duration_ns: int
    exit_status: int
    lost_events: int
    threads: int
    enclaves: int
    remarks: list[str]


@dataclass(frozen=True, slots=True)
class WakeUps:
    waker: int  # thread ids of the system
    woken: int
    count: int
    slept_ns: int


@dataclass(eq=False, slots=True)
class Measured:
    tally: Tally
    routes: dict[Route, int]  # of the finished calls
    timing: Timing | None  # None if no call finished
    histogram: Histogram | None
    shorter: list[int]  # calls under each limit of equation 1, less an ecall's transition
    is_short: bool
    work_ns: float  # the median, less an ecall's transition
    crossing_ns: float  # the mean cost of getting there and back, by estimate
    in_bursts: int  # calls in a millisecond that is busy enough for a worker
    sleeps: bool
    wakes: bool
    evidence: Evidence
    fallbacks: Counter[Reason | None]

    @property
    def callee(self) -> Callee:
        return self.tally.callee

    @property
    def name(self) -> str:
        return self.tally.callee.name

    @property
    def count(self) -> int:
        return self.tally.count

    @property
    def transitions(self) -> int:
        return sum(n for route, n in self.routes.items() if route.is_transition)

    @property
    def is_marked(self) -> bool:
        declaration = self.callee.declaration
        is_declared = bool(declaration and declaration.marked)
        return is_declared or any(route >= Route.SWITCHLESS for route in self.routes)

    @property
    def is_sdks(self) -> bool:
        return self.callee.is_sdks or self.sleeps or self.wakes


@dataclass(frozen=True, slots=True)
class Measurements:
    run: Run
    functions: dict[Tally, Measured]  # by falling total time
    wake_ups: list[WakeUps]
    interfaces: list[Declarations]
    cost: TransitionCost
    enclave_files: dict[str, set[str]]  # by `Callee.interface`
    stored: float  # when the trace's file was written


def measure(
    path: str, interfaces: Sequence[Declarations], settings: ReportSettings, must_fit: bool = True
) -> Measurements:
    with open_trace(path) as database:
        run = _run(database)
        catalogue = read_catalogue(database, interfaces)
        if must_fit and catalogue.misfits:
            raise TraceError(catalogue.misfits[0])
        tallies = scan(database, catalogue.callees)
        sleepers, wakers = (
            {catalogue.callees[key] for (key,) in database.execute(query)}
            for query in (
                "SELECT DISTINCT function FROM sleeps JOIN calls ON calls.id = call",
                "SELECT DISTINCT function FROM wakes JOIN calls ON calls.id = call",
            )
        )
        wake_ups = _wake_ups(database)
        evidence = gather_evidence(database, catalogue.callees)
        fallbacks = count_fallbacks(database, catalogue.callees)
        for tally in tallies:
            _find_intels_ocalls(tally)
        cost = find_cost(database, tallies, settings.transition_ns)
    subtracted = min([cost.ns, *fastest_ecalls(tallies)])
    in_bursts = _count_in_bursts(tallies, cost)
    functions = [
        _measure(
            t,
            settings,
            cost,
            subtracted,
            in_bursts[t],
            t.callee in sleepers,
            t.callee in wakers,
            evidence[t.callee],
            fallbacks[t.callee],
        )
        for t in tallies
    ]
    functions.sort(key=lambda item: (-item.timing.total_ns if item.timing else 0, item.name))
    by_tally = {item.tally: item for item in functions}
    return Measurements(
        run,
        by_tally,
        wake_ups,
        catalogue.interfaces,
        cost,
        catalogue.files,
        os.path.getmtime(path),
    )


def _run(database: sqlite3.Connection) -> Run:
    command, started, *numbers = database.execute(
        """SELECT command, started, duration_ns, exit_status, lost_events,
        (SELECT count(*) FROM threads), (SELECT count(*) FROM enclaves) FROM run"""
    ).fetchone()
    duration, status, lost, threads, enclaves = map(int, numbers)
    remarks = [str(text) for (text,) in database.execute("SELECT text FROM remarks")]
    return Run(str(command), str(started), duration, status, lost, threads, enclaves, remarks)


def _wake_ups(database: sqlite3.Connection) -> list[WakeUps]:
    rows = database.execute(
        """SELECT waker.tid, sleeper.tid, count(*), total(sleep.end_ns - sleep.start_ns)
        FROM wakes JOIN calls AS wake ON wake.id = wakes.call
        JOIN calls AS sleep ON sleep.id = wakes.woken
        JOIN threads AS waker ON waker.id = wake.thread
        JOIN threads AS sleeper ON sleeper.id = sleep.thread
        GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2"""
    )
    return [WakeUps(*map(int, row)) for row in rows]


def _find_intels_ocalls(tally: Tally) -> None:
    """One of Intel's ocall workers runs its calls outside any ecall; only the EDL tells it from a
    thread that the enclave has started."""
    declaration = tally.callee.declaration
    if tally.callee.side == OCALL and declaration and declaration.transition_using_threads:
        fallbacks = sum(sum(bands) for bands, _ in tally.parents.values())
        if fallbacks * 2 < tally.count and not tally.times[Route.INTEL_SWITCHLESS][0]:
            times = tally.times
            times[Route.INTEL_SWITCHLESS], times[Route.ORDINARY] = times[:2]


def _count_in_bursts(tallies: list[Tally], cost: TransitionCost) -> dict[Tally, int]:
    def milliseconds(tally: Tally) -> Iterator[int]:
        starts = chain.from_iterable(starts for starts, _ in tally.times)
        return map(floordiv, starts, repeat(_MILLISECOND))

    least = _BUSY_SHARE * _MILLISECOND / cost.deciding_ns
    counts: dict[Tally, int] = {}
    for side in (ECALL, OCALL):
        ours = [tally for tally in tallies if tally.callee.side == side]
        load = Counter(chain.from_iterable(map(milliseconds, ours)))
        busy = {millisecond for millisecond, calls in load.items() if calls >= least}
        counts |= {tally: sum(map(busy.__contains__, milliseconds(tally))) for tally in ours}
    return counts


def _measure(
    tally: Tally,
    settings: ReportSettings,
    cost: TransitionCost,
    subtracted: int,
    in_bursts: int,
    sleeps: bool,
    wakes: bool,
    evidence: Evidence,
    fallbacks: Counter[Reason | None],
) -> Measured:
    routes: dict[Route, int] = {}
    shorter = [0] * len(equations.SHORT_LIMITS_NS)
    overheads = crossing = 0
    for route, (_, durations) in zip(Route, tally.times, strict=True):
        if not durations:
            continue
        routes[route] = len(durations)
        # An ocall is timed outside, so without its transition.
        overhead = subtracted if route.is_transition and tally.callee.side == ECALL else 0
        overheads += overhead * len(durations)
        for index, limit in enumerate(equations.SHORT_LIMITS_NS):
            shorter[index] += sum(map((limit + overhead).__gt__, durations))
        if route not in (Route.CACHE_HIT, Route.DEFERRED):
            crossing += (cost.ns if route.is_transition else cost.hand_over_ns) * len(durations)
    finished = tally.finished
    timing, histogram = distribution.describe(tally) if finished else (None, None)
    return Measured(
        tally,
        routes,
        timing,
        histogram,
        shorter,
        is_short=bool(finished) and equations.is_short(shorter, finished, settings.weights),
        work_ns=max(timing.median_ns - overheads / finished, 0) if timing else 0,
        crossing_ns=crossing / max(finished, 1),
        in_bursts=in_bursts,
        sleeps=sleeps,
        wakes=wakes,
        evidence=evidence,
        fallbacks=fallbacks,
    )
