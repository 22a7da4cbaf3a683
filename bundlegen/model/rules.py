"""Rules that relate declarations to each other."""

from collections.abc import Callable, Iterable, Iterator

from bundlegen.diagnostics import Code, Diagnostic, Fix, Note, Span, error, respelling
from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import (
    Direction,
    Function,
    Interface,
    Option,
    Record,
    Special,
    Variable,
)
from bundlegen.model.types import Kind, Sibling
from bundlegen.syntax import tree


def duplicates(what: str, names: Iterable[tuple[str, Span]]) -> Iterator[Diagnostic]:
    first: dict[str, Span] = {}
    for name, span in names:
        if name in first:
            yield error(
                Code.DUPLICATE_NAME,
                f"{what} `{name}` is declared twice",
                span,
                "declared again here",
                "rename or remove one of them",
                (Note(first[name], "first declared here"),),
            )
        else:
            first[name] = span


def check_unique_names(interface: Interface) -> Iterator[Diagnostic]:
    yield from duplicates("function", ((f.name, f.span) for f in interface.functions))
    structs = (t for t in interface.types if isinstance(t, Record) and t.keyword == "struct")
    yield from duplicates("struct", ((struct.name, struct.span) for struct in structs))


def check_layout(file: tree.File) -> Iterator[Diagnostic]:
    """What the grammar lets through for the sake of a better message."""
    includes = [item for item in file.items if isinstance(item, tree.Include)]
    for section in file.items:
        if isinstance(section, tree.Section):
            after_function = False
            for item in section.items:
                if isinstance(item, tree.Function):
                    after_function = True
                    continue
                includes.append(item)
                if after_function:
                    message = "`include` must come before the functions of its block"
                    yield error(Code.SYNTAX, message, item.span, "move this up")
    for include in includes:
        if '"' in include.path.text:
            yield error(Code.SYNTAX, "a header's path cannot hold a quote", include.path.span)


def unknown_option(name: tree.Name) -> Diagnostic:
    known = [option.value for option in Option]
    listed = ", ".join(f"`{word}`" for word in known)
    advice, fixes = respelling(name.text, name.span, known, f"the options are: {listed}")
    message = f"unknown option `{name.text}`"
    return error(Code.UNKNOWN_OPTION, message, name.span, "not an option", advice, fixes=fixes)


def check_allow_lists(
    nodes: Iterable[tree.Function], interface: Interface, excused: Callable[[str], bool]
) -> Iterator[Diagnostic]:
    ecalls = dict.fromkeys(function.name for function in interface.ecalls)
    others = {function.name for function in interface.ocalls + interface.bundles}
    for node in nodes:
        for name in node.allow.names if node.allow else ():
            if name.text in ecalls or excused(name.text):
                continue
            advice = "only an ecall of a `trusted` block can be allowed"
            fixes: tuple[Fix, ...] = ()
            if name.text not in others:
                advice = "declare it in `trusted`, or import it"
                advice, fixes = respelling(name.text, name.span, ecalls, advice)
            message = f"`{node.name.text}` allows `{name.text}`, which is not an ecall"
            yield error(Code.UNKNOWN_FUNCTION, message, name.span, help=advice, fixes=fixes)


def check_deep_copies(function: Function, definitions: Definitions) -> Iterator[Diagnostic]:
    for parameter in function.parameters:
        ctype = parameter.type
        if not definitions.is_deep(ctype):
            continue
        out_only = parameter.copy is not None and parameter.copy.direction is Direction.OUT
        if ctype.kind is Kind.FOREIGN:
            fault, advice = "must be named with `struct`", f"write `struct {ctype.base}`"
        elif not parameter.is_pointer:
            fault, advice = "cannot be passed by value", "pass a pointer to it, with `[in]`"
        elif out_only and (ctype.pointers == 1 or (function.marked and not ctype.pointers)):
            fault = "cannot be only `out`"
            advice = "use `[in, out]`: the caller's members give the sizes"
        else:
            continue
        message = f"`{ctype.base}` has members that are copied, so it {fault}"
        yield error(Code.BAD_DEEP_COPY, message, parameter.span, help=advice)


def check_lengths(function: Function, definitions: Definitions) -> Iterator[Diagnostic]:
    for parameter in function.parameters:
        if fault := _length_fault(function, parameter, definitions):
            yield error(
                Code.BAD_LENGTH,
                f"the `length` of `{parameter.name}` {fault}",
                parameter.span,
                help="in a marked function, write `[out, size=capacity, length=n]`,\n"
                "where `n` is `return` or an `[out]` pointer to one integer",
            )


def _length_fault(function: Function, buffer: Variable, definitions: Definitions) -> str | None:
    if buffer.copy is None or buffer.copy.length is None:
        return None
    length = buffer.copy.length
    if not function.marked:
        return "needs a marked function"
    if Direction.OUT not in buffer.copy.direction:
        return "means nothing without `out`"
    if definitions.is_deep(buffer.type):
        return "cannot apply to a struct whose members are copied"
    if length is Special.RETURN:
        integer = definitions.may_be_integer(function.result)
        return None if integer else f"is the result, which is `{function.result.declare()}`"
    assert isinstance(length, Sibling)
    source = next((p for p in function.parameters if p.name == length.name), None)
    if source is None or source is buffer:
        return f"names `{length.name}`, which is not another parameter"
    copy = source.copy
    if copy is None or Direction.OUT not in copy.direction:
        return f"names `{source.name}`, which is not `[out]`"
    single = not (copy.size or copy.count or copy.length or source.dimensions)
    single = single and copy.content is buffer.copy.content and source.type.pointers == 1
    if not single or not definitions.may_be_integer(source.type.pointee()):
        return f"names `{source.name}`, which does not point to one integer"
    return None
