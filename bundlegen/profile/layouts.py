"""Tells the tracer where in a call's frame its arguments and results lie, as far as the EDL shows.

The records are those of runtime/trace/digests.h, and the sizes those of x86-64 Linux.
"""

import math
import sqlite3
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Content, Direction, Enumeration, Function, Side, Variable
from bundlegen.model.types import Constant, CType, Formula, Kind, Sibling
from bundlegen.plan.frames import Role, plan_frame
from bundlegen.profile.catalogue import read_catalogue
from bundlegen.profile.declarations import Declarations, number_of

_HEAD = struct.Struct("<128s128s5I")
_FIELD = struct.Struct("<6H2I")
_IN, _OUT, _BUFFER, _STRING = 1, 2, 4, 8
_MOST_FIELDS, _MOST_FRAME_BYTES, _MOST_DIGEST_BYTES, _LONGEST_NAME = 32, 1024, 8192, 127
_MOST_NESTING = 16
_NO_INDEX = 2**32 - 1

# The EDL's own types, and those of C, POSIX and the SDK that interfaces often take from a header.
_NAMES_BY_SIZE = {
    1: "char bool _Bool int8_t uint8_t",
    2: "short int16_t uint16_t",
    4: "int float wchar_t int32_t uint32_t mode_t pid_t uid_t gid_t socklen_t clockid_t "
    "useconds_t sgx_status_t",
    8: "long double size_t ssize_t int64_t uint64_t intptr_t uintptr_t ptrdiff_t off_t off64_t "
    "time_t clock_t sgx_enclave_id_t",
}
_SCALAR_SIZES = {name: size for size, names in _NAMES_BY_SIZE.items() for name in names.split()}


class Layout(NamedTuple):
    interface: str
    function: str
    record: bytes


class _Shape(NamedTuple):
    size: int
    alignment: int


class _UnknownLayoutError(Exception):
    """Only a C compiler knows it, or it is beyond the tracer's limits."""


def layouts_of(interface: Declarations) -> Iterator[Layout]:
    definitions = Definitions(interface.types)
    ocalls = sum(f.side is Side.UNTRUSTED and number_of(f) is not None for f in interface.functions)
    for function in interface.functions:
        try:
            frame_size, fields = _Sizes(definitions).fields(function)
        except _UnknownLayoutError:
            continue
        name, number = function.name.encode(), number_of(function)
        if len(name) > _LONGEST_NAME or len(fields) > _MOST_FIELDS:
            continue
        head = _HEAD.pack(
            interface.name.encode(errors="replace")[:_LONGEST_NAME],
            name,
            ocalls,
            function.side is Side.UNTRUSTED,
            _NO_INDEX if number is None else number,
            frame_size,
            len(fields),
        )
        record = head + b"".join(fields).ljust(_MOST_FIELDS * _FIELD.size, b"\0")
        yield Layout(interface.name, function.name, record)


def drop_wrong_digests(database: sqlite3.Connection, chosen: Mapping[int, Layout]) -> None:
    """The tracer has guessed a layout for these functions. By now their interfaces are known."""
    callees = read_catalogue(database, []).callees
    wrong = [
        str(key)
        for key, layout in chosen.items()
        if not callees[key].declaration
        or (callees[key].interface, callees[key].function) != (layout.interface, layout.function)
    ]
    if wrong:
        database.execute(
            "UPDATE calls SET arguments = NULL, results = NULL "
            f"WHERE function IN ({', '.join(wrong)})"
        )


class _Sizes:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self._records: dict[str, _Shape] = {}

    def fields(self, function: Function) -> tuple[int, list[bytes]]:
        """The size of its frame, and a record for the result and for each parameter."""
        members = {}
        end = 0
        pointers = {item.name for item in function.parameters if item.isptr}
        for field in plan_frame(function, self._definitions).fields:
            shape = _Shape(8, 8) if field.name in pointers else self._shape(field.type)
            offset = _round_up(end, shape.alignment)
            end = offset + shape.size
            if field.role not in (Role.ERRNO, Role.STRING_SIZE):
                members[field.name] = offset, shape.size
        if end > _MOST_FRAME_BYTES:
            raise _UnknownLayoutError
        fields = [self._parameter(item, members) for item in function.parameters]
        if "" in members:
            fields.append(_FIELD.pack(*members[""], 0, 0, 0, 0, 0, _OUT))
        return end, fields

    def _parameter(self, parameter: Variable, members: Mapping[str, tuple[int, int]]) -> bytes:
        copy, member = parameter.copy, members[parameter.name]
        if not copy:
            return _FIELD.pack(*member, 0, 0, 0, 0, 0, _IN)
        if self._definitions.is_deep(parameter.type) or parameter.isary:
            raise _UnknownLayoutError
        flags = _BUFFER if copy.content is Content.BYTES else _BUFFER | _STRING
        flags |= _IN if Direction.IN in copy.direction else 0
        flags |= _OUT if Direction.OUT in copy.direction else 0
        extents = [extent for extent in (copy.count, copy.size) if extent]
        if any(isinstance(extent, Formula) for extent in extents):
            raise _UnknownLayoutError
        unit = _product([*parameter.dimensions, *(e for e in extents if isinstance(e, Constant))])
        if parameter.dimensions:
            unit *= self._shape(parameter.type).size
        elif not copy.size:
            if parameter.isptr:
                raise _UnknownLayoutError
            unit *= self._shape(parameter.type.pointee()).size
        factors = [members[extent.name] for extent in extents if isinstance(extent, Sibling)]
        if not 0 < unit <= _MOST_DIGEST_BYTES or any(size > 8 for _, size in factors):
            raise _UnknownLayoutError
        first, second, *_ = *factors, (0, 0), (0, 0)
        return _FIELD.pack(*member, *first, *second, unit, flags)

    def _shape(self, ctype: CType, depth: int = 0) -> _Shape:
        definition = self._definitions.of(ctype)
        if ctype.pointers:
            return _Shape(8, 8)
        if ctype.kind is Kind.ENUM or isinstance(definition, Enumeration):
            return _Shape(4, 4)
        if definition is None:
            size = _scalar_size(ctype)
            return _Shape(size, size)
        if depth > _MOST_NESTING:
            raise _UnknownLayoutError
        if definition.name not in self._records:
            end, alignment = 0, 1
            for member in definition.members:
                shape = self._shape(member.type, depth + 1)
                start = _round_up(end, shape.alignment) if definition.keyword == "struct" else 0
                end = max(end, start + shape.size * _product(member.dimensions))
                alignment = max(alignment, shape.alignment)
            self._records[definition.name] = _Shape(_round_up(end, alignment), alignment)
        return self._records[definition.name]


def _scalar_size(ctype: CType) -> int:
    """A long double has padding, which would make equal values differ."""
    words = [word for word in ctype.base.split() if word not in ("signed", "unsigned")] or ["int"]
    if ctype.base == "long double" or words[0] not in _SCALAR_SIZES:
        raise _UnknownLayoutError
    return _SCALAR_SIZES[words[0]]


def _product(constants: Sequence[Constant]) -> int:
    values = [constant.value for constant in constants if constant.value is not None]
    if len(values) < len(constants):
        raise _UnknownLayoutError
    return math.prod(values)


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment
