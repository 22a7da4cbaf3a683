"""Runs a program under the tracer, and writes its trace."""

import ctypes
import os
import shlex
import sqlite3
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple

from bundlegen.profile import TraceError, schema, spool
from bundlegen.profile.catalogue import apply_interfaces
from bundlegen.profile.declarations import Declarations
from bundlegen.profile.layouts import drop_wrong_digests, layouts_of
from bundlegen.profile.stacks import store_stacks
from bundlegen.profile.supervisor import Supervisor
from bundlegen.profile.tracer import tracer_environment, tracer_library

DEFAULT_MAX_EVENTS = 50_000_000
MOST_EVENTS = 2**32 - 1  # a buffer's ids have 32 bits
_CLOCK_SOURCE = Path("/sys/devices/system/clocksource/clocksource0/current_clocksource")


class Recording(NamedTuple):
    exit_status: int  # minus the signal, if one ended the program
    calls: int
    warnings: list[str]


def record(
    command: Sequence[str],
    output: str,
    interfaces: Sequence[Declarations] = (),
    max_events: int = DEFAULT_MAX_EVENTS,
    overwrite: bool = False,
) -> Recording:
    target = check_output(output, overwrite)
    try:
        # Beside the output, since /tmp may be memory.
        scratch = tempfile.TemporaryDirectory(
            prefix=".bundlegen-trace-", dir=target.parent, ignore_cleanup_errors=True
        )
    except OSError as failure:
        raise TraceError(f"cannot write {output}: {failure.strerror}") from None
    with scratch as name:
        folder = Path(name)
        library = tracer_library(folder)
        draft = folder / "draft.db"
        try:
            with Supervisor(command) as program, closing(schema.create(str(draft))) as database:
                recording = _fill(database, program, folder, library, interfaces, max_events)
                database.commit()
        except sqlite3.Error as failure:
            raise TraceError(f"cannot write {output}: {failure}") from None
        if target.exists() and not overwrite:
            target = target.with_name(f"{target.stem}.{os.getpid()}{target.suffix}")
            recording.warnings.append(f"{output} appeared meanwhile, so the trace is {target}")
        draft.replace(target)
    return recording


def check_output(output: str, overwrite: bool) -> Path:
    """Refuses before the run what could not be written after it. Gives the real path."""
    target = Path(os.path.realpath(output))
    if target.exists() and not target.is_file():
        raise TraceError(f"{output} is not a regular file")
    if target.exists() and not overwrite:
        raise TraceError(f"{output} exists; choose another name, or pass --force to replace it")
    if not target.parent.is_dir():
        raise TraceError(f"cannot write {output}: No such file or directory")
    return target


def _fill(
    database: sqlite3.Connection,
    program: Supervisor,
    folder: Path,
    library: Path,
    interfaces: Sequence[Declarations],
    max_events: int,
) -> Recording:
    uses_tsc = _kernel_trusts_tsc()
    layouts = [layout for interface in interfaces for layout in layouts_of(interface)]
    spool.prepare(folder, uses_tsc, max_events, layouts)
    ticks = ctypes.CDLL(str(library)).bundlegen_trace_clock
    ticks.restype = ctypes.c_uint64
    started = datetime.now(timezone.utc).isoformat(timespec="seconds")

    def read_clocks() -> tuple[int, int]:
        """Of a few tries, the one that was least interrupted."""
        tries = [(time.monotonic_ns(), ticks(uses_tsc), time.monotonic_ns()) for _ in range(5)]
        before, tick, after = min(tries, key=lambda reading: reading[2] - reading[0])
        return tick, (before + after) // 2

    first_tick, first_ns = read_clocks()
    status = program.run(tracer_environment(folder, library))
    last_tick, last_ns = read_clocks()
    lost, is_outlived = spool.close(folder)

    rate = (last_ns - first_ns) / (last_tick - first_tick) if uses_tsc else 1.0
    notes = spool.read_notes(folder)
    spool.store_notes(database, notes)
    misfits = apply_interfaces(database, interfaces)
    stacks = store_stacks(database, notes)
    spool.store_events(folder, database, spool.Clock(first_tick, rate), stacks)
    drop_wrong_digests(database, {key: layouts[note[0]] for key, note in notes["layout"].items()})
    database.execute(
        "INSERT INTO run VALUES (?, ?, ?, ?, ?)",
        (spool.as_unicode(shlex.join(program.command)), started, last_ns - first_ns, status, lost),
    )
    if is_outlived:
        remark = "a child process outlived the program; its later calls are missing"
        database.execute("INSERT INTO remarks VALUES (?)", (remark,))
    warnings = [text for (text,) in database.execute("SELECT text FROM remarks")]
    warnings += misfits
    if notes["forked"]:
        database.execute("INSERT INTO remarks VALUES (?)", (schema.FORK_REMARK,))
    (calls,) = database.execute("SELECT count(*) FROM calls").fetchone()
    if lost:
        warnings.append(
            f"{lost:,} events were lost, to --max-events {max_events}, deep nesting "
            "or another limit of the tracer"
        )
    elif not calls:
        warnings.append(
            "no enclave call was seen; a program that is static or set-user-ID cannot be traced"
        )
    return Recording(status, calls, warnings)


def _kernel_trusts_tsc() -> bool:
    try:
        return _CLOCK_SOURCE.read_text().strip() == "tsc"
    except OSError:
        return False
