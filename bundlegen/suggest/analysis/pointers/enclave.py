"""Follows the whole enclave from each of its entries."""

from collections import defaultdict, deque
from collections.abc import Iterator

from bundlegen.model.interface import Function
from bundlegen.suggest.analysis.effects import Trait
from bundlegen.suggest.analysis.library import behaviour_of
from bundlegen.suggest.analysis.pointers.addresses import EVERYTHING, Address, Kind, Object, Span
from bundlegen.suggest.analysis.pointers.externals import ExternalCall
from bundlegen.suggest.analysis.pointers.frames import Call, Entry, Frame, Value
from bundlegen.suggest.analysis.pointers.graph import Graph, Node, TooLarge
from bundlegen.suggest.analysis.program import Callee, External, Program, Stub
from bundlegen.suggest.frontend.units import Definition, Storage, Unit

MAX_CODE = 3_000_000  # bytes of steps, in the functions that the ecalls name


class UnseenCode(Exception):
    """It may call any function and change any variable that has a name outside its file."""


class Enclave:
    """Each chain of up to `depth` calls gets a frame of its own, and so objects of its own. That
    tells apart what a wrapper such as `xmalloc` allocates, and the uses of a list or a table."""

    def __init__(self, program: Program, depth: int) -> None:
        self._program, self._depth = program, depth
        self._graph = Graph(self._on_exposed)
        self._new_frames: deque[Frame] = deque()
        self._objects: dict[object, Object] = {}
        self._callees: dict[Object, Callee] = {}
        self._addresses: dict[tuple[str, int, Unit], Node] = {}
        self._unset: deque[tuple[Object, Storage, Unit]] = deque()
        self._exported: dict[str, list[Unit]] = defaultdict(list)
        for unit in program.units:
            for symbol in (s for s, storage in unit.storage.items() if not storage.is_internal):
                self._exported[symbol].append(unit)
        self._missing = set(program.missing)
        self._elsewhere = Entry()
        self.entries: dict[str, Entry] = {}
        self.arguments: dict[Object, Entry] = {}
        # What each function calls through pointers. None stands for unknown code.
        self.indirect: dict[Definition, dict[Callee | None, None]] = defaultdict(dict)

        for function in program.interface.ecalls:
            self._enter(function)
        for unit in program.units:
            for symbol in unit.constructors:
                self._frame(unit.definitions[symbol], self._elsewhere, None, [])
            for symbol in (s for s, storage in unit.storage.items() if storage.has_section):
                self._graph.flow(self._address_of(symbol, 0, unit), self._graph.exposed)
        while self._new_frames or self._unset:
            while self._new_frames:
                self._new_frames.popleft().follow(self._address_of, self._on_call)
            while self._unset:
                self._initialise(*self._unset.popleft())
            self._graph.solve()

    def _enter(self, function: Function) -> None:
        graph, definition = self._graph, self._program.definition_of(function.name)
        if definition is None:
            raise UnseenCode
        entry = self.entries[function.name] = Entry()
        passed = definition.flow.parameters
        # A small struct may take two arguments, and then none is known for what it is.
        is_in_order = len(passed) - passed.count("result") == len(function.parameters)
        parameters, values = iter(function.parameters), []
        for how in passed:
            parameter = next(parameters) if is_in_order and how != "result" else None
            if how in ("copy", "result") or (
                parameter and parameter.copy and not parameter.is_user_check
            ):
                copy = Address(Object(Kind.STACK, function.name))
                graph.initialise(copy.target, EVERYTHING, graph.outside)
                graph.load(copy, None, graph.exposed)
                values.append(Value(graph.holding(copy)))
            elif parameter:
                argument = Object(Kind.ARGUMENT, parameter.name)
                self.arguments[argument] = entry
                values.append(Value(graph.holding(Address(argument)), parameter.name))
            else:
                values.append(Value(graph.outside))
        graph.flow(self._frame(definition, entry, None, values).result, graph.exposed)

    def _frame(
        self, definition: Definition, entry: Entry, caller: Frame | None, arguments: list[Value]
    ) -> Frame:
        graph = self._graph
        if caller and (definition in caller.chain or len(caller.chain) >= self._depth):
            if definition not in entry.shared:
                entry.shared[definition] = Frame(graph, definition, entry, caller, ())
                self._new_frames.append(entry.shared[definition])
            frame = entry.shared[definition]
        else:
            # Whether a constant has a sign is not known, so a negative one may be a large one.
            numbers = [None if isinstance(n, int) and n < 0 else n for _, n in arguments]
            frame = Frame(graph, definition, entry, caller, numbers)
            self._new_frames.append(frame)
        named = len(definition.flow.parameters)
        for position, (node, _) in enumerate(arguments):
            if node and position < named:
                graph.flow(node, frame.nodes[position])
            elif node:
                graph.initialise(frame.further_arguments, EVERYTHING, node)
        return frame

    def _on_call(self, call: Call, callees: Node, is_indirect: bool) -> None:
        caller = call.frame
        found = self.indirect[caller.definition] if is_indirect else {}

        def rule(address: Address) -> None:
            callee = self._callees.get(address.target)
            if not (callee or address.target.is_foreign):
                return
            found[callee] = None
            if isinstance(callee, Definition):
                frame = self._frame(callee, caller.entry, caller, call.arguments)
                if call.result:
                    self._graph.flow(frame.result, call.result)
            elif isinstance(callee, Stub):
                ExternalCall(call).of_stub(callee)
            elif callee:
                self._check_seen(callee)
                ExternalCall(call).of_function(callee)
            else:
                ExternalCall(call).unknown()

        self._graph.each(callees, rule)

    def _check_seen(self, function: External) -> None:
        is_unknown = Trait.UNKNOWN in behaviour_of(function).traits
        if function.is_ambiguous or (is_unknown and function.name in self._missing):
            raise UnseenCode(function.name)

    def _on_exposed(self, target: Object) -> None:
        callee = self._callees.get(target)
        if isinstance(callee, Definition):
            arguments = [Value(self._graph.outside)] * (len(callee.flow.parameters) + 1)
            frame = self._frame(callee, self._elsewhere, None, arguments)
            self._graph.flow(frame.result, self._graph.exposed)
        elif isinstance(callee, External):
            self._check_seen(callee)

    def _address_of(self, symbol: str, offset: int, unit: Unit) -> Node:
        if (symbol, offset, unit) not in self._addresses:
            target = self._object(symbol, unit)
            node = self._graph.holding(Address(target, offset)) if target else self._graph.outside
            self._addresses[symbol, offset, unit] = node
        return self._addresses[symbol, offset, unit]

    def _object(self, symbol: str, unit: Unit) -> Object | None:
        """None for a variable that no source defines."""
        own = unit.storage.get(symbol)
        owners = [unit] if own and own.is_internal else self._exported.get(symbol)
        if not owners:
            if symbol in unit.variables:
                return None
            callee = self._program.resolve(symbol, unit)
            if callee not in self._objects:
                self._objects[callee] = Object(Kind.FUNCTION, symbol, 0)
                self._callees[self._objects[callee]] = callee
            return self._objects[callee]
        if (symbol, owners[0]) not in self._objects:
            versions = [owner.storage[symbol] for owner in owners]
            self._objects[symbol, owners[0]] = target = Object(
                Kind.CONSTANT if all(each.is_constant for each in versions) else Kind.GLOBAL,
                symbol,
                max(each.size for each in versions),
                all(each.is_plain_format for each in versions),
            )
            self._unset += ((target, owner.storage[symbol], owner) for owner in owners)
        return self._objects[symbol, owners[0]]

    def _initialise(self, target: Object, storage: Storage, unit: Unit) -> None:
        graph = self._graph
        for offset, operand in storage.addresses:
            is_address = isinstance(operand, list)
            node = self._address_of(operand[1], operand[2], unit) if is_address else graph.outside
            if offset is None:
                graph.flow(node, graph.exposed)
            else:
                graph.initialise(target, Span(offset, (), 8), node)


def analysed(program: Program) -> Enclave | None:
    """None if the enclave has code that was not seen, or is too large."""
    if sum(len(each.flow_line) for each in program.reachable(_ecalls(program))) > MAX_CODE:
        return None
    for depth in (16, 2):
        try:
            return Enclave(program, depth)
        except TooLarge:
            continue
        except UnseenCode:
            break
    return None


def _ecalls(program: Program) -> Iterator[Definition]:
    return filter(None, (program.definition_of(each.name) for each in program.interface.ecalls))
