"""The checked body of a bundle.

Every pointer that a body may follow is a `Region`, whose size is known at run time. All other
pointers are plain values.
"""

from __future__ import annotations

from dataclasses import dataclass

from bundlegen.diagnostics.span import Span
from bundlegen.model.interface import Variable
from bundlegen.model.types import Constant, CType

# Regions


@dataclass(frozen=True, slots=True)
class Buffer:
    """A parameter that was copied."""

    name: str


@dataclass(frozen=True, slots=True)
class Array:
    place: Expression
    is_known: bool = True  # False if only the C compiler can tell that it is an array


@dataclass(frozen=True, slots=True)
class DeepMember:
    holder: Expression
    member: Variable


@dataclass(frozen=True, slots=True)
class Address:
    """`&place`. If that is an element, the region runs to the end of its array."""

    place: Expression


@dataclass(frozen=True, slots=True)
class String:
    content: bytes


Region = Buffer | Array | DeepMember | Address | String

# Expressions


@dataclass(frozen=True, slots=True)
class Text:
    """A literal or a name, valid as C."""

    text: str


@dataclass(frozen=True, slots=True)
class Operator:
    """One of C's operators that assign nothing, `?:` included."""

    symbol: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Cast:
    type: CType
    operand: Expression


@dataclass(frozen=True, slots=True)
class SizeOf:
    operand: Expression


@dataclass(frozen=True, slots=True)
class NoArray:
    """A place of unknown type whose value may be kept as a pointer."""

    place: Expression


@dataclass(frozen=True, slots=True)
class Element:
    region: Buffer | Array | DeepMember
    index: Expression


@dataclass(frozen=True, slots=True)
class Member:
    holder: Expression
    name: str


@dataclass(frozen=True, slots=True)
class Call:
    function: str
    arguments: tuple[Expression | None, ...]  # None is NULL for a copied parameter


@dataclass(frozen=True, slots=True)
class Assignment:
    place: Expression
    symbol: str  # the operator of a compound assignment, or empty
    value: Expression
    gives_old_value: bool = False


Expression = (
    Text | Operator | Cast | SizeOf | NoArray | Element | Member | Call | Assignment | Region
)

# Statements


@dataclass(frozen=True, slots=True)
class Declaration:
    span: Span
    name: str
    type: CType
    dimensions: tuple[Constant, ...]
    value: Expression | None  # without one it is zeroed, padding and all


@dataclass(frozen=True, slots=True)
class Effect:
    span: Span
    expression: Expression


@dataclass(frozen=True, slots=True)
class Block:
    span: Span
    statements: tuple[Statement, ...]


@dataclass(frozen=True, slots=True)
class If:
    span: Span
    condition: Expression
    then: Block
    otherwise: Block | None


@dataclass(frozen=True, slots=True)
class Loop:
    span: Span
    tests_first: bool
    condition: Expression | None
    steps: tuple[Expression, ...]
    body: Block


@dataclass(frozen=True, slots=True)
class Jump:
    span: Span
    keyword: str
    value: Expression | None


Statement = Declaration | Effect | Block | If | Loop | Jump
