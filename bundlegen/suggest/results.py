"""What an analysis hands back: plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bundlegen.diagnostics.span import Span

KINDS = {
    "merge": "Successive calls that could cross once",
    "batch": "Calls in a loop that could cross once",
    "branch": "A call whose result decides the next",
    "split": "Calls mixed with other work that could be pulled apart",
    "memoize": "A getter repeated with the same arguments",
}


class SuggestError(Exception):
    """A fault in the input or the installation, worded for the user."""


@dataclass(frozen=True, slots=True)
class Edit:
    """Replace `span` with `text`. An empty span inserts."""

    span: Span
    text: str


@dataclass(frozen=True, slots=True)
class Site:
    """One call, and the wrappers (outermost first) through which it reaches the EDL function."""

    call: str
    span: Span
    wrappers: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Hint:
    kind: str  # one of KINDS
    span: Span
    function: str
    sites: tuple[Site, ...]
    message: str
    saved: int  # crossings likely saved each time that `function` runs
    edl: str
    edits: tuple[Edit, ...] = ()  # to the sources and the EDL; complete without any other hint's
    reason: str | None = None  # why there are no edits
    writers: tuple[str, ...] | None = None  # memoize: who writes what it reads, if known
    leaks: bool = False  # an ocall merge that would show the host more than it sees now
    measured: int | None = None  # crossings that it would have saved in a traced run

    @property
    def calls(self) -> tuple[str, ...]:
        return tuple(site.call for site in self.sites)

    @property
    def fixable(self) -> bool:
        return bool(self.edits)


@dataclass(frozen=True, slots=True)
class Failure:
    """A source that could not be analysed, with clang's message."""

    file: str
    message: str


@dataclass(frozen=True, slots=True)
class ThreadUse:
    """What ties a function to the thread that calls it."""

    thread_locals: tuple[str, ...] = ()
    keeps_locks: tuple[str, ...] = ()  # may return holding these
    releases_locks: tuple[str, ...] = ()  # may release these without having taken them
    waits: bool = False  # on a condition variable or another thread

    def __bool__(self) -> bool:
        return bool(self.thread_locals or self.keeps_locks or self.releases_locks or self.waits)


@dataclass(frozen=True, slots=True)
class Analysis:
    hints: tuple[Hint, ...]  # the best first
    failures: tuple[Failure, ...]
    threads: Mapping[str, ThreadUse]  # by EDL name, for each function whose definition was seen
    edits: tuple[Edit, ...] = ()  # of all fixable hints together
    contents: Mapping[str, bytes] = field(default_factory=dict)  # the files with those edits
