"""What an interface uses that Intel's EDL has no way to say."""

from collections.abc import Iterable

from bundlegen.model.definitions import Definition, Definitions
from bundlegen.model.interface import (
    Content,
    Direction,
    Enumeration,
    Function,
    Record,
    Side,
    Variable,
)
from bundlegen.model.types import Constant, Extent


def is_word(constant: Constant) -> bool:
    """Whether it is one token of Intel's EDL: a name, or a number with no sign."""
    return constant.text.isidentifier() or constant.text.isdigit()


def has_plain_signature(function: Function) -> bool:
    # Only in an ocall does sgx_edger8r hand an unknown name on to the C compiler.
    takes_names = function.side is Side.UNTRUSTED
    return not any(function.result.const) and all(
        _is_plain_parameter(parameter, takes_names) for parameter in function.parameters
    )


def is_plain_definition(definition: Definition) -> bool:
    if isinstance(definition, Enumeration):
        return all(item.value is None or is_word(item.value) for item in definition.enumerators)
    return all(
        not any(member.type.const) and _has_plain_extents(member, takes_names=False)
        for member in definition.members
    )


def awkward_records(types: Iterable[Definition], definitions: Definitions) -> set[str]:
    """The records that sgx_edger8r's bridges could not assign or copy, as they are written."""
    names: set[str] = set()
    for record in types:
        if isinstance(record, Record) and any(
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
        if not isinstance(extent, Constant) or extent.value is not None:
            return True
        return takes_names and is_word(extent)

    copy = variable.copy
    known_bounds = all(bound.value is not None for bound in variable.dimensions)
    return known_bounds and (copy is None or (is_plain(copy.size) and is_plain(copy.count)))
