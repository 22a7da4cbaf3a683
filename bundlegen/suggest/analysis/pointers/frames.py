"""One function as one chain of calls runs it, and the rules that its steps stand for."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bundlegen.suggest.analysis.pointers.addresses import UNLIMITED, Address, Kind, Member, Object
from bundlegen.suggest.analysis.pointers.graph import Graph, Node
from bundlegen.suggest.frontend.units import Definition, Unit

Number = int | str | None  # a constant, the name of the ecall's parameter, or anything


class Value(NamedTuple):
    node: Node | None = None  # None unless it is a pointer that may lead somewhere
    number: Number = None


class Access(NamedTuple):
    pointer: Node
    offset: int
    size: int | None  # None for all that follows
    is_write: bool
    function: Definition
    is_followed: bool = False  # it loads a pointer that is more than compared


@dataclass(eq=False)
class Entry:
    """An ecall, or another way into the enclave's code."""

    accesses: list[Access] = field(default_factory=list)
    shared: "dict[Definition, Frame]" = field(default_factory=dict)  # by all their callers


class Call(NamedTuple):
    frame: "Frame"
    arguments: list[Value]
    result: Node | None


class Frame:
    def __init__(
        self,
        graph: Graph,
        definition: Definition,
        entry: Entry,
        caller: "Frame | None",
        numbers: Sequence[Number],
    ) -> None:
        self.graph, self.definition, self.entry = graph, definition, entry
        self.chain: tuple[Definition, ...] = (*(caller.chain if caller else ()), definition)
        self.nodes: dict[int, Node] = defaultdict(Node)
        self.result = Node()
        self.further_arguments = Object(Kind.STACK, "...")
        self._numbers = numbers

    def follow(
        self,
        address_of: Callable[[str, int, Unit], Node],
        on_call: Callable[[Call, Node, bool], None],
    ) -> None:
        self._address_of, self._on_call = address_of, on_call
        steps = self.definition.flow.steps
        self.graph.spend(4 * len(steps))
        for name, *operands in steps:
            getattr(self, f"_{name}")(*operands)

    def _value(self, operand: Any) -> Value:
        match operand:
            case int():
                return Value(self.nodes[operand])
            case ["address", symbol, offset]:
                return Value(self._address_of(symbol, offset, self.definition.unit))
            case ["constant", number]:
                return Value(None, number)
            case ["parameter", position] if position < len(self._numbers):
                return Value(None, self._numbers[position])
        return Value()

    def _node(self, operand: Any) -> Node | None:
        return self.graph.outside if operand == "outside" else self._value(operand).node

    def _local(self, value: int, size: int) -> None:
        local = Object(Kind.STACK, self.definition.name, size or UNLIMITED)
        self.graph.add(self.nodes[value], Address(local))

    def _move(self, value: int, operand: Any) -> None:
        if source := self._node(operand):
            self.graph.flow(source, self.nodes[value])

    def _leave(self, operand: Any) -> None:
        if source := self._node(operand):
            self.graph.flow(source, self.result)

    def _expose(self, operand: Any) -> None:
        if source := self._node(operand):
            self.graph.flow(source, self.graph.exposed)

    def _derive(
        self, value: int, operand: Any, change: Callable[[Address], Address | None]
    ) -> None:
        graph, node = self.graph, self.nodes[value]

        def rule(address: Address) -> None:
            if changed := address if address.target.is_foreign else change(address):
                graph.add(node, changed)

        if source := self._node(operand):
            graph.each(source, rule)

    def _member(self, value: int, operand: Any, offset: int, sizes: list[int]) -> None:
        self._derive(value, operand, lambda address: address.of_member(Member(offset, *sizes)))

    def _entry(self, value: int, operand: Any, offset: int, sizes: list[int]) -> None:
        self._derive(value, operand, lambda address: address.entry(Member(offset, *sizes)))

    def _single(self, value: int, operand: Any) -> None:
        self._derive(value, operand, lambda address: address._replace(is_array_of_one=True))

    def _array(self, value: int, operand: Any, element: int, count: int) -> None:
        def change(address: Address) -> Address:
            # Any other array may be a row of a matrix, and programs walk on into the next row.
            is_whole = address.member or isinstance(operand, list)
            return address.in_array(element, count) if is_whole else address

        self._derive(value, operand, change)

    def _back(self, value: int, operand: Any) -> None:
        """By a variable number of bytes, as from an array to the header of its struct."""
        self._derive(value, operand, Address.anywhere)

    def _index(self, value: int, operand: Any, scale: int, index: Any) -> None:
        number, results = self._value(index).number, self.nodes[value].addresses
        if operand is None:
            self._move(value, "outside")  # an integer added to a null pointer

        def change(address: Address) -> Address:
            if not isinstance(number, int):
                return address.indexed(scale, number)
            if address in results:  # as with `p++` in a loop
                return address.indexed(abs(number * scale))
            return address.stepped(number * scale, scale)

        self._derive(value, operand, change)

    def _load(self, value: Any, operand: Any, offset: int, size: int) -> None:
        graph = self.graph
        into = self.nodes[value] if isinstance(value, int) else graph.exposed
        if pointer := self._node(operand):
            is_followed = isinstance(value, int) and value in self.definition.used_values
            self.entry.accesses.append(
                Access(pointer, offset, size, False, self.definition, is_followed)
            )
            graph.each(pointer, lambda address: graph.load(address.moved(offset), size, into))

    def _store(self, value: Any, operand: Any, offset: int, size: int) -> None:
        graph, (stored, number) = self.graph, self._value(value)
        if value == "outside" or number:
            stored = graph.outside
        if pointer := self._node(operand):
            self.entry.accesses.append(Access(pointer, offset, size, True, self.definition))
            if stored:
                graph.each(pointer, lambda a: graph.store(a.moved(offset), size, stored))

    def _call(self, value: int | None, callee: Any, operands: list[Any]) -> None:
        arguments = [Value(self._node(each), self._value(each).number) for each in operands]
        call = Call(self, arguments, None if value is None else self.nodes[value])
        self._on_call(call, self._node(callee) or Node(), not isinstance(callee, list))
