"""A symbolic execution of the rounds in which nothing gets in the way of looking ahead.

A *stop* is a condition under which a round may run work that can leave or do anything, or may take
an exit that cannot be foreseen. The execution treats it as a jump out of the loop, so looking ahead
ends with such a round. The loop itself goes on, and looks ahead anew in the next round.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from bundlegen.suggest import ir
from bundlegen.suggest.ahead.fetches import is_always_there
from bundlegen.suggest.ahead.work import Work, WorkExecution, has_memory, lacks_memory
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.effects import Effects, Global, Trait, unknown
from bundlegen.suggest.analysis.events import Layout, Reason
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.program import Callee
from bundlegen.suggest.analysis.state import Jump
from bundlegen.suggest.analysis.values import Path
from bundlegen.suggest.analysis.wrappers import is_small
from bundlegen.suggest.frontend.units import Definition

STOP = "a stop"  # the target of its jump


def _is_in_the_way(effects: Effects) -> bool:
    traits = (Trait.UNKNOWN, Trait.SYNCHRONISES, Trait.EXITS, Trait.ABORTS, Trait.WAITS)
    return effects.has(*traits) or bool(effects.crossings)


def _can_fail(condition: ir.Expression) -> bool:
    """A helper may test the address of an array or an element, which compilers would warn of."""
    match condition:
        case ir.Binary(_, "!=", pointer, ir.Constant(_, 0)):
            match values.without_pointer_casts(pointer):
                case ir.Address(_, place):
                    is_element = isinstance(place, ir.Element) and place.index is not None
                    return not (is_element or place.type.kind is ir.Kind.ARRAY)
    return True


class StoppingExecution(WorkExecution):
    def __init__(self, function: AnalysedFunction) -> None:
        super().__init__(function)
        self._is_in_order = True

    def _stop(self) -> bool:
        """Whether a stop now covers the present path."""
        state = self.state
        if not state.is_reached:
            return True
        if state.site or not self._is_in_order or lacks_memory(state.path):
            return False
        condition = self._foreseeable(state.path)
        if set(condition) <= set(self._passed()):
            return False  # it would hold in every round
        state.jumps += (Jump(STOP, condition),)
        return True

    def _foreseeable(self, path: Path) -> Path:
        """The conditions that can be tested early. They hold wherever the whole path does."""
        kept: list[ir.Expression] = []
        is_whole = True
        for condition in filter(_can_fail, path):
            # One that is left out may be what makes a later one safe to evaluate.
            if values.is_known_at_start(condition) and (is_whole or self._is_safe(condition, kept)):
                kept.append(condition)
            else:
                is_whole = False
        return tuple(kept)

    def _is_safe(self, condition: ir.Expression, known: list[ir.Expression]) -> bool:
        """To evaluate wherever `known` holds."""
        read = [each.place for each in self.state.trace.accesses if set(each.path) <= set(known)]
        places = (load.place for load in values.loads_in(condition))
        parts = (part for part in condition.walk() if isinstance(part, ir.Expression))
        is_there = all(is_always_there(place) or place in read for place in places)
        return is_there and not any(map(values.may_trap, parts))

    def _passed(self) -> list[ir.Expression]:
        """What holds in each round that has come this far and goes on."""
        found: list[ir.Expression] = []
        for jump in filter(self._leaves, self.state.jumps):
            rest = [each for each in jump.path if each not in found]
            found += values.split(values.negate(values.all_of(rest)))
        return found

    def _leaves(self, jump: Jump) -> bool:
        """A target is a word, or a pair: a frame and its label, or a word and its loop."""
        target = jump.target
        if not isinstance(target, tuple):
            return True
        return target[0] == 0 or any(target == ("break", id(loop)) for loop in self._loops[:1])

    # Where the function itself stops

    def _jump(self, target: object) -> None:
        path = self.state.path
        is_foreseen = all(values.is_known_at_start(each) or has_memory(each) for each in path)
        if is_foreseen or not (self._leaves(Jump(target, path)) and self._stop()):
            super()._jump(target)

    def _work(self, effects: Effects) -> None:
        super()._work(effects)
        if _is_in_the_way(effects):
            self._stop()

    def _record_call(self, callee: Callee, node: ir.Call, arguments: list[ir.Expression]) -> None:
        super()._record_call(callee, node, arguments)
        if self._is_troublesome(callee):
            self._stop()

    def _is_troublesome(self, callee: Callee) -> bool:
        """A function of the user's whose summary would rule a forecast out."""
        if not (isinstance(callee, Definition) and callee.tree):
            return False
        effects = self._side.summaries.of_definition(callee)
        return _is_in_the_way(effects) or not all(isinstance(r, Global) for r in effects.writes)

    # A small helper is followed up to what cannot be followed, which then is a stop

    def _may_stop_in(self, callee: Definition) -> bool:
        outermost = self._frames[1].definition if self._frames[1:] else callee
        return not self.state.site and is_small(callee) and self._is_troublesome(outermost)

    def _can_inline(self, callee: Definition, node: ir.Call, is_helper: bool) -> bool:
        if not (callee.tree and self._may_stop_in(callee)):
            return super()._can_inline(callee, node, is_helper)
        # Only `va_start` leads to further arguments, and it is not followed.
        named = node.arguments[: len(callee.tree.parameters)]
        return super()._can_inline(callee, replace(node, arguments=named), True)

    def _inline(
        self,
        callee: Definition,
        node: ir.Call,
        arguments: list[ir.Expression],
        layout: Layout | None = None,
    ) -> ir.Expression:
        assert callee.tree
        return super()._inline(callee, node, arguments[: len(callee.tree.parameters)], layout)

    def _obstacle(self, why: str, reason: Reason = Reason.UNKNOWN) -> None:
        is_in_helper = len(self._frames) > 1 and self._may_stop_in(self._frames[-1].definition)
        now = self.state.now
        if is_in_helper and self._stop():
            self.state.record(Work(*now, unknown("the rest of a helper")))
        else:
            super()._obstacle(why, reason)

    # No stop can lie between operands whose order the compiler chooses

    def _unordered(
        self,
        operands: Sequence[ir.Expression],
        evaluate: Callable[[ir.Expression], ir.Expression] | None = None,
    ) -> list[ir.Expression]:
        with self._among(operands):
            return super()._unordered(operands, evaluate)

    def _update(self, node: ir.Update) -> ir.Expression:
        with self._among(list(node.children)):
            return super()._update(node)

    @contextmanager
    def _among(self, operands: Sequence[ir.Node]) -> Iterator[None]:
        effects = ir.Call | ir.Assign | ir.Update
        active = sum(any(isinstance(n, effects) for n in each.walk()) for each in operands)
        outer, self._is_in_order = self._is_in_order, self._is_in_order and active < 2
        try:
            yield
        finally:
            self._is_in_order = outer
