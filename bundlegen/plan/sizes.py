"""Sizes and counts. They are symbolic, since only a C compiler knows the types of headers."""

from dataclasses import dataclass

from bundlegen.model.types import Constant, CType


@dataclass(frozen=True, slots=True)
class ValueOf:
    """The value of a parameter, or of a member of the same struct."""

    name: str


@dataclass(frozen=True, slots=True)
class SizeOfTarget:
    """The size of one of the things that a pointer points to."""

    name: str


@dataclass(frozen=True, slots=True)
class SizeOfType:
    type: CType
    dimensions: tuple[Constant, ...] = ()


@dataclass(frozen=True, slots=True)
class SizeOfString:
    """In bytes, with the terminator."""

    name: str
    is_in_frame: bool  # otherwise the runtime measures it


@dataclass(frozen=True, slots=True)
class Computed:
    """If an operand or the result is negative or too large, it is a size that no buffer has."""

    operator: str  # one of + - * /
    left: "Size"
    right: "Size"


Size = Constant | ValueOf | SizeOfTarget | SizeOfType | SizeOfString | Computed

ONE = Constant("1", 1)
