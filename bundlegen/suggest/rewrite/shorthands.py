"""The calls of pure helpers, and the uses of macros such as `container_of`, in a loop.

The analysis sees only the arithmetic that they stand for. New code should write them as the source
does, so that it stays readable, and right when a struct changes.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from bundlegen.suggest import ir
from bundlegen.suggest.ahead.loops import LoopFetch
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Access, Trace
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.locations import locate
from bundlegen.suggest.analysis.state import TooLong
from bundlegen.suggest.frontend.units import Definition
from bundlegen.suggest.rewrite.spelling import Speller

_CALL = re.compile(r"([\w:]+)\s*\(.*\)", re.DOTALL)
_CONTAINER_OF = re.compile(r"(\w+)\s*\(([^,]+),\s*([\w :]+),\s*([\w.]+)\s*\)")


class Shorthand(NamedTuple):
    """`name(arguments)` gives the value whatever the memory holds, and reads no more of it."""

    value: ir.Expression
    type: ir.Type
    name: str
    arguments: list[ir.Expression]
    local: str | None  # a variable that every round sets to it
    is_macro: bool


def shorthands_in(fetch: LoopFetch) -> list[Shorthand]:
    """Each comes after those that its arguments may use."""
    writes = [
        write
        for write in Trace(fetch.walk.events).writes
        if isinstance(write.place, ir.Name)
        and write.location.is_private
        and not write.place.variable.frame
        and ir.Load(write.place.type, write.place) not in fetch.cursors
    ]
    found: dict[ir.Expression, Shorthand] = {}
    for node in fetch.walk.loop.walk():
        if isinstance(node, ir.Expression):
            with suppress(TooLong):
                for each in _shorthand_at(node, fetch.function, writes):
                    found.setdefault(each.value, each)
    return sorted(found.values(), key=lambda each: len(list(each.value.walk())))


def _shorthand_at(
    node: ir.Expression, function: AnalysedFunction, writes: list[Access]
) -> Iterator[Shorthand]:
    form = _as_call(node, function) or _as_macro(node, function)
    if not form:
        return
    execution, begin = function.execution(), node.at.begin
    for write in (each for each in writes if each.at <= begin):
        assert write.place and write.value
        execution.state.store(write.place, write.value)
    start = execution.state.snapshot()
    value, arguments = execution.evaluate(node), [execution.evaluate(each) for each in form[1]]
    loads = set(values.loads_in(value))
    for event in execution.state.since(start).events:
        if not (isinstance(event, Access) and event.place):
            return
        root, is_private = event.location.root, event.location.is_private
        if event.is_write:
            is_own = isinstance(root, ir.Variable) and (root.frame or root.scope.start == begin)
            if not (is_private and is_own):
                return
        elif not (is_private or ir.Load(event.place.type, event.place) in loads):
            return
    for argument in arguments:
        # The copy of a variable has another address.
        addresses = (each for each in argument.walk() if isinstance(each, ir.Address))
        if any(locate(each.place).is_private for each in addresses):
            return
        if not (values.is_known_at_start(argument) and set(values.loads_in(argument)) <= loads):
            return
    if loads and not any(value in argument.walk() for argument in arguments):
        holders = (w.place for w in writes if not w.path and w.value and _is_same(w.value, value))
        local = next((each.variable.name for each in holders if isinstance(each, ir.Name)), None)
        is_macro = not isinstance(node, ir.Call) or not node.at.is_written
        yield Shorthand(value, node.type, form[0], arguments, local, is_macro)


def written(shorthand: Shorthand, arguments: list[ir.Expression], spell: Speller) -> str:
    """With those arguments in place of its own."""
    given = list(map(spell.text, arguments))
    if shorthand.is_macro:  # which may lack parentheses of its own
        given[0] = spell.operand(arguments[0])
    elif spell.is_cxx:  # where a comparison or an address could choose another overload
        typed = (a if isinstance(a, ir.Load | ir.Cast) else ir.Cast(a.type, a) for a in arguments)
        given = list(map(spell.text, typed))
    return f"{shorthand.name}({', '.join(given)})"


def _is_same(stored: ir.Expression, value: ir.Expression) -> bool:
    return values.without_pointer_casts(stored) == values.without_pointer_casts(value)


def _as_call(
    node: ir.Expression, function: AnalysedFunction
) -> tuple[str, list[ir.Expression]] | None:
    if not (isinstance(node, ir.Call) and node.at.is_written and node.type.is_scalar):
        return None
    callee, text = function.callee_of(node), _CALL.fullmatch(function.source.text(*node.at[:2]))
    if not (text and text[1] == node.name and isinstance(callee, Definition) and callee.tree):
        return None
    by_value = all(
        each.storage is ir.Storage.LOCAL and each.type.is_scalar and not each.is_reference
        for each in callee.tree.parameters
    )
    is_plain = by_value and not callee.tree.is_template and not node.type.spelling.endswith("&")
    return (node.name, list(node.arguments)) if is_plain else None


def _as_macro(
    node: ir.Expression, function: AnalysedFunction
) -> tuple[str, list[ir.Expression]] | None:
    """`NAME(pointer, type, member)`, where all that it uses of the function is the pointer."""
    text = _CONTAINER_OF.fullmatch(function.source.text(*node.at[:2]))
    is_typed = text and node.type.element and node.type.element.spelling == text[3].strip()
    if not (text and is_typed and node.type.kind is ir.Kind.POINTER):
        return None
    # Parentheses are no nodes, so the whole of a macro is the only child with its extent.
    parent = function.parent(node)
    assert parent
    if sum(each.at[:2] == node.at[:2] for each in (parent, *parent.children)) > 1:
        return None
    speller = Speller(function.definition.unit.is_cxx, lambda _: None, lambda _: True)
    plain = ir.Name | ir.Member | ir.Element | ir.Load | ir.Address | ir.Constant
    pointers = [
        part
        for part in node.walk()
        if isinstance(part, ir.Load | ir.Address)
        and all(isinstance(each, plain) for each in part.walk())
        and speller.text(part) == "".join(text[2].split())
    ]
    inside = {id(each) for pointer in pointers for each in pointer.walk()}
    others = (n for n in node.walk() if isinstance(n, ir.Name) and id(n) not in inside)
    if not pointers or any(each.variable.scope.start != node.at.begin for each in others):
        return None
    return text[1], [pointers[0], ir.Literal(ir.VOID, text[3]), ir.Literal(ir.VOID, text[4])]
