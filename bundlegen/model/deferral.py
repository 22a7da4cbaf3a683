"""Which calls can wait in a queue: deferred ocalls, and lazy ecalls."""

from collections.abc import Iterator

from bundlegen.diagnostics import Code, Diagnostic, Span, error
from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Direction, Function, Side
from bundlegen.model.types import Kind


def obstacles(function: Function) -> Iterator[tuple[str, Span]]:
    """Each reason why the function could not be deferred, as the end of a sentence."""
    if function.side is Side.TRUSTED:
        yield "only an ocall can be deferred, and an ecall can be `lazy`", function.span
        return
    if not function.result.is_void:
        yield "its caller needs the result", function.span
    for parameter in function.parameters:
        if parameter.copy and Direction.OUT in parameter.copy.direction:
            yield f"its caller needs the output `{parameter.name}`", parameter.span
    if function.allow:
        yield "the ecalls that it allows would come too late", function.span
    if function.propagate_errno:
        yield "its caller needs `errno`", function.span
    if function.invalidates:
        yield "a cache could be filled again before it has run", function.invalidates[0].span


def check_deferred(function: Function) -> Iterator[Diagnostic]:
    for reason, span in obstacles(function):
        message = f"`{function.name}` cannot be deferred: {reason}"
        yield error(Code.CANNOT_DEFER, message, span, help="write `bundle` without `defer`")


def lazy_obstacles(function: Function, definitions: Definitions) -> Iterator[tuple[str, Span]]:
    """Each reason why the function could not be lazy, as the end of a sentence."""
    if function.side is Side.UNTRUSTED:
        yield "only an ecall can be lazy, and an ocall can have `bundle(defer)`", function.span
        return
    result = function.result
    if result.pointers or result.kind is Kind.FLOATING or definitions.is_aggregate(result):
        yield "its result is no integer", function.span
    for parameter in function.parameters:
        if parameter.copy and Direction.OUT in parameter.copy.direction:
            yield f"its caller needs the output `{parameter.name}`", parameter.span
        elif parameter.copy and definitions.is_deep(parameter.type):
            yield f"`{parameter.name}` needs a deep copy", parameter.span


def check_lazy(function: Function, definitions: Definitions) -> Iterator[Diagnostic]:
    for reason, span in lazy_obstacles(function, definitions):
        message = f"`{function.name}` cannot be lazy: {reason}"
        yield error(Code.CANNOT_BE_LAZY, message, span, help="write `bundle` instead of `lazy`")
