"""The later rounds of a loop, as far as they can be foreseen from the start of one round."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import prod

from bundlegen.model.interface import Direction
from bundlegen.suggest import ir
from bundlegen.suggest.ahead.aliasing import may_change
from bundlegen.suggest.ahead.answers import filled_by, inputs_of
from bundlegen.suggest.ahead.fetches import Fetch, is_always_there
from bundlegen.suggest.ahead.stops import STOP, StoppingExecution
from bundlegen.suggest.ahead.totality import length_of
from bundlegen.suggest.ahead.work import (
    Work,
    WorkExecution,
    has_memory,
    is_at_risk,
    is_vector,
    lacks_memory,
)
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Access, Buffer, Event, Trace
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.locations import locate
from bundlegen.suggest.analysis.state import TooLong
from bundlegen.suggest.analysis.values import Path, Result

MAX_ROW_BYTES = 256


def _own(name: str) -> ir.Load:
    variable = ir.Variable(ir.Storage.LOCAL, f"new {name}", name, ir.SIZE, escapes=False)
    return ir.Load(ir.SIZE, ir.Name(ir.SIZE, variable))


POSITION = _own("position")  # of the element in a range-based loop
DISTANCE = _own("distance")  # of the round that is foreseen from the present one


@dataclass(eq=False)
class Walk:
    """One round: the body, the step, and the test. Values are over the start of the body."""

    loop: ir.Loop | ir.RangeLoop
    events: list[Event]
    exits: list[Path]
    at_end: Path
    goes_on: ir.Expression
    next_values: dict[ir.Expression, ir.Expression]  # of the private variables that it changes
    has_stops: bool  # among its exits; see stops.py
    whole: ir.Expression | None  # the vector or the array of a range-based loop


def walk_of(
    function: AnalysedFunction, loop: ir.Loop | ir.RangeLoop, may_stop: bool = False
) -> Walk | None:
    if any(isinstance(node, ir.Label) and not _is_case(function, node) for node in loop.walk()):
        return None
    execution = StoppingExecution(function) if may_stop else WorkExecution(function)
    state = execution.state
    try:
        entered = _enter_range(execution, loop) if isinstance(loop, ir.RangeLoop) else None
        if isinstance(loop, ir.RangeLoop) and not entered:
            return None
        whole, count = entered or (None, None)
        execution.run_round(loop)
        if not state.is_reached:
            return None
        if count:
            following = ir.Binary(ir.SIZE, "+", POSITION, ir.Constant(ir.SIZE, 1))
            state.store(POSITION.place, following)
            goes_on = values.binary(ir.INT, "<", following, count)
        else:
            assert isinstance(loop, ir.Loop)
            test = loop.condition
            goes_on = values.truth(execution.evaluate(test)) if test else values.TRUE
        events = list(state.trace.events)
        next_values: dict[ir.Expression, ir.Expression] = {}
        for write in state.trace.writes:
            place = write.place
            if values.exclude(write.path, state.path):
                continue
            if isinstance(place, ir.Name) and write.location.is_private and place.type.is_scalar:
                next_values[ir.Load(place.type, place)] = state.load(place)
    except TooLong:
        return None
    if goes_on == values.FALSE:
        return None
    exits = [jump.path for jump in state.jumps]
    has_stops = any(jump.target == STOP for jump in state.jumps)
    return Walk(loop, events, exits, state.path, goes_on, next_values, has_stops, whole)


def _is_case(function: AnalysedFunction, label: ir.Label) -> bool:
    """Of a `switch` that lies within the label's innermost loop."""
    holders = ir.Loop | ir.RangeLoop | ir.OpaqueStatement
    nearest = next(node for node in function.ancestors(label) if isinstance(node, holders))
    return not label.name and isinstance(nearest, ir.OpaqueStatement)


