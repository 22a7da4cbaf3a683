"""What a trace says of each function, for the commands that rank or choose marks by it."""

from dataclasses import dataclass

from bundlegen.model.interface import Interface
from bundlegen.profile import TraceError


@dataclass(frozen=True, slots=True)
class CallStatistics:
    count: int
    mean_ns: float
    worth_marking: bool
    reason: str  # why, or why not, as a clause: "too rare: ..."
    saved_ns: int = 0  # what a mark would save in this run, by estimate


def call_statistics(db_path: str, interface: Interface | None) -> dict[str, CallStatistics]:
    """By EDL name; a function that never ran is absent. Raises TraceError."""
    raise TraceError(f"{db_path} is not a bundlegen trace")
