"""Runs a program, and counts the pages that each of its enclaves touches.

The preloaded library (runtime/trace/working_set.c) reports each event over a socket, and its thread
waits for the answer: a number, and the ranges of memory whose accessed bits it is to clear.
"""

import mmap
import os
import socket
import struct
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bundlegen.profile import TraceError, accessed_bits, spool
from bundlegen.profile.accessed_bits import PAGE, ranges_to_clear, read_mappings, touched_pages
from bundlegen.profile.enclave_memory import Region, sdk_regions, simulator_regions
from bundlegen.profile.supervisor import Supervisor
from bundlegen.profile.symbols import UNREADABLE
from bundlegen.profile.tracer import tracer_environment, tracer_library

_STARTS_COUNT, _STOPS_COUNT = 1, 2
_ANSWER = struct.Struct("<II")  # the number, and how many ranges follow
_ERRNO = struct.Struct("<i")
# Linux sums by mapping, and joins like neighbours. Kinds that may meet get different advice.
_ADVICE = {
    "code": mmap.MADV_NORMAL,
    "data": mmap.MADV_RANDOM,
    "heap": mmap.MADV_SEQUENTIAL,
    "stack": mmap.MADV_RANDOM,
    "other": mmap.MADV_RANDOM,
}


@dataclass
class Enclave:
    """After the run it has either `touched` or an `error`."""

    file: str
    pid: int
    eid: int
    regions: list[Region] = field(default_factory=list)
    touched: dict[Region, int] = field(default_factory=dict)
    error: str | None = None

    @property
    def is_pending(self) -> bool:
        return not (self.touched or self.error)


class WorkingSets(NamedTuple):
    exit_status: int  # minus the signal, if one ended the program
    enclaves: list[Enclave]
    warnings: list[str]


