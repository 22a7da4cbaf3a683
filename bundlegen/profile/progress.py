"""A progress bar on standard error, if that is a terminal and the work is large."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_WIDTH = 30
_FEW_EVENTS = 100_000


@contextmanager
def progress(label: str, events: int) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with each number of events done."""
    is_shown = events >= _FEW_EVENTS and sys.stderr.isatty()
    done = 0

    def advance(step: int) -> None:
        nonlocal done
        done = min(done + step, events)
        if is_shown:
            bar = ("#" * (_WIDTH * done // events)).ljust(_WIDTH, "-")
            sys.stderr.write(f"\r{label} [{bar}] {100 * done // events:3}% of {events:,} events")
            sys.stderr.flush()

    try:
        yield advance
    finally:
        if is_shown:
            sys.stderr.write("\r\033[K")
            sys.stderr.flush()
