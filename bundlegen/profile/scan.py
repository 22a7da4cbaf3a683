"""The one pass over a trace's calls. It keeps 16 bytes of each."""

import json
import sqlite3
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from math import inf
from operator import index
from typing import Any

from bundlegen.profile.catalogue import Callee
from bundlegen.profile.equations import GAP_LIMITS_NS, NEAR_LIMITS_NS
from bundlegen.profile.progress import progress
from bundlegen.profile.schema import OCALL, Route

_CHUNK = 20_000
_ORDINARY, _DEFERRED = int(Route.ORDINARY), int(Route.DEFERRED)


def _bands() -> list[int]:
    return [0] * (len(GAP_LIMITS_NS) + 1)


def within(bands: list[int], limits: tuple[int, ...]) -> list[int]:
    """From counts between successive limits, and beyond the last, to counts under each limit."""
    return list(accumulate(bands[: len(limits)]))


@dataclass(eq=False, slots=True)
class Tally:
    callee: Callee
    # For each route, the starts and durations of the finished calls.
    times: "list[tuple[array[int], array[int]]]" = field(
        default_factory=lambda: [(array("q"), array("q")) for _ in Route]
    )
    unfinished: int = 0
    failed: int = 0
    fastest_success_ns: int = 0  # of its transitions, or 0; set only for an ecall that failed
    extra_calls: int = 0  # that batches carried, beyond one each
    # Of an ocall: the least time from the end of an ordinary ocall to the start of this one, or 0.
    least_gap_ns: int = 0
    # By direct parent: the calls in each band of distance from its start, and from its end.
    parents: "dict[Tally, tuple[list[int], list[int]]]" = field(
        default_factory=lambda: defaultdict(lambda: (_bands(), _bands()))
    )
    # By indirect parent: the calls in each band of distance from its end.
    predecessors: "dict[Tally, list[int]]" = field(default_factory=lambda: defaultdict(_bands))
    successors: "dict[Tally, int]" = field(default_factory=dict)  # the same, from the other end

    @property
    def finished(self) -> int:
        return sum(len(starts) for starts, _ in self.times)

    @property
    def count(self) -> int:
        return self.finished + self.unfinished


# A call that may yet have children: id, tally, start, end, for each side the frame of its
# latest child, and its route. Lists, since this loop runs ten million times.
_Frame = list[Any]
_LATEST_ECALL, _LATEST_OCALL, _ROUTE = 4, 5, 6


def scan(database: sqlite3.Connection, callees: Mapping[int, Callee]) -> list[Tally]:
    tallies = {callee: Tally(callee) for callee in callees.values()}
    functions = {
        key: (tallies[callee], _LATEST_OCALL if callee.side == OCALL else _LATEST_ECALL)
        for key, callee in callees.items()
    }
    stacks: dict[int, list[_Frame]] = defaultdict(lambda: [[None, None, 0, 0, None, None, None]])
    (total,) = database.execute("SELECT count(*) FROM calls").fetchone()
    rows = database.execute(
        "SELECT id, function, thread, parent, start_ns, end_ns, path FROM calls ORDER BY id"
    )
    with progress("reading", total) as advance:
        while chunk := rows.fetchmany(_CHUNK):
            _count(chunk, functions, stacks)
            advance(len(chunk))
    # Apart, since each column that Python reads costs more than this whole query.
    for function, extra_calls, failed in database.execute(
        """SELECT function, sum(count - 1), sum(status != 0) FROM calls
        WHERE count != 1 OR status != 0 GROUP BY function"""
    ):
        tally = functions[function][0]
        tally.extra_calls += index(extra_calls)
        tally.failed += failed
    _find_fastest_successes(database, functions)
    for tally in tallies.values():
        for predecessor, bands in tally.predecessors.items():
            predecessor.successors[tally] = sum(bands)
    return [tally for tally in tallies.values() if tally.count]


def _find_fastest_successes(
    database: sqlite3.Connection, functions: dict[int, tuple[Tally, int]]
) -> None:
    """Only for ecalls that have failed: the times of the others are all of successes."""
    failing = [
        key for key, (tally, side) in functions.items() if tally.failed and side == _LATEST_ECALL
    ]
    if not failing:
        return
    for function, route, ns in database.execute(
        """SELECT function, path, min(end_ns - start_ns) FROM calls
        WHERE function IN (SELECT value FROM json_each(?)) AND status = 0 AND end_ns IS NOT NULL
        GROUP BY function, path""",
        (json.dumps(failing),),
    ):
        tally = functions[function][0]
        if Route(route).is_transition:
            tally.fastest_success_ns = min(index(ns), tally.fastest_success_ns or ns)


def _count(
    rows: list[Any], functions: dict[int, tuple[Tally, int]], stacks: dict[int, list[_Frame]]
) -> None:
    for call, function, thread, parent_id, start, end, route in rows:
        tally, side = functions[function]
        if end is None:
            tally.unfinished += 1
        elif end >= start >= 0 and route >= 0:
            starts, durations = tally.times[route]
            starts.append(start)
            durations.append(end - start)
        else:
            raise ValueError(f"call {call} has impossible times or an unknown path")

        stack = stacks[thread]
        if route == _DEFERRED:
            _count_deferred(stack, parent_id, [call, tally, start, end, None, None, route])
            continue
        while stack[-1][0] != parent_id:
            stack.pop()
        parent = stack[-1]
        if parent_id is not None:
            from_start, from_end = tally.parents[parent[1]]
            from_start[bisect_right(NEAR_LIMITS_NS, start - parent[2])] += 1
            if end is not None and parent[3] is not None:
                from_end[bisect_right(NEAR_LIMITS_NS, parent[3] - end)] += 1
        previous = parent[side]
        if previous and previous[3] is not None:
            gap = start - previous[3]
            tally.predecessors[previous[1]][bisect_right(GAP_LIMITS_NS, gap)] += 1
            # Without a parent, it may be one of Intel's switchless ocalls, which look ordinary.
            is_crossing = side == _LATEST_OCALL and parent_id is not None
            if is_crossing and route == previous[_ROUTE] == _ORDINARY:
                tally.least_gap_ns = min(gap, tally.least_gap_ns or gap)
        frame = parent[side] = [call, tally, start, end, None, None, route]
        stack.append(frame)


def _count_deferred(stack: list[_Frame], parent_id: int | None, frame: _Frame) -> None:
    """It runs later than it was made, perhaps within a sibling, so its distances mean nothing."""
    _, tally, start, *_ = frame
    while stack[-1][0] not in (parent_id, None) and (stack[-1][3] or inf) <= start:
        stack.pop()
    if parent_id is not None:
        parent = {item[0]: item for item in stack}[parent_id]
        for bands in tally.parents[parent[1]]:
            bands[len(NEAR_LIMITS_NS)] += 1
    stack.append(frame)
