"""What can be deferred."""

from collections.abc import Iterator

from bundlegen.diagnostics import Code, Diagnostic, Span, error
from bundlegen.model.interface import Direction, Function, Side


def obstacles(function: Function) -> Iterator[tuple[str, Span]]:
    """Each reason why the function could not be deferred, as the end of a sentence."""
    if function.side is Side.TRUSTED:
        yield "only an ocall can wait in a queue", function.span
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
