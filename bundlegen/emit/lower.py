"""The interface as one flat EDL file that Intel's sgx_edger8r accepts.

Ids are always the same. Where Intel's EDL cannot say something, the text comes as near as it can,
and `is_plain` or `has_plain_types` is false: the bridge, or the headers, must then be our own.
"""

from collections.abc import Iterator, Mapping
from types import MappingProxyType

from bundlegen.model.extensions import has_plain_signature, is_plain_definition, is_word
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
from bundlegen.model.types import Constant, CType, Extent, Sibling

_INDENT = "    "


def is_plain(function: Function) -> bool:
    """Whether sgx_edger8r can write this function's ordinary bridge, prototype and all."""
    return has_plain_signature(function) and not function.has_awkward_record


def has_plain_types(interface: Interface) -> bool:
    """Whether the structs, unions and enums in sgx_edger8r's headers would be the user's."""
    return all(map(is_plain_definition, interface.types))


def render_edl(interface: Interface, values: Mapping[str, int] = MappingProxyType({})) -> str:
    """`values` has, by their text, constants that only a C compiler could work out."""
    return "\n".join(_Writer(values).enclave(interface)) + "\n"


def _indented(lines: list[str]) -> list[str]:
    return [_INDENT + line if line else "" for line in lines]


def _braced(head: str, lines: list[str]) -> list[str]:
    return [f"{head} {{", *_indented(lines), "};"]


def _paragraphs(*groups: list[str]) -> list[str]:
    return [line for group in groups if group for line in ("", *group)][1:]


def _includes(paths: tuple[str, ...]) -> list[str]:
    return [f'include "{path}"' for path in paths]


def _declare(ctype: CType, name: str, const: bool = False) -> str:
    base = "int8_t" if ctype.base == "signed char" else ctype.base
    return f"{'const ' if const else ''}{base} {'*' * ctype.pointers}{name}"


class _Writer:
    def __init__(self, values: Mapping[str, int]) -> None:
        self._values = values

    def enclave(self, interface: Interface) -> list[str]:
        types = (
            self._record(item) if isinstance(item, Record) else self._enumeration(item)
            for item in interface.types
        )
        body = _paragraphs(
            _includes(interface.includes),
            *types,
            self._section("trusted", interface.trusted_includes, interface.ecalls),
            self._section("untrusted", interface.untrusted_includes, interface.ocalls),
            [f"/* Left out: bundle {bundle.name} */" for bundle in interface.bundles],
        )
        return _braced("enclave", body)

    def _section(
        self, keyword: str, includes: tuple[str, ...], functions: tuple[Function, ...]
    ) -> list[str]:
        lines = _paragraphs(_includes(includes), [self._function(item) for item in functions])
        return _braced(keyword, lines) if lines else []

    def _value(self, constant: Constant) -> int | None:
        return self._values.get(constant.text) if constant.value is None else constant.value

    def _number(self, constant: Constant) -> str:
        value = self._value(constant)
        return str(1 if value is None else value)

    # Types

    def _record(self, record: Record) -> list[str]:
        lines = []
        for member in record.members:
            words = list(self._extents(member, takes_names=False))
            if member.copy and member.copy.unchecked:
                words.append("user_check")
            declaration = _declare(member.type, member.name + self._bounds(member))
            lines.append(f"[{', '.join(words)}] {declaration};" if words else f"{declaration};")
        return _braced(f"{record.keyword} {record.name}", lines)

    def _enumeration(self, enumeration: Enumeration) -> list[str]:
        lines = []
        value: int | None = -1
        is_shifted = False  # the last value was written as another, so C cannot count on from it
        for item in enumeration.enumerators:
            following = None if value is None else value + 1
            value = self._value(item.value) if item.value else following
            if item.value and is_word(item.value):
                lines.append(f"{item.name} = {item.value.text},")
                is_shifted = value is not None and value < 0
            elif value is not None and (item.value or is_shifted):
                # There is no minus sign, so a negative value keeps only its bits.
                lines.append(f"{item.name} = {value % 2**32 if value < 0 else value},")
                is_shifted = value < 0
            else:
                lines.append(f"{item.name},")
        if lines:
            lines[-1] = lines[-1].removesuffix(",")
        return _braced(f"enum {enumeration.name or ''}".rstrip(), lines)

    # Functions

    def _function(self, function: Function) -> str:
        is_ocall = function.side is Side.UNTRUSTED
        parameters = ", ".join(self._parameter(item, is_ocall) for item in function.parameters)
        prefix = ", ".join(filter(None, [function.convention, function.dllimport * "dllimport"]))
        words = [
            prefix and f"[{prefix}]",
            function.public * "public",
            _declare(function.result, f"{function.name}({parameters or 'void'})"),
            f"allow({', '.join(function.allow)})" if function.allow else "",
            function.propagate_errno * "propagate_errno",
            function.transition_using_threads * "transition_using_threads",
        ]
        return " ".join(filter(None, words)) + ";"

    def _parameter(self, parameter: Variable, takes_names: bool) -> str:
        ctype, copy, bounds = parameter.type, parameter.copy, self._bounds(parameter)
        if not parameter.is_pointer:
            return _declare(ctype, parameter.name)
        words = [
            word.lower() for word in ("IN", "OUT") if copy and Direction[word] in copy.direction
        ]
        if copy is None or copy.unchecked:
            words.append("user_check")
        words += [word for word in ("isptr", "isary", "readonly") if getattr(parameter, word)]
        words += self._extents(parameter, takes_names)
        if copy and copy.content is not Content.BYTES:
            words.append(copy.content.name.lower())
            if ctype.base == "signed char":
                ctype = CType("char", ctype.kind, ctype.const)
        if ctype.const == (True,) and len(parameter.dimensions) == 1:
            # Only a pointer can be const, and to C this parameter is one.
            words += [f"count={self._number(parameter.dimensions[0])}"] if copy else []
            ctype, bounds = ctype.pointer(), ""
        const = ctype.const[0] and ctype.pointers > 0
        if const and copy and Direction.OUT in copy.direction:
            const = False  # sgx_edger8r takes `const char **` for a pointer to const
        return f"[{', '.join(words)}] {_declare(ctype, parameter.name + bounds, const)}"

    def _bounds(self, variable: Variable) -> str:
        return "".join(f"[{self._number(bound)}]" for bound in variable.dimensions)

    def _extents(self, variable: Variable, takes_names: bool) -> Iterator[str]:
        if copy := variable.copy:
            for word, extent in (("size", copy.size), ("count", copy.count)):
                if extent:
                    yield f"{word}={self._extent(extent, takes_names)}"

    def _extent(self, extent: Extent, takes_names: bool) -> str:
        if isinstance(extent, Sibling):
            return extent.name
        return extent.text if takes_names and is_word(extent) else self._number(extent)
