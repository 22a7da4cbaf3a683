"""Both sides and their interface."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property

from bundlegen.edit.diff import shown_path
from bundlegen.model.definitions import Definitions
from bundlegen.model.interface import Function, Interface, Side
from bundlegen.profile.evidence import Evidence
from bundlegen.suggest.analysis.effects import ESCAPED, Argument, Effects, Region, unknown
from bundlegen.suggest.analysis.escapes import Escapes
from bundlegen.suggest.analysis.locks import Locks
from bundlegen.suggest.analysis.other_programs import of_other_programs
from bundlegen.suggest.analysis.parameters import may_be_unchecked
from bundlegen.suggest.analysis.pointers.enclave import Enclave, analysed
from bundlegen.suggest.analysis.pointers.regions import regions_of
from bundlegen.suggest.analysis.program import Callee, Program
from bundlegen.suggest.analysis.sides import assign_sides
from bundlegen.suggest.analysis.summaries import Summaries
from bundlegen.suggest.frontend.source import Source
from bundlegen.suggest.frontend.units import Definition, Unit


class SideAnalysis:
    def __init__(self, program: Program, is_whole: bool) -> None:
        self.program, self._is_whole = program, is_whole
        self.escapes = Escapes(program)
        self.summaries = Summaries(program, self.escapes, self._called_through_pointers)
        self.locks = Locks(self.summaries)

    @cached_property
    def pointers(self) -> Enclave | None:
        """None for the host, and for an enclave that is too large or was not seen whole."""
        is_enclave = self.program.side is Side.TRUSTED
        return analysed(self.program) if is_enclave and self._is_whole else None

    def _called_through_pointers(self, caller: Definition) -> list[Callee] | None:
        found = self.pointers.indirect.get(caller) if self.pointers else None
        return None if not found or None in found else list(filter(None, found))


class Project:
    def __init__(
        self,
        interface: Interface,
        units: Sequence[Unit],
        use_prefix: bool,
        is_whole: bool,
        evidence: Mapping[str, Evidence] | None = None,
    ) -> None:
        """`is_whole` is false if a source could not be read. `evidence` is by EDL name."""
        self.interface, self.is_whole, self.evidence = interface, is_whole, evidence
        self.functions = {function.name: function for function in interface.functions}
        self.types = Definitions(interface.types)
        possible = assign_sides(units, interface)
        host = [unit for unit in units if possible[unit] == {Side.UNTRUSTED}]
        possible.update((unit, set()) for unit in of_other_programs(host, interface))
        self.sides = {
            side: SideAnalysis(
                Program(side, [u for u in units if possible[u] == {side}], interface, use_prefix),
                is_whole and all(len(sides) < 2 for sides in possible.values()),
            )
            for side in Side
        }
        self.notes = [
            f"{shown_path(unit.command.file)} could belong to either side, so its functions count "
            "as unknown; include the generated header in it"
            for unit in units
            if len(possible[unit]) > 1
        ]
        if apart := [shown_path(unit.command.file) for unit in units if not possible[unit]]:
            self.notes.append(f"neither side uses {', '.join(apart)}")
        # Also of the units that neither side uses, since they may be linked all the same.
        self.defined_symbols = {symbol for unit in units for symbol in unit.definitions}
        self.readings = Counter(path for unit in units for path in unit.files)
        self.source = cache(Source)
        self._memory: dict[str, Effects] = {}

    def definition_of(self, function: Function) -> Definition | None:
        return self.sides[function.side].program.definition_of(function.name)

    def effects_of(self, function: Function) -> Effects:
        """Of an ecall or an ocall, on its own side. What it does to its own copies is left out."""
        definition = self.definition_of(function)
        if definition is None:
            return unknown(function.name)
        effects = self.sides[function.side].summaries.of_definition(definition)
        # A struct that is returned may take the first argument.
        is_in_order = len(definition.facts.parameters) == len(function.parameters)

        def outside(regions: frozenset[Region]) -> frozenset[Region]:
            found: set[Region] = set()
            for region in regions:
                if not isinstance(region, Argument):
                    found.add(region)
                elif may_be_unchecked(function, region.position if is_in_order else None):
                    found.add(ESCAPED)
            return frozenset(found)

        return Effects(
            outside(effects.reads), outside(effects.writes), effects.traits, effects.crossings
        )

    def memory_of(self, function: Function) -> Effects:
        """Like `effects_of`, but for an ecall it tells the enclave's objects and their fields from
        each other and from the host's memory, if it can. Compare these only with one another."""
        if function.name not in self._memory:
            effects = self.effects_of(function)
            if (enclave := self.sides[function.side].pointers) and not function.body:
                reads, writes = (regions_of(enclave, function.name, each) for each in (False, True))
                effects = replace(effects, reads=reads, writes=writes)
            self._memory[function.name] = effects
        return self._memory[function.name]

    def plain_functions(self, name: str) -> list[Function]:
        """The function itself, or all the ecalls or ocalls that a bundle may run."""
        names = [name]
        for each in names:
            names += (callee for callee in self.functions[each].callees if callee not in names)
        return [self.functions[each] for each in names if not self.functions[each].body]