def measure(command: Sequence[str], first: str | None, last: str | None) -> WorkingSets:
    """Counts from the first call of the function `first` until `last` next returns."""
    with tempfile.TemporaryDirectory(prefix="bundlegen-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        library = tracer_library(folder)
        accessed_bits.check_kernel(library)
        # No call is recorded, since finding its site would touch the enclave's pages.
        spool.prepare(folder, uses_tsc=False, max_events=0, layouts=())
        environment = tracer_environment(folder, library)
        environment["BUNDLEGEN_TRACE_PAGES"] = str(folder / "socket")
        if first:
            environment["BUNDLEGEN_TRACE_PAGES_WAIT"] = "1"
        collector = _Collector(folder, first, last)
        scanned = accessed_bits.pages_scanned_for_swap()
        with Supervisor(command) as program, _serving(folder / "socket", collector):
            status = program.run(environment)
        enclaves, warnings = collector.results(), []
        if accessed_bits.pages_scanned_for_swap() != scanned:
            warnings.append("the system was short of memory, so the counts may be too low")
        if spool.close(folder)[1]:
            warnings.append("a child process outlived the program; its later enclaves are missing")
    return WorkingSets(status, enclaves, warnings)


@dataclass
class _Process:
    live: dict[int, Enclave] = field(default_factory=dict)  # by eid
    has_started: bool = False
    has_stopped: bool = False


class _Collector:
    def __init__(self, folder: Path, first: str | None, last: str | None) -> None:
        self._folder, self._first, self._last = folder, first, last
        self._processes: dict[str, _Process] = defaultdict(lambda: _Process(has_started=not first))
        self._enclaves: list[Enclave] = []

    def answer(self, connection: socket.socket) -> None:
        message = b""
        while not message.endswith(b"\0"):
            part = connection.recv(PAGE)
            if not part:
                return
            message += part
        key, pid, event, *words = os.fsdecode(message[:-1]).split(" ", 8)
        process = self._processes[key]
        number, to_clear = 0, []
        if event == "function":
            number = self._roles(int(words[0]))
        elif event == "created" and int(words[0]) not in process.live:
            to_clear = [self._add(process, int(pid), words)]
        elif event == "start":
            process.has_started = True
            to_clear = list(process.live.values())
        elif event == "stop":
            process.has_stopped = True
            for enclave in process.live.values():
                _count(enclave)
        elif event == "destroying":
            self._end(process, int(words[0]))
        elif event == "exit":
            for eid in list(process.live):
                self._end(process, eid)
        _send_answer(connection, number, to_clear if process.has_started else [])

    def _roles(self, function: int) -> int:
        if not (self._first or self._last):
            return 0
        name = spool.function_name(spool.read_notes(self._folder), function)
        if name is None:
            return 0
        return _STARTS_COUNT * (name == self._first) | _STOPS_COUNT * (name == self._last)

    def _add(self, process: _Process, pid: int, words: Sequence[str]) -> Enclave:
        eid, base, arena, heap, heap_size = map(int, words[:5])
        taken = [region for other in process.live.values() for region in other.regions]
        enclave = process.live[eid] = Enclave(words[5], pid, eid)
        self._enclaves.append(enclave)
        with _noting_errors(enclave):
            mappings = read_mappings(pid)
            if base:
                regions = simulator_regions(enclave.file, mappings, base, arena, heap, heap_size)
            else:
                regions = sdk_regions(enclave.file, mappings, pid, taken)
            enclave.regions = regions
            if sum(region.pages for region in regions + taken) > os.sysconf("SC_PHYS_PAGES") // 2:
                raise TraceError("it would take over half of this machine's memory")
            if process.has_stopped:
                enclave.touched = dict.fromkeys(regions, 0)
        return enclave

    def _end(self, process: _Process, eid: int) -> None:
        enclave = process.live.pop(eid, None)
        if not (enclave and enclave.is_pending):
            return
        if not process.has_started:
            enclave.error = f"it ended before any call of {self._first}"
        else:
            _count(enclave)

    def results(self) -> list[Enclave]:
        for enclave in self._enclaves:
            if enclave.is_pending:
                enclave.error = (
                    "its process did not exit normally, or had no file descriptor free; "
                    "end the count earlier with --to FUNCTION"
                )
        if self._last and not any(process.has_stopped for process in self._processes.values()):
            for enclave in self._enclaves:
                enclave.touched = {}
                enclave.error = (
                    enclave.error or f"no call of {self._last} returned during the count"
                )
        seen = {enclave.eid for enclave in self._enclaves}
        notes = spool.read_notes(self._folder)
        called = {number for number, _, _ in notes["function"].values()}
        error = "its creation was not seen; use sgx_create_enclave or sgx_create_enclave_ex"
        unseen = [
            Enclave("", pid, eid, error=error)
            for number, (pid, eid, _) in notes["enclave"].items()
            if number in called and eid not in seen
        ]
        return self._enclaves + unseen


@contextmanager
def _noting_errors(enclave: Enclave) -> Iterator[None]:
    try:
        yield
    except TraceError as failure:
        enclave.error = str(failure)
    except (*UNREADABLE, struct.error) as failure:
        enclave.error = f"its file or its memory cannot be read: {failure}"


def _count(enclave: Enclave) -> None:
    if enclave.is_pending:
        with _noting_errors(enclave):
            mappings = read_mappings(enclave.pid)
            enclave.touched = {r: touched_pages(mappings, r.start, r.end) for r in enclave.regions}


def _send_answer(connection: socket.socket, number: int, to_clear: Sequence[Enclave]) -> None:
    ranges = []
    for enclave in to_clear:
        if enclave.is_pending:
            with _noting_errors(enclave):
                mappings = read_mappings(enclave.pid)
                ranges += [
                    packed
                    for kind, start, end in enclave.regions
                    for packed in ranges_to_clear(mappings, start, end, _ADVICE[kind])
                ]
    connection.sendall(_ANSWER.pack(number, len(ranges)) + b"".join(ranges))
    outcome = connection.recv(_ERRNO.size, socket.MSG_WAITALL) if ranges else b""
    failure = _ERRNO.unpack(outcome)[0] if outcome else 0
    for enclave in to_clear:
        if failure and enclave.is_pending:
            enclave.error = f"its pages cannot be watched, as when locked: {os.strerror(failure)}"


@contextmanager
def _serving(path: Path, collector: _Collector) -> Iterator[None]:
    def serve() -> None:
        with listener:  # so that a fault here leaves no program waiting
            while True:
                try:
                    connection, _ = listener.accept()
                except OSError:  # it was shut down
                    return
                with connection, suppress(ConnectionError):  # the program may die at any time
                    collector.answer(connection)

    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(str(path))
    except OSError as failure:
        listener.close()
        raise TraceError(f"cannot make {path}: {failure}; set TMPDIR to a short path") from None
    listener.listen()
    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    try:
        yield
    finally:
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)
        thread.join()
