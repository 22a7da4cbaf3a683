"""What is known of an expression in a bundle, and of the names around it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from bundlegen.diagnostics import Span
from bundlegen.model import body
from bundlegen.model.constants import Enumerators
from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Function, Variable
from bundlegen.model.types import Constant, CType, Kind

INT = CType("int", Kind.INTEGER)
DOUBLE = CType("double", Kind.FLOATING)
SIZE = CType("size_t", Kind.INTEGER)
CHARACTER = CType("char", Kind.INTEGER, (True,))


class Sort(Enum):
    INTEGER = auto()
    FLOATING = auto()
    POINTER = auto()  # opaque
    AGGREGATE = auto()
    VOID = auto()
    UNKNOWN = auto()  # only the C compiler knows
    REGION = auto()


class Excused(Exception):
    """The statement depends on something that has had its error already."""


class Context(NamedTuple):
    definitions: Definitions
    enumerators: Enumerators
    callable: dict[str, Function]  # ecalls, ocalls, and the bundles checked so far
    bundle_names: set[str]
    has_no_headers: bool
    excused: Callable[[str], bool]


@dataclass(frozen=True, slots=True)
class Term:
    node: body.Expression
    span: Span
    sort: Sort
    type: CType | None = None  # of a region's elements
    dimensions: tuple[Constant, ...] = ()  # of a region's elements, if they are arrays
    is_place: bool = False
    frozen: str = ""  # why it, or a region's elements, cannot be written: the end of a sentence
    is_deep: bool = False  # a struct whose members were copied, or a region of them
    value: int | None = None  # of a literal

    @property
    def is_null(self) -> bool:
        return self.value == 0 or self.node == body.Text("NULL")


def sort_of(ctype: CType | None, definitions: Definitions) -> Sort:
    if ctype is None:
        return Sort.UNKNOWN
    if ctype.pointers:
        return Sort.POINTER
    if definitions.is_aggregate(ctype):
        return Sort.AGGREGATE
    if ctype.kind is Kind.FOREIGN:
        return Sort.INTEGER if definitions.of(ctype) else Sort.UNKNOWN
    return {Kind.VOID: Sort.VOID, Kind.FLOATING: Sort.FLOATING}.get(ctype.kind, Sort.INTEGER)


def element_of(variable: Variable) -> tuple[CType | None, tuple[Constant, ...]]:
    """What a pointer parameter or member points to."""
    if variable.isptr or variable.isary:
        return None, ()
    if variable.dimensions:
        return variable.type, variable.dimensions[1:]
    return variable.type.pointee(), ()


def describe(term: Term) -> str:
    if term.sort is Sort.REGION:
        return "a buffer"
    return f"of type `{term.type.declare()}`" if term.type else "a value"
