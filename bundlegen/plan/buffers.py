"""Buffers: the memory behind each copied pointer."""

from dataclasses import dataclass, replace

from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Content, Direction, Function, Record, Variable
from bundlegen.model.types import Extent, Formula, Kind, Sibling
from bundlegen.plan.frames import Field, Frame, Role, is_array, is_measured_by_caller
from bundlegen.plan.sizes import (
    ONE,
    Computed,
    Size,
    SizeOfString,
    SizeOfTarget,
    SizeOfType,
    ValueOf,
)


@dataclass(frozen=True, slots=True)
class Length:
    """`length=`: how much of a buffer goes back."""

    field: Field  # the result, or an [out] pointer to the number
    unit: Size

    @property
    def is_behind_pointer(self) -> bool:
        return self.field.role is not Role.RESULT


@dataclass(frozen=True, slots=True)
class Buffer:
    name: str  # of the parameter or member that points to it
    direction: Direction
    content: Content
    count: Size
    size: Size  # its length is count times size
    element: Size  # its length must be a multiple of this
    target: Size  # the size of its type, on which the two sides must agree; ONE if it has none
    deep_struct: str | None = None  # what it holds, if that has copied pointers of its own
    length: Length | None = None


@dataclass(frozen=True, slots=True)
class DeepStruct:
    name: str
    buffers: tuple[Buffer, ...]


def plan_buffers(function: Function, frame: Frame, definitions: Definitions) -> tuple[Buffer, ...]:
    buffers = []
    for parameter in function.parameters:
        if parameter.copy:
            deep_struct = _deep_struct(parameter, definitions)
            buffer = _buffer(parameter, is_measured_by_caller(function, parameter), deep_struct)
            buffers.append(replace(buffer, length=_length(parameter, buffer, frame)))
    return tuple(buffers)


def plan_deep_struct(record: Record) -> DeepStruct:
    copied = (member for member in record.members if member.copy)
    return DeepStruct(record.name, tuple(_buffer(member) for member in copied))


def _buffer(variable: Variable, is_measured: bool = False, deep: str | None = None) -> Buffer:
    copy, name = variable.copy, variable.name
    assert copy
    count: Size = _extent(copy.count) if copy.count else ONE
    target: Size = SizeOfTarget(name)
    size: Size = target
    element: Size = ONE
    if copy.content is not Content.BYTES:
        count, size, element = ONE, SizeOfString(name, is_measured), target
    elif is_array(variable):
        count = variable.dimensions[0] if variable.dimensions else ONE
        size = target = SizeOfType(variable.type, variable.dimensions[1:])
    elif copy.size:
        size = _extent(copy.size)
        element = target = ONE if _may_have_any_size(variable, deep) else target
    return Buffer(name, copy.direction, copy.content, count, size, element, target, deep)


def _extent(extent: Extent) -> Size:
    if isinstance(extent, Formula):
        return Computed(extent.operator, _extent(extent.left), _extent(extent.right))
    return ValueOf(extent.name) if isinstance(extent, Sibling) else extent


def _may_have_any_size(variable: Variable, deep: str | None) -> bool:
    """As in Intel's bridges: such a type may be incomplete, or have a variable part."""
    is_open = variable.type.kind in (Kind.VOID, Kind.FOREIGN, Kind.STRUCT) and not deep
    return variable.isptr or (variable.type.pointers == 1 and is_open)


def _deep_struct(parameter: Variable, definitions: Definitions) -> str | None:
    record = definitions.record(parameter.type)
    depth = parameter.type.pointers + (1 if parameter.dimensions else 0)
    return record.name if record and record.is_deep and depth == 1 else None


def _length(parameter: Variable, buffer: Buffer, frame: Frame) -> Length | None:
    copy = parameter.copy
    if not (copy and copy.length):
        return None
    field = frame.argument(copy.length.name) if isinstance(copy.length, Sibling) else frame.result
    assert field
    counts_bytes = (copy.size and not copy.count) or parameter.isary
    return Length(field, ONE if counts_bytes else buffer.size)
