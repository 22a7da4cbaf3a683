"""Which functions get which mark, and why."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from fnmatch import fnmatchcase
from typing import NamedTuple

from bundlegen.diagnostics import Code, Problem, suggestion
from bundlegen.edl.eligibility import (
    Facts,
    why_direct,
    why_not_deferred,
    why_not_memoized,
    why_unmarkable,
)
from bundlegen.edl.marking import Marks
from bundlegen.edl.names import names_in
from bundlegen.model.definitions import Definitions
from bundlegen.model.import_marks import why_no_spin
from bundlegen.model.interface import Function, Interface, Side
from bundlegen.model.sdk_files import EVENT_OCALLS
from bundlegen.suggest.results import Failure, Hint


class Action(Enum):
    BUNDLE = "bundle"
    DIRECT = "direct"
    DEFER = "defer"
    MEMOIZE = "memoize"
    SPIN = "spin"
    LEAVE = "leave"


class Choice(NamedTuple):
    function: Function
    action: Action
    reason: str


class TraceVerdict(NamedTuple):
    """What a traced run says of one function."""

    worth_marking: bool
    reason: str


@dataclass(frozen=True, slots=True)
class Evidence:
    """All that is known beyond the EDL itself."""

    facts: Facts
    only: tuple[str, ...] = ()  # names or shell patterns
    exclude: tuple[str, ...] = ()
    traced: Mapping[str, TraceVerdict] | None = None
    hints: tuple[Hint, ...] = ()
    skipped: tuple[str, ...] = ()  # notes on what else the analysis left out
    unread: tuple[Failure, ...] = ()  # sources that clang could not read
    # The names of ocalls that the user vouches for. Nothing else gives these two marks.
    defer: tuple[str, ...] = ()
    memoize: tuple[str, ...] = ()


def check_patterns(interface: Interface, patterns: tuple[str, ...]) -> None:
    names = [function.name for function in interface.functions]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            message = f"no function of {interface.path} matches `{pattern}`"
            raise Problem(Code.UNKNOWN_FUNCTION, message, None, help=suggestion(pattern, names))


def choose(interface: Interface, evidence: Evidence) -> Iterator[Choice]:
    """A choice for each of the file's own functions, and for imported ones that are wanted.

    Raises Problem if a function cannot take the mark that the user has named it for.
    """
    taken = names_in(interface)
    vouched = dict(_vouched(interface, evidence))
    spinning = dict(_spinning(interface, evidence))
    hinted = {
        call: hint
        for hint in reversed(evidence.hints)
        if hint.fixable and hint.kind not in ("memoize", "prefetch")
        for call in hint.calls
    }
    for function in interface.ecalls + interface.ocalls:
        if choice := vouched.get(function.name) or spinning.get(function.name):
            yield choice
            continue
        is_own = function.span.file == interface.path
        wanted, reason = _wish(function, is_own, evidence, hinted.get(function.name))
        if not (wanted or is_own):
            continue
        if function.marked:
            yield Choice(function, Action.LEAVE, _already_marked(function, evidence))
        elif obstacle := why_unmarkable(function, evidence.facts, taken):
            yield Choice(function, Action.LEAVE, obstacle)
        elif not wanted:
            yield Choice(function, Action.LEAVE, reason)
        elif tie := why_direct(function, evidence.facts):
            yield Choice(function, Action.DIRECT, tie)
        else:
            yield Choice(function, Action.BUNDLE, reason)


def marks_of(choice: Choice, facts: Facts) -> Marks:
    """For a choice that is neither SPIN nor LEAVE. A mark of the user's stands."""
    function, action, _ = choice
    if action is Action.MEMOIZE:
        return Marks(direct=not function.marked and bool(why_direct(function, facts)), memoize=True)
    return Marks(direct=action is Action.DIRECT, defer=action is Action.DEFER)


def cannot_take(name: str, action: Action, reason: str) -> Problem:
    """The error for a function that `--defer` or `--memoize` names."""
    if action is Action.DEFER:
        return Problem(Code.CANNOT_DEFER, f"`{name}` cannot be deferred: {reason}", None)
    return Problem(Code.CANNOT_MEMOIZE, f"`{name}` cannot be memoized: {reason}", None)


def _vouched(interface: Interface, evidence: Evidence) -> Iterator[tuple[str, Choice]]:
    functions = {function.name: function for function in interface.functions}
    taken, definitions = names_in(interface), Definitions(interface.types)
    for action, names in ((Action.DEFER, evidence.defer), (Action.MEMOIZE, evidence.memoize)):
        for name in names:
            if (function := functions.get(name)) is None:
                message, advice = (
                    f"{interface.path} has no function `{name}`",
                    suggestion(name, functions),
                )
                raise Problem(Code.UNKNOWN_FUNCTION, message, None, help=advice)
            if action is Action.DEFER:
                has_it, obstacle = function.deferred, why_not_deferred(function, taken)
            else:
                has_it = function.memoize is not None
                obstacle = why_not_memoized(function, definitions, taken)
            if has_it:
                yield name, Choice(function, Action.LEAVE, "it is marked already")
            elif obstacle:
                raise cannot_take(name, action, obstacle)
            else:
                yield name, Choice(function, action, f"`--{action.value}` names it")


def _spinning(interface: Interface, evidence: Evidence) -> Iterator[tuple[str, Choice]]:
    """One mark covers the SDK's four sleep and wake ocalls, so each of them must be wanted."""
    ocalls = {ocall.name: ocall for ocall in interface.ocalls if ocall.name in EVENT_OCALLS}
    wishes = [_wish(ocall, False, evidence, None) for ocall in ocalls.values()]
    if not wishes or not all(wanted for wanted, _ in wishes):
        return
    obstacle = why_no_spin(ocalls)
    for name, ocall in ocalls.items():
        if ocall.spins or obstacle:
            yield name, Choice(ocall, Action.LEAVE, obstacle or "it spins already")
        else:
            yield name, Choice(ocall, Action.SPIN, wishes[0][1])


def _wish(
    function: Function, is_own: bool, evidence: Evidence, hint: Hint | None
) -> tuple[bool, str]:
    """Whether a mark is wanted, before asking whether it is safe."""
    if any(fnmatchcase(function.name, pattern) for pattern in evidence.exclude):
        return False, "`--exclude` names it"
    if evidence.only and not any(fnmatchcase(function.name, name) for name in evidence.only):
        return False, "`--only` does not name it"
    if evidence.traced is not None:
        return evidence.traced.get(
            function.name, TraceVerdict(False, "the traced run never called it")
        )
    if evidence.only:
        return True, "`--only` names it"
    if is_own and function.transition_using_threads:
        return True, "it had `transition_using_threads`"
    if hint and evidence.facts.ties and function.name in evidence.facts.ties:
        return True, f"`{hint.function}` could cross less often with it ({hint.kind})"
    if function.side is Side.TRUSTED:
        return is_own, "it is a public ecall"
    return False, "an ocall may block; name it with `--only`, or give `--trace`"


def _already_marked(function: Function, evidence: Evidence) -> str:
    facts = evidence.facts
    if facts.ties is not None and function.name in facts.ties:
        tie = facts.ties[function.name]
        if tie and not function.direct:
            return f"it is marked already, but needs `bundle(direct)`: {tie}"
    elif facts.thread_state and function.side is Side.TRUSTED and not function.direct:
        return f"it is marked already, but may need `bundle(direct)`: {facts.thread_state}"
    return "it is marked already"
