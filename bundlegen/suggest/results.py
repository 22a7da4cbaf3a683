"""What an analysis hands back: plain data."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from bundlegen.diagnostics import Edit, Span
from bundlegen.edit.changes import Change
from bundlegen.model.interface import Function

KINDS = {
    "merge": "Successive calls that could cross once",
    "batch": "Calls in a loop that could cross once",
    "branch": "A call whose result decides the next",
    "split": "Calls mixed with other work that could be pulled apart",
    "outline": "A function or a loop that could run in the enclave",
    "ahead": "Calls that only read, and could be made early",
    "memoize": "A getter repeated with the same arguments",
    "prefetch": "A getter whose answer an earlier call could cache",
    "lazy": "A call that could wait to cross with the next",
}


class SuggestError(Exception):
    """A fault in the input or the installation, worded for the user."""


@dataclass(frozen=True, slots=True)
class Site:
    """One call, and the wrappers (outermost first) through which it reaches the EDL function."""

    call: str
    span: Span
    wrappers: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why a hint has no fix."""

    precondition: str
    span: Span  # of what broke it
    message: str


@dataclass(frozen=True, slots=True)
class Hint:
    kind: str  # one of KINDS
    span: Span
    function: str
    sites: tuple[Site, ...]
    message: str
    saved: int  # crossings likely saved each time that `function` runs
    edl: str  # a draft; empty if none would be valid
    edits: tuple[Edit, ...] = ()  # to the sources and the EDL; complete without any other hint's
    refusal: Refusal | None = None
    bundle: Function | None = None  # the one that its fix adds
    writers: tuple[str, ...] | None = None  # memoize: who writes what it reads, if known
    leaks: bool = False  # an ocall merge that would show the host more than it sees now
    measured: int | None = None  # crossings that it would have saved in a traced run

    @property
    def calls(self) -> tuple[str, ...]:
        return tuple(site.call for site in self.sites)

    @property
    def fixable(self) -> bool:
        return bool(self.edits)

    @property
    def reason(self) -> str | None:
        if refusal := self.refusal:
            return f"{refusal.message} (line {refusal.span.line}) [{refusal.precondition}]"
        return None


@dataclass(frozen=True, slots=True)
class Failure:
    """A source that could not be analysed, with clang's message."""

    file: str
    message: str


@dataclass(frozen=True, slots=True)
class Analysis:
    hints: tuple[Hint, ...]  # the best first
    failures: tuple[Failure, ...]
    notes: tuple[str, ...]  # what else was left out
    # Why a function needs its caller's thread, by EDL name. Empty if its source clears it, and
    # absent if its source was not seen.
    ties: Mapping[str, str]
    changes: tuple[Change, ...] = ()  # of all fixable hints together
    # The same for only some of them, while the files are as they were read.
    changes_of: Callable[[Iterable[Hint]], Sequence[Change]] = lambda _: ()
    is_tie_seen: Callable[[str], bool] = lambda _: True  # and not only left open by the source
