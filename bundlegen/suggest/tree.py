"""Functions as the clang pass writes them: see clang/lowering.h."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from bundlegen.model.interface import Side

CALLS = ("call", "repeated call", "final call")
LOOPS = ("for", "each", "while", "do")
JUMPS = ("return", "break", "continue", "goto")
WRITES = ("assign", "prefix", "postfix")
_ELEMENT = re.compile(r"std::(vector|array)<(?!bool)[^()]*>::operator\[\]")


@dataclass(frozen=True, slots=True)
class Type:
    spelling: str
    canonical: str
    category: str
    const: bool = False
    volatile: bool = False
    restrict: bool = False
    holds_pointer: bool = False  # a record with one among its members
    element: Type | None = None
    count: int | None = None

    @property
    def is_number(self) -> bool:
        return self.category in ("integer", "floating", "enum")


INT = Type("int", "int", "integer")
POINTER = Type("void *", "void *", "pointer")


@dataclass(frozen=True, slots=True, eq=False)
class Node:
    """Besides clang's kinds, analysis makes `status`, `result`, `output` and `unknown`."""

    kind: str
    value: str = ""
    type: Type = INT
    children: tuple[Node, ...] = ()
    begin: int = -1  # byte offsets; -1 if no text of the file is exactly this node
    end: int = -1
    place: int = 0  # where it starts, or the macro that made it

    def walk(self) -> Iterator[Node]:
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += node.children[::-1]

    def has(self, *kinds: str) -> bool:
        return any(node.kind in kinds for node in self.walk())

    @property
    def variables(self) -> set[str]:
        return {node.value for node in self.walk() if node.kind == "variable"}

    @property
    def shape(self) -> object:
        """Equal for expressions that are written alike."""
        if self.kind == "unknown":
            return self
        cast = self.type.canonical if self.kind == "cast" else ""
        return (self.kind, self.value, cast, *(child.shape for child in self.children))

    @property
    def uncast(self) -> Node:
        return self.children[0].uncast if self.kind == "cast" else self

    @property
    def target(self) -> Node | None:
        """`x`, if this is `&x`, with no cast that changes its type."""
        inner = self.uncast
        is_address = (inner.kind, inner.value) == ("unary", "&")
        return inner.children[0] if is_address and same_pointee(self, inner) else None

    def with_children(self, children: tuple[Node, ...]) -> Node:
        if all(new is old for new, old in zip(children, self.children, strict=True)):
            return self
        return replace(self, children=children, begin=-1, end=-1)

    def transplanted(self, swap: Callable[[Node], Node | None]) -> Node:
        """A copy for another function, in which `swap` may replace any part."""
        if (other := swap(self)) is not None:
            return other
        children = tuple(child.transplanted(swap) for child in self.children)
        return Node(self.kind, self.value, self.type, children)


def same_pointee(one: Node, other: Node) -> bool:
    first, second = (node.type.element and node.type.element.canonical for node in (one, other))
    return first == second or first is None or second is None


def converted(node: Node, to: Type) -> Node:
    differs = node.type.is_number and to.is_number and node.type.canonical != to.canonical
    return Node("cast", "", to, (node,)) if differs and node.kind != "status" else node


def negated(node: Node) -> Node:
    return Node("unary", "!", INT, (node,))


def statements_of(node: Node) -> tuple[Node, ...]:
    return node.children if node.kind == "block" else (node,)


def name_of(key: str) -> str:
    for separator in "#(@":
        key = key.partition(separator)[0]
    return key


def is_local(key: str) -> bool:
    return "#" in key.partition("@")[0]


@dataclass(eq=False)
class Unit:
    """One translation unit."""

    file: str
    types: list[Type]
    side: Side | None  # by the generated header that it includes
    is_cxx: bool
    files: frozenset[str]  # base names
    pointers: Mapping[str, list[str]]
    routines: list[Routine] = field(default_factory=list)


class Routine:
    """A function's definition. Its body is parsed only if something asks for it."""

    def __init__(self, unit: Unit, outline: dict[str, Any], body: bytes) -> None:
        self.unit = unit
        self.key: str = outline["key"]
        self.name: str = outline["name"]
        self.file: str = outline["file"]
        self.begin: int = outline["begin"]
        self.end: int = outline["end"]
        self.result = unit.types[outline["result"]]
        self.parameters: dict[str, Type] = {key: unit.types[n] for key, n in outline["parameters"]}
        self.callees: list[str] = outline["callees"]
        self.unusual: dict[str, str] = outline["unusual"]
        self.prototype: tuple[str, int, int] | None = outline["prototype"]
        self.is_static: bool = outline["static"]
        self.is_inline: bool = outline["inline"]
        self.is_template: bool = outline["template"]
        self.is_plain: bool = outline["plain"] and not self.is_template  # a C-like function
        self._body = body

    @cached_property
    def body(self) -> Node:
        types = self.unit.types

        def build(row: list[Any]) -> Node:
            children = tuple(map(build, row[6:]))
            if row[0] in CALLS and _ELEMENT.match(row[1]):
                return Node("index", "container", types[row[2]], children[1:], *row[3:6])
            return Node(row[0], row[1], types[row[2]], children, *row[3:6])

        return build(json.loads(self._body))
