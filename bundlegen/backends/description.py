"""The interface as the JSON of `bundlegen describe`."""

from typing import Any

from bundlegen.model.interface import (
    Content,
    Direction,
    Enumeration,
    Function,
    Interface,
    Record,
    Side,
    Special,
    Variable,
)
from bundlegen.model.types import Constant, Extent, Formula, Sibling, extent_text

Json = dict[str, Any]


def describe(interface: Interface) -> Json:
    return {
        "name": interface.name,
        "ecalls": [_function(function) for function in interface.ecalls],
        "ocalls": [_function(function) for function in interface.ocalls],
        "bundles": [_function(function) for function in interface.bundles],
        "types": [_type(definition) for definition in interface.types],
        "options": [option.value for option in interface.options],
        "includes": interface.includes,
        "trusted_includes": interface.trusted_includes,
        "untrusted_includes": interface.untrusted_includes,
        "sources": interface.sources,
    }


def _function(function: Function) -> Json:
    row: Json = {"name": function.name}
    if function.body is None:
        row["id"] = function.id
        row["transition_using_threads"] = function.transition_using_threads
        row["bundle"] = function.marked
    else:
        row["side"] = function.side.value
        row["calls"] = function.callees
    row["direct"] = function.direct
    cache = function.memoize
    row["memoize"] = cache and {"capacity": cache.capacity, "policy": cache.policy}
    row["invalidates"] = list(dict.fromkeys(item.target for item in function.invalidates))
    if function.side is Side.TRUSTED:
        row["public"] = function.public
        row["lazy"] = function.lazy
        row["prefetches"] = list(dict.fromkeys(item.target for item in function.prefetches))
    else:
        row["defer"] = function.deferred
        row["spin"] = function.spins
        row["allow"] = function.allow
        row["propagate_errno"] = function.propagate_errno
    row["result"] = function.result.declare()
    row["parameters"] = [_variable(parameter) for parameter in function.parameters]
    row["file"], row["line"], row["column"] = function.span[:3]
    return row


def _variable(variable: Variable) -> Json:
    row: Json = {"name": variable.name, "type": variable.type.declare()}
    if variable.dimensions:
        row["dimensions"] = [_operand(length) for length in variable.dimensions]
    if copy := variable.copy:
        row["copy"] = {
            "in": Direction.IN in copy.direction,
            "out": Direction.OUT in copy.direction,
            "string": copy.content is Content.STRING,
            "wstring": copy.content is Content.WSTRING,
            "size": _operand(copy.size),
            "count": _operand(copy.count),
            "length": _operand(copy.length),
        }
    return row


def _type(definition: Record | Enumeration) -> Json:
    if isinstance(definition, Record):
        members = [_variable(member) for member in definition.members]
        return {"kind": definition.keyword, "name": definition.name, "members": members}
    members = [{"name": e.name, "value": _operand(e.value)} for e in definition.enumerators]
    return {"kind": "enum", "name": definition.name, "members": members}


def _operand(operand: Extent | Special | None) -> int | str | None:
    if isinstance(operand, Constant):
        return operand.text if operand.value is None else operand.value
    if isinstance(operand, Sibling | Formula):
        return extent_text(operand)
    return operand.value if operand else None
