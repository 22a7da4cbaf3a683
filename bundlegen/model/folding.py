"""Asks the C compiler for the values of constants that come from headers."""

import os
import re
from collections.abc import Iterator

from bundlegen.diagnostics import Code, Problem, Span
from bundlegen.model.constants import LARGEST
from bundlegen.model.interface import Enumeration, Interface, Record, Side, Variable
from bundlegen.model.options import Options
from bundlegen.model.types import Constant
from bundlegen.syntax.compiler import compiler_command, run_compiler

_ALWAYS_INCLUDED = ("stddef.h", "stdint.h", "stdlib.h", "wchar.h")


def fold_header_constants(interface: Interface, options: Options) -> dict[str, int]:
    """The value, by its text, of each constant that Intel's EDL needs as a number."""
    wanted = {text: (least, span) for text, least, span in _unknown_constants(interface)}
    if not wanted:
        return {}
    first = next(iter(wanted.values()))[1]
    command = compiler_command(
        options.defines, [*options.include_dirs, *options.search_path], first
    )
    # Assembly shows the values, so nothing that a header brings is ever run.
    lines = [*_declarations(interface), "void bundlegen_values(void) {"]
    lines += [f'__asm__("#value {i} %0" :: "n"((long)({text})));' for i, text in enumerate(wanted)]
    done = run_compiler(
        [*command, "-S", "-o", "-"], "\n".join([*lines, "}"]), os.path.dirname(interface.path)
    )
    found = dict(re.findall(r"#\s*value (\d+) \$?(-?\d+)", done.output))
    if not done.succeeded or len(found) != len(wanted):
        complaint = re.search(r"error: (.*)", done.errors)
        raise Problem(
            Code.CANNOT_FOLD,
            "plain EDL needs this as a number, and the C compiler could not work it out",
            _culprit(done.errors, len(lines) - len(wanted), [s for _, s in wanted.values()]),
            complaint[1] if complaint else "",
            "give the folders of the included headers with -I",
        )
    values = {text: int(found[str(position)]) for position, text in enumerate(wanted)}
    for text, (least, span) in wanted.items():
        if not least <= values[text] <= LARGEST:
            raise Problem(Code.BAD_CONSTANT, f"`{text}` is {values[text]}, out of range", span)
    return values


def _culprit(errors: str, lines_before: int, spans: list[Span]) -> Span:
    place = re.search(r"^<stdin>:(\d+):\d+: error", errors, re.MULTILINE)
    position = int(place[1]) - lines_before - 1 if place else 0
    return spans[position if 0 <= position < len(spans) else 0]


def _unknown_constants(interface: Interface) -> Iterator[tuple[str, int, Span]]:
    """Each with the least value that it may have, and its place."""
    for definition in interface.types:
        if isinstance(definition, Record):
            for member in definition.members:
                yield from _of_variable(member, takes_names=False)
            continue
        for item in definition.enumerators:
            if item.value and item.value.value is None and not item.value.is_word:
                yield item.value.text, -LARGEST, item.span
    for function in interface.ecalls + interface.ocalls:
        for parameter in function.parameters:
            yield from _of_variable(parameter, function.side is Side.UNTRUSTED)


def _of_variable(variable: Variable, takes_names: bool) -> Iterator[tuple[str, int, Span]]:
    for bound in variable.dimensions:
        if bound.value is None:
            yield bound.text, 1, variable.span
    for extent in (variable.copy.size, variable.copy.count) if variable.copy else ():
        is_unknown = isinstance(extent, Constant) and extent.value is None
        if isinstance(extent, Constant) and is_unknown and not (takes_names and extent.is_word):
            yield extent.text, 0, variable.span


def _declarations(interface: Interface) -> Iterator[str]:
    """What a generated header shows to a constant, one line each."""
    yield from (f"#include <{header}>" for header in _ALWAYS_INCLUDED)
    yield from (
        f'#include "{header}"' for header in interface.includes + interface.trusted_includes
    )
    for header in interface.untrusted_includes:
        yield from (f'#if __has_include("{header}")', f'#include "{header}"', "#endif")
    for definition in interface.types:
        if isinstance(definition, Enumeration):
            keyword, body = (
                "enum",
                ", ".join(
                    f"{item.name} = {item.value.text}" if item.value else item.name
                    for item in definition.enumerators
                ),
            )
        else:
            keyword, body = (
                definition.keyword,
                " ".join(
                    member.type.declare(
                        member.name + "".join(f"[{n.text}]" for n in member.dimensions)
                    )
                    + ";"
                    for member in definition.members
                ),
            )
        name = definition.name
        yield f"typedef {keyword} {name} {{ {body} }} {name};" if name else f"enum {{ {body} }};"
