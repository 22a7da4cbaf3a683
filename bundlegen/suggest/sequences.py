"""Finds runs of calls that could cross together, and the conditions under which each is made."""

from dataclasses import dataclass, replace

from bundlegen.model.interface import Direction, Variable
from bundlegen.suggest.calls import Calls
from bundlegen.suggest.effects import Effects, Observer
from bundlegen.suggest.execution import Call, Execution, Exit, Stop
from bundlegen.suggest.fixes import is_generated
from bundlegen.suggest.library import Work
from bundlegen.suggest.memory import ANYWHERE
from bundlegen.suggest.tree import Node, Routine, is_local

MAX_CALLS = 16
_MAX_GAP = 40  # statements between two calls


@dataclass(frozen=True, slots=True)
class Step:
    call: Call  # over the values at the first call, and the results of earlier steps
    written: Call  # as it stands in the source
    guards: tuple[Node, ...]
    statement: Node  # of the block in which the run lies
    host: Effects  # of the other work since the first call
    outputs: frozenset[str]  # what the earlier steps write
    declared: frozenset[str]  # the variables that the first call cannot see
    objection: str | None
    follows_allocation: bool


def is_written(parameter: Variable) -> bool:
    copy = parameter.copy
    return parameter.is_pointer and (copy is None or Direction.OUT in copy.direction)


def is_single(parameter: Variable) -> bool:
    """Whether it is a copied pointer to one value."""
    copy = parameter.copy
    if copy is None or copy.size or copy.count or copy.content.name != "BYTES":
        return False
    return bool(parameter.type.pointers) and not parameter.dimensions


def shares_memory(call: Call) -> bool:
    """Whether it hands over a pointer, or a struct with one, that the other side can follow."""
    pairs = zip(call.function.parameters, call.arguments, strict=True)
    return any(
        (parameter.is_pointer and not parameter.copy and node.uncast.kind not in ("string", "null"))
        or (node.uncast.type.element or node.type).holds_pointer
        for parameter, node in pairs
    )


def setup_writes(observer: Observer, call: Call) -> set[str]:
    """The global variables that the wrappers' lazy set-up may change."""
    places = (place for owner, code in call.setups for place in observer.of(code, owner).writes)
    return {place for place in places if not is_local(place) and place != ANYWHERE}


def run_from(
    calls: Calls, routine: Routine, statements: tuple[Node, ...], taken: set[Node]
) -> list[Step]:
    """The run whose first call is in the first statement. `taken` are calls of other runs."""
    run = _Run(calls, routine, taken)
    idle = 0
    try:
        for statement in statements:
            count = len(run.steps)
            run.follow(statement)
            idle = 0 if len(run.steps) > count else idle + 1
            if not run.steps or idle > _MAX_GAP:
                break
    except (Stop, Exit):
        pass
    return run.steps


class _Run(Execution):
    def __init__(self, calls: Calls, routine: Routine, taken: set[Node]) -> None:
        super().__init__(calls.observer, calls.recognise, routine)
        self.steps: list[Step] = []
        self._taken = taken
        self._statement = routine.body
        self._declared: set[str] = set()
        self._outputs: set[str] = set()
        self._delivered: dict[object, tuple[str, Node]] = {}  # results in other than private places
        self._allocated = False

    def follow(self, statement: Node) -> None:
        self._statement = statement
        self._declared |= {node.value for node in statement.walk() if node.kind == "declare"}
        self.run(statement)

    def meet(self, effects: Effects) -> None:
        if (
            self.steps
            and set(effects.work) == {Work.MEMORY}
            and "alloc" in effects.work[Work.MEMORY]
        ):
            self._allocated = True
        else:
            super().meet(effects)

    def forget(self, places: set[str]) -> None:
        super().forget(places)
        self._delivered = {
            shape: entry
            for shape, entry in self._delivered.items()
            if not self.memory.overlap([entry[0]], places)
        }

    def substitute(self, node: Node) -> Node:
        if self._delivered and (entry := self._delivered.get(node.shape)):
            return entry[1]
        return super().substitute(node)

    def cross(self, call: Call, written: Call) -> Node:
        if call.blocks or call.node in self._taken or is_generated(call.function):
            raise Stop("a call that stands alone")
        if not self.steps:
            if self.guards:
                raise Stop("the first call is conditional")
            call, self.values, self.seen = written, {}, Effects()
        else:
            self._check_joins(call, written)
        index = len(self.steps)
        objection = call.objection
        if index and self.unordered:
            objection = objection or "C leaves the order of the calls open"
        host = Effects(set(self.seen.reads), set(self.seen.writes))
        context = (host, frozenset(self._outputs), frozenset(self._declared))
        self.steps.append(
            Step(call, written, self.guards, self._statement, *context, objection, self._allocated)
        )
        self._deliver(written, index)
        if not index:
            self._outputs |= setup_writes(self.observer, call)

        def numbered(part: Node) -> Node | None:
            return replace(part, value=str(index)) if part.kind == "result" else None

        return super().substitute(written.value.transplanted(numbered))

    def _check_joins(self, call: Call, written: Call) -> None:
        first = self.steps[0].call
        if len(self.steps) == MAX_CALLS or call.function.side is not first.function.side:
            raise Stop("the run is full")
        if first.eid and (not call.eid or call.eid.uncast.shape != first.eid.uncast.shape):
            raise Stop("another enclave id")
        inputs = [*call.arguments, *filter(None, [call.eid])]
        reads = {place for node in inputs for place in self.observer.of(node, self.routine).reads}
        pairs = zip(call.function.parameters, written.arguments, strict=True)
        buffers = [(p, self.memory.pointee(node)) for p, node in pairs if p.is_pointer]
        shared = {place for place in reads if not self.memory.is_private(place)}
        filled = [place for parameter, place in buffers if parameter.is_input]
        if not self._allocated and self.memory.overlap([*shared, *filled], self.seen.writes):
            raise Stop("a write that may alias an argument")

    def _deliver(self, call: Call, index: int) -> None:
        pairs = enumerate(zip(call.function.parameters, call.arguments, strict=True))
        outputs = [
            (node, is_single(p) and f"{index}.{n}") for n, (p, node) in pairs if is_written(p)
        ]
        results = [(call.destination, str(index))] if call.destination else []
        for pointer, number in outputs + results:
            if not (place := self.memory.pointee(pointer)):
                continue
            self._outputs.add(place)
            target = pointer.target
            self.forget({place})
            if target is None or target.variables - {place} or not number:
                continue
            value = Node("output" if "." in number else "result", number, target.type)
            if target.kind == "variable" and self.memory.is_private(place):
                self.values[place] = value
            elif not self.guards and (is_local(place) or not self._is_exposed(call, place)):
                self._delivered[target.shape] = (place, value)

    def _is_exposed(self, call: Call, place: str) -> bool:
        return self.observer.disturbs(call.function, {place}, set())
