"""Puts declarations before a loop, and statements at the start of each of its rounds."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from bundlegen.diagnostics import Edit
from bundlegen.suggest import ir
from bundlegen.suggest.ahead.loops import LoopFetch
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Access
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.frontend.flags import DECLARATIONS_FIRST
from bundlegen.suggest.frontend.source import Source
from bundlegen.suggest.rewrite.answers import opening_brace
from bundlegen.suggest.rewrite.layout import INDENT, wrapped
from bundlegen.suggest.rewrite.placement import Placement

_RETURNS_TWICE = re.compile("setjmp|getcontext|vfork")


def around_loop(
    fetch: LoopFetch,
    placement: Placement,
    before: Sequence[str],
    each_round: Sequence[str],
    inside: list[Edit],
) -> list[Edit]:
    """All the edits, with those `inside` the body."""
    opening, closing = _before_loop(fetch, placement, before)
    return [*opening, *_in_body(fetch, each_round, inside), *closing]


def _wants_declarations_first(function: AnalysedFunction) -> bool:
    unit = function.definition.unit
    return DECLARATIONS_FIRST in unit.command.flags and not unit.is_cxx


def _before_loop(
    fetch: LoopFetch, placement: Placement, lines: Sequence[str]
) -> tuple[list[Edit], list[Edit]]:
    """The edits before the loop, and those after it."""
    function, loop = fetch.function, fetch.walk.loop
    source, block = function.source, function.parent(loop)
    if not (_wants_declarations_first(function) and function.is_in_braces(loop)):
        return placement.before_statement(lines), placement.after_statement()
    assert isinstance(block, ir.Block)
    earlier = list(takewhile(lambda each: each is not loop, block.statements))
    last = next((each for each in reversed(earlier) if isinstance(each, ir.Declarations)), None)
    start = source.statement_end(last) if last else block.at.begin + 1
    margin = source.indentation(loop.at.begin)
    # From a label the loop could be entered again, with the variables as it has left them.
    labels = (node for each in earlier for node in each.walk() if isinstance(node, ir.Label))
    is_straight = not any(label.at.begin >= start for label in labels)
    is_straight = is_straight and not any(map(_RETURNS_TWICE.search, function.definition.callees))
    # The fix of an outer loop would put statements at the same place.
    is_free = not (
        function.loops_around(block) and function.sites_in(block) != function.sites_in(loop)
    )
    is_written = source.text(start - 1, start) in ("{", ";")
    if is_straight and is_free and is_written and source.directive(start, loop.at.begin) is None:
        return [_lines_after(source, start, lines, margin)], []
    text = "".join(f"{line}\n{margin}" for line in wrapped(["{", *lines], margin))
    closing = _lines_after(source, source.statement_end(loop), ["}"], margin)
    return [source.insert(loop.at.begin, text)], [closing]


def _in_body(fetch: LoopFetch, lines: Sequence[str], inside: list[Edit]) -> list[Edit]:
    function, loop = fetch.function, fetch.walk.loop
    source, body = function.source, loop.body
    margin = source.indentation(loop.at.begin)
    if source.text(body.at.begin, body.at.begin + 1) != "{":
        start, opening = opening_brace(source, loop.at.begin, body.at.begin)
        text = f"\n{margin}{INDENT}".join([opening, *wrapped(lines, margin + INDENT), ""])
        closing = _lines_after(source, source.statement_end(body), ["}"], margin)
        return [source.edit(start, body.at.begin, text), *inside, closing]
    assert isinstance(body, ir.Block)
    inner = max(margin, source.indentation(body.statements[0].at.begin), key=len)
    leading = list(takewhile(lambda each: isinstance(each, ir.Declarations), body.statements))
    if not (leading and _wants_declarations_first(function)):
        return [_lines_after(source, body.at.begin + 1, lines, inner), *inside]
    if all(_can_go_first(each, fetch) for each in leading):
        return [_lines_after(source, source.statement_end(leading[-1]), lines, inner), *inside]
    closing = _lines_after(source, source.statement_end(body.statements[-1]), ["}"], inner)
    heading = _lines_after(source, body.at.begin + 1, [*lines, "{"], inner)
    return [heading, *_indented(source, body, inside), closing]


def _indented(source: Source, body: ir.Block, inside: list[Edit]) -> list[Edit]:
    """The same edits, and others that indent the body's statements."""
    if "\\\n" in source.text(body.at.begin, body.at.end):
        return inside  # a literal may run over several lines
    edits = []
    start, end = source.next_line(body.at.begin), source.statement_end(body.statements[-1])
    while start < end:
        edit = source.insert(start + len(source.indentation(source.line_end(start))), INDENT)
        is_replaced = any(each.span.line < edit.span.line <= each.span.end_line for each in inside)
        if not is_replaced and source.text(start, source.line_end(start)).strip():
            edits.append(edit)
        start = source.next_line(start)
    return edits + [replace(e, text=e.text.replace("\n", f"\n{INDENT}")) for e in inside]


def _can_go_first(declarations: ir.Statement, fetch: LoopFetch) -> bool:
    """Whether looking ahead after them is the same: they only set new names."""
    at, function = declarations.at, fetch.function
    outer = (v for value in fetch.early_values for v in values.variables_in(value))
    declared = {n.variable.name for n in declarations.walk() if isinstance(n, ir.Declare)}
    if function.source.text(at.end - 1, at.end) != ";" or any(v.name in declared for v in outer):
        return False
    jumps = ir.Break | ir.Continue | ir.Goto | ir.Return
    if any(isinstance(node, jumps) for node in declarations.walk()):
        return False
    for event in (each for each in fetch.walk.events if at.begin <= each.at < at.end):
        if not isinstance(event, Access):
            return False
        root = event.location.root
        is_new = isinstance(root, ir.Variable) and (root.frame or root.scope.start >= at.begin)
        if event.is_write and not (is_new and event.location.is_private):
            return False
    return True


def _lines_after(source: Source, offset: int, lines: Sequence[str], margin: str) -> Edit:
    """A comment stays on its line."""
    rest = source.text(offset, source.line_end(offset)).strip()
    if rest.startswith("//") or re.fullmatch(r"/\*((?!\*/).)*\*/", rest):
        offset = source.line_end(offset)
    return source.insert(offset, "".join(f"\n{margin}{line}" for line in wrapped(lines, margin)))
