"""What a trace says of each function, for the commands that rank or choose marks by it."""

from dataclasses import dataclass

from bundlegen.model.interface import Interface
from bundlegen.profile.advice import judge
from bundlegen.profile.declarations import declarations_of
from bundlegen.profile.measure import Measurements, measure
from bundlegen.profile.settings import ASSUMED_TRANSITION_NS, ReportSettings
from bundlegen.profile.thread_state import traced_facts


@dataclass(frozen=True, slots=True)
class CallStatistics:
    count: int
    mean_ns: float
    worth_marking: bool
    reason: str  # why, or why not, as a clause: "too rare: ..."
    saved_ns: int = 0  # what a mark would save in this run, by estimate


def call_statistics(db_path: str, interface: Interface | None) -> dict[str, CallStatistics]:
    """By EDL name; a function that never ran is absent. Raises TraceError, also if the interface
    is not that of an enclave in the trace."""
    return _statistics(_measure(db_path, interface), interface)


def statistics_and_thread_state(
    db_path: str, interface: Interface
) -> tuple[dict[str, CallStatistics], str | None]:
    """As `call_statistics`, with what the built enclave shows, as `eligibility.Facts` takes it."""
    measurements = _measure(db_path, interface)
    facts = traced_facts(measurements, interface.name)
    return _statistics(measurements, interface), facts.thread_state


def _measure(db_path: str, interface: Interface | None) -> Measurements:
    # Marks stay in the source, so they should not depend on the machine that made the trace.
    settings = ReportSettings(transition_ns=ASSUMED_TRANSITION_NS)
    return measure(db_path, [declarations_of(interface)] if interface else [], settings)


def _statistics(
    measurements: Measurements, interface: Interface | None
) -> dict[str, CallStatistics]:
    statistics: dict[str, CallStatistics] = {}
    # A batch or a stream speaks for its function only if no plain call does.
    for function in sorted(measurements.functions.values(), key=lambda f: not f.callee.is_single):
        callee = function.callee
        if callee.kind == "graph" or (interface and callee.interface != interface.name):
            continue
        verdict = judge(function, measurements)
        mean = function.timing.mean_ns if function.timing else 0.0
        is_worth = verdict.kind == "gains" or not callee.is_single
        found = CallStatistics(function.count, mean, is_worth, verdict.reason, verdict.saved_ns)
        statistics.setdefault(callee.function, found)
    return statistics