def _enter_range(
    execution: WorkExecution, loop: ir.RangeLoop
) -> tuple[ir.Expression, ir.Expression] | None:
    """Sets the loop's variable, for a vector or an array. Gives that, and its length."""
    match loop.header[0], loop.header[-1]:
        case (
            ir.Declarations((ir.Declare(_, ir.Address(_, whole)),)),
            ir.Declarations((ir.Declare(variable, given),)),
        ) if given and len(loop.header) == 6:
            pass
        case _:
            return None
    reads = (ir.Name, ir.Member, ir.Element, ir.Load)
    while isinstance(given, ir.Cast | ir.Load | ir.Address):
        given = given.operand if isinstance(given, ir.Cast) else given.place
    if not (isinstance(given, ir.Element) and all(isinstance(n, reads) for n in whole.walk())):
        return None
    # The loop keeps to the range that it began with.
    changed = (n.place for n in loop.body.walk() if isinstance(n, ir.Assign | ir.Update))
    if any(place == load.place for place in changed for load in values.loads_in(whole)):
        return None
    whole = execution.evaluate(whole)
    pointer = values.address_of(ir.Element(given.type, POSITION, POSITION)).type
    start: ir.Expression
    count: ir.Expression
    if is_vector(whole.type):
        start = ir.Load(pointer, ir.Accessor(pointer, whole, "data"))
        count = ir.Load(ir.SIZE, ir.Accessor(ir.SIZE, whole, "size"))
    elif length := length_of(whole, given.type):
        start, count = ir.Address(pointer, whole), ir.Constant(ir.SIZE, length)
    else:
        return None
    element = ir.Element(given.type, start, POSITION)
    value = values.convert(ir.Load(element.type, element), variable.type)
    name = execution.name(variable)
    execution.state.store(name, values.address_of(element) if variable.is_reference else value)
    return whole, count


