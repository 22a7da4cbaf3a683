"""Lints on what a pointer's attributes copy."""

from collections.abc import Iterable, Iterator

from bundlegen.diagnostics import Code, Diagnostic, Note, warning
from bundlegen.model.fixes import adding
from bundlegen.model.imports import functions_of
from bundlegen.model.interface import Content, Copy, Interface, Record, Variable
from bundlegen.model.spelling import INTEGERS
from bundlegen.model.types import sibling_names
from bundlegen.syntax import tree

_SIGNED = {name for name, (_, is_signed) in INTEGERS.items() if is_signed}
_SIGNED |= {"ssize_t", "off_t", "ptrdiff_t", "intptr_t"}


def check_pointers(interface: Interface, files: Iterable[tree.File]) -> Iterator[Diagnostic]:
    functions = (function for file in files for _, function in functions_of(file))
    nodes = {node.name.span: node for function in functions for node in function.parameters}
    for function in interface.functions:
        yield from _signed_sizes(function.parameters)
        for parameter in function.parameters:
            if parameter.is_pointer:
                yield from _pointer(parameter, nodes[parameter.span])
    for definition in interface.types:
        if isinstance(definition, Record):
            yield from _signed_sizes(definition.members)


def _pointer(parameter: Variable, node: tree.Variable) -> Iterator[Diagnostic]:
    name, ctype, copy = parameter.name, parameter.type, parameter.copy
    if copy is None:
        yield warning(
            Code.USER_CHECK,
            f"`{name}` crosses as a bare address",
            parameter.span,
            "neither checked nor copied",
            "the enclave must check its range before each use, and read each value only once",
        )
    elif ctype.pointers > 1:
        yield warning(
            Code.POINTER_TO_POINTER,
            f"only the outer level of `{name}` is copied",
            parameter.span,
            "the inner pointers cross unchecked",
            "pass one flat buffer with its size, or a handle in place of an address",
        )
    elif ctype.base in ("char", "wchar_t") and copies_one(parameter, copy):
        word = "string" if ctype.base == "char" else "wstring"
        text = f"add `{word}` for terminated text, or " if parameter.is_input else "add "
        choices = [word, "count=1"] if parameter.is_input else ["count=1"]
        yield warning(
            Code.UNSIZED_CHAR_POINTER,
            f"only one character of `{name}` is copied",
            parameter.span,
            f"has neither a size nor `{word}`",
            f"{text}`count=n` for a buffer; `count=1` says that one is meant",
            fixes=tuple(adding(choice, node) for choice in choices),
        )


def copies_one(parameter: Variable, copy: Copy) -> bool:
    return copy.content is Content.BYTES and not (copy.size or copy.count or parameter.dimensions)


def _signed_sizes(variables: tuple[Variable, ...]) -> Iterator[Diagnostic]:
    buffers = {
        name: variable
        for variable in reversed(variables)
        if variable.copy
        for name in sibling_names(variable.copy.size, variable.copy.count)
    }
    for size in variables:
        if size.name in buffers and size.type.base in _SIGNED and not size.is_pointer:
            buffer = buffers[size.name]
            yield warning(
                Code.SIGNED_SIZE,
                f"`{size.name}` gives the size of `{buffer.name}`, but is signed",
                size.span,
                f"a negative `{size.type.base}` becomes a huge size",
                "make it a `size_t`, here and in the C definition",
                (Note(buffer.span, f"sized by `{size.name}`"),),
            )
