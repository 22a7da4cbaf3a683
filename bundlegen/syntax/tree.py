"""The syntax tree. Every span is a place in a file that the user wrote.

What a macro produced has the span of the macro's use. Nodes are equal only to themselves.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bundlegen.diagnostics.span import Span


class Comment(NamedTuple):
    text: str  # with its delimiters
    span: Span
    starts_line: bool


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """Anything in the tree."""

    span: Span

    def children(self) -> Iterator[Node]:
        fields: tuple[str, ...] = self.__match_args__
        for field in fields[1:]:
            value = getattr(self, field)
            for item in value if isinstance(value, tuple) else (value,):
                if isinstance(item, Node):
                    yield item

    def walk(self) -> Iterator[Node]:
        """This node and all below it, parents first."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(list(node.children()))


@dataclass(frozen=True, slots=True, eq=False)
class Name(Node):
    """An identifier or a keyword."""

    text: str


@dataclass(frozen=True, slots=True, eq=False)
class TypeName(Node):
    """`const unsigned int *` has the words `unsigned` and `int`."""

    words: tuple[Name, ...]
    const: tuple[bool, ...]  # for the words, then for each star


# Expressions


@dataclass(frozen=True, slots=True, eq=False)
class Literal(Node):
    """A number, a character or a string, as written."""

    text: str


@dataclass(frozen=True, slots=True, eq=False)
class Operation(Node):
    """An operator with its operands from left to right.

    Besides C's unary, binary and assignment operators there are `?:`, `[]`, `sizeof`, `cast`,
    `++x`, `x++`, `--x`, `x--` and `{}` (an initializer). The second operand of `.` and `->` is a
    Name; the first of `cast` is a TypeName, and that of `sizeof` may be one.
    """

    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Call(Node):
    """A call in a bundle, or a keyed item of `invalidates`."""

    function: Name
    arguments: tuple[Expression, ...]


Expression = Name | Literal | Operation | Call | TypeName


# Declarations


@dataclass(frozen=True, slots=True, eq=False)
class Attribute(Node):
    """`name`, `name=value` or `name(arguments)`."""

    name: Name
    value: Expression | None = None
    arguments: tuple[Expression, ...] | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Attributes(Node):
    """A block in square brackets."""

    items: tuple[Attribute, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Dimension(Node):
    """One pair of brackets of an array."""

    length: Expression | None


@dataclass(frozen=True, slots=True, eq=False)
class Variable(Node):
    """A parameter, a member or a local. A parameter's missing name has empty text."""

    attributes: Attributes | None
    type: TypeName
    name: Name
    dimensions: tuple[Dimension, ...]
    initializer: Expression | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Record(Node):
    """A struct or a union."""

    keyword: str
    name: Name
    members: tuple[Variable, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Enumerator(Node):
    """One constant of an enum."""

    name: Name
    value: Expression | None


@dataclass(frozen=True, slots=True, eq=False)
class Enumeration(Node):
    """An enum, which may have no name."""

    name: Name | None
    enumerators: tuple[Enumerator, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Include(Node):
    """`include "path"`."""

    path: Name  # the text has no quotes; the span has


@dataclass(frozen=True, slots=True, eq=False)
class Import(Node):
    """`[marks] from "path" import names;`."""

    path: Name  # the text has no quotes; the span has
    names: tuple[Name, ...] | None  # None for `*`
    attributes: Attributes | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Option(Node):
    """`option name;`."""

    name: Name


@dataclass(frozen=True, slots=True, eq=False)
class Allow(Node):
    """`allow(names)`."""

    names: tuple[Name, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Function(Node):
    """An ecall, an ocall or a bundle, from its first token to its semicolon."""

    attributes: Attributes | None
    public: Span | None
    result: TypeName
    name: Name
    parameters: tuple[Variable, ...]
    allow: Allow | None
    propagate_errno: Span | None
    transition_using_threads: Span | None
    body: Block | None


@dataclass(frozen=True, slots=True, eq=False)
class Section(Node):
    """A `trusted` or `untrusted` block."""

    keyword: str
    items: tuple[Include | Function, ...]


Item = Include | Import | Option | Record | Enumeration | Section | Function


@dataclass(frozen=True, slots=True, eq=False)
class File(Node):
    """One EDL file, less whatever could not be parsed. The span is that of `enclave {...};`."""

    path: str
    text: str  # before preprocessing, with plain line ends
    items: tuple[Item, ...]  # a Function here is a bundle
    comments: tuple[Comment, ...]
    included: tuple[str, ...]  # the files that the preprocessor read
    skipped_names: frozenset[str]  # the identifiers in what could not be parsed


# Statements


@dataclass(frozen=True, slots=True, eq=False)
class Block(Node):
    """Statements in braces, or a lone semicolon."""

    statements: tuple[Statement, ...]
    damaged: bool = False  # some statement could not be parsed


@dataclass(frozen=True, slots=True, eq=False)
class Simple(Node):
    """A statement that declares locals or evaluates expressions, separated by commas."""

    parts: tuple[Variable | Expression, ...]


@dataclass(frozen=True, slots=True, eq=False)
class If(Node):
    """`if`, with or without `else`."""

    condition: Expression
    then: Statement
    otherwise: Statement | None


@dataclass(frozen=True, slots=True, eq=False)
class Loop(Node):
    """`for`, `while` or `do`."""

    keyword: str
    start: Simple | None
    condition: Expression | None
    step: Simple | None
    body: Statement


@dataclass(frozen=True, slots=True, eq=False)
class Jump(Node):
    """`break`, `continue` or `return`."""

    keyword: str
    value: Expression | None


Statement = Block | Simple | If | Loop | Jump
