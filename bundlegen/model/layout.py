"""Where the members of the EDL's structs and unions lie, on x86-64 Linux."""

from math import prod
from typing import NamedTuple

from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Enumeration, Record, Variable
from bundlegen.model.spelling import size_of
from bundlegen.model.types import CType, Kind


class Layout(NamedTuple):
    size: int
    alignment: int
    offsets: tuple[int, ...] = ()  # of the members
    gaps: tuple[tuple[Variable, int], ...] = ()  # bytes of padding, after a member


class Layouts:
    """Knows those of the types that hold nothing from a header."""

    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self.records: dict[str, Layout] = {}
        for record in definitions.by_name.values():
            if isinstance(record, Record):
                parts = [(member, part) for member in record.members if (part := self._of(member))]
                if parts and len(parts) == len(record.members):
                    arrange = _struct if record.keyword == "struct" else _union
                    self.records[record.name] = arrange(parts)

    def of_type(self, ctype: CType) -> Layout | None:
        target = self._definitions.of(ctype)
        size = size_of(ctype)
        if not size and isinstance(target, Enumeration):
            size = enum_size(target)
        elif not size and ctype.kind is Kind.ENUM:
            size = 4
        if size:
            return Layout(size, size)
        return self.records.get(target.name or "") if target else None

    def _of(self, member: Variable) -> Layout | None:
        element = self.of_type(member.type)
        length = prod(bound.value or 0 for bound in member.dimensions)
        return Layout(element.size * length, element.alignment) if element and length else None


def enum_size(enumeration: Enumeration) -> int:
    """gcc and clang widen an enum whose values do not all fit one 32-bit type."""
    values = [item.value.value or 0 for item in enumeration.enumerators if item.value]
    lowest, highest = min([0, *values]), max([0, *values])
    return 4 if lowest >= -(2**31) and highest < (2**31 if lowest else 2**32) else 8


def _struct(parts: list[tuple[Variable, Layout]]) -> Layout:
    alignment = max(part.alignment for _, part in parts)
    following = [part.alignment for _, part in parts[1:]] + [alignment]
    size, offsets, gaps = 0, [], []
    for (member, part), boundary in zip(parts, following, strict=True):
        offsets.append(size)
        size += part.size
        if gap := -size % boundary:
            gaps.append((member, gap))
            size += gap
    return Layout(size, alignment, tuple(offsets), tuple(gaps))


def _union(parts: list[tuple[Variable, Layout]]) -> Layout:
    alignment = max(part.alignment for _, part in parts)
    size = max(part.size for _, part in parts)
    size += -size % alignment
    gaps = tuple((member, size - part.size) for member, part in parts if part.size < size)
    return Layout(size, alignment, (0,) * len(parts), gaps)
