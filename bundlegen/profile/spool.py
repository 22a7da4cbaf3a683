"""Turns what the preloaded library left in its folder into the tables of a trace.

The layouts are those of runtime/trace/spool.h.
"""

import fcntl
import os
import secrets
import sqlite3
import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from bundlegen.profile.layouts import Layout
from bundlegen.profile.progress import progress
from bundlegen.profile.schema import ECALL, OCALL, Route
from bundlegen.profile.symbols import ecall_names, ocall_names

# uses_tsc, is_closed, limit, granted, lost, last_number, layout_count, digest_key
_CONTROL = struct.Struct("<7Q16s")
_HEADER = struct.Struct("<QQIIQ")
_EVENT = struct.Struct("<IIqqqIIIIqqII")
_OPEN = _HEADER.size
_RECENT = _OPEN + 128 * _EVENT.size
_FLUSHED = _RECENT + 4096 * _EVENT.size
_SLEEP, _WAKE = 16, 17
_CHUNK = 1 << 16
_KINDS = [(ECALL, "call"), (OCALL, "call")]  # by id; the runtime names those that follow
_KINDS += [(ECALL, kind) for kind in ("call", "bundle", "batch", "graph", "async")]
_KINDS += [(OCALL, "call")] * 2  # marked, and deferred
_TOPICS = ["thread", "enclave", "image", "ocalls", "hide", "untraced", "function", "layout"]
_TOPICS += ["frame", "leaf", "crowded", "transition", "forked"]

# A wake ends the first sleep on its token that was not over when the wake began. There is no join
# in the update, so that whatever the planner thinks, each wake costs one search of `endings`.
_MATCH_WAKES = """
CREATE TEMP TABLE endings (pid INTEGER, token INTEGER, end_ns INTEGER, call INTEGER,
    PRIMARY KEY (pid, token, end_ns, call)) WITHOUT ROWID;
INSERT INTO endings SELECT pid, token, ifnull(end_ns, 1 << 62), call
    FROM sleeps CROSS JOIN calls ON calls.id = call CROSS JOIN threads ON threads.id = thread;
UPDATE wakes SET woken = (
    SELECT endings.call FROM endings
    WHERE endings.pid = (
            SELECT pid FROM threads WHERE id = (SELECT thread FROM calls WHERE id = wakes.call))
        AND endings.token = wakes.token
        AND endings.end_ns >= (SELECT start_ns FROM calls WHERE id = wakes.call)
    ORDER BY endings.end_ns LIMIT 1);
"""

# By topic and number: two more numbers, and a text.
Notes = dict[str, dict[int, tuple[int, int, str]]]


class Clock(NamedTuple):
    origin: int  # in ticks
    ns_per_tick: float


class _Buffer(NamedTuple):
    path: Path
    written: int
    flushed: int
    last_id: int
    depth: int
    has_synchronisation: int

    def chunks(self) -> Iterator[bytes]:
        spans = [
            (_FLUSHED + first * _EVENT.size, min(_CHUNK, self.flushed - first))
            for first in range(0, self.flushed, _CHUNK)
        ]
        spans += [(_RECENT, self.written - self.flushed), (_OPEN, self.depth)]
        with open(self.path, "rb") as file:
            for offset, count in spans:
                yield os.pread(file.fileno(), count * _EVENT.size, offset)


def prepare(folder: Path, uses_tsc: bool, max_events: int, layouts: Sequence[Layout]) -> None:
    control = _CONTROL.pack(uses_tsc, 0, max_events, 0, 0, 0, len(layouts), secrets.token_bytes(16))
    (folder / "control").write_bytes(control)
    (folder / "layouts").write_bytes(b"".join(layout.record for layout in layouts))
    (folder / "notes").touch()


def close(folder: Path) -> tuple[int, bool]:
    """Ends recording. Gives the number of lost events, and whether a traced process lives on."""
    with open(folder / "control", "r+b", buffering=0) as file:
        lost = _CONTROL.unpack(file.read(_CONTROL.size))[4]
        os.pwrite(file.fileno(), b"\1", 8)
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return lost, True
        return lost, False


