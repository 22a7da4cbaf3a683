"""The effects of each function of one side, with those of all that it calls."""

import re
from collections.abc import Callable, Iterable, Iterator

from bundlegen.suggest.analysis.effects import ESCAPED, Argument, Effects, Region, Trait, unknown
from bundlegen.suggest.analysis.escapes import Escapes
from bundlegen.suggest.analysis.library import behaviour_of
from bundlegen.suggest.analysis.program import Callee, External, Program, Stub
from bundlegen.suggest.frontend.units import Definition, IrCall, Target, Unit

# The standard library's exceptions run none of the user's code when they are destroyed.
_THROWS_ITS_OWN = re.compile(r"_Z(NK?)?St(?!.*(nested|exception_ptr))")


class Summaries:
    def __init__(
        self,
        program: Program,
        escapes: Escapes,
        indirect: Callable[[Definition], list[Callee] | None],
    ) -> None:
        """`indirect` gives all that a function calls through pointers, if that is known."""
        self._program, self._escapes, self._indirect = program, escapes, indirect
        self._known: dict[Definition, Effects] = {}
        self._recursive: set[Definition] = set()

    def of_definition(self, definition: Definition) -> Effects:
        if definition not in self._known:
            self._summarise(definition)
        return self._known[definition]

    def of_call(self, callee: Callee, argument_count: int) -> Effects:
        if isinstance(callee, External):
            return _of_external(callee, argument_count)
        if isinstance(callee, Stub):
            return _of_stub(callee, argument_count)
        effects = self.of_definition(callee)
        extra = frozenset(map(Argument, range(len(callee.facts.parameters), argument_count)))
        if not extra:
            return effects
        return Effects(
            effects.reads | extra, effects.writes | extra, effects.traits, effects.crossings
        )

    def callees_of(self, call: IrCall, caller: Definition) -> list[Callee] | None:
        if call.symbol is None:
            return self._indirect(caller)
        return [self._program.resolve(call.symbol, caller.unit)]

    def _summarise(self, root: Definition) -> None:
        """Callees go first. Effects only grow, so with recursion the rounds come to an end."""
        order = self._callees_first(root)
        self._known.update(dict.fromkeys(order, Effects()))
        is_recursive = not self._recursive.isdisjoint(order)
        while True:
            is_stable = True
            for definition in order:
                old, new = self._known[definition], self._combine(definition)
                self._known[definition] = new
                is_stable = is_stable and _size(old) == _size(new)
            if is_stable or not is_recursive:
                return

    def _callees_first(self, root: Definition) -> list[Definition]:
        order: list[Definition] = []
        seen, stack = {root}, {root: self._callees(root)}
        while stack:
            caller = next(reversed(stack))
            callee = next(stack[caller], None)
            if callee is None:
                order.append(stack.popitem()[0])
            elif callee in stack:
                self._recursive.add(caller)
            elif callee not in seen and callee not in self._known:
                seen.add(callee)
                stack[callee] = self._callees(callee)
        return order

    def _callees(self, caller: Definition) -> Iterator[Definition]:
        callees = [self._program.resolve(symbol, caller.unit) for symbol in caller.callees]
        if any(call.symbol is None for block in caller.facts.blocks for call in block.calls):
            callees += self._indirect(caller) or ()
        return (callee for callee in callees if isinstance(callee, Definition))

    def _combine(self, definition: Definition) -> Effects:
        facts, unit = definition.facts, definition.unit
        reads, writes = (
            set(self._regions(facts.reads, unit)),
            set(self._regions(facts.writes, unit)),
        )
        traits = dict(self._own_traits(definition))
        crossings: set[str] = set()
        for call in (call for block in facts.blocks for call in block.calls):
            if call.symbol == "__cxa_throw" and _THROWS_ITS_OWN.match(definition.symbol):
                traits.setdefault(Trait.EXITS, definition.name)
                continue
            callees = self.callees_of(call, definition)
            if callees is None:
                traits.setdefault(Trait.UNKNOWN, definition.name)
            for callee in callees or ():
                inner = self.of_call(callee, len(call.arguments))
                reads.update(self._for_caller(inner.reads, call, unit))
                writes.update(self._for_caller(inner.writes, call, unit))
                traits = {**inner.traits, **traits}
                crossings |= inner.crossings
        return Effects(frozenset(reads), frozenset(writes), traits, frozenset(crossings))

    def _own_traits(self, definition: Definition) -> Iterator[tuple[Trait, str]]:
        facts, name = definition.facts, definition.name
        if facts.thread_local:
            variable = definition.unit.variables.get(facts.thread_local)
            yield Trait.THREAD_LOCAL, variable.name if variable else facts.thread_local
        if facts.synchronises:
            yield Trait.SYNCHRONISES, name
        if facts.loops or definition in self._recursive:
            yield Trait.LOOPS, name
        if facts.loops and facts.synchronises:
            yield Trait.WAITS, name
        if facts.has_large_frame or definition in self._recursive:
            yield Trait.LARGE_FRAME, name

    def _for_caller(self, regions: Iterable[Region], call: IrCall, unit: Unit) -> Iterator[Region]:
        for region in regions:
            if not isinstance(region, Argument):
                yield region
            elif region.position < len(call.arguments):
                yield from self._regions(call.arguments[region.position], unit)
            else:
                yield ESCAPED

    def _regions(self, targets: list[Target], unit: Unit) -> Iterator[Region]:
        for target in targets:
            if isinstance(target, str):
                yield self._escapes.global_variable(unit.key_of(target))
            else:
                yield ESCAPED if target is None else Argument(target)


def _size(effects: Effects) -> int:
    return sum(map(len, (effects.reads, effects.writes, effects.traits, effects.crossings)))


def _of_external(function: External, argument_count: int) -> Effects:
    behaviour = behaviour_of(function)
    uses: dict[Region, str] = {Argument(at): behaviour.use_of(at) for at in range(argument_count)}
    if behaviour.follows == "r":
        uses = dict.fromkeys(uses, "r")
    uses[ESCAPED] = behaviour.follows
    return Effects(
        frozenset(region for region, use in uses.items() if use != "-"),
        frozenset(region for region, use in uses.items() if use in "wk"),
        dict.fromkeys(behaviour.traits, function.name),
    )


def _of_stub(stub: Stub, argument_count: int) -> Effects:
    """What the stub itself does. What the other side then does is in crossings.py."""
    function = stub.function
    if stub.runs_later:
        return unknown(f"{function.name}_{stub.suffix}")
    regions: set[Region] = set(map(Argument, range(argument_count)))
    if stub.suffix or stub.copies_members:
        regions.add(ESCAPED)
    traits = {Trait.THREAD_LOCAL: "errno"} if function.propagate_errno else {}
    return Effects(frozenset(regions), frozenset(regions), traits, frozenset([function.name]))
