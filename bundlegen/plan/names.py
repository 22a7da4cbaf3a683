"""The names that generated code gives to the user, and their collisions with the user's own."""

import re
from collections.abc import Iterator

from bundlegen.diagnostics import Code, Diagnostic, Note, Span, error
from bundlegen.model.interface import Enumeration, Function, Interface, Side
from bundlegen.model.reserved import extra_names

# The runtime's own rows in the SDK's tables.
ENTRY_ECALL = "bundlegen_entry"
SERVICE_OCALL = "bundlegen_service"


def identifier(name: str) -> str:
    """A file's name as sgx_edger8r turns it into part of a function's name."""
    return re.sub(rb"[^A-Za-z0-9]", b"_", name.encode(errors="surrogateescape")).decode()


def stub_name(function: Function, interface: Interface, use_prefix: bool) -> str:
    """The name by which the other side calls it."""
    has_prefix = use_prefix and function.side is Side.TRUSTED
    return f"{identifier(interface.name)}_{function.name}" if has_prefix else function.name


def check_names(
    interface: Interface, use_prefix: bool = False, graphs: bool = True
) -> Iterator[Diagnostic]:
    graphs = graphs and interface.allows_graphs
    taken: dict[tuple[Side, str], Span] = {}
    for definition in interface.types:
        items = definition.enumerators if isinstance(definition, Enumeration) else ()
        for name, span in [(definition.name, definition.span), *((i.name, i.span) for i in items)]:
            taken.update(((side, name or ""), span) for side in Side)
    for function in interface.functions:
        taken[Side.TRUSTED, function.name] = function.span
        taken[Side.UNTRUSTED, stub_name(function, interface, use_prefix)] = function.span
    for function in interface.functions:
        stub = stub_name(function, interface, use_prefix)
        for key in extra_names(function, stub, graphs) if function.marked else ():
            if key in taken:
                yield error(
                    Code.NAME_COLLISION,
                    f"marking `{function.name}` generates `{key[1]}`, which is taken",
                    function.span,
                    help="rename one of them, or remove the mark",
                    notes=(Note(taken[key], "by this"),),
                )
            taken.setdefault(key, function.span)
