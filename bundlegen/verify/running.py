"""Runs a command once, within a time limit, and leaves nothing of its process group behind."""

import contextlib
import hashlib
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bundlegen.verify import NoVerdict
from bundlegen.verify.replay import FileInput, Input, PipeInput

MOST_OUTPUT_BYTES = 4 << 20
_CHILDREN_GRACE_SECONDS = 2.0  # for children that still hold the output when the command has ended
_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class Command:
    words: str | Sequence[str]  # a string is run by the shell
    cwd: Path | None = None
    env: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    stdin: Input = None


@dataclass(frozen=True)
class Output:
    data: bytes  # the first MOST_OUTPUT_BYTES
    rest_digest: str = ""  # of what came after them, if anything did


@dataclass(frozen=True)
class Run:
    status: int | None  # negative for a signal; None if it was ended at the time limit
    stdout: Output
    stderr: Output
    wall_seconds: float
    cpu_seconds: float  # with that of the children that it waited for


def run(
    command: Command, timeout: float, awaits_children: bool = False, warns: bool = False
) -> Run:
    """Raises NoVerdict if the command cannot be started.

    With `awaits_children`, the run lasts for as long as any process holds its output. With `warns`,
    a run that is cut short first gets SIGTERM, on which `make` removes a half-written file.
    """
    started = time.monotonic()
    with _start(command) as process:
        try:
            end = _End(process.pid)
            grace = timeout if awaits_children else _CHILDREN_GRACE_SECONDS
            stdout, stderr, closed = _exchange(
                process, command.stdin, end, started + timeout, grace
            )
            ended = closed if awaits_children else end.time
        finally:
            if warns:
                _ask_to_end(process)
            # The leader is not reaped yet, so the group's id cannot be another's.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        _, wait_status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(wait_status)
    return Run(
        status=None if ended is None else process.returncode,
        stdout=stdout,
        stderr=stderr,
        wall_seconds=(ended or time.monotonic()) - started,
        cpu_seconds=usage.ru_utime + usage.ru_stime,
    )


def _ask_to_end(process: subprocess.Popen[bytes]) -> None:
    """Waits a short while for all that hold the process's output to end."""
    assert process.stdout
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)
    poll = select.poll()
    poll.register(process.stdout, select.POLLHUP)
    poll.poll(1000 * _CHILDREN_GRACE_SECONDS)


def _start(command: Command) -> subprocess.Popen[bytes]:
    words = ["/bin/sh", "-c", command.words] if isinstance(command.words, str) else command.words
    stdin = subprocess.DEVNULL if command.stdin is None else subprocess.PIPE
    try:
        return subprocess.Popen(
            words,
            bufsize=0,
            cwd=command.cwd,
            env=command.env,
            stdin=command.stdin.rewound() if isinstance(command.stdin, FileInput) else stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as failure:
        raise NoVerdict(f"cannot run {words[0]}: {failure.strerror}") from None


class _End:
    """Notes when a process ends, without reaping it. `pipe` then becomes readable."""

    def __init__(self, pid: int) -> None:
        self.time: float | None = None
        self.pipe, writer = os.pipe()
        threading.Thread(target=self._wait, args=(pid, writer), daemon=True).start()

    def _wait(self, pid: int, writer: int) -> None:
        with contextlib.suppress(ChildProcessError):
            os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        self.time = time.monotonic()
        os.close(writer)


class _Collector:
    def __init__(self) -> None:
        self._data = bytearray()
        self._rest = hashlib.sha256()
        self._has_rest = False

    def add(self, chunk: bytes) -> None:
        room = MOST_OUTPUT_BYTES - len(self._data)
        self._data += chunk[:room]
        self._rest.update(chunk[room:])
        self._has_rest |= len(chunk) > room

    def output(self) -> Output:
        return Output(bytes(self._data), self._rest.hexdigest() if self._has_rest else "")


class _Feeder:
    """Passes a PipeInput on to one run."""

    def __init__(self, process: subprocess.Popen[bytes], source: PipeInput) -> None:
        assert process.stdin
        self._pipe, self._source, self._sent = process.stdin, source, 0
        os.set_blocking(self._pipe.fileno(), False)

    def register(self, poll: select.poll) -> int | None:
        """Gives the descriptor that has to be ready for the next step."""
        if self._source.has_ended and self._sent == len(self._source.data):
            self._pipe.close()
        if self._pipe.closed:
            return None
        if self._sent < len(self._source.data):
            poll.register(self._pipe, select.POLLOUT)
            return self._pipe.fileno()
        poll.register(self._source.descriptor, select.POLLIN)
        return self._source.descriptor

    def step(self) -> None:
        chunk = self._source.data[self._sent : self._sent + _CHUNK_BYTES]
        try:
            if chunk:
                self._sent += os.write(self._pipe.fileno(), chunk)
            else:
                self._source.read_more()
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._pipe.close()


def _exchange(
    process: subprocess.Popen[bytes], source: Input, end: _End, deadline: float, grace: float
) -> tuple[Output, Output, float | None]:
    """Feeds the input and collects the output, for up to `grace` seconds after the process ends.

    Also gives the time by which the process had ended and its output was closed, if that came.
    """
    assert process.stdout and process.stderr
    stdout, stderr = _Collector(), _Collector()
    collectors = {process.stdout.fileno(): stdout, process.stderr.fileno(): stderr}
    feeder = _Feeder(process, source) if isinstance(source, PipeInput) else None
    readers = {*collectors, end.pipe}
    try:
        while readers and (left := deadline - time.monotonic()) > 0:
            poll = select.poll()
            for reader in readers:
                poll.register(reader, select.POLLIN)
            fed = feeder.register(poll) if feeder else None
            for ready, _ in poll.poll(1000 * min(left, 60)):
                if feeder and ready == fed:
                    feeder.step()
                elif chunk := os.read(ready, _CHUNK_BYTES):
                    collectors[ready].add(chunk)
                else:
                    readers.remove(ready)
                    if ready == end.pipe:
                        deadline = min(deadline, time.monotonic() + grace)
    finally:
        os.close(end.pipe)
    return stdout.output(), stderr.output(), None if readers else time.monotonic()
