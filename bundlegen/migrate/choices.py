"""Which functions get which mark, and why."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from bundlegen.diagnostics import Code, Problem, suggestion
from bundlegen.migrate.risks import risk, risk_in_source
from bundlegen.model.interface import Function, Interface, Side
from bundlegen.model.sdk_files import is_sdk_file
from bundlegen.suggest.results import Failure, Hint, ThreadUse


class Action(Enum):
    BUNDLE = "bundle"
    DIRECT = "direct"
    LEAVE = "leave"


class Choice(NamedTuple):
    function: Function
    action: Action
    reason: str


class Verdict(NamedTuple):
    """What a traced run says of one function."""

    worth_marking: bool
    reason: str


@dataclass(frozen=True, slots=True)
class Evidence:
    """All that is known beyond the EDL itself."""

    only: tuple[str, ...] = ()  # names or shell patterns
    exclude: tuple[str, ...] = ()
    traced: Mapping[str, Verdict] | None = None
    thread_use: Mapping[str, ThreadUse] = field(default_factory=dict)
    hints: tuple[Hint, ...] = ()
    unread: tuple[Failure, ...] = ()  # sources that clang could not read


def check_patterns(interface: Interface, patterns: tuple[str, ...]) -> None:
    names = [function.name for function in interface.functions]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            message = f"no function of {interface.path} matches `{pattern}`"
            raise Problem(Code.UNKNOWN_FUNCTION, message, None, help=suggestion(pattern, names))


def choose(interface: Interface, evidence: Evidence) -> Iterator[Choice]:
    """A choice for each of the file's own functions, and for imported ones that are wanted."""
    is_intels = cache(is_sdk_file)
    hinted = {
        call: hint
        for hint in reversed(evidence.hints)
        if hint.fixable and hint.kind != "memoize"
        for call in hint.calls
    }
    for function in interface.ecalls + interface.ocalls:
        is_own = function.span.file == interface.path
        wanted, reason = _wish(function, is_own, evidence, hinted.get(function.name))
        if not (wanted or is_own):
            continue
        if function.marked:
            yield Choice(function, Action.LEAVE, _already_marked(function, evidence))
        elif is_intels(function.span.file):
            yield Choice(function, Action.LEAVE, "it belongs to Intel's SDK")
        elif function.side is Side.TRUSTED and not function.public:
            yield Choice(function, Action.LEAVE, "a private ecall cannot be marked")
        elif not wanted:
            yield Choice(function, Action.LEAVE, reason)
        else:
            yield _mark(function, reason, evidence.thread_use.get(function.name))


def _wish(
    function: Function, is_own: bool, evidence: Evidence, hint: Hint | None
) -> tuple[bool, str]:
    """Whether a mark is wanted, before asking whether it is safe."""
    if any(fnmatchcase(function.name, pattern) for pattern in evidence.exclude):
        return False, "`--exclude` names it"
    if evidence.only and not any(fnmatchcase(function.name, name) for name in evidence.only):
        return False, "`--only` does not name it"
    if evidence.traced is not None:
        return evidence.traced.get(function.name, Verdict(False, "the traced run never called it"))
    if evidence.only:
        return True, "`--only` names it"
    if is_own and function.transition_using_threads:
        return True, "it had `transition_using_threads`"
    if hint and function.name in evidence.thread_use:
        return True, f"`{hint.function}` could cross less often with it ({hint.kind})"
    if function.side is Side.TRUSTED:
        return is_own, "it is a public ecall"
    return False, "an ocall may block; name it with `--only`, or give `--trace`"


def _mark(function: Function, reason: str, use: ThreadUse | None) -> Choice:
    danger = risk(function, use)
    if not function.transition_using_threads:
        return Choice(function, Action.DIRECT if danger else Action.BUNDLE, danger or reason)
    # Its author has allowed other threads to run it, which outweighs a guess from its name.
    if function.allow or use:
        return Choice(function, Action.LEAVE, f"{danger}; a mark would stop it being switchless")
    return Choice(function, Action.BUNDLE, reason)


def _already_marked(function: Function, evidence: Evidence) -> str:
    use = evidence.thread_use.get(function.name)
    if use and not function.direct:
        return f"it is marked already, but needs `bundle(direct)`: {risk_in_source(use)}"
    return "it is marked already"
