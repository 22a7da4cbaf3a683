"""One function's declaration, checked on its own."""

import re
from collections.abc import Iterator

from bundlegen.diagnostics import Code, Diagnostic, Problem, Span, error
from bundlegen.model.constants import Enumerators
from bundlegen.model.extents import Scope
from bundlegen.model.fixes import removing
from bundlegen.model.interface import Function, Side, Variable
from bundlegen.model.marks import resolve_prefix
from bundlegen.model.spelling import resolve_type
from bundlegen.model.types import CType, Kind
from bundlegen.model.variables import resolve_parameter
from bundlegen.syntax import tree

_UNKNOWN_TYPE = CType("int", Kind.INTEGER)


def resolve_function(
    node: tree.Function,
    word: str,
    id: int,
    comment: str,
    enumerators: Enumerators,
    diagnostics: list[Diagnostic],
) -> Function:
    """`word` is trusted, untrusted or bundle. Parameters with errors are left out."""
    side = Side.UNTRUSTED if word == "untrusted" else Side.TRUSTED
    names = {parameter.name.text for parameter in node.parameters}
    scope = Scope(enumerators, names, keeps_names=side is Side.UNTRUSTED)
    diagnostics += _misplaced(node, side)
    try:
        result = resolve_type(node.result)
    except Problem as problem:
        diagnostics.append(problem.diagnostic)
        result = _UNKNOWN_TYPE
    parameters: list[Variable] = []
    for parameter in node.parameters:
        try:
            parameters.append(resolve_parameter(parameter, scope))
        except Problem as problem:
            diagnostics.append(problem.diagnostic)
    prefix = resolve_prefix(node, side, scope, diagnostics)
    allow = tuple(dict.fromkeys(name.text for name in node.allow.names)) if node.allow else ()
    return Function(
        node.name.text,
        side,
        result.qualified(False) if result.const[-1] else result,
        tuple(parameters),
        node.name.span,
        id=id,
        public=bool(node.public),
        marked=prefix.marked or word == "bundle",
        direct=prefix.direct or (prefix.marked and bool(allow)),
        deferred=prefix.deferred,
        memoize=prefix.memoize,
        invalidates=prefix.invalidates,
        lazy=prefix.lazy,
        prefetches=prefix.prefetches,
        allow=allow,
        propagate_errno=bool(node.propagate_errno),
        transition_using_threads=bool(node.transition_using_threads),
        convention=prefix.convention,
        dllimport=prefix.dllimport,
        comment=comment,
    )


def _misplaced(node: tree.Function, side: Side) -> Iterator[Diagnostic]:
    def only_for(word: str, functions: str, span: Span) -> Diagnostic:
        message = f"`{word}` is only for {functions}"
        return error(
            Code.MISPLACED_ATTRIBUTE, message, span, "remove this", fixes=removing(word, span)
        )

    if side is Side.UNTRUSTED:
        if node.public:
            yield only_for("public", "ecalls", node.public)
        return
    if node.allow:
        yield only_for("allow", "ocalls", node.allow.span)
    if node.propagate_errno:
        yield only_for("propagate_errno", "ocalls", node.propagate_errno)
    if node.public and node.attributes and node.public[1:3] < node.attributes.span[1:3]:
        message = "attributes stand before `public`"
        yield error(
            Code.MISPLACED_ATTRIBUTE, message, node.attributes.span, "move this to the front"
        )


class Comments:
    """Finds the comment that stands directly above a declaration."""

    def __init__(self, file: tree.File) -> None:
        self._path = file.path
        self._ending_on = {c.span.end_line: c for c in file.comments if c.starts_line}
        self._lines = file.text.split("\n") if self._ending_on else []

    def above(self, span: Span) -> str:
        texts = []
        line = span.line - 1
        while span.file == self._path and (comment := self._ending_on.get(line)):
            if self._lines[line - 1][comment.span.end_column - 1 :].strip():
                break  # it belongs to the code after it
            texts.append(_without_delimiters(comment.text))
            line = comment.span.line - 1
        return "\n".join(reversed(texts)).strip("\n")


def _without_delimiters(comment: str) -> str:
    if comment.startswith("//"):
        return comment.lstrip("/").strip()
    lines = comment[2:-2].strip("*").split("\n")
    return "\n".join(re.sub(r"^\s*\*+", "", line).strip() for line in lines).strip("\n")
