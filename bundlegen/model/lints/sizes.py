"""Lints on buffers whose size is not what the function takes it for."""

import re
from collections.abc import Iterable, Iterator

from bundlegen.diagnostics import Code, Diagnostic, Fix, Note, warning
from bundlegen.diagnostics.wording import counted
from bundlegen.model.definitions import Definitions
from bundlegen.model.fixes import adding, replacing
from bundlegen.model.imports import functions_of
from bundlegen.model.interface import Content, Function, Interface, Side, Variable
from bundlegen.model.layout import Layouts
from bundlegen.model.lints.pointers import copies_one
from bundlegen.model.spelling import size_of
from bundlegen.model.types import Constant, Kind, sibling_names
from bundlegen.syntax import tree

_BYTES = ("uint8_t", "unsigned char")
_COUNT_WORDS = ("count", "cnt", "num", "n")
_LENGTH_WORDS = ("len", "length", "size", "sz", "bytes", "nbytes", *_COUNT_WORDS)
# As in sendfile's `offset, count`: the number that follows such a pointer is not its length.
_ONE_NUMBER = re.compile(r"(^|_)(err|error|errno|off|offset|pos|ret|result|status)($|_)")


def check_sizes(interface: Interface, files: Iterable[tree.File]) -> Iterator[Diagnostic]:
    nodes = {node.name.span: node for file in files for _, node in functions_of(file)}
    layouts = Layouts(Definitions(interface.types))
    for function in interface.functions:
        declaration = nodes[function.span]
        written = {node.name.span: node for node in declaration.parameters}
        for buffer in function.parameters:
            if buffer.copy and buffer.type.pointers == 1 and buffer.copy.content is Content.BYTES:
                yield from _fixed_size(function, buffer, written[buffer.span])
                yield from _uneven_size(buffer, written[buffer.span], layouts)
        if function.side is Side.UNTRUSTED and not function.marked:
            yield from _unbounded_buffer(function, declaration)


def _fixed_size(function: Function, buffer: Variable, node: tree.Variable) -> Iterator[Diagnostic]:
    copy = buffer.copy
    assert copy
    if buffer.dimensions or sibling_names(copy.size, copy.count):
        return
    if any(isinstance(e, Constant) and e.text.islower() for e in (copy.size, copy.count)):
        return  # it may be a misspelt parameter, which has a diagnostic of its own
    length = _unused_length(function, buffer)
    # With both attributes, only the author knows which of them the length is.
    fixes = (_sizing(buffer, node, length),) if length and not (copy.size and copy.count) else ()
    if buffer.type.base in _BYTES and copies_one(buffer, copy):
        yield warning(
            Code.UNSIZED_BYTE_POINTER,
            f"only one byte of `{buffer.name}` is copied",
            buffer.span,
            "has no size",
            "add `size=n` for a buffer; `count=1` says that one byte is meant",
            fixes=(*fixes, adding("count=1", node)),
        )
    elif length and not (buffer.type.base in ("char", "wchar_t") and copies_one(buffer, copy)):
        yield warning(
            Code.UNUSED_LENGTH,
            f"`{length.name}` looks like the length of `{buffer.name}`, but no attribute uses it",
            length.span,
            "may exceed what is copied",
            "name it in `size=` or `count=`, or have the function check it before each use",
            (Note(buffer.span, "has a fixed size"),),
            fixes=fixes,
        )


def _unused_length(function: Function, buffer: Variable) -> Variable | None:
    """An integer that is named after the buffer, or that follows it and is called just `len`."""
    copies = [item.copy for item in function.parameters if item.copy]
    used = {name for copy in copies for name in sibling_names(copy.size, copy.count)}
    stem = _squeezed(re.sub(r"^p_|_ptr$", "", buffer.name))
    derived = {f"{stem}{word}" for word in _LENGTH_WORDS}
    derived |= {f"{word}{joint}{stem}" for word in _LENGTH_WORDS for joint in ("", "of")}
    for before, item in zip((None, *function.parameters), function.parameters, strict=False):
        name = _squeezed(item.name)
        follows = before is buffer and not _ONE_NUMBER.search(buffer.name)
        is_named_so = name in derived or (follows and name in _LENGTH_WORDS)
        is_integer = item.type.kind is Kind.INTEGER and not item.is_pointer
        if is_named_so and is_integer and item.name not in used:
            return item
    return None


def _squeezed(name: str) -> str:
    return name.replace("_", "").lower()


def _sizing(buffer: Variable, node: tree.Variable, length: Variable) -> Fix:
    words = length.name.lower().split("_")
    says_bytes = not {"size", "sz", "bytes", "nbytes"}.isdisjoint(words)
    is_bytes = buffer.type.kind is Kind.VOID or size_of(buffer.type.pointee()) == 1
    word = "size" if says_bytes or is_bytes else "count"
    if given := _attribute(node, "count") or _attribute(node, "size"):
        return replacing(given, f"{word}={length.name}")
    return adding(f"{word}={length.name}", node)


def _attribute(node: tree.Variable, word: str) -> tree.Attribute | None:
    items = node.attributes.items if node.attributes else ()
    return next((item for item in items if item.name.text == word), None)


def _uneven_size(buffer: Variable, node: tree.Variable, layouts: Layouts) -> Iterator[Diagnostic]:
    assert buffer.copy
    size, count = buffer.copy.size, buffer.copy.count
    element, given = layouts.of_type(buffer.type.pointee()), _attribute(node, "size")
    if not (isinstance(size, Constant) and size.value and element and given):
        return
    times = count.value if isinstance(count, Constant) and count.value else 1
    if size.value * times % element.size:
        whole = size.value + -size.value % element.size
        as_count = () if count else (replacing(given, f"count={size.text}"),)
        yield warning(
            Code.UNEVEN_SIZE,
            f"the size of `{buffer.name}` is no multiple of its element",
            given.span,
            f"`{buffer.type.base}` takes {counted(element.size, 'byte')}",
            "`size=` counts bytes, and `count=` counts elements",
            fixes=(*as_count, replacing(given, f"size={whole}")),
        )


def _unbounded_buffer(ocall: Function, node: tree.Function) -> Iterator[Diagnostic]:
    small = {item.name for item in ocall.parameters if (size_of(item.type) or 8) <= 2}
    for buffer in ocall.parameters:
        copy = buffer.copy
        if not copy:
            continue
        sizes = sibling_names(copy.size, copy.count)
        if copy.content is not Content.BYTES or len(sizes) > 1 or not small.issuperset(sizes):
            can_be_marked = not ocall.transition_using_threads
            yield warning(
                Code.UNBOUNDED_OCALL_BUFFER,
                f"`{buffer.name}` is copied to the host's stack, whatever its size",
                buffer.span,
                "a few megabytes overflow that stack",
                "limit the size where the ocall is made, or mark the ocall: its large buffers "
                "then go to the heap",
                fixes=(adding("bundle(direct)", node),) if can_be_marked else (),
            )
            return