@dataclass(eq=False)
class LoopFetch(Fetch):
    walk: Walk
    earlier: dict[int, "LoopFetch"]  # the round's calls that are fetched, by their positions

    @property
    def end(self) -> int:
        return self.statement.at.end

    @cached_property
    def inputs(self) -> dict[str, ir.Expression]:
        return inputs_of(self.call)

    @cached_property
    def guards(self) -> list[ir.Expression]:
        """Under which a round makes the call."""
        return [each for each in self.call.path if self.is_foreseen(each)]

    @cached_property
    def exits(self) -> list[ir.Expression]:
        """Each ends the loop. They are safe to evaluate in this order, after the guards."""
        ends = [*self._real_exits, (values.negate(self.walk.goes_on),)]
        found: list[ir.Expression] = []
        for path in ends:
            if not all(self.is_foreseen(each) and not values.results_in(each) for each in path):
                continue
            passed = [part for each in found for part in values.split(values.negate(each))]
            found.append(values.all_of([part for part in path if part not in passed]))
        return [each for each in found if each != values.FALSE]

    @cached_property
    def _real_exits(self) -> list[Path]:
        """Those that a round may take though it gets the memory that it asks for."""
        paths = [p for p in self.walk.exits if not lacks_memory(p)]
        return [tuple(each for each in path if not has_memory(each)) for path in paths]

    @cached_property
    def cursors(self) -> dict[ir.Expression, ir.Expression]:
        """The variables that lead from round to round, each with its next value."""
        found: dict[ir.Expression, ir.Expression] = {}
        pending = [*self.inputs.values(), *self.guards, *self.exits]
        for value in pending:
            for load in values.loads_in(value):
                if load in self.walk.next_values and load not in found:
                    found[load] = self.walk.next_values[load]
                    pending.append(found[load])
        return found

    @cached_property
    def sources(self) -> list["LoopFetch"]:
        """The fetches whose results it needs."""
        used = [*self.inputs.values(), *self.guards]
        positions = {result.call for value in used for result in values.results_in(value)}
        return [self.earlier[each] for each in sorted(positions) if each in self.earlier]

    def is_foreseen(self, value: ir.Expression) -> bool:
        pending, seen = [value], set()
        for each in pending:
            if values.unknowns_in(each):
                return False
            if not all(each is value and self._is_fetched(r) for r in values.results_in(each)):
                return False
            for load in values.loads_in(each):
                if load in self.walk.next_values and load not in seen:
                    seen.add(load)
                    pending.append(self.walk.next_values[load])
        return True

    def _is_fetched(self, result: Result) -> bool:
        """With a row for each round."""
        source = self.earlier.get(result.call)
        return source is not None and not source.guards

    @cached_property
    def early_values(self) -> list[ir.Expression]:
        fixed = [*self.trace.assumptions, *filter(None, [self.call.enclave_id])]
        return [*self._foreseen_values, *fixed]

    @cached_property
    def _foreseen_values(self) -> list[ir.Expression]:
        return [*self.inputs.values(), *self.guards, *self.exits, *self.cursors.values()]

    @cached_property
    def hidden_variables(self) -> list[ir.Variable]:
        needed = [*self.early_values, *self.limits(lambda value: value)]
        used = (v for value in needed for v in values.variables_in(value))
        own = values.variables_in(POSITION) + values.variables_in(DISTANCE)
        begin = self.walk.loop.body.at.begin
        return [v for v in used if v not in own and not self.function.is_visible(v, begin)]

    # What may differ from the forecast

    @cached_property
    def _read_places(self) -> list[ir.Expression]:
        loads = (load for value in self._foreseen_values for load in values.loads_in(value))
        return list(dict.fromkeys(load.place for load in loads if load not in self.cursors))

    @cached_property
    def _changed_places(self) -> list[ir.Expression]:
        """Those for which no test at run time can rule a change out."""
        return [
            place
            for place in self._read_places
            if self.may_change(place) and self._tests_against_writes(place, place) is None
        ]

    def _tests_against_writes(
        self, place: ir.Expression, later: ir.Expression
    ) -> list[ir.Expression] | None:
        """Each holds if the place lies in the part of an array that the rounds before it fill."""
        if self.why_open or not _has_plain_address(place):
            return None
        tests: list[ir.Expression] = []
        for write in (each for each in self.writes if may_change(each, place, self.function)):
            element = self._filled_in_order(write)
            if not (element and write.place and write.place.type.size == place.type.size):
                return None
            read, first = (ir.Cast(ir.SIZE, values.address_of(p)) for p in (later, element))
            size = ir.Binary(ir.SIZE, "*", DISTANCE, ir.Constant(ir.SIZE, element.type.size))
            tests.append(ir.Binary(ir.INT, "<", ir.Binary(ir.SIZE, "-", read, first), size))
        return tests

    def _filled_in_order(self, write: Access) -> ir.Element | None:
        """`array[i]`, where a round adds at most one to `i`."""
        place = write.place
        while isinstance(place, ir.Member):
            place = place.holder
        if not (isinstance(place, ir.Element) and place.index and _has_plain_address(place)):
            return None
        loads = values.loads_in(place.pointer)
        if any(self.may_change(load.place) for load in loads) or not values.is_known_at_start(
            place
        ):
            return None
        steps = _steps(self.walk.next_values.get(place.index), place.index)
        is_wide = place.index.type.size >= ir.INT.size
        return place if steps and steps <= {0, 1} and is_wide else None

    @cached_property
    def why_leaves_early(self) -> str | None:
        ends = [self.walk.goes_on, *(each for path in self._real_exits for each in path)]
        is_by_result = any(values.results_in(each) for each in ends)
        if is_by_result or not all(map(self.is_foreseen, ends)):
            return "the loop may end sooner than can be foreseen"
        return self.why_leaves

    @cached_property
    def _why_astray(self) -> str | None:
        """Why looking ahead may visit what the loop will not."""
        if self.why_leaves_early:
            return self.why_leaves_early
        if not all(each in self.guards or has_memory(each) for each in self.call.path):
            return "a condition of the call cannot be foreseen"
        steering = [*self.guards, *self.exits, *self.cursors.values(), *self.input_buffers]
        steering += (part for place in self._read_places for part in _parts_of(place))
        loads = (load for value in steering for load in values.loads_in(value))
        if any(load.place in self._changed_places for load in loads):
            return "the loop may change what leads to its later rounds"
        return next((each.why_guessed for each in self.sources if each.why_guessed), None)

    @cached_property
    def why_guessed(self) -> str | None:
        if self._why_astray or not self._changed_places:
            return self._why_astray
        return "the loop may change an argument of a later round"

    def limits(self, later: Callable[[ir.Expression], ir.Expression]) -> list[ir.Expression]:
        """Looking ahead stops at the first round for which one of them holds. `later` puts a value
        in terms of that round."""
        found: list[ir.Expression] = []
        for place in self._read_places:
            if self._why_astray:
                found += map(later, _tests_of_bounds(place) or ())
            elif self.may_change(place):
                found += self._tests_against_writes(place, later(place)) or ()
        return list(dict.fromkeys(found))

    @cached_property
    def _may_lose_its_range(self) -> bool:
        """In any round, also one that stops. A stop's work may also swap two vectors."""
        if not (whole := self.walk.whole):
            return False
        places = [load.place for load in values.loads_in(whole)]
        if self.walk.has_stops and is_vector(whole.type):
            places.append(ir.Accessor(ir.SIZE, whole, "size"))
        is_open = any(isinstance(each, Work) and each.why_open for each in self.walk.events)
        writes = Trace(self.walk.events).writes
        return any(
            (is_open and is_at_risk(place))
            or any(may_change(w, place, self.function) for w in writes)
            for place in places
        )

    def unsafe_reads(self) -> Iterator[str]:
        if self._may_lose_its_range:
            yield "the loop keeps to its first range, whose name may come to mean another"
        tested = self.exits if self.walk.has_stops else ()
        yield from self.unset_reads([*self.cursors, *tested], self.walk.loop.body)
        is_trapping = any(values.may_trap(p) for v in self._foreseen_values for p in _in(v))
        is_bounded = all(_tests_of_bounds(place) is not None for place in self._read_places)
        if self._why_astray and (is_trapping or self.input_buffers or not is_bounded):
            yield self._why_astray
        elif is_trapping and self.why_guessed:
            yield self.why_guessed

    def unsupported(self) -> Iterator[str]:
        for name, value in self.inputs.items():
            if not self.is_foreseen(value):
                yield f"`{name}` cannot be foreseen for later rounds"
            if not (value.type.is_integral or value.type.kind is ir.Kind.POINTER):
                yield f"`{name}` is no integer or pointer"
        for parameter in self.call.function.parameters:
            if parameter.copy and Direction.IN | Direction.OUT in parameter.copy.direction:
                yield f"`{parameter.name}` goes both in and out"
        for buffer in filled_by(self.call):
            if not 0 < bytes_of(buffer) <= MAX_ROW_BYTES:
                yield f"`{buffer.parameter.name}` may have more than {MAX_ROW_BYTES} bytes"
        order = list(self.cursors)
        for position, cursor in enumerate(order):
            if set(order[:position]) & set(values.loads_in(self.cursors[cursor])):
                yield "the loop's variables are worked out from one another"
        # Only the batch can go into a wrapper's file.
        used = (v for value in self._foreseen_values for v in values.variables_in(value))
        for variable in (v for v in used if v in self.hidden_variables and self.call.wrappers):
            yield f"`{variable.name}` has no name at the start of a round"
        fixed = [*self.trace.assumptions, *filter(None, [self.call.enclave_id])]
        places = [load.place for value in fixed for load in values.loads_in(value)]
        if any(map(self.may_change, places)) or not all(map(values.is_known_at_start, fixed)):
            yield "the enclave, or a wrapper's test, may change from round to round"
        if any(map(self.may_change, self.input_buffers)):
            yield "the loop may change a buffer that the call is given"


