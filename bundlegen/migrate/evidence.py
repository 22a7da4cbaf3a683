"""Asks a trace and the sources about an interface. Each is imported only when it is asked."""

from collections.abc import Callable
from dataclasses import replace

from bundlegen.diagnostics import Code, Problem
from bundlegen.migrate.choices import Evidence, TraceVerdict
from bundlegen.model.interface import Interface
from bundlegen.model.options import Options
from bundlegen.model.sdk_files import EVENT_OCALLS
from bundlegen.suggest.results import SuggestError

# Locks are worth spinning once their ocalls are this many, and this share of all calls.
_FEWEST_EVENTS = 100
_LEAST_EVENT_SHARE = 0.05


def with_trace(evidence: Evidence, path: str, interface: Interface) -> Evidence:
    from bundlegen.profile import TraceError
    from bundlegen.profile.summary import statistics_and_thread_state

    try:
        statistics, thread_state = statistics_and_thread_state(path, interface)
    except TraceError as failure:
        raise Problem(Code.CANNOT_READ, str(failure), None) from None
    traced = {
        name: TraceVerdict(calls.worth_marking, calls.reason) for name, calls in statistics.items()
    }
    events = sum(calls.count for name, calls in statistics.items() if name in EVENT_OCALLS)
    total = sum(calls.count for calls in statistics.values())
    is_worth = events >= max(_FEWEST_EVENTS, _LEAST_EVENT_SHARE * total)
    reason = f"the SDK's locks made {events:,} of the run's {total:,} calls"
    traced |= dict.fromkeys(EVENT_OCALLS, TraceVerdict(is_worth, reason))
    return replace(
        evidence, traced=traced, facts=replace(evidence.facts, thread_state=thread_state)
    )


def with_sources(
    evidence: Evidence,
    build_dirs: list[str],
    interface: Interface,
    options: Options,
    progress: Callable[[str], None],
) -> Evidence:
    from bundlegen.suggest.api import analyse, commands_from_database

    try:
        commands = commands_from_database(*build_dirs)
        analysis = analyse(interface.path, commands, options, progress=progress)
    except SuggestError as failure:
        raise Problem(Code.CANNOT_READ, str(failure), None) from None
    return replace(
        evidence,
        facts=replace(evidence.facts, ties=analysis.ties),
        hints=analysis.hints,
        skipped=analysis.notes,
        unread=analysis.failures,
    )
