"""Functions as typed trees, with every conversion and every access to memory written out.

frontend/clang prints these nodes: the class, the extent, then the fields in this order. What has no
node here arrives as `Opaque` or `OpaqueStatement`. The analysis also builds values from the same
expressions; see analysis/values.py.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import NamedTuple


class Kind(Enum):
    INTEGER = "integer"
    BOOLEAN = "boolean"
    FLOATING = "floating"
    POINTER = "pointer"  # or a reference
    ARRAY = "array"
    RECORD = "record"
    VOID = "void"
    OTHER = "other"


@dataclass(frozen=True)
class Type:
    kind: Kind
    name: str  # without typedefs; for an enumeration, that of its integer
    size: int  # in bytes; 0 if it has none
    is_signed: bool = False
    spelling: str = field(default="", compare=False)  # as the source has it
    is_enum: bool = False
    is_const: bool = field(default=False, compare=False)
    element: Type | None = field(default=None, compare=False)  # of a pointer or an array
    file: str = field(default="", compare=False)  # that defines a record

    @property
    def is_integral(self) -> bool:
        return self.kind in (Kind.INTEGER, Kind.BOOLEAN)

    @property
    def is_number(self) -> bool:
        return self.is_integral or self.kind is Kind.FLOATING

    @property
    def is_scalar(self) -> bool:
        return self.is_number or self.kind is Kind.POINTER

    @property
    def values(self) -> range:
        """Of an integral type."""
        count = 2 if self.kind is Kind.BOOLEAN else 1 << 8 * self.size
        return range(-count // 2, count // 2) if self.is_signed else range(count)

    def holds_all_of(self, other: Type) -> bool:
        return self.values.start <= other.values.start and other.values.stop <= self.values.stop


INT = Type(Kind.INTEGER, "int", 4, True, "int")
SIZE = Type(Kind.INTEGER, "unsigned long", 8, False, "size_t")
VOID = Type(Kind.VOID, "void", 0, False, "void")


class Storage(Enum):
    LOCAL = "local"
    THIS = "this"
    STATIC = "static"  # a static variable of a function
    GLOBAL = "global"


@dataclass(frozen=True)
class Variable:
    storage: Storage
    key: str  # tells it from the others of its function, or of its side
    name: str = field(compare=False)
    type: Type = field(compare=False)
    is_reference: bool = field(default=False, compare=False)
    scope: range = field(default=range(0), compare=False)  # offsets; empty for a global
    escapes: bool = field(default=True, compare=False)  # a pointer of unknown origin may lead to it
    frame: int = 0  # which inlined call it belongs to, if any
    is_fixed: bool = field(default=False, compare=False)  # it keeps its first value


class Extent(NamedTuple):
    """Offsets in the function's file. What a macro writes has the extent of the macro's use."""

    begin: int
    end: int
    is_written: bool  # that text is exactly this node


@dataclass(frozen=True)
class Node:
    at: Extent = field(default=Extent(-1, -1, False), compare=False, kw_only=True, repr=False)

    @property
    def children(self) -> Iterator[Node]:
        for value in vars(self).values():
            if isinstance(value, Node):
                yield value
            elif type(value) is tuple:  # and not the extent
                yield from value

    def walk(self) -> Iterator[Node]:
        """This node and all below it, in the order of the source."""
        return iter(self._walked)

    @cached_property
    def _walked(self) -> list[Node]:
        found, pending = [], [self]
        while pending:
            found.append(node := pending.pop())
            pending += reversed(list(node.children))
        return found


@dataclass(frozen=True)
class Expression(Node):
    type: Type


@dataclass(frozen=True)
class Statement(Node):
    pass


# Places: expressions that stand for memory.


@dataclass(frozen=True)
class Name(Expression):
    variable: Variable


@dataclass(frozen=True)
class Member(Expression):
    holder: Expression
    name: str  # empty for an anonymous struct or union
    offset: int
    is_packed: bool = field(default=False, compare=False)  # compilers warn of its address


@dataclass(frozen=True)
class Element(Expression):
    """`pointer[index]`, or without an index `*pointer`."""

    pointer: Expression
    index: Expression | None


@dataclass(frozen=True)
class Accessor(Expression):
    """The `size()` or the `data()` of a std::vector, as if it were a member."""

    holder: Expression
    name: str


@dataclass(frozen=True)
class String(Expression):
    text: str


# Values


@dataclass(frozen=True)
class Constant(Expression):
    """An integer or a null pointer."""

    value: int
    text: str = field(default="", compare=False)  # as written, unless that is just the number
    text_type: Type = field(default=INT, compare=False)


@dataclass(frozen=True)
class Literal(Expression):
    """A floating-point number."""

    text: str


@dataclass(frozen=True)
class Load(Expression):
    place: Expression


@dataclass(frozen=True)
class Address(Expression):
    """Of the place, or of an array's first element; the type tells which."""

    place: Expression


