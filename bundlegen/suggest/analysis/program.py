"""One side's sources as a program of their own: its symbols and its call graph."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property

from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Function, Interface, Side
from bundlegen.plan.names import stub_name
from bundlegen.suggest.frontend.units import Definition, Description, Linkage, Unit


@dataclass(frozen=True, eq=False)
class Stub:
    """A generated function that calls the other side."""

    function: Function
    suffix: str  # such as "batch"; empty for one plain call
    copies_members: bool  # of a struct that it is passed

    @property
    def runs_later(self) -> bool:
        return self.suffix not in ("", "batch")


@dataclass(frozen=True, eq=False)
class External:
    """A function whose code was not seen, or that has several definitions."""

    symbol: str
    name: str
    description: Description | None = None
    is_ambiguous: bool = False


Callee = Definition | Stub | External


class Program:
    def __init__(
        self, side: Side, units: Sequence[Unit], interface: Interface, use_prefix: bool
    ) -> None:
        self.side, self.units, self.interface = side, units, interface
        self._use_prefix = use_prefix
        self._stubs: dict[str, Stub] = {}
        types = Definitions(interface.types)
        for function in (item for item in interface.functions if item.side is not side):
            name = self.stub_name(function)
            is_deep = any(p.copy and types.is_deep(p.type) for p in function.parameters)
            self._stubs[name] = Stub(function, "", is_deep)
            for suffix in ("batch", "async", "node", "map") if function.marked else ():
                self._stubs[f"{name}_{suffix}"] = Stub(function, suffix, is_deep)
        self._exported: dict[str, list[Definition]] = defaultdict(list)
        for definition in self.definitions:
            if definition.linkage is not Linkage.INTERNAL:
                self._exported[definition.symbol].append(definition)

    @property
    def definitions(self) -> Iterator[Definition]:
        return (definition for unit in self.units for definition in unit.definitions.values())

    def stub_name(self, function: Function) -> str:
        return stub_name(function, self.interface, self._use_prefix)

    def resolve(self, symbol: str, unit: Unit) -> Callee:
        """What a use of `symbol` in `unit` means."""
        own = unit.definitions.get(symbol)
        if own and own.varies_by_compiler:
            return External(symbol, own.name, is_ambiguous=True)
        if own and own.linkage is not Linkage.WEAK:
            return own
        if symbol in self._exported:
            name = self._exported[symbol][0].name
            return self.definition_of(symbol) or External(symbol, name, is_ambiguous=True)
        if symbol in self._stubs:
            return self._stubs[symbol]
        declared = unit.declarations.get(symbol)
        if declared is None:
            return External(symbol, symbol)
        return External(symbol, declared.name, declared.description)

    def definition_of(self, symbol: str) -> Definition | None:
        """None if there is none, or if the linker or the compiler could choose another."""
        found = self._exported.get(symbol, [])
        if any(item.varies_by_compiler for item in found):
            return None
        strong = [item for item in found if item.linkage is Linkage.EXTERNAL]
        if strong:
            # A source that is compiled twice, as for a static and a shared library, may be equal.
            versions = {(item.unit.command.file, item.facts_line) for item in strong}
            return strong[0] if len(versions) == 1 else None
        return next((item for item in found if item.linkage is Linkage.INLINE), None)

    def possible_definitions(self, symbol: str, unit: Unit) -> list[Definition]:
        own = unit.definitions.get(symbol)
        if own and own.linkage is Linkage.INTERNAL:
            return [own]
        return self._exported.get(symbol, [])

    def stub(self, symbol: str, unit: Unit) -> Stub | None:
        is_defined = symbol in unit.definitions or symbol in self._exported
        return None if is_defined else self._stubs.get(symbol)

    def reachable(self, roots: Iterable[Definition]) -> set[Definition]:
        """By direct calls."""
        pending = list(roots)
        found = set(pending)
        while pending:
            caller = pending.pop()
            for symbol in caller.callees:
                new = [d for d in self.possible_definitions(symbol, caller.unit) if d not in found]
                found.update(new)
                pending += new
        return found

    def stubs_called_by(self, callers: Iterable[Definition]) -> Iterator[Stub]:
        found = (self.stub(symbol, caller.unit) for caller in callers for symbol in caller.callees)
        return filter(None, found)

    def stubs_reached_by(self, caller: Definition) -> Set[Stub]:
        """By direct calls, however many functions lie between."""
        return self._reached_stubs.get(caller, frozenset())

    @cached_property
    def _reached_stubs(self) -> dict[Definition, set[Stub]]:
        found = {each: set(self.stubs_called_by([each])) for each in self.definitions}
        pending = {each for each in found if found[each]}
        while pending:
            callee = pending.pop()
            for caller in self._callers[callee.symbol]:
                is_called = callee in self.possible_definitions(callee.symbol, caller.unit)
                if is_called and not found[callee] <= found[caller]:
                    found[caller] |= found[callee]
                    pending.add(caller)
        return found

    def callers_of(self, callee: Definition) -> list[Definition]:
        named = self._callers[callee.symbol]
        return [caller for caller in named if self.resolve(callee.symbol, caller.unit) is callee]

    @cached_property
    def _callers(self) -> dict[str, list[Definition]]:
        callers = defaultdict(list)
        for definition in self.definitions:
            for symbol in definition.callees:
                callers[symbol].append(definition)
        return callers

    @cached_property
    def crossing(self) -> set[Definition]:
        """The functions that reach a stub by direct calls."""
        pending = [d for d in self.definitions if any(self.stubs_called_by([d]))]
        found = set(pending)
        while pending:
            new = [caller for caller in self.callers_of(pending.pop()) if caller not in found]
            found.update(new)
            pending += new
        return found

    @cached_property
    def callbacks(self) -> list[Definition]:
        """The functions whose addresses are taken: any thread may run them, at any time."""
        uses = ((symbol, unit) for unit in self.units for symbol in unit.address_taken)
        return [found for use in uses for found in self.possible_definitions(*use)]

    @cached_property
    def stubs_with_address_taken(self) -> list[Stub]:
        found = (self.stub(symbol, unit) for unit in self.units for symbol in unit.address_taken)
        return list(filter(None, found))

    @cached_property
    def missing(self) -> list[str]:
        """The names of the user's functions that are used, and whose sources were not seen."""
        return [
            declared.name
            for unit in self.units
            for symbol, declared in unit.declarations.items()
            if not (declared.is_system or symbol in self._exported or symbol in self._stubs)
            and not symbol.startswith(("sgx_", "bundlegen_", "_ZSt", "_ZNSt", "_ZNKSt"))
        ]

    @cached_property
    def uses_thread_locals(self) -> bool:
        return any(v.is_thread_local for unit in self.units for v in unit.variables.values())

    @cached_property
    def symbols(self) -> frozenset[str]:
        return frozenset(s for u in self.units for s in (*u.definitions, *u.declarations))
