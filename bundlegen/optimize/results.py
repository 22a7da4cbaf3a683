"""What an optimization hands back: plain data."""

from dataclasses import dataclass, field

from bundlegen.optimize.measuring import Measurement


@dataclass(frozen=True)
class Step:
    edl: str
    kind: str  # rewrite, cache, defer, cache-ocall, spin or workers
    title: str
    before: Measurement
    after: Measurement | None  # None if it never ran rightly
    why_dropped: str | None = None


@dataclass(frozen=True)
class LeftAlone:
    subject: str
    why: str


@dataclass(frozen=True)
class Offer:
    """What only the user can allow."""

    function: str
    mark: str  # defer or memoize
    crossings: int  # that it would save


@dataclass
class Result:
    before: Measurement
    after: Measurement
    steps: list[Step] = field(default_factory=list)
    left_alone: list[LeftAlone] = field(default_factory=list)
    offers: list[Offer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    build_changes: list[str] = field(default_factory=list)
    diff: bytes = b""
    is_written: bool = False
