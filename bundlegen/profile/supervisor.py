"""Runs the traced program, so that a signal ends it and not its collector."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence

from bundlegen.profile import TraceError

_FROM_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)


class Supervisor:
    """Handles signals for as long as it is entered, which includes storing the trace."""

    def __init__(self, command: Sequence[str]) -> None:
        self.command = command
        self._program: subprocess.Popen[bytes] | None = None
        self._early_signals: list[int] = []
        self._was_interrupted = False

    def __enter__(self) -> "Supervisor":
        numbers = (*_FROM_KEYBOARD, signal.SIGTERM, signal.SIGHUP)
        # What is ignored, as under nohup, must stay so for the program.
        heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
        self._handlers = {number: signal.signal(number, self._on_signal) for number in heeded}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def run(self, environment: Mapping[str, str]) -> int:
        try:
            self._program = subprocess.Popen(self.command, env=environment, close_fds=False)
        except OSError as failure:
            raise TraceError(f"cannot run {self.command[0]}: {failure.strerror}") from None
        for number in self._early_signals:
            self._program.send_signal(number)
        return self._program.wait()

    def _on_signal(self, number: int, _: object) -> None:
        if self._program is None:
            self._early_signals.append(number)
        elif self._program.returncode is None:
            # The terminal sends its signals to the program too.
            if not (number in _FROM_KEYBOARD and _is_in_foreground()):
                self._program.send_signal(number)
        elif number == signal.SIGINT:
            if self._was_interrupted:
                raise KeyboardInterrupt
            self._was_interrupted = True
            os.write(sys.stderr.fileno(), b"\nstoring the trace; interrupt again to discard it\n")


def _is_in_foreground() -> bool:
    for descriptor in (0, 1, 2):
        with contextlib.suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False
