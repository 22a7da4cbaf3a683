"""What the clang pass prints for one source. A function is decoded only when it is asked for."""

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from enum import Enum
from functools import cache, cached_property
from typing import Any, NamedTuple

from bundlegen.suggest import ir
from bundlegen.suggest.frontend.commands import Command

# Where a pointer may lead: a global's symbol, an argument's position, or None for anywhere else.
Target = str | int | None
# The calls that get an address, as symbols and positions; None if it may be kept anywhere.
Uses = list[tuple[str, int]] | None

_real_path: Callable[[str], str] = cache(os.path.realpath)


class Linkage(Enum):
    INTERNAL = "internal"
    EXTERNAL = "external"
    INLINE = "inline"  # each unit that uses it has an equal copy
    WEAK = "weak"


class Description(NamedTuple):
    """What LLVM knows of a function of the C library that touches only its arguments."""

    reads: list[int]
    writes: list[int]
    keeps: list[int]
    allocates: bool


class Declaration(NamedTuple):
    """A function that a unit uses and does not define."""

    name: str
    is_system: bool
    description: Description | None


class GlobalVariable(NamedTuple):
    name: str
    is_internal: bool
    is_thread_local: bool
    uses: Uses


class Storage(NamedTuple):
    """A variable or a literal that a unit defines. clang/flow.h describes the operands."""

    size: int
    is_internal: bool
    is_constant: bool
    is_plain_format: bool  # a text without `%n`
    has_section: bool  # so code may find it without naming it
    addresses: list[tuple[int | None, Any]]  # that it starts with, by offset


class Flow(NamedTuple):
    """How addresses move through a function. clang/flow.h describes the steps."""

    parameters: list[str]  # "number", "value" for a pointer, "copy" for a struct, or "result"
    steps: list[list[Any]]


class Field(NamedTuple):
    name: str
    offset: int
    type: ir.Type


class Record(NamedTuple):
    """A plain struct that one of the user's headers defines."""

    type: ir.Type
    name: str  # as C writes it
    file: str
    fields: list[Field]


class IrCall(NamedTuple):
    symbol: str | None  # None for a call through a pointer, and for assembly
    arguments: list[list[Target]]


class IrBlock(NamedTuple):
    calls: list[IrCall]
    successors: list[int]
    leaves: bool


@dataclass(frozen=True)
class Facts:
    """What a function does by itself, from its LLVM IR."""

    locals: Mapping[str, Uses]  # by Variable.key
    parameters: list[Uses]
    blocks: list[IrBlock]
    reads: list[Target]
    writes: list[Target]
    thread_local: str
    synchronises: bool
    loops: bool
    has_large_frame: bool


@dataclass(eq=False)
class Definition:
    unit: "Unit"
    symbol: str
    name: str
    linkage: Linkage
    varies_by_compiler: bool  # an `#if` in its body asks for the compiler's name or version
    callees: list[str]
    facts_line: bytes
    flow_line: bytes
    tree_line: bytes

    @cached_property
    def flow(self) -> Flow:
        return Flow(**json.loads(self.flow_line))

    @cached_property
    def used_values(self) -> set[int]:
        """The numbers of those in its flow that are more than compared."""
        operands: list[Any] = []
        for name, *rest in self.flow.steps:
            if name == "call":
                operands += (rest[1], *rest[2])
            elif name in ("store", "leave", "expose"):
                operands += rest[:2]
            elif name != "local":
                operands.append(rest[1])
        return {each for each in operands if isinstance(each, int)}

    @cached_property
    def facts(self) -> Facts:
        data = json.loads(self.facts_line)
        data["blocks"] = [
            IrBlock([IrCall(call[0], call[1:]) for call in calls], successors, leaves)
            for calls, successors, leaves in data["blocks"]
        ]
        return Facts(**data)

    @cached_property
    def tree(self) -> ir.Tree | None:
        """None for a function of a system header, or one that the compiler made."""
        data = json.loads(self.tree_line)
        return data and _TreeDecoder(self, data["variables"]).tree(data)


class Unit:
    def __init__(self, command: Command, number: int, output: bytes) -> None:
        first, *lines = output.splitlines()
        data = json.loads(first)
        self.command, self._number = command, number
        self._type_rows, self._record_rows = data["types"], data["records"]
        self.is_cxx: bool = data["is_cxx"]
        self.files = frozenset(self.path(name) for name in data["files"])
        self.file_names = frozenset(map(os.path.basename, self.files))
        self.address_taken: list[str] = data["address_taken"]
        self.constructors: list[str] = data["constructors"]
        self.destructors: list[str] = data["destructors"]
        self.variables = {symbol: GlobalVariable(*row) for symbol, row in data["variables"].items()}
        self.storage = {symbol: Storage(*row) for symbol, row in data["storage"].items()}
        self.in_scope = frozenset(map(self.key_of, data["in_scope"]))
        self.declarations = {
            symbol: Declaration(name, is_system, known and Description(*known))
            for symbol, name, is_system, known in data["declared"]
        }
        rows = zip(data["defined"], lines[::3], lines[1::3], lines[2::3], strict=True)
        self.definitions = {
            symbol: Definition(self, symbol, name, Linkage(linkage), varies, callees, *own)
            for (symbol, name, linkage, varies, callees), *own in rows
        }

    def path(self, name: str) -> str:
        return _real_path(os.path.join(self.command.directory, name))

    def key_of(self, symbol: str) -> str:
        """Names a global for its whole side, where two units may each have a static `x`."""
        variable = self.variables.get(symbol)
        return f"{symbol}@{self._number}" if variable and variable.is_internal else symbol

    @cached_property
    def types(self) -> list[ir.Type]:
        types: list[ir.Type] = []
        for kind, *plain, index, file in self._type_rows:
            element = None if index is None else types[index]
            ctype = ir.Type(ir.Kind(kind), *plain)
            types.append(replace(ctype, element=element, file=file and self.path(file)))
        return types

    @cached_property
    def records(self) -> dict[str, Record]:
        """By the names of their types."""
        types = self.types
        return {
            types[own].name: Record(
                types[own], name, file, [Field(n, offset, types[t]) for n, offset, t in members]
            )
            for own, name, file, members in self._record_rows
        }


class _TreeDecoder:
    def __init__(self, definition: Definition, variables: list[list[Any]]) -> None:
        self._unit = definition.unit
        self._definition = definition
        self._variables = [self._variable(index, *row) for index, row in enumerate(variables)]
        self._decoders: dict[str, Callable[[Any], object]] = {
            "Type": self._unit.types.__getitem__,
            "Variable": self._variables.__getitem__,
            **dict.fromkeys(("Expression", "Statement"), self._node),
            **dict.fromkeys(("tuple[Expression, ...]", "tuple[Statement, ...]"), self._nodes),
        }

    def tree(self, data: dict[str, Any]) -> ir.Tree:
        body = self._node(data["body"])
        assert isinstance(body, ir.Statement)
        return ir.Tree(
            self._unit.path(data["file"]),
            range(*data["outer"]),
            data["is_template"],
            self._unit.types[data["result"]],
            tuple(self._variables[index] for index in data["parameters"]),
            tuple(self._variables),
            body,
        )

    def _variable(self, index: int, *row: Any) -> ir.Variable:
        word, key, name, type_index, is_reference, begin, end = row
        storage = ir.Storage(word)
        if storage is ir.Storage.GLOBAL:
            key = self._unit.key_of(key)
        elif not key:
            key = f"{self._unit.command.file}:{self._definition.symbol}:{index}"
        ctype = self._unit.types[type_index]
        return ir.Variable(storage, key, name, ctype, is_reference, range(begin, end))

    def _node(self, row: list[Any]) -> ir.Node:
        node_class, annotations = _layout(row[0])
        values = (
            self._decoders[kind](value) if value is not None and kind in self._decoders else value
            for kind, value in zip(annotations, row[4:], strict=True)
        )
        return node_class(*values, at=ir.Extent(row[1], row[2], bool(row[3])))

    def _nodes(self, rows: list[list[Any]]) -> tuple[ir.Node, ...]:
        return tuple(map(self._node, rows))


@cache
def _layout(name: str) -> tuple[Callable[..., ir.Node], list[str]]:
    node_class = getattr(ir, name)
    own = (item for item in fields(node_class) if item.name != "at")
    return node_class, [str(item.type).removesuffix(" | None") for item in own]
