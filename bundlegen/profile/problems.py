"""The performance problems of the sgx-perf paper, sections 3.1 to 3.4."""

from collections.abc import Iterator
from dataclasses import dataclass

from bundlegen.profile import equations
from bundlegen.profile.equations import GAP_LIMITS_NS, NEAR_LIMITS_NS
from bundlegen.profile.measure import Measured, Measurements
from bundlegen.profile.replies import why_request_and_reply
from bundlegen.profile.scan import within
from bundlegen.profile.schema import ECALL, Route
from bundlegen.profile.settings import ReportSettings
from bundlegen.profile.wording import listed

TITLES = {
    "SISC": "Short identical successive calls",
    "SDSC": "Short different successive calls",
    "SNC": "Short nested calls",
    "SSC": "Short synchronisation calls",
    "short": "Short calls",
}


@dataclass(frozen=True, slots=True)
class Finding:
    kind: str  # a key of TITLES
    calls: list[str]
    message: str
    remedy: str
    saved_ns: int


@dataclass(frozen=True, slots=True)
class Succession:
    """Two short calls that meet equation 3. They may be of one function."""

    first: Measured
    second: Measured
    close: int  # times that the second began within 20 µs of the first's end
    request_and_reply: str | None  # the sign that the two cannot cross together


def successions(measurements: Measurements, settings: ReportSettings) -> list[Succession]:
    def is_candidate(function: Measured) -> bool:
        is_own = function.callee.is_single and not function.is_sdks
        mostly_hits = 2 * function.routes.get(Route.CACHE_HIT, 0) > function.count
        return function.is_short and is_own and not mostly_hits

    found = []
    for second in filter(is_candidate, measurements.functions.values()):
        for tally, bands in second.tally.predecessors.items():
            first, close = measurements.functions[tally], within(bands, GAP_LIMITS_NS)
            if (
                is_candidate(first)
                and sum(bands) >= settings.min_calls
                and equations.can_be_merged(close, sum(bands), second.count, settings.weights)
            ):
                sign = why_request_and_reply(first, second, measurements)
                found.append(Succession(first, second, close[-1], sign))
    return sorted(found, key=lambda succession: -succession.close)


def find_problems(measurements: Measurements, settings: ReportSettings) -> list[Finding]:
    def pays_transitions(function: Measured) -> bool:
        return function.transitions >= max(settings.min_calls, function.count / 2)

    findings = [
        _successive(succession)
        for succession in successions(measurements, settings)
        if pays_transitions(succession.second)
    ]
    explained = {name for finding in findings for name in finding.calls}
    for function in measurements.functions.values():
        if not (function.is_short and pays_transitions(function)):
            continue
        nested = list(_nested(function, settings))
        # A wake is always short, so it counts only as a short nested call.
        if function.sleeps or (function.wakes and nested):
            findings.append(_synchronising(function))
        elif function.is_sdks:
            continue
        elif nested:
            findings += nested
        elif function.name not in explained and function.callee.is_single:
            findings.append(_short(function))
    return sorted(findings, key=lambda finding: -finding.saved_ns)


def _moving(function: Measured) -> str:
    if function.callee.side == ECALL:
        return "move the caller into the enclave"
    return "move the caller out of the enclave, if it handles no secret"


def _successive(succession: Succession) -> Finding:
    first, second = succession.first, succession.second
    saved = round(succession.close * second.crossing_ns)
    message = (
        f"{succession.close:,} of {second.count:,} calls of `{second.name}` begin within 20 µs"
    )
    remedy = f"{'Batch them' if first is second else 'Merge the two'}, or {_moving(second)}."
    if sign := succession.request_and_reply:
        remedy = (
            f"This looks like a request-and-reply loop, since {sign}. "
            "So each call has to cross by itself."
        )
    if first is second:
        return Finding("SISC", [second.name], f"{message} of the one before.", remedy, saved)
    names = [first.name, second.name]
    return Finding("SDSC", names, f"{message} of the end of `{first.name}`.", remedy, saved)


def _nested(function: Measured, settings: ReportSettings) -> Iterator[Finding]:
    """At most one finding: for the end of its parents that the call is nearer to."""
    sides = []
    for index, (end, place) in enumerate((("start", "before"), ("end", "after"))):
        by_parent = {
            parent.callee.name: within(bands[index], NEAR_LIMITS_NS)
            for parent, bands in function.tally.parents.items()
        }
        near = [sum(counts) for counts in zip(*by_parent.values(), strict=True)]
        if any(near) and equations.can_be_reordered(near, function.count, settings.weights):
            sides.append((near, end, place, [name for name, n in by_parent.items() if any(n)]))
    if sides:
        near, end, place, parents = max(sides, key=lambda side: sum(side[0]))
        message = (
            f"{near[-1]:,} of {function.count:,} calls of `{function.name}` lie within 20 µs of "
            f"the {end} of {listed(parents)}."
        )
        remedy = f"Make the call {place} its parent"
        if function.callee.side != ECALL:
            remedy += ", or duplicate it inside the enclave, which adds trusted code"
        saved = round(near[-1] * function.crossing_ns)
        yield Finding("SNC", [function.name, *parents], message, f"{remedy}.", saved)


def _shortness(function: Measured) -> str:
    return f"{function.shorter[-1]:,} of {function.count:,} calls of `{function.name}`"


def _synchronising(function: Measured) -> Finding:
    what = "sleep" if function.sleeps else "wake a thread"
    return Finding(
        "SSC",
        [function.name],
        f"{_shortness(function)} leave the enclave to {what} for under 10 µs.",
        "Spin in the enclave before sleeping, or use a lock-free structure.",
        round(function.shorter[-1] * function.crossing_ns),
    )


def _short(function: Measured) -> Finding:
    remedy = (
        "Move its caller into the enclave, or the function out if it handles no secret."
        if function.callee.side == ECALL
        else "Duplicate it inside the enclave, which adds trusted code."
    )
    saved = round(function.shorter[-1] * function.crossing_ns)
    message = f"{_shortness(function)} work for under 10 µs."
    return Finding("short", [function.name], message, remedy, saved)
