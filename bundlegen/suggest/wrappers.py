"""Extends a call, and writes the wrappers that a fix needs beside those that it has."""

import os
import re

from bundlegen.suggest.program import Program
from bundlegen.suggest.results import Edit
from bundlegen.suggest.sources import Objection, Source
from bundlegen.suggest.tree import Node, Routine, is_local

Splice = tuple[int, int, str]
# For a header that may not have included these. SGX runs on x86-64 alone.
PLAIN_TYPES = {
    "size_t": "unsigned long",
    "uint64_t": "unsigned long",
    "int64_t": "long",
    "uint32_t": "unsigned int",
    "int32_t": "int",
    "uint16_t": "unsigned short",
    "int16_t": "short",
    "uint8_t": "unsigned char",
    "int8_t": "signed char",
}


def words_of(text: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_]\w*", text))


def extended(source: Source, call: Node, name: str, extras: list[str]) -> list[Splice]:
    """Makes `call` one of `name`, with more arguments."""
    callee, *arguments = call.children
    if call.begin < 0:
        raise Objection("a call is only part of a macro's expansion")
    if (
        callee.begin == call.begin
        and callee.end < call.end
        and source.data[call.end - 1] == ord(")")
    ):
        more = ", ".join([""] * bool(arguments) + extras)
        return [(callee.begin, callee.end, name), (call.end - 1, call.end - 1, more)]
    spelled = [source.spell(argument) for argument in arguments]
    return [(call.begin, call.end, f"{name}({', '.join(spelled + extras)})")]


def check_visible(wrapper: Routine, caller: Routine) -> None:
    """That a function added beside `wrapper` would be declared in `caller` too."""
    if not wrapper.is_plain or wrapper.begin < 0:
        raise Objection(f"the wrapper `{wrapper.name}` is a method, in a namespace or from a macro")
    home = wrapper.prototype[0] if wrapper.prototype else wrapper.file
    if home != caller.file and os.path.basename(home) not in caller.unit.files:
        raise Objection(f"no header that the caller includes declares `{wrapper.name}`")
    if any(node.kind == "declare" and not is_local(node.value) for node in wrapper.body.walk()):
        raise Objection(f"the wrapper `{wrapper.name}` has a static variable")


def portable(program: Program, wrapper: Routine, text: str) -> str:
    """With the types that the wrapper's header knows."""
    home = program.source(wrapper.prototype[0] if wrapper.prototype else wrapper.file)
    missing = [name for name in PLAIN_TYPES if name.encode() not in home.data]
    return re.sub(r"\w+", lambda m: PLAIN_TYPES[m[0]] if m[0] in missing else m[0], text)


def beside(program: Program, wrapper: Routine, head: str, body: str) -> list[Edit]:
    """A new function after the wrapper, and its prototype after the wrapper's."""
    source = program.source(wrapper.file)
    edits = [source.edit(wrapper.end, wrapper.end, f"\n\n{head}{body}")]
    if wrapper.prototype:
        path, _, last = wrapper.prototype
        header = program.source(path)
        rest = re.compile(rb"[^;]*;(?:[ \t]*(?://[^\r\n]*|/\*.*?\*/))?").match(header.data, last)
        if not rest:
            raise Objection(f"the prototype of `{wrapper.name}` is made by a macro")
        edits.append(header.edit(rest.end(), rest.end(), f"\n{head.rstrip()};"))
    return edits


def clone(
    program: Program, wrapper: Routine, call: Node, names: tuple[str, str], extras: dict[str, str]
) -> list[Edit]:
    """A copy of the wrapper that passes `extras` (name to declaration) on to another callee."""
    own_name, callee = names
    source = program.source(wrapper.file)
    head = source.text(wrapper.begin, wrapper.body.begin)
    found = re.search(rf"\b{re.escape(wrapper.name)}(\s*)\((.*)\)(\s*)$", head, re.DOTALL)
    if not found or wrapper.body.begin < 0 or "=" in found[2]:
        raise Objection(f"the declaration of `{wrapper.name}` is not a plain one")
    old = [found[2]] if wrapper.parameters else []
    parameters = ", ".join(old + [portable(program, wrapper, text) for text in extras.values()])
    head = f"{head[: found.start()]}{own_name}{found[1]}({parameters or found[2]}){found[3]}"
    body, done = "", wrapper.body.begin
    for begin, end, text in extended(source, call, callee, list(extras)):
        body += source.text(done, begin) + text
        done = end
    return beside(program, wrapper, head, body + source.text(done, wrapper.end))