def bytes_of(buffer: Buffer) -> int:
    """0 unless that is a constant."""
    factors = buffer.factors or ()
    sizes = [factor.value if isinstance(factor, ir.Constant) else 0 for factor in factors]
    return prod(sizes) if sizes else 0


def _in(value: ir.Expression) -> Iterator[ir.Expression]:
    return (part for part in value.walk() if isinstance(part, ir.Expression))


def _parts_of(place: ir.Expression) -> Iterator[ir.Expression]:
    return (part for part in place.children if isinstance(part, ir.Expression))


def _has_plain_address(place: ir.Expression) -> bool:
    """One that can be worked out without following a pointer."""
    is_container = locate(place).is_in_container
    return not is_container and all(is_always_there(each.place) for each in values.loads_in(place))


def _steps(value: ir.Expression | None, start: ir.Expression) -> set[int]:
    """How far it may be from `start`. It is empty if that is not known."""
    match value:
        case ir.Binary(_, "+", left, ir.Constant(_, step)) if left == start:
            return {step}
        case ir.Choice(_, _, then, otherwise):
            one, other = _steps(then, start), _steps(otherwise, start)
            return one | other if one and other else set()
    return {0} if value == start else set()


def _tests_of_bounds(place: ir.Expression) -> list[ir.Expression] | None:
    """If none of them holds, the place is there. None if no test can tell."""
    if is_always_there(place):
        return []
    length: ir.Expression
    match place:
        case ir.Member(_, holder):
            return _tests_of_bounds(holder)
        case ir.Element(ctype, ir.Address(_, whole), index) if index and length_of(whole, ctype):
            length = ir.Constant(ir.SIZE, length_of(whole, ctype))
        case ir.Element(_, ir.Load(_, ir.Accessor(_, whole)), index) if index:
            length = ir.Load(ir.SIZE, ir.Accessor(ir.SIZE, whole, "size"))
        case _:
            return None
    is_plain = all(is_always_there(load.place) for load in values.loads_in(index))
    if not (is_always_there(whole) and is_plain and values.is_known_at_start(index)):
        return None
    test = values.binary(ir.INT, ">=", values.convert(index, ir.SIZE), length)
    return [] if test == values.FALSE else [test]
