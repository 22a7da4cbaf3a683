"""Steps: the plain statements that a body is lowered to. Each does one thing."""

from __future__ import annotations

from dataclasses import dataclass

from bundlegen.backends.c.bundles.values import Local, Temporary, Value
from bundlegen.diagnostics import Span
from bundlegen.model.types import Constant, CType


@dataclass(frozen=True, slots=True)
class Define:
    span: Span
    variable: Local | Temporary
    type: CType | None  # None: that of the value
    value: Value


@dataclass(frozen=True, slots=True)
class DefineZeroed:
    """A local whose every byte is zero, padding included."""

    span: Span
    variable: Local
    type: CType
    dimensions: tuple[Constant, ...]


@dataclass(frozen=True, slots=True)
class DeclareLike:
    """A temporary that later steps fill. `model` gives its type, and is not evaluated."""

    span: Span
    variable: Temporary
    model: Value


@dataclass(frozen=True, slots=True)
class Assign:
    span: Span
    place: Value
    value: Value


@dataclass(frozen=True, slots=True)
class Overwrite:
    """Fills a place that C might refuse to assign to, for a const member in it."""

    span: Span
    place: Value
    value: Value


@dataclass(frozen=True, slots=True)
class Call:
    """Ends the bundle with the call's status, unless that is success."""

    span: Span
    function: str
    result: tuple[Temporary, CType] | None
    arguments: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class FailIf:
    condition: Value


@dataclass(frozen=True, slots=True)
class AssertArray:
    """Has the C compiler confirm that a place of a header's type is an array, or is none."""

    span: Span
    place: Value
    is_array: bool


@dataclass(frozen=True, slots=True)
class Block:
    steps: Steps


@dataclass(frozen=True, slots=True)
class If:
    span: Span
    condition: Value
    then: Steps
    otherwise: Steps = ()


@dataclass(frozen=True, slots=True)
class Loop:
    span: Span
    tests_first: bool
    condition: Value | None
    advance: tuple[Assign, ...]  # the third part of a `for`
    steps: Steps


@dataclass(frozen=True, slots=True)
class StopIfAsked:
    """Asks the loop guard."""


@dataclass(frozen=True, slots=True)
class Break:
    pass


@dataclass(frozen=True, slots=True)
class Continue:
    label: Label | None  # where to go, if C's own `continue` would skip some steps


@dataclass(frozen=True, slots=True)
class Label:
    number: int


@dataclass(frozen=True, slots=True)
class Succeed:
    pass


Step = (
    Define
    | DefineZeroed
    | DeclareLike
    | Assign
    | Overwrite
    | Call
    | FailIf
    | AssertArray
    | Block
    | If
    | Loop
    | StopIfAsked
    | Break
    | Continue
    | Label
    | Succeed
)
Steps = tuple[Step, ...]


@dataclass(frozen=True, slots=True)
class Body:
    buffers: tuple[str, ...]  # the parameters that were copied, in order
    has_calls: bool
    has_loops: bool
    steps: Steps
