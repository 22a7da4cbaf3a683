"""How a check states what must hold before its fix is made.

A precondition is a function that yields an objection for each place that breaks it. Its name is the
one that the user sees, and its docstring says what it demands. A check tests them in order and
stops at the first objection, so each may rely on those before it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.frontend.units import Definition
from bundlegen.suggest.results import Hint, Refusal
from bundlegen.suggest.rewrite.fixes import EdlChanges, Rewrite

Candidate = TypeVar("Candidate")


class Objection(NamedTuple):
    at: int  # an offset in the function being analysed
    message: str
    drops_hint: bool = False  # the calls have no reason to cross together at all


Objections = Iterator[Objection]
Precondition = Callable[[Candidate, EdlChanges], Objections]


class FailedPrecondition(NamedTuple):
    refusal: Refusal
    drops_hint: bool


@dataclass(frozen=True)
class Finding:
    hint: Hint  # still without edits
    fix: Rewrite | None = None
    # What an outline takes in:
    extent: range = range(0)
    helpers: frozenset[Definition] = frozenset()
    loops: int = 0


def name_of(precondition: Precondition[Candidate]) -> str:
    return precondition.__name__.replace("_", "-")


def first_refusal(
    preconditions: Sequence[Precondition[Candidate]],
    candidate: Candidate,
    function: AnalysedFunction,
    edl: EdlChanges,
) -> FailedPrecondition | None:
    for precondition in preconditions:
        for at, message, drops_hint in precondition(candidate, edl):
            refusal = Refusal(name_of(precondition), function.source.span(at, at), message)
            return FailedPrecondition(refusal, drops_hint)
    return None
