"""The model as EDL. Loading what is printed gives the same model."""

from collections.abc import Iterable, Iterator

from bundlegen.edl.statements import INDENT, declarator, indented, print_block
from bundlegen.model.interface import (
    Content,
    Copy,
    Direction,
    Enumeration,
    Function,
    Interface,
    Invalidation,
    Memoize,
    Prefetch,
    Record,
    Special,
    Variable,
)
from bundlegen.model.types import Extent, extent_text

_WIDTH = 96  # of a bundle's first line, which is indented once more in its file
_DIRECTIONS = {"in": Direction.IN, "out": Direction.OUT}


# Functions


def print_declaration(function: Function) -> str:
    """An ecall or an ocall, on one line."""
    attributes = [*mark_attributes(function), *conventions(function)]
    parameters = ", ".join(map(print_parameter, function.parameters)) or "void"
    words = ["public"] if function.public else []
    words.append(function.result.declare(f"{function.name}({parameters})"))
    if function.allow:
        words.append(f"allow({', '.join(function.allow)})")
    if function.propagate_errno:
        words.append("propagate_errno")
    if function.transition_using_threads:
        words.append("transition_using_threads")
    return f"{_bracketed(attributes)}{' '.join(words)};"


def print_bundle(function: Function) -> str:
    """Without its comment, and without a line end after it."""
    assert function.body
    head = f"bundle {function.result.declare(function.name)}("
    parameters = [print_parameter(parameter) for parameter in function.parameters] or ["void"]
    lines = [f"{head}{', '.join(parameters)}) {{"]
    if len(lines[0]) > _WIDTH:
        listed = [f"{parameter}," for parameter in parameters[:-1]] + [f"{parameters[-1]}) {{"]
        lines = [head, *(2 * INDENT + line for line in listed)]
    return "\n".join([*lines, *print_block(function.body), "};"])


def print_parameter(parameter: Variable) -> str:
    copy = parameter.copy
    words = [word for word, way in _DIRECTIONS.items() if copy and way in copy.direction]
    if parameter.is_user_check:
        words.append("user_check")
    flags = {"isptr": parameter.isptr, "isary": parameter.isary, "readonly": parameter.readonly}
    words += [word for word, is_set in flags.items() if is_set]
    if copy:
        words += _extents(copy)
        if copy.content is not Content.BYTES:
            words.append(copy.content.name.lower())
    return _bracketed(words) + declarator(parameter.type, parameter.name, parameter.dimensions)


def mark_attributes(function: Function) -> list[str]:
    """The fewest attributes that say how it is marked."""
    words = ["bundle(direct)"] if function.direct else []
    if function.deferred:
        words = ["bundle(defer)"]
    if function.lazy:
        words.append("lazy")
    if function.memoize:
        words.append(_memoize(function.memoize))
    if function.invalidates:
        words.append(f"invalidates({', '.join(map(print_invalidation, function.invalidates))})")
    if function.prefetches:
        words.append(f"prefetches({', '.join(map(print_prefetch, function.prefetches))})")
    return ["bundle"] if function.marked and not words else words


def conventions(function: Function) -> list[str]:
    words = [function.convention] if function.convention else []
    return [*words, "dllimport"] if function.dllimport else words


def _memoize(cache: Memoize) -> str:
    default, settings = Memoize(), []
    if cache.capacity != default.capacity:
        settings.append(f"capacity={cache.capacity}")
    if cache.policy != default.policy:
        settings.append(f"policy={cache.policy}")
    return f"memoize({', '.join(settings)})" if settings else "memoize"


def print_invalidation(item: Invalidation) -> str:
    if item.key is not None:
        return f"{item.target}({', '.join(map(_operand, item.key))})"
    return item.target if item.result is None else f"{item.target} == {_operand(item.result)}"


def print_prefetch(item: Prefetch) -> str:
    return f"{item.target}({', '.join(map(_operand, item.arguments))})"


def _extents(copy: Copy) -> Iterator[str]:
    extents = {"size": copy.size, "count": copy.count, "length": copy.length}
    return (f"{word}={_operand(extent)}" for word, extent in extents.items() if extent)


def _operand(operand: Extent | Special) -> str:
    return operand.value if isinstance(operand, Special) else extent_text(operand)


def _bracketed(attributes: list[str]) -> str:
    return f"[{', '.join(attributes)}] " if attributes else ""


# Whole files


def print_interface(interface: Interface, remarks: Iterable[str] = ()) -> str:
    """One file, with marks on the declarations. Each of `remarks` becomes a comment at its end.

    Only an import can say `spin`, so the ocalls that spin are imported, and get the last ids.
    """
    spinning = ", ".join(ocall.name for ocall in interface.ocalls if ocall.spins)
    ocalls = tuple(ocall for ocall in interface.ocalls if not ocall.spins)
    types = (
        _record(item) if isinstance(item, Record) else _enumeration(item)
        for item in interface.types
    )
    lines = _paragraphs(
        [f"option {option.value};" for option in interface.options],
        _includes(interface.includes),
        [f'[spin] from "sgx_tstdc.edl" import {spinning};'] if spinning else [],
        *types,
        _section("trusted", interface.trusted_includes, interface.ecalls),
        _section("untrusted", interface.untrusted_includes, ocalls),
        *(print_bundle(bundle).split("\n") for bundle in interface.bundles),
        [f"/* {remark} */" for remark in remarks],
    )
    return "\n".join(_braced("enclave", lines)) + "\n"


def _section(keyword: str, includes: tuple[str, ...], functions: tuple[Function, ...]) -> list[str]:
    lines = _paragraphs(_includes(includes), [print_declaration(item) for item in functions])
    return _braced(keyword, lines) if lines else []


def _record(record: Record) -> list[str]:
    return _braced(f"{record.keyword} {record.name}", list(map(_member, record.members)))


def _member(member: Variable) -> str:
    words = list(_extents(member.copy)) if member.copy else []
    if member.copy and member.copy.unchecked:
        words.append("user_check")
    return f"{_bracketed(words)}{declarator(member.type, member.name, member.dimensions)};"


def _enumeration(enumeration: Enumeration) -> list[str]:
    items = [
        f"{item.name} = {item.value.text}" if item.value else item.name
        for item in enumeration.enumerators
    ]
    lines = [f"{item}," for item in items[:-1]] + items[-1:]
    return _braced(f"enum {enumeration.name or ''}".rstrip(), lines)


def _includes(paths: tuple[str, ...]) -> list[str]:
    return [f'include "{path}"' for path in paths]


def _braced(head: str, lines: list[str]) -> list[str]:
    return [f"{head} {{", *indented(lines), "};"]


def _paragraphs(*groups: list[str]) -> list[str]:
    return [line for group in groups if group for line in ("", *group)][1:]
