"""Inlined code: the nodes of ir.py, with calls of stubs as values and no other calls.

Its statements are Evaluate, If, Loop, Return, Break and Continue, and each arm or body is a Block.
Nothing is declared: a variable that belongs to the code has a frame above 0.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import TypeVar

from bundlegen.model.interface import Direction, Function, Variable
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values

Statements = Sequence[ir.Statement]
_Node = TypeVar("_Node", bound=ir.Node)


class CannotOutline(Exception):
    """The code does what no bundle can."""


@dataclass(frozen=True)
class StubCall(ir.Expression):
    """A call that succeeds. Its value is the function's result."""

    number: int  # its position among the calls
    function: Function
    enclave_id: ir.Expression
    arguments: tuple[ir.Expression, ...]

    @property
    def passed(self) -> Iterator[tuple[Variable, ir.Expression]]:
        return zip(self.function.parameters, self.arguments, strict=True)


def block(statements: Iterable[ir.Statement]) -> ir.Block:
    return ir.Block(tuple(statements), True)


def parts_of(statement: ir.Statement | None) -> tuple[ir.Statement, ...]:
    if isinstance(statement, ir.Block):
        return statement.statements
    return (statement,) if statement else ()


def walk(nodes: Iterable[ir.Node]) -> Iterator[ir.Node]:
    return (part for node in nodes for part in node.walk())


def mapped(node: _Node, change: Callable[[ir.Node], ir.Node | None]) -> _Node:
    """With each largest part for which `change` gives a node replaced by that."""
    if new := change(node):
        return new  # type: ignore[return-value]
    changed: dict[str, object] = {}
    for name in (item.name for item in fields(node) if item.name != "at"):
        part = getattr(node, name)
        if isinstance(part, ir.Node):
            changed[name] = mapped(part, change)
        elif isinstance(part, tuple):
            changed[name] = tuple(mapped(each, change) for each in part)
    return replace(node, **changed)  # type: ignore[arg-type]


def operands_of(value: ir.Expression) -> list[ir.Expression]:
    return [child for child in value.children if isinstance(child, ir.Expression)]


def has_effects(node: ir.Node) -> bool:
    return any(isinstance(part, StubCall | ir.Assign | ir.Update) for part in node.walk())


def calls_in(nodes: Iterable[ir.Node]) -> list[StubCall]:
    return [node for node in walk(nodes) if isinstance(node, StubCall)]


def root_of(place: ir.Expression) -> ir.Variable | None:
    """The variable that the place is a part of. None if it lies behind a pointer."""
    match place:
        case ir.Name(_, variable):
            return variable
        case ir.Member(_, holder) | ir.Element(_, ir.Address(_, holder)):
            return root_of(holder)
    return None


def is_own(place: ir.Expression) -> bool:
    root = root_of(place)
    return root is not None and root.frame > 0


def target_of(pointer: ir.Expression) -> ir.Expression:
    """What a stub copies from or to, or the first element of that."""
    pointer = values.without_pointer_casts(pointer)
    if isinstance(pointer, ir.Address):
        return pointer.place
    return ir.Element(pointer.type.element or ir.VOID, pointer, None)


def places_written(nodes: Iterable[ir.Node]) -> Iterator[ir.Expression]:
    for node in walk(nodes):
        if isinstance(node, ir.Assign | ir.Update):
            yield node.place
        elif isinstance(node, StubCall):
            for parameter, pointer in node.passed:
                is_filled = parameter.copy and Direction.OUT in parameter.copy.direction
                if is_filled and not isinstance(pointer, ir.Constant):
                    yield target_of(pointer)


def as_assignment(statement: ir.Statement | None) -> tuple[ir.Variable, ir.Expression] | None:
    """If all that it does is give a whole variable a value that does not depend on the old one."""
    match statement:
        case ir.Evaluate(ir.Assign(_, ir.Name(_, variable), value)):
            return None if variable in values.variables_in(value) else (variable, value)
    return None


def assignment(place: ir.Expression, value: ir.Expression) -> ir.Statement:
    return ir.Evaluate(ir.Assign(place.type, place, value))
