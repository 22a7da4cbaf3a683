"""Values: what is left of expressions once their calls, assignments and checks have become steps.

Computing a value changes nothing and cannot fail, so C may order its operands as it likes.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

from bundlegen.model.types import CType


@dataclass(frozen=True, slots=True)
class Literal:
    text: str
    integer: int | None = None


@dataclass(frozen=True, slots=True)
class String:
    content: bytes


@dataclass(frozen=True, slots=True)
class Local:
    """A parameter or a local variable of the bundle."""

    name: str


@dataclass(frozen=True, slots=True)
class External:
    """Any other name. It may be a macro, or a variable that a call changes."""

    name: str


@dataclass(frozen=True, slots=True)
class Temporary:
    purpose: str  # a word for the reader
    number: int


@dataclass(frozen=True, slots=True)
class Room:
    """The size in bytes of a parameter that was copied."""

    parameter: str


@dataclass(frozen=True, slots=True)
class Result:
    """The place for the bundle's result."""


@dataclass(frozen=True, slots=True)
class Operator:
    """One of C's operators, with C's meaning."""

    symbol: str
    operands: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Arithmetic:
    """A binary operator that wraps where C's would be undefined."""

    left: Value
    symbol: str
    right: Value


class Helper(Enum):
    """What the runtime computes. bundle/bundle.h describes each, and port/port.h the mask."""

    NEGATE = auto()
    PROMOTE = auto()
    TO_SIZE = auto()
    WIDTH = auto()
    DIVIDES_BY_ZERO = auto()
    MEMBER_ROOM = auto()
    SLICE = auto()
    MASK = auto()


@dataclass(frozen=True, slots=True)
class Apply:
    helper: Helper
    operands: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Cast:
    type: CType
    operand: Value


@dataclass(frozen=True, slots=True)
class SizeOf:
    operand: Value


@dataclass(frozen=True, slots=True)
class AnyOfType:
    """Stands for a call where only its type matters."""

    type: CType


@dataclass(frozen=True, slots=True)
class Element:
    array: Value
    index: Value


@dataclass(frozen=True, slots=True)
class Member:
    holder: Value
    name: str


Atom = Literal | Local | Temporary  # may be written twice at no cost
Value = (
    Atom
    | String
    | External
    | Room
    | Result
    | Operator
    | Arithmetic
    | Apply
    | Cast
    | SizeOf
    | AnyOfType
    | Element
    | Member
)

ZERO = Literal("0", 0)
ONE = Literal("1", 1)
NULL = Literal("NULL")
