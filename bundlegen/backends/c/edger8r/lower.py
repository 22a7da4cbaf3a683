"""The interface as one flat EDL file that Intel's sgx_edger8r accepts.

Ids are always the same. Where Intel's EDL cannot say something, the text comes as near as it can,
and limits.py says so: the bridge, or the headers, must then be our own.
"""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

from bundlegen.edl.printer import print_interface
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
from bundlegen.model.types import Constant, CType, Extent


def render_edl(interface: Interface, values: Mapping[str, int] = MappingProxyType({})) -> str:
    """`values` has, by their text, constants that only a C compiler could work out."""
    remarks = (f"Left out: bundle {bundle.name}" for bundle in interface.bundles)
    return print_interface(_Lowering(values).interface(interface), remarks)


def _plain_type(ctype: CType, const: bool = False) -> CType:
    """Intel's EDL has no `signed char`, and `const` only on the base of a pointer parameter."""
    base = "int8_t" if ctype.base == "signed char" else ctype.base
    return CType(base, ctype.kind, (const, *(False for _ in range(ctype.pointers))))


def _literal(value: int) -> Constant:
    return Constant(str(value), value)


class _Lowering:
    def __init__(self, values: Mapping[str, int]) -> None:
        self._values = values

    def interface(self, interface: Interface) -> Interface:
        types = (
            self._record(item) if isinstance(item, Record) else self._enumeration(item)
            for item in interface.types
        )
        return replace(
            interface,
            types=tuple(types),
            ecalls=tuple(map(self._function, interface.ecalls)),
            ocalls=tuple(map(self._function, interface.ocalls)),
            bundles=(),
            options=(),
        )

    def _value(self, constant: Constant) -> int | None:
        return self._values.get(constant.text) if constant.value is None else constant.value

    def _number(self, constant: Constant) -> Constant:
        value = self._value(constant)
        return _literal(1 if value is None else value)

    # Types

    def _record(self, record: Record) -> Record:
        members = (
            replace(self._sized(member, takes_names=False), type=_plain_type(member.type))
            for member in record.members
        )
        return replace(record, members=tuple(members))

    def _enumeration(self, enumeration: Enumeration) -> Enumeration:
        items = []
        value: int | None = -1
        is_shifted = False  # the last value was written as another, so C cannot count on from it
        for item in enumeration.enumerators:
            following = None if value is None else value + 1
            value = self._value(item.value) if item.value else following
            if item.value and item.value.is_word:
                items.append(item)
                is_shifted = value is not None and value < 0
            elif value is not None and (item.value or is_shifted):
                # There is no minus sign, so a negative value keeps only its bits.
                items.append(replace(item, value=_literal(value % 2**32 if value < 0 else value)))
                is_shifted = value < 0
            else:
                items.append(replace(item, value=None))
        return replace(enumeration, enumerators=tuple(items))

    # Functions

    def _function(self, function: Function) -> Function:
        is_ocall = function.side is Side.UNTRUSTED
        return replace(
            function,
            result=_plain_type(function.result),
            parameters=tuple(self._parameter(item, is_ocall) for item in function.parameters),
            marked=False,
            direct=False,
            deferred=False,
            spins=False,
            memoize=None,
            invalidates=(),
            lazy=False,
            prefetches=(),
        )

    def _parameter(self, parameter: Variable, takes_names: bool) -> Variable:
        parameter = self._sized(parameter, takes_names)
        ctype, copy, bounds = parameter.type, parameter.copy, parameter.dimensions
        if copy and copy.content is not Content.BYTES and ctype.base == "signed char":
            ctype = replace(ctype, base="char")
        if ctype.const == (True,) and len(bounds) == 1:
            # Only a pointer can be const, and to C this parameter is one.
            copy = copy and replace(copy, count=bounds[0])
            ctype, bounds = ctype.pointer(), ()
        const = ctype.const[0] and ctype.pointers > 0
        if copy and Direction.OUT in copy.direction:
            const = False  # sgx_edger8r takes `const char **` for a pointer to const
        return replace(parameter, type=_plain_type(ctype, const), copy=copy, dimensions=bounds)

    def _sized(self, variable: Variable, takes_names: bool) -> Variable:
        """With bounds and sizes that sgx_edger8r can read, and without `length=`."""

        def plain(extent: Extent | None) -> Extent | None:
            if not isinstance(extent, Constant) or (takes_names and extent.is_word):
                return extent
            return self._number(extent)

        copy = variable.copy
        if copy:
            copy = replace(copy, size=plain(copy.size), count=plain(copy.count), length=None)
        bounds = tuple(map(self._number, variable.dimensions))
        return replace(variable, copy=copy, dimensions=bounds)
