"""Traces a run from a process of its own, so that it has a time limit and its output is not shown.

`bundlegen trace` would not do, since it reads all EDL files with one search path.
"""

import pickle
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from bundlegen.launcher import python_command
from bundlegen.optimize import OptimizeError
from bundlegen.profile import TraceError
from bundlegen.profile.declarations import Declarations
from bundlegen.profile.record import record
from bundlegen.verify.outcome import ending, last_words
from bundlegen.verify.running import Command, run


class TraceFailed(OptimizeError):
    pass


def trace_run(
    command: str, interfaces: Sequence[Declarations], trace: str, timeout: float, status: int | None
) -> None:
    """A run that ends early makes fewer crossings, so it must give `status`, if there is one."""
    request = Path(f"{trace}.request")
    request.write_bytes(pickle.dumps((command, trace, interfaces)))
    done = run(Command([*python_command(__name__), str(request)]), timeout, awaits_children=True)
    if not Path(trace).exists() or done.status is None or status not in (None, done.status):
        raise TraceFailed(f"tracing {shlex.quote(command)} gave {ending(done)}{last_words(done)}")


def main() -> int | str:
    """Gives the program's exit status, or else an error."""
    command, trace, interfaces = pickle.loads(Path(sys.argv[1]).read_bytes())
    try:
        status = record(["/bin/sh", "-c", command], trace, interfaces).exit_status
    except TraceError as failure:
        return str(failure)
    return status if status >= 0 else 128 - status
