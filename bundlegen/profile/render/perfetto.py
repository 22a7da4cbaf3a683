"""A trace as a timeline, in the JSON of Chrome's trace events, which Perfetto opens."""

import json
from collections.abc import Iterator, Sequence
from operator import index
from typing import Any, TextIO

from bundlegen.profile import TraceError
from bundlegen.profile.catalogue import read_catalogue
from bundlegen.profile.declarations import Declarations
from bundlegen.profile.evidence import read_stacks
from bundlegen.profile.fallbacks import WORDING
from bundlegen.profile.reader import open_trace
from bundlegen.profile.render import tables
from bundlegen.profile.schema import Reason, Route


def write(path: str, interfaces: Sequence[Declarations], output: TextIO) -> None:
    """It holds one call in memory at a time."""
    events = _events(path, interfaces)
    first = next(events)  # before any output, since most bad files fail here
    output.write(f'{{"displayTimeUnit": "ns", "traceEvents": [\n{json.dumps(first)}')
    for event in events:
        output.write(f",\n{json.dumps(event)}")
    output.write("\n]}\n")


def _events(path: str, interfaces: Sequence[Declarations]) -> Iterator[dict[str, Any]]:
    with open_trace(path) as database:
        catalogue = read_catalogue(database, interfaces)
        if catalogue.misfits:
            raise TraceError(catalogue.misfits[0])
        command, run_end = database.execute("SELECT command, duration_ns FROM run").fetchone()
        rows = database.execute("SELECT id, pid, tid FROM threads")
        tracks = {key: {"pid": index(pid), "tid": index(tid)} for key, pid, tid in rows}
        sites = {key: tables.site(frames) for key, frames in read_stacks(database).items()}

        for pid in sorted({track["pid"] for track in tracks.values()}) or [0]:
            yield {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": str(command)}}
        for track in tracks.values():
            yield {"ph": "M", "name": "thread_name", **track, "args": {"name": "thread"}}

        # A viewer nests a thread's events by their times.
        for function, thread, start, end, route, count, status, stack, reason in database.execute(
            """SELECT function, thread, start_ns, end_ns, path, count, status, stack, reason
            FROM calls ORDER BY id"""
        ):
            callee = catalogue.callees[function]
            details: dict[str, Any] = {"unfinished": True}
            if end is not None:
                details = {"path": Route(route).name.lower()}
            if route == Route.FALLBACK:
                details["reason"] = WORDING[None if reason is None else Reason(reason)][0]
            if count != 1:
                details["calls"] = index(count)
            if status:
                details["status"] = hex(status)
            if stack is not None:
                details["site"] = sites[stack]
            length = (max(run_end, start) if end is None else end) - start
            if index(start) < 0 or index(length) < 0:
                raise ValueError("a call has impossible times")
            yield {
                "ph": "X",
                "name": callee.name,
                "cat": callee.side,
                **tracks[thread],
                "ts": start / 1000,
                "dur": length / 1000,
                "args": details,
            }
