"""The EDL's structs, unions and enums, as the template prints them."""

from collections.abc import Iterator
from typing import NamedTuple

from bundlegen.backends.rust.spelling import Speller, identifier, type_name
from bundlegen.model.interface import Enumeration, Record
from bundlegen.model.layout import Layout, Layouts, enum_size
from bundlegen.model.types import CType, Kind


class RustRecord(NamedTuple):
    keyword: str
    name: str
    members: list[tuple[str, str]]  # names and types
    layout: Layout | None  # None if a header decides it


class RustEnumeration(NamedTuple):
    """Constants of an integer type. A Rust enum could not hold all that the other side may send."""

    name: str | None
    integer: str
    values: list[tuple[str, str]]
    from_headers: list[tuple[str, str]]  # the exact value of each that may not fit the type


def records(speller: Speller) -> Iterator[RustRecord]:
    layouts = Layouts(speller.definitions).records
    for name, record in speller.definitions.by_name.items():
        if isinstance(record, Record) and not speller.is_missing(CType(name, Kind.FOREIGN)):
            members = [
                (
                    identifier(member.name),
                    speller.array(member.type, member.dimensions, member.span),
                )
                for member in record.members
            ]
            yield RustRecord(record.keyword, type_name(name), members, layouts.get(name))


def enumeration(definition: Enumeration, speller: Speller) -> RustEnumeration:
    written = [item.value.value for item in definition.enumerators if item.value]
    is_signed = any(value is None or value < 0 for value in written)
    integer = f"{'i' if is_signed else 'u'}{8 * enum_size(definition)}"
    values, from_headers, following = [], [], "0"
    for item in definition.enumerators:
        name = identifier(item.name)
        value = speller.constant(item.value, integer, item.span) if item.value else following
        values.append((name, value))
        if item.value and item.value.value is None:
            from_headers.append((name, speller.constant(item.value, "i128", item.span)))
        following = str(int(value) + 1) if value.lstrip("-").isdigit() else f"{name} + 1"
    return RustEnumeration(
        definition.name and type_name(definition.name), integer, values, from_headers
    )
