"""What is said about the name under the cursor, in Markdown."""

import os
import re
import textwrap
from collections.abc import Iterator

from bundlegen.backends.c.signatures import prototype, stub_parameters
from bundlegen.backends.c.types import declaration
from bundlegen.diagnostics import Span
from bundlegen.lsp.navigation import use_at
from bundlegen.lsp.places import Places, Point, holds
from bundlegen.lsp.words import MEANINGS
from bundlegen.model.interface import (
    Content,
    Copy,
    Direction,
    Function,
    Interface,
    Record,
    Side,
    Variable,
)
from bundlegen.model.load import Loaded
from bundlegen.model.types import Sibling, extent_text
from bundlegen.syntax.lexer import tokenize


def hover(loaded: Loaded, point: Point, places: Places) -> tuple[Span, str] | None:
    if not (loaded.files and loaded.partial):
        return None
    if use := use_at(loaded, point):
        for function in loaded.partial.functions:
            if function.span == use.target:
                return use.span, "\n\n".join(_function(function, loaded.partial))
            for parameter in function.parameters:
                if parameter.span == use.target:
                    copied = _copied(parameter, function, loaded.partial)
                    return use.span, f"{_code(declaration(parameter))}\n\n{copied}"
        return use.span, _code(_written(use.declaration.span, places))
    file = loaded.files[0]
    for token in tokenize(file.text, file.path)[0]:
        if token.text in MEANINGS and holds(token.span, file.path, point):
            return token.span, f"`{token.text}`: {MEANINGS[token.text]}"
    return None


def _function(function: Function, interface: Interface) -> Iterator[str]:
    is_inside = function.side is Side.TRUSTED
    caller, callee = ("host", "enclave") if is_inside else ("enclave", "host")
    is_bundle = function in interface.bundles
    stub = f"sgx_status_t {function.name}({stub_parameters(function)});"
    own = f"\n/* the {callee} defines */\n{prototype(function)};"
    yield _code(f"/* the {caller} calls */\n{stub}{'' if is_bundle else own}")

    if is_bundle:
        facts = [f"Bundle of {', '.join(f'`{name}`' for name in function.callees) or 'no calls'}"]
    else:
        kind = ("Public ecall" if function.public else "Private ecall") if is_inside else "Ocall"
        facts = [f"{kind}, id {function.id} in {_plain(os.path.basename(interface.path))}"]
    if function.deferred:
        facts.append("Deferred: runs before its thread's next ocall, or as the ecall returns")
    elif function.spins:
        facts.append("Takes a transition only if the waiting thread has stopped spinning")
    elif function.direct:
        facts.append("Always runs on the caller's thread")
    elif function.marked:
        facts.append("Runs on a worker when that pays")
    elif not function.transition_using_threads:
        facts.append("Each call takes a transition")
    if function.lazy:
        facts.append("Lazy: waits to cross with its thread's next call")
    if cache := function.memoize:
        facts.append(f"Cached: {cache.capacity} entries, {cache.policy}, in the {caller}")
    if function.invalidates:
        facts.append(f"Invalidates {', '.join(f'`{i.target}`' for i in function.invalidates)}")
    if function.prefetches:
        facts.append(f"Prefetches {', '.join(f'`{i.target}`' for i in function.prefetches)}")
    yield ". ".join(facts) + "."
    if function.parameters:
        yield "\n".join(f"- {_copied(p, function, interface)}" for p in function.parameters)
    if function.comment:
        yield _plain(function.comment)


def _copied(parameter: Variable, function: Function, interface: Interface) -> str:
    name, copy = f"`{parameter.name}`", parameter.copy
    if not parameter.is_pointer:
        return f"{name}: by value"
    if copy is None:
        return f"{name}: only the address; nothing is checked or copied"
    there, back = "into the enclave", "out to the host"
    if function.side is Side.UNTRUSTED:
        there, back = back, there
    way = {Direction.IN: there, Direction.OUT: f"back {back}"}.get(
        copy.direction, f"{there} and back"
    )
    text = f"{name}: {_amount(parameter, copy)} copied {way}"
    if copy.length:
        limit = copy.length.name if isinstance(copy.length, Sibling) else copy.length.value
        text += f", but only as much as `{limit}` says"
    deep = {f"struct {t.name}" for t in interface.types if isinstance(t, Record) and t.is_deep}
    return text + (", with what its members point to" if parameter.type.base in deep else "")


def _amount(parameter: Variable, copy: Copy) -> str:
    if copy.content is not Content.BYTES:
        return "the string and its terminator,"
    if copy.size:
        element = extent_text(copy.size)
    elif parameter.dimensions or parameter.isary:
        element = f"sizeof({parameter.type.declare()})"
    elif parameter.isptr:
        element = f"sizeof(*{parameter.name})"
    else:
        element = f"sizeof({parameter.type.pointee().qualified(False).declare()})"
    factors = [extent_text(extent) for extent in (copy.count, *parameter.dimensions) if extent]
    return f"`{' * '.join([*factors, element])}` bytes"


def _written(span: Span, places: Places) -> str:
    lines = [places.line(span.file, line) for line in range(span.line, span.end_line + 1)]
    lines[-1] = lines[-1][: span.end_column - 1]
    lines[0] = re.sub(r"\S", " ", lines[0][: span.column - 1]) + lines[0][span.column - 1 :]
    return textwrap.dedent("\n".join(lines))


def _code(text: str) -> str:
    fence = max(["``", *re.findall("`+", text)], key=len) + "`"
    return f"{fence}c\n{text}\n{fence}"


def _plain(text: str) -> str:
    """The user's own text, which must not turn into links or markup."""
    return re.sub(r"[][\\`*_<>#&!|~]", r"\\\g<0>", text)
