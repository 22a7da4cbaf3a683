"""Tells a request-and-reply loop from a batch. In the first, a call's input does not exist until
the call before it has returned, so the calls cannot cross together."""

from bundlegen.edl.signs import words_of
from bundlegen.model.interface import Direction
from bundlegen.profile.equations import GAP_LIMITS_NS
from bundlegen.profile.measure import Measured, Measurements
from bundlegen.profile.scan import within
from bundlegen.profile.schema import OCALL
from bundlegen.profile.wording import duration

_WAIT_NS = 5_000  # about the least that an answer from another thread or process takes
_MOST_PARTS = 4  # calls that one request or reply may take, such as a header and a body
_RECEIVING = frozenset({"recv", "recvfrom", "recvmsg", "receive", "read"})
_SENDING = frozenset({"send", "sendto", "sendmsg", "reply", "respond", "write"})


def why_request_and_reply(
    first: Measured, second: Measured, measurements: Measurements
) -> str | None:
    """A clause that says why `second` seems to wait for input after `first`, or None."""
    if second.callee.side == OCALL:
        return _takes_turns(first, second, measurements)
    bands = second.tally.predecessors[first.tally]
    if 2 * within(bands, GAP_LIMITS_NS)[GAP_LIMITS_NS.index(_WAIT_NS)] < sum(bands):
        return f"the host mostly spends {duration(_WAIT_NS)} or more between the calls"
    if first is second and (clause := _serves_requests(first, measurements)):
        return clause
    # The host may well hand in a request and fetch its reply in one crossing.
    if _sends(first) and _receives(second):
        return None
    return _takes_turns(first, second, measurements)


def _takes_turns(first: Measured, second: Measured, measurements: Measurements) -> str | None:
    """Whether the pair is a turn of an exchange, or a few calls between two turns."""
    if first is second:
        partners = [measurements.functions[tally] for tally in first.tally.predecessors]
    else:
        partners = [second]
    for partner in partners:
        turns = min(_follows(first, partner), _follows(partner, first))
        if turns * _MOST_PARTS < first.count - _MOST_PARTS or not turns:
            continue
        for receiver, sender in ((first, partner), (partner, first)):
            if _receives(receiver) and _sends(sender):
                return f"`{receiver.name}` and `{sender.name}` take turns"
    return None


def _serves_requests(ecall: Measured, measurements: Measurements) -> str | None:
    """Whether most of its calls take input from the host, and then answer it."""
    ocalls = [
        function
        for tally, function in measurements.functions.items()
        if ecall.tally in tally.parents and 2 * sum(tally.parents[ecall.tally][0]) >= ecall.count
    ]
    for receiver in filter(_receives, ocalls):
        for sender in filter(_sends, ocalls):
            if 2 * _follows(sender, receiver) >= ecall.count:
                return f"most calls take input by `{receiver.name}` and answer by `{sender.name}`"
    return None


def _follows(later: Measured, earlier: Measured) -> int:
    return sum(later.tally.predecessors.get(earlier.tally, ()))


def _receives(function: Measured) -> bool:
    return _flow(function) is Direction.OUT


def _sends(function: Measured) -> bool:
    return _flow(function) is Direction.IN


def _flow(function: Measured) -> Direction | None:
    """Which way its data goes: IN to the callee, or OUT of it. None if both, or not known."""
    if declared := function.callee.declaration:
        copies = (item.copy for item in declared.parameters if item.copy and not item.is_user_check)
        if directions := {copy.direction for copy in copies}:
            return directions.pop() if len(directions) == 1 else None
        has_pointer = any(item.is_pointer for item in declared.parameters)
        if not has_pointer and declared.result.is_void == bool(declared.parameters):
            return Direction.IN if declared.parameters else Direction.OUT
    words = words_of(function.callee.function)
    receives, sends = (not known.isdisjoint(words) for known in (_RECEIVING, _SENDING))
    return None if receives == sends else Direction.OUT if receives else Direction.IN
