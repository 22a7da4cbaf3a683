"""From a checked interface to a plan of its four files."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from bundlegen.diagnostics import Span
from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Enumeration, Function, Interface, Record, Side
from bundlegen.model.types import CType, Kind
from bundlegen.plan import frames
from bundlegen.plan.functions import FunctionPlan, Numbers, plan_function
from bundlegen.plan.names import stub_name
from bundlegen.plan.text import comment_lines, identifier

ENTRY = "bundlegen_entry"
SERVICE = "bundlegen_service"
_VOID = CType("void", Kind.VOID)


class Settings(NamedTuple):
    use_prefix: bool = False
    graphs: bool = True


class TypePlan(NamedTuple):
    keyword: str
    name: str
    lines: list[str]
    buffers: list[frames.Buffer]


class Direction(NamedTuple):
    """The functions that run on one side."""

    declared: list[FunctionPlan]  # the user's, and then bundles
    written: list[FunctionPlan]  # those whose bridges and stubs are ours
    marked: list[FunctionPlan]
    table: list[Function]  # the SDK's table: the user's, and then the runtime's own
    placeholders: list[Function]  # its rows that are ours
    first_hidden: int


@dataclass(frozen=True, slots=True)
class Plan:
    interface: Interface
    settings: Settings
    source_name: str  # safe in a comment
    c_name: str
    hash: str
    types: list[TypePlan]
    ecalls: Direction
    ocalls: Direction
    memoized: list[FunctionPlan]
    has_marks: bool

    @property
    def has_graphs(self) -> bool:
        return self.settings.graphs and bool(self.ecalls.marked)

    @property
    def prefix(self) -> str:
        return f"{self.c_name}_" if self.settings.use_prefix else ""

    @property
    def allowed(self) -> list[tuple[Function, Function]]:
        """Each ocall with each ecall that it allows."""
        ecalls = {ecall.name: ecall for ecall in self.ecalls.table}
        return [(o, ecalls[name]) for o in self.ocalls.table for name in o.allow]

    @property
    def creates_threads(self) -> bool:
        """Whether it has the SDK's ocall for pthread_create, which needs a TCS."""
        return any(
            ocall.name == "pthread_create_ocall"
            and [item.type.base for item in ocall.parameters] == ["unsigned long long"]
            and ocall.result.base == "int"
            and not ocall.marked
            for ocall in self.interface.ocalls
        )


def _type(definition: Record | Enumeration) -> TypePlan:
    if isinstance(definition, Record):
        lines = [f"{frames.declaration(member)};" for member in definition.members]
        buffers = frames.member_buffers(definition.members)
        return TypePlan(definition.keyword, definition.name, lines, buffers)
    lines = [
        f"{item.name} = {item.value.text}," if item.value else f"{item.name},"
        for item in definition.enumerators
    ]
    return TypePlan("enum", definition.name or "", lines, [])


def _hash(interface: Interface) -> str:
    """Of all that the two sides must agree on, and of nothing that only moves text about."""

    def shape(function: Function) -> object:
        parameters = [
            (p.type, [bound.text for bound in p.dimensions], p.copy, p.isptr, p.isary, p.name)
            for p in function.parameters
        ]
        flags = function.marked, function.direct, function.memoize, function.propagate_errno
        return function.name, function.side, function.result, parameters, flags

    types = [_type(definition) for definition in interface.types]
    text = repr((types, [shape(function) for function in interface.functions]))
    return "0x" + hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16] + "U"


def _hidden(name: str, side: Side, interface: Interface) -> Function:
    return Function(
        name,
        side,
        _VOID,
        (),
        Span(interface.path, 1, 1, 1, 1),
        public=side is Side.TRUSTED,
        marked=True,
    )


def make_plan(
    interface: Interface, settings: Settings, is_ours: Callable[[Function], bool]
) -> Plan:
    """`is_ours` tells the unmarked functions whose bridges we write."""
    definitions = Definitions(interface.types)
    functions = {function.name: function for function in interface.functions}
    called = {name for bundle in interface.bundles for name in bundle.callees}
    caches = {f.name: i for i, f in enumerate(f for f in interface.ecalls if f.memoize)}
    has_marks = any(function.marked for function in interface.functions)

    def direction(side: Side, own: tuple[Function, ...]) -> Direction:
        bundles = [bundle for bundle in interface.bundles if bundle.side is side]
        table = list(own)
        if side is Side.TRUSTED and has_marks:
            table.append(_hidden(ENTRY, side, interface))
        elif any(function.marked for function in own):
            # An ocall bundle has an id of its own, for the sake of its allow() list.
            table += [_hidden(SERVICE, side, interface), *bundles]
        table = [f if f.id == i else replace(f, id=i) for i, f in enumerate(table)]
        sdk_ids = {function.name: function.id for function in table}
        marked = {f.name: i for i, f in enumerate(f for f in (*own, *bundles) if f.marked)}
        declared = [
            plan_function(
                function,
                stub_name(function, interface, settings.use_prefix),
                Numbers(sdk_ids.get(name, len(own)), marked.get(name, 0), caches.get(name, 0)),
                functions,
                definitions,
                name in called,
            )
            for function in (*own, *bundles)
            for name in [function.name]
        ]
        written = [item for item in declared if item.source.marked or is_ours(item.source)]
        ours = [function for function in table if function.marked or is_ours(function)]
        return Direction(
            declared, written, [f for f in written if f.source.marked], table, ours, len(own)
        )

    ecalls = direction(Side.TRUSTED, interface.ecalls)
    return Plan(
        interface=interface,
        settings=settings,
        source_name=" ".join(comment_lines(os.path.basename(interface.path))),
        c_name=identifier(interface.name),
        hash=_hash(interface) if has_marks else "",
        types=[_type(definition) for definition in interface.types],
        ecalls=ecalls,
        ocalls=direction(Side.UNTRUSTED, interface.ocalls),
        memoized=[item for item in ecalls.marked if item.source.memoize],
        has_marks=has_marks,
    )