def store_events(
    folder: Path, database: sqlite3.Connection, clock: Clock, stacks: Mapping[int, int]
) -> None:
    """`stacks` has the trace's id for each of the tracer's stacks."""
    database.execute("CREATE TEMP TABLE leaves (number INTEGER PRIMARY KEY, stack INTEGER)")
    database.executemany("INSERT INTO leaves VALUES (?, ?)", stacks.items())
    buffers = []
    for path in sorted(folder.glob("*.events"), key=lambda path: int(path.stem)):
        if path.stat().st_size >= _FLUSHED:  # else the thread could not make it
            with open(path, "rb") as file:
                buffers.append(_Buffer(path, *_HEADER.unpack(file.read(_HEADER.size))))
    base = 0
    with progress("storing", sum(buffer.written for buffer in buffers)) as advance:
        for buffer in buffers:
            for chunk in buffer.chunks():
                _store_calls(database, chunk, base, buffer.last_id, clock)
                if buffer.has_synchronisation:
                    _store_synchronisation(database, chunk, base)
                advance(len(chunk) // _EVENT.size)
            base += buffer.last_id
            buffer.path.unlink()
    match_wakes(database)


def match_wakes(database: sqlite3.Connection) -> None:
    database.executescript(_MATCH_WAKES)


def _store_calls(
    database: sqlite3.Connection, chunk: bytes, base: int, last_id: int, clock: Clock
) -> None:
    def time(ticks: str) -> str:
        return f"CAST(({ticks} - {clock.origin}) * {clock.ns_per_tick!r} AS INTEGER)"

    # SQLite does the arithmetic, at many times Python's speed. IGNORE drops events that have no
    # function, and a call that a kill caught both in the buffer and still open.
    database.executemany(
        f"""INSERT OR IGNORE INTO calls VALUES (?1 + {base}, iif(?1 <= {last_id}, nullif(?6, 0),
        NULL), ?7, nullif(?2, 0) + {base}, {time("?3")}, {time("max(nullif(?4, 0), ?3)")},
        ?9, ?5, ?8, (SELECT stack FROM leaves WHERE number = ?12),
        iif(?11, ?10, NULL), nullif(?11, 0),
        iif(?9 = {Route.FALLBACK:d}, nullif(?13, 0) - 1, NULL))""",
        _EVENT.iter_unpack(chunk),
    )


def _store_synchronisation(database: sqlite3.Connection, chunk: bytes, base: int) -> None:
    for table, wanted in (("sleeps", _SLEEP), ("wakes", _WAKE)):
        rows = ((base + e[1], e[4]) for e in _EVENT.iter_unpack(chunk) if e[8] == wanted)
        database.executemany(f"INSERT OR IGNORE INTO {table} (call, token) VALUES (?, ?)", rows)


def read_notes(folder: Path) -> Notes:
    notes: Notes = {topic: {} for topic in _TOPICS}
    for record in (folder / "notes").read_bytes().split(b"\0")[:-1]:
        topic, number, first, second, text = os.fsdecode(record).split(" ", 4)
        notes[topic][int(number)] = int(first), int(second), text
    return notes


def store_notes(database: sqlite3.Connection, notes: Notes) -> None:
    threads = ((thread, pid, tid) for thread, (pid, tid, _) in notes["thread"].items())
    database.executemany("INSERT INTO threads VALUES (?, ?, ?)", threads)

    for enclave, (pid, eid, _) in notes["enclave"].items():
        file = notes["image"].get(enclave, (0, 0, ""))[2]
        ocalls, table, host = notes["ocalls"].get(enclave, (None, 0, ""))
        if enclave in notes["hide"]:
            ocalls = notes["hide"][enclave][1]
        interface, _ = ocall_names(host, table)
        signed_eid = eid - (eid >> 63 << 64)
        transition_ns = notes["transition"].get(enclave, (None,))[0]
        database.execute(
            "INSERT INTO enclaves VALUES (?, ?, ?, ?, ?, ?, ?)",
            (enclave, pid, signed_eid, as_unicode(file) or None, interface, ocalls, transition_ns),
        )
        if enclave in notes["untraced"]:
            remark = f"the ocalls of enclave {eid} are missing: the tracer ran out of stubs"
            database.execute("INSERT INTO remarks VALUES (?)", (remark,))

    for function, (enclave, code, text) in notes["function"].items():
        side, kind = _KINDS[code]
        index = int(text) if code < 2 else None
        database.execute(
            "INSERT INTO functions VALUES (?, ?, ?, ?, ?, ?)",
            (function, enclave, side, kind, index, function_name(notes, function)),
        )


def function_name(notes: Notes, function: int) -> str | None:
    """As our runtime gave it, or else by the program's symbols."""
    enclave, code, text = notes["function"][function]
    if code >= 2:
        return as_unicode(text)
    if _KINDS[code][0] == ECALL:
        return ecall_names(notes["image"].get(enclave, (0, 0, ""))[2]).get(int(text))
    _, table, host = notes["ocalls"].get(enclave, (0, 0, ""))
    return ocall_names(host, table)[1].get(int(text))


def as_unicode(name: str) -> str:
    """A file name or an argument may hold bytes that SQLite's text cannot."""
    return os.fsencode(name).decode(errors="replace")
