"""The hash by which the two sides tell that they were generated from one interface."""

import hashlib
import json

from bundlegen.model.interface import (
    Copy,
    Enumeration,
    Function,
    Interface,
    Record,
    Special,
    Variable,
)
from bundlegen.model.types import Constant, Extent, Formula, Sibling, extent_text


def interface_hash(interface: Interface) -> int:
    """64 bits. Of all that the sides must agree on, and of nothing that only moves text about.

    Each fact is spelt out as JSON, since Python's own spelling of a value changes with its version.
    """
    facts = [list(map(_type, interface.types)), list(map(_function, interface.functions))]
    return int.from_bytes(hashlib.sha256(json.dumps(facts).encode()).digest()[:8], "big")


def _type(definition: Record | Enumeration) -> object:
    if isinstance(definition, Record):
        return definition.keyword, definition.name, list(map(_variable, definition.members))
    values = [(item.name, _operand(item.value)) for item in definition.enumerators]
    return "enum", definition.name, values


def _function(function: Function) -> object:
    cache = function.memoize
    return (
        function.name,
        function.side.value,
        function.result.declare(),
        list(map(_variable, function.parameters)),
        function.marked,
        function.direct,
        function.deferred,
        # The host must know which caches a waiting call makes stale.
        [item.target for item in function.invalidates] if function.lazy else None,
        function.spins,
        function.propagate_errno,
        (cache.capacity, cache.policy) if cache else None,
    )


def _variable(variable: Variable) -> object:
    return (
        variable.name,
        variable.type.declare(),
        list(map(_operand, variable.dimensions)),
        variable.isptr,
        variable.isary,
        _copy(variable.copy) if variable.copy else None,
    )


def _copy(copy: Copy) -> object:
    extents = [_operand(extent) for extent in (copy.size, copy.count, copy.length)]
    return copy.direction.value, copy.content.name, extents, copy.unchecked


def _operand(operand: Extent | Special | None) -> object:
    match operand:
        case Constant():
            return operand.text, operand.value
        case Sibling() | Formula():
            return extent_text(operand)
        case Special():
            return operand.value
    return None
