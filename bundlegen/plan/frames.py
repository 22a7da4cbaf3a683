"""A function's frame and its buffers: the one marshalling plan that every path uses.

Sizes are written with `sizeof`, since only the C compiler knows the types of headers.
"""

from collections.abc import Iterable
from typing import NamedTuple

from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Content, Direction, Function, Side, Special, Variable
from bundlegen.model.types import CType, Extent, Kind, Sibling


class Buffer(NamedTuple):
    """The arguments of bundlegen_buffer_describe."""

    name: str
    flags: str
    items: str
    size: str
    element: str  # the length must be a multiple of this
    record: str  # the deep struct that it points to, or empty
    target_size: str  # of what it points to, where that is sure to have a size


class Trim(NamedTuple):
    buffer: int
    guard: str  # a pointer that must not be NULL, or empty
    length: str
    unit: str


class Field(NamedTuple):
    name: str
    target_size: str
    flags: str


def is_array(parameter: Variable) -> bool:
    return bool(parameter.dimensions or parameter.isary)


def may_be_extended(ctype: CType) -> bool:
    """Whether it could be a long double, whose padding must not leave the enclave."""
    return not ctype.pointers and (ctype.base == "long double" or ctype.kind is Kind.FOREIGN)


def declaration(variable: Variable) -> str:
    return variable.type.declare(variable.name + _bounds(variable))


def _bounds(variable: Variable, start: int = 0) -> str:
    return "".join(f"[{bound.text}]" for bound in variable.dimensions[start:])


def _is_measured(function: Function, parameter: Variable) -> bool:
    """Whether the frame has a member for the string's size."""
    is_string = parameter.copy is not None and parameter.copy.content is not Content.BYTES
    return is_string and function.side is Side.TRUSTED


def members(function: Function) -> list[str]:
    found = [] if function.result.is_void else [function.result.declare("retval")]
    if function.propagate_errno:
        found.append("int bundlegen_errno")
    for parameter in function.parameters:
        name = parameter.name
        plain = parameter.type.qualified(False).declare(name)
        found.append(f"void *{name}" if is_array(parameter) else plain)
        if _is_measured(function, parameter):
            found.append(f"size_t bundlegen_size_{name}")
    return found


def may_be_const(function: Function, ctype: CType) -> bool:
    """Whether C might refuse to assign a value of this type, for a const in it."""
    is_unknown = ctype.kind not in (Kind.INTEGER, Kind.FLOATING, Kind.ENUM) and not ctype.pointers
    return is_unknown and (function.has_awkward_record or function.marked)


def assign(function: Function, ctype: CType, place: str, value: str) -> str:
    """`value` is a variable or a member."""
    if may_be_const(function, ctype):
        return f"__builtin_memcpy((void *)(uintptr_t)&{place}, &{value}, sizeof {place});"
    return f"{place} = {value};"


def store_argument(function: Function, parameter: Variable) -> str:
    if is_array(parameter):
        return f"ms.{parameter.name} = (void *)(uintptr_t){parameter.name};"
    return assign(function, parameter.type, f"ms.{parameter.name}", parameter.name)


def store_arguments(function: Function) -> list[str]:
    steps = []
    for parameter in function.parameters:
        steps.append(store_argument(function, parameter))
        is_value = function.side is Side.UNTRUSTED and not parameter.is_pointer
        if is_value and may_be_extended(parameter.type):
            steps.append(f"BUNDLEGEN_CLEAR_PADDING(ms.{parameter.name});")
        if parameter.copy and _is_measured(function, parameter):
            name = parameter.name
            size = f"__builtin_strlen((const char *){name}) + 1"
            if parameter.copy.content is Content.WSTRING:
                size = f"(wcslen({name}) + 1) * sizeof(wchar_t)"
            steps.append(f"ms.bundlegen_size_{name} = {name} ? {size} : 0;")
    return steps


def _extent(extent: Extent | None, default: str) -> str:
    if isinstance(extent, Sibling):
        return f"(size_t)ms->{extent.name}"
    return extent.text if extent else default


def _flags(variable: Variable) -> list[str]:
    copy = variable.copy
    assert copy
    words = [word for word in ("IN", "OUT") if Direction[word] in copy.direction]
    words += ["STRING"] * (copy.content is not Content.BYTES) + ["WITH_LENGTH"] * bool(copy.length)
    return [f"BUNDLEGEN_{word}" for word in words]


def _buffer(variable: Variable, string_size: str, record: str) -> Buffer:
    copy, ctype, name = variable.copy, variable.type, variable.name
    assert copy
    flags, target = " | ".join(_flags(variable)), f"sizeof *ms->{name}"
    if copy.content is not Content.BYTES:
        return Buffer(name, flags, "1", string_size, target, "", target)
    if is_array(variable):
        size = f"sizeof({ctype.declare(_bounds(variable, 1))})"
        count = variable.dimensions[0].text if variable.dimensions else "1"
        return Buffer(name, flags, count, size, "1", record, size)
    count = _extent(copy.count, "1")
    if copy.size is None:
        return Buffer(name, flags, count, target, "1", record, target)
    # Like Intel's bridges: such a type may be incomplete, or have a variable part.
    is_open = ctype.kind in (Kind.VOID, Kind.FOREIGN, Kind.STRUCT) and not record
    is_loose = variable.isptr or (ctype.pointers == 1 and is_open)
    element = "1" if is_loose else target
    return Buffer(name, flags, count, _extent(copy.size, ""), element, record, element)


def _deep_record(parameter: Variable, definitions: Definitions) -> str:
    record = definitions.record(parameter.type)
    depth = parameter.type.pointers + bool(parameter.dimensions)
    return record.name if record and record.is_deep and depth == 1 else ""


def buffers(function: Function, definitions: Definitions) -> list[Buffer]:
    return [
        _buffer(
            parameter,
            f"ms->bundlegen_size_{parameter.name}" if _is_measured(function, parameter) else "0",
            _deep_record(parameter, definitions),
        )
        for parameter in function.parameters
        if parameter.copy
    ]


def member_buffers(variables: Iterable[Variable]) -> list[Buffer]:
    return [_buffer(member, "0", "") for member in variables if member.copy]


def trims(function: Function, described: list[Buffer]) -> list[Trim]:
    found = []
    copied = (parameter for parameter in function.parameters if parameter.copy)
    for index, (parameter, buffer) in enumerate(zip(copied, described, strict=True)):
        copy = parameter.copy
        assert copy
        unit = "1" if (copy.size and not copy.count) or parameter.isary else buffer.size
        if copy.length is Special.RETURN:
            found.append(Trim(index, "", "ms->retval", unit))
        elif isinstance(copy.length, Sibling):
            pointer = f"ms->{copy.length.name}"
            found.append(Trim(index, pointer, f"*{pointer}", unit))
    return found


def fields(function: Function, described: list[Buffer]) -> list[Field]:
    """Of the parameters."""
    by_name = {buffer.name: buffer for buffer in described}
    found = []
    for parameter in function.parameters:
        buffer = by_name.get(parameter.name)
        flags = ["BUNDLEGEN_POINTER"] * parameter.is_pointer
        if buffer:
            flags += _flags(parameter) + ["BUNDLEGEN_DEEP"] * bool(buffer.record)
        size = buffer.target_size if buffer else "0"
        size = size.replace("ms->", f"((struct bundlegen_frame_{function.name} *)0)->")
        found.append(Field(parameter.name, size, " | ".join(flags) or "0"))
    return found
