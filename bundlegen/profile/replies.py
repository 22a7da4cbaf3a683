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
_MOST_STEPS = 8  # from one to the other, through calls such as a log's
_RECEIVING = frozenset({"recv", "recvfrom", "recvmsg", "receive", "read"})
_SENDING = frozenset({"send", "sendto", "sendmsg", "reply", "respond", "write"})


def why_request_and_reply(
    first: Measured, second: Measured, measurements: Measurements
) -> str | None:
    """A clause that says why `second` seems to wait for input after `first`, or None."""
    if second.callee.side == OCALL:
        return _takes_turns(first, measurements)
    bands = second.tally.predecessors[first.tally]
    if 2 * within(bands, GAP_LIMITS_NS)[GAP_LIMITS_NS.index(_WAIT_NS)] < sum(bands):
        return f"the host mostly spends {duration(_WAIT_NS)} or more between the calls"
    if first is second and (clause := _serves_requests(first, measurements)):
        return clause
    # The host may well hand in a request and fetch its reply in one crossing.
    if _sends(first) and first is not second:
        return None
    return _takes_turns(first, measurements)


def _takes_turns(function: Measured, measurements: Measurements) -> str | None:
    """Whether it is a turn of an exchange: data mostly goes the other way soon after."""
    for partner in _later_calls(function, function.count / _MOST_PARTS - 1, measurements):
        for receiver, sender in ((function, partner), (partner, function)):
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
        for sender in filter(_sends, _later_calls(receiver, ecall.count / 2, measurements)):
            if sender in ocalls:
                return f"most calls take input by `{receiver.name}` and answer by `{sender.name}`"
    return None


def _later_calls(start: Measured, least: float, measurements: Measurements) -> list[Measured]:
    """The functions that `start` leads to, by steps that were each taken `least` times or more."""
    reached, latest = [start.tally], [start.tally]
    for _ in range(_MOST_STEPS):
        steps = (item for tally in latest for item in tally.successors.items())
        new = (tally for tally, times in steps if times >= least and tally not in reached)
        latest = list(dict.fromkeys(new))
        reached += latest
    return [measurements.functions[tally] for tally in reached[1:]]


def _receives(function: Measured) -> bool:
    return _flow(function) is Direction.OUT


def _sends(function: Measured) -> bool:
    return _flow(function) is Direction.IN


def _flow(function: Measured) -> Direction | None:
    """Which way its data goes: IN to the callee, or OUT of it. It may be both, or not known."""
    if declared := function.callee.declaration:
        copies = (item.copy for item in declared.parameters if item.copy and not item.is_user_check)
        directions = {copy.direction for copy in copies}
        if len(directions) == 1:
            return directions.pop()
        has_pointer = any(item.is_pointer for item in declared.parameters)
        if not has_pointer and declared.result.is_void == bool(declared.parameters):
            return Direction.IN if declared.parameters else Direction.OUT
    words = words_of(function.callee.function)
    receives, sends = (not known.isdisjoint(words) for known in (_RECEIVING, _SENDING))
    return None if receives == sends else Direction.OUT if receives else Direction.IN
