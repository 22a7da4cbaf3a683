"""What an interface uses that Intel's EDL has no way to say."""

from collections.abc import Iterable

from bundlegen.model.definitions import Definition, Definitions
from bundlegen.model.interface import (
    Content,
    Direction,
    Enumeration,
    Function,
    Interface,
    Record,
    Side,
    Variable,
)
from bundlegen.model.types import Constant, Extent, Formula, Kind, sibling_names


def plain_functions(interface: Interface) -> set[str]:
    """Those whose ordinary bridges sgx_edger8r can write, prototypes and all."""
    definitions = Definitions(interface.types)
    awkward = _awkward_records(interface.types, definitions)

    def passes_awkward_record(function: Function) -> bool:
        used = (function.result, *(parameter.type for parameter in function.parameters))
        return any(record and record.name in awkward for record in map(definitions.record, used))

    return {
        function.name
        for function in interface.functions
        if _has_plain_signature(function) and not passes_awkward_record(function)
    }


def has_plain_types(interface: Interface) -> bool:
    """Whether the structs, unions and enums in sgx_edger8r's headers would be the user's."""
    return all(map(_is_plain_definition, interface.types))


def _has_plain_signature(function: Function) -> bool:
    # Only in an ocall does sgx_edger8r hand an unknown name on to the C compiler.
    takes_names = function.side is Side.UNTRUSTED
    if _has_floating_size(function.parameters):
        return False
    if function.side is Side.TRUSTED and _hides_string_length(function):
        return False
    return not any(function.result.const) and all(
        _is_plain_parameter(parameter, takes_names) for parameter in function.parameters
    )


def _has_floating_size(variables: tuple[Variable, ...]) -> bool:
    """Intel's bridges multiply before they round, so a mark would change the size."""
    copies = [variable.copy for variable in variables if variable.copy]
    sizes = {name for copy in copies for name in sibling_names(copy.size, copy.count)}
    return any(item.type.kind is Kind.FLOATING and item.name in sizes for item in variables)


def _hides_string_length(ecall: Function) -> bool:
    """Its argument block keeps the length of a string `s` under the name `s_len`."""
    strings = (p for p in ecall.parameters if p.copy and p.copy.content is not Content.BYTES)
    return not {f"{p.name}_len" for p in strings}.isdisjoint(p.name for p in ecall.parameters)


def _is_plain_definition(definition: Definition) -> bool:
    if isinstance(definition, Enumeration):
        return all(item.value is None or item.value.is_word for item in definition.enumerators)
    return all(
        not any(member.type.const) and _has_plain_extents(member, takes_names=False)
        for member in definition.members
    )


def _awkward_records(types: Iterable[Definition], definitions: Definitions) -> set[str]:
    """The records that sgx_edger8r's bridges could not assign or copy, as they are written."""
    names: set[str] = set()
    for record in types:
        if not isinstance(record, Record):
            continue
        if _has_floating_size(record.members) or any(
            member.type.const[-1]
            or (member.copy and (any(member.type.const) or not _has_plain_extents(member, False)))
            or ((inner := definitions.record(member.type)) and inner.name in names)
            for member in record.members
        ):
            names.add(record.name)
    return names


def _is_plain_parameter(parameter: Variable, takes_names: bool) -> bool:
    const, copy = parameter.type.const, parameter.copy
    if parameter.dimensions or parameter.isary:
        qualified = any(const[1:]) or (const[0] and not parameter.type.pointers)
    else:
        qualified = any(const[1:-1])  # the outermost const is no part of a function's type
    if copy and (
        copy.length
        or (copy.content is Content.STRING and parameter.type.base == "signed char")
        or (Direction.OUT in copy.direction and const[0] and parameter.type.pointers)
    ):
        return False
    return not qualified and _has_plain_extents(parameter, takes_names)


def _has_plain_extents(variable: Variable, takes_names: bool) -> bool:
    def is_plain(extent: Extent | None) -> bool:
        if isinstance(extent, Formula):
            return False
        if not isinstance(extent, Constant) or extent.value is not None:
            return True
        return takes_names and extent.is_word

    copy = variable.copy
    known_bounds = all(bound.value is not None for bound in variable.dimensions)
    return known_bounds and (copy is None or (is_plain(copy.size) and is_plain(copy.count)))
