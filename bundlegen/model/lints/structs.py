"""Lints on the structs and unions that cross. Each fault is reported once, at its definition."""

from collections.abc import Iterator
from typing import NamedTuple

from bundlegen.diagnostics import Code, Diagnostic, Note, Span, warning
from bundlegen.diagnostics.wording import counted
from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Direction, Interface, Record, Side
from bundlegen.model.layout import Layout, Layouts
from bundlegen.model.types import CType


class _Use(NamedTuple):
    type: CType
    span: Span
    leaves: bool  # the enclave


def check_structs(interface: Interface) -> Iterator[Diagnostic]:
    definitions = Definitions(interface.types)
    if not definitions.by_name:
        return
    uses = list(_uses(interface))
    for record, use, is_nested in _reached(uses, definitions):
        yield from _uncopied_pointers(record, use, is_nested)
    layouts = Layouts(definitions).records
    for record, use, _ in _reached([use for use in uses if use.leaves], definitions):
        if (layout := layouts.get(record.name)) and layout.gaps:
            yield _padding(record, layout, use)


def _uses(interface: Interface) -> Iterator[_Use]:
    for function in interface.functions:
        is_ecall = function.side is Side.TRUSTED
        if not function.result.pointers:
            yield _Use(function.result, function.span, is_ecall)
        for parameter in function.parameters:
            if not parameter.is_pointer:
                yield _Use(parameter.type, parameter.span, not is_ecall)
            elif parameter.copy and parameter.type.pointers < 2:
                outward = Direction.OUT if is_ecall else Direction.IN
                yield _Use(parameter.type, parameter.span, outward in parameter.copy.direction)


def _reached(uses: list[_Use], definitions: Definitions) -> Iterator[tuple[Record, _Use, bool]]:
    """Each record whose bytes cross, with its first use, and whether it is ever inside another."""
    first: dict[str, tuple[Record, _Use]] = {}
    nested: set[str] = set()
    for use in uses:
        pending = [definitions.record(use.type)]
        while pending:
            record = pending.pop()
            if record is None or record.name in first:
                continue
            first[record.name] = record, use
            for member in record.members:
                crosses = member.type.pointers == (1 if member.copy else 0)
                if crosses and (inner := definitions.record(member.type)):
                    nested.add(inner.name)
                    pending.append(inner)
    return ((record, use, name in nested) for name, (record, use) in first.items())


def _uncopied_pointers(record: Record, use: _Use, is_nested: bool) -> Iterator[Diagnostic]:
    for member in record.members:
        if not member.type.pointers or (member.copy and not is_nested):
            continue
        advice = "give the member `[size=...]` or `[count=...]`, and pass the struct by pointer"
        if is_nested or record.keyword == "union":
            advice = "only pointers of the outermost struct can be copied; move the member there"
        yield warning(
            Code.SHALLOW_STRUCT,
            f"`{record.keyword} {record.name}` crosses without what `{member.name}` points to",
            member.span,
            "crosses as a bare address",
            advice,
            (Note(use.span, "crosses here"),),
        )


def _padding(record: Record, layout: Layout, use: _Use) -> Diagnostic:
    gaps = (Note(m.span, f"{counted(n, 'unused byte')} after this") for m, n in layout.gaps[:4])
    return warning(
        Code.PADDED_STRUCT,
        f"`{record.keyword} {record.name}` leaves the enclave with its padding",
        record.span,
        "padding may hold old secrets",
        "fill the gaps with members that you set, or clear each value with `memset` first",
        (*gaps, Note(use.span, "leaves the enclave here")),
    )
