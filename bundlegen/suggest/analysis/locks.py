"""Whether a function gives back each lock that it takes, on every path."""

from collections.abc import Iterable
from typing import NamedTuple

from bundlegen.suggest.analysis.effects import Trait
from bundlegen.suggest.analysis.library import behaviour_of
from bundlegen.suggest.analysis.program import External
from bundlegen.suggest.analysis.summaries import Summaries
from bundlegen.suggest.frontend.units import Definition, IrCall, Target

_MAX_OUTCOMES = 16
_MAX_DEPTH = 64


class Balance(NamedTuple):
    """Of one path. A lock is a global's name, an argument's position, or None for any other."""

    kept: tuple[Target, ...] = ()
    released: tuple[Target, ...] = ()  # without having been taken

    def then(self, later: "Balance") -> "Balance":
        kept, released = list(self.kept), list(self.released)
        for lock in later.released:
            if lock in kept:
                kept.remove(lock)
            else:
                released.append(lock)
        return Balance((*kept, *later.kept), tuple(released))


_UNCLEAR = frozenset([Balance((None,), (None,))])


class Locks:
    def __init__(self, summaries: Summaries) -> None:
        self._summaries = summaries
        self._known: dict[Definition, frozenset[Balance]] = {}

    def imbalance(self, definition: Definition) -> str | None:
        """A clause, if some path keeps a lock or releases another call's."""
        outcomes = sorted(self._outcomes(definition, 0), key=repr)
        for lock in (lock for outcome in outcomes for lock in outcome.kept):
            return f"it may return holding {_shown(lock)}"
        for lock in (lock for outcome in outcomes for lock in outcome.released):
            return f"it releases {_shown(lock)}, which an earlier call took"
        return None

    def _outcomes(self, definition: Definition, depth: int) -> frozenset[Balance]:
        if not self._summaries.of_definition(definition).has(Trait.SYNCHRONISES):
            return frozenset([Balance()])
        if definition not in self._known:
            self._known[definition] = _UNCLEAR  # for a recursive call
            if depth < _MAX_DEPTH:
                self._known[definition] = self._follow(definition, depth)
        return self._known[definition]

    def _follow(self, definition: Definition, depth: int) -> frozenset[Balance]:
        blocks = definition.facts.blocks
        arriving: list[set[Balance]] = [set() for _ in blocks]
        pending = [(0, Balance())]
        leaving: set[Balance] = set()
        while pending:
            number, balance = pending.pop()
            if balance in arriving[number]:
                continue
            arriving[number].add(balance)
            balances = {balance}
            for call in blocks[number].calls:
                steps = list(self._of_call(call, definition, depth))
                balances = {before.then(step) for before in balances for step in steps}
                if len(balances) > _MAX_OUTCOMES:
                    return _UNCLEAR
            if len(arriving[number]) > _MAX_OUTCOMES:
                return _UNCLEAR
            if blocks[number].leaves:
                leaving |= balances
            pending += ((after, each) for after in blocks[number].successors for each in balances)
        return frozenset(leaving or [Balance()])

    def _of_call(self, call: IrCall, caller: Definition, depth: int) -> Iterable[Balance]:
        callees = self._summaries.callees_of(call, caller) or []
        outcomes = [] if callees else [Balance()]
        for callee in callees:
            if isinstance(callee, Definition):
                outcomes += self._outcomes(callee, depth + 1)
            elif isinstance(callee, External) and (change := behaviour_of(callee).locks):
                outcomes.append(Balance(kept=(0,)) if change > 0 else Balance(released=(0,)))
            else:
                outcomes.append(Balance())

        def for_caller(lock: Target) -> Target:
            if not isinstance(lock, int):
                return lock
            targets = call.arguments[lock] if lock < len(call.arguments) else []
            target = targets[0] if len(targets) == 1 else None
            variable = caller.unit.variables.get(target) if isinstance(target, str) else None
            return variable.name if variable else target

        return (
            Balance(tuple(map(for_caller, each.kept)), tuple(map(for_caller, each.released)))
            for each in outcomes
        )


def _shown(lock: Target) -> str:
    return f"`{lock}`" if isinstance(lock, str) else "a lock"