@dataclass(frozen=True)
class Cast(Expression):
    operand: Expression


@dataclass(frozen=True)
class Unary(Expression):
    operator: str
    operand: Expression


@dataclass(frozen=True)
class Binary(Expression):
    operator: str
    left: Expression
    right: Expression


@dataclass(frozen=True)
class Choice(Expression):
    condition: Expression
    then: Expression
    otherwise: Expression


# Expressions with effects


@dataclass(frozen=True)
class Assign(Expression):
    place: Expression
    value: Expression


@dataclass(frozen=True)
class Update(Expression):
    """A compound assignment, or without an operand an increment or a decrement."""

    place: Expression
    operator: str
    operand: Expression | None
    common_type: Type
    gives_old_value: bool


@dataclass(frozen=True)
class Comma(Expression):
    first: Expression
    second: Expression


@dataclass(frozen=True)
class Call(Expression):
    """Of one known function. Objects and references are passed as addresses."""

    symbol: str
    name: str
    arguments: tuple[Expression, ...]
    is_by_name: bool  # and not through a constant pointer
    never_returns: bool


@dataclass(frozen=True)
class Aggregate(Expression):
    """The initialiser of a plain struct or an array."""

    parts: tuple[Expression, ...]
    offsets: list[int] = field(default_factory=list, compare=False)  # of a simple struct's fields


@dataclass(frozen=True)
class BlockValue(Expression):
    """GNU C's `({ ... })`."""

    block: Statement


@dataclass(frozen=True)
class Opaque(Expression):
    construct: str  # clang's name for it
    parts: tuple[Statement, ...]


@dataclass(frozen=True)
class TableCall(Opaque):
    """A call through a table that may be written. Its parts are the pointer and the arguments."""

    symbol: str  # of the function that the table holds when the program starts
    name: str


def likely_call(node: Node) -> Call | None:
    """The call itself, or the one that a table call makes while its table is as it was."""
    if not isinstance(node, TableCall):
        return node if isinstance(node, Call) else None
    _, *arguments = (part.expression for part in node.parts if isinstance(part, Evaluate))
    return Call(node.type, node.symbol, node.name, tuple(arguments), False, False, at=node.at)


# Statements


@dataclass(frozen=True)
class Evaluate(Statement):
    expression: Expression


@dataclass(frozen=True)
class Declare(Statement):
    variable: Variable
    value: Expression | None


@dataclass(frozen=True)
class Declarations(Statement):
    parts: tuple[Statement, ...]


@dataclass(frozen=True)
class Block(Statement):
    statements: tuple[Statement, ...]
    has_braces: bool


@dataclass(frozen=True)
class If(Statement):
    condition: Expression
    then: Statement
    otherwise: Statement | None


@dataclass(frozen=True)
class Loop(Statement):
    start: Statement | None
    condition: Expression | None
    step: Expression | None
    body: Statement
    tests_first: bool

    @property
    def runs_once(self) -> bool:
        """`do { ... } while (0)`."""
        is_false = isinstance(self.condition, Constant) and not self.condition.value
        return is_false and not self.tests_first


@dataclass(frozen=True)
class RangeLoop(Statement):
    header: tuple[Statement, ...]
    body: Statement


@dataclass(frozen=True)
class Return(Statement):
    value: Expression | None


@dataclass(frozen=True)
class Break(Statement):
    pass


@dataclass(frozen=True)
class Continue(Statement):
    pass


@dataclass(frozen=True)
class Goto(Statement):
    label: str


@dataclass(frozen=True)
class Label(Statement):
    """It stands before the statement that it labels. A `case` has no name."""

    name: str


@dataclass(frozen=True)
class OpaqueStatement(Statement):
    construct: str
    parts: tuple[Statement, ...]


@dataclass(frozen=True, eq=False)
class Tree:
    """One function."""

    file: str
    outer: range  # offsets of the declaration at file scope that holds it
    is_template: bool
    result: Type
    parameters: tuple[Variable, ...]
    variables: tuple[Variable, ...]  # all that it declares or names
    body: Statement

    @cached_property
    def fixed_variables(self) -> frozenset[Variable]:
        """Those that it only reads. If it has labels, just parameters, which no jump sets anew."""
        nodes = list(self.body.walk())
        read = {id(node.place) for node in nodes if isinstance(node, Load)}
        changed = {n.variable for n in nodes if isinstance(n, Name) and id(n) not in read}
        has_labels = any(isinstance(node, Label) for node in nodes)
        return frozenset(self.parameters if has_labels else self.variables) - changed

    @cached_property
    def has_inner_labels(self) -> bool:
        """Whether a jump may lead into a block."""
        below = (node for statement in self.body.children for node in statement.children)
        return any(isinstance(part, Label) for node in below for part in node.walk())
