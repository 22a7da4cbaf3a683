"""One round of a loop, and how the arguments of its call change from round to round."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from bundlegen.model.interface import Variable
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Access
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.group import Group
from bundlegen.suggest.analysis.locations import locate, overlap
from bundlegen.suggest.analysis.state import TooLong
from bundlegen.suggest.analysis.values import Result


class Counter(NamedTuple):
    """A variable that goes up by one in each round, while it is below a bound."""

    now: ir.Load  # its value in the present round
    compared: ir.Expression  # that, as the condition converts it
    is_inclusive: bool
    bound: ir.Expression
    first: ir.Expression  # its value in the first round
    initialiser: ir.Expression | None  # the text of that value, if the loop's header sets it


class Layout(Enum):
    SAME = auto()  # one value for every round
    IN_PLACE = auto()  # it is stored, at a fixed step, in the caller's memory
    ADDRESS = auto()  # a pointer that moves by a fixed step
    COMPUTED = auto()  # it must be worked out for each round


class Column(NamedTuple):
    parameter: Variable | None  # None for the result
    value: ir.Expression
    layout: Layout


@dataclass(eq=False)
class Round(Group):
    body: ir.Statement
    condition: ir.Expression | None  # at the start of the round
    goes_on: bool  # on every path
    repeats: bool  # on some path

    @property
    def end(self) -> int:
        return self.statement.at.end

    @cached_property
    def early_values(self) -> list[ir.Expression]:
        found = [column.value for column in self.columns] + self.trace.assumptions
        found += filter(None, [self.calls[0].enclave_id])
        return found + ([self.counter.first, self.counter.bound] if self.counter else [])

    @cached_property
    def hidden_variables(self) -> list[ir.Variable]:
        counted = values.variables_in(self.counter.now) if self.counter else []
        return [variable for variable in super().hidden_variables if variable not in counted]

    @cached_property
    def counter(self) -> Counter | None:
        match self.statement, self.condition:
            case ir.Loop(tests_first=True) as loop, ir.Binary(_, "<" | "<=" as symbol, left, bound):
                now = _as_counted(left)
            case _:
                return None
        if not (isinstance(now, ir.Load) and isinstance(now.place, ir.Name)):
            return None
        writes = [w for w in self.trace.writes if overlap(w.location, locate(now.place))]
        if len(writes) != 1 or writes[0].path or not _is_next(writes[0], now):
            return None
        start = _start(self.function, loop, now)
        return Counter(now, left, symbol == "<=", bound, *start) if start else None

    @cached_property
    def lasting_writes(self) -> list[Access]:
        """What the caller's own code writes that outlives the round, apart from the counter."""
        return [
            write
            for write in self.trace.writes
            if not (write.by_stub or self._is_of_one_round(write))
            and not (self.counter and write.place == self.counter.now.place)
        ]

    def _is_of_one_round(self, access: Access) -> bool:
        root, body = access.location.root, self.body.at
        if not isinstance(root, ir.Variable) or root.storage in (
            ir.Storage.GLOBAL,
            ir.Storage.STATIC,
        ):
            return False
        return root.frame > 0 or body.begin <= root.scope.start < body.end

    @cached_property
    def result_write(self) -> Access | None:
        """The store that keeps the call's result, which the batch takes over."""
        for write in self.trace.writes:
            is_result = isinstance(write.value, Result) and write.value.parameter is None
            if is_result and write.place and not self._is_of_one_round(write):
                assert write.value
                return write if write.place.type == write.value.type else None
        return None

    @cached_property
    def columns(self) -> list[Column]:
        call, found = self.calls[0], []
        if (write := self.result_write) and write.place:
            address = values.address_of(write.place)
            found.append(Column(None, address, self._layout(address, True)))
        for parameter in call.function.parameters:
            value = call.arguments[parameter.name]
            found.append(Column(parameter, value, self._layout(value, parameter.is_pointer)))
        return found

    def varies(self, value: ir.Expression) -> bool:
        """With the counter."""
        return self.counter is not None and self.counter.now in values.loads_in(value)

    def _layout(self, value: ir.Expression, is_pointer: bool) -> Layout:
        if not self.varies(value):
            return Layout.SAME
        if isinstance(value, ir.Load) and self.array_of(value.place):
            return Layout.IN_PLACE
        pointer = values.without_pointer_casts(value)
        if is_pointer and isinstance(pointer, ir.Address) and self.array_of(pointer.place):
            return Layout.ADDRESS
        return Layout.COMPUTED

    def array_of(self, place: ir.Expression) -> ir.Element | None:
        """The element `array[counter]` that the place is, or is a member of."""
        while isinstance(place, ir.Member):
            place = place.holder
        if not (isinstance(place, ir.Element) and place.index and self.counter):
            return None
        is_counted = _as_counted(place.index) == self.counter.now
        return place if is_counted and place.type.size and not self.varies(place.pointer) else None

    def read_ahead(self) -> Iterator[ir.Load]:
        """What the new code reads before its round. The batch itself reads columns in time."""
        in_place = [column.value for column in self.columns if column.layout is Layout.IN_PLACE]
        for value in self.early_values:
            loads = (
                values.loads_in(value)[1:]
                if any(value is v for v in in_place)
                else values.loads_in(value)
            )
            yield from (load for load in loads if not (self.counter and load == self.counter.now))


def round_of(function: AnalysedFunction, loop: ir.Loop | ir.RangeLoop) -> Round | None:
    execution = function.execution()
    state, condition = execution.state, None
    try:
        if isinstance(loop, ir.Loop) and loop.condition and loop.tests_first:
            condition = values.truth(execution.evaluate(loop.condition))
        execution.run_round(loop)
        repeats = state.is_reached and condition != values.FALSE
        if repeats and isinstance(loop, ir.Loop) and loop.condition:
            end = state.snapshot()
            repeats = state.decided(execution.evaluate(loop.condition)) != values.FALSE
            if loop.tests_first:
                state.restore(end)
    except TooLong:
        return None
    return Round(function, loop, state.trace, loop.body, condition, not state.jumps, repeats)


def round_of_goto(
    function: AnalysedFunction, label: ir.Label, following: tuple[ir.Statement, ...]
) -> Round | None:
    """The loop that a jump back to the label makes, if there is one."""
    back = ir.Goto(label.name)
    ends = [
        n
        for n, statement in enumerate(following)
        if any(back == node for node in statement.walk() if isinstance(node, ir.Goto))
    ]
    if not ends:
        return None
    at = ir.Extent(label.at.begin, following[ends[-1]].at.end, False)
    body, execution = ir.Block(following[: ends[-1] + 1], False, at=at), function.execution()
    try:
        execution.run(body)
    except TooLong:
        return None
    repeats = any(jump.target == (0, label.name) for jump in execution.state.jumps)
    return Round(function, body, execution.state.trace, body, None, True, repeats)


def without_widening(value: ir.Expression) -> ir.Expression:
    """Without the conversions that keep every value."""
    while isinstance(value, ir.Cast) and value.type.is_integral and value.operand.type.is_integral:
        if not value.type.holds_all_of(value.operand.type):
            break
        value = value.operand
    return value


def _as_counted(value: ir.Expression) -> ir.Expression:
    """Also without a last conversion to `unsigned` or `size_t`, which keeps the steps of one."""
    if isinstance(value, ir.Cast) and value.type.kind is value.operand.type.kind is ir.Kind.INTEGER:
        is_wide = value.type.size >= max(value.operand.type.size, ir.INT.size)
        if is_wide and not value.type.is_signed:
            value = value.operand
    return without_widening(value)


def _is_next(write: Access, now: ir.Load) -> bool:
    value = write.value
    if isinstance(value, ir.Cast) and value.type == now.type:
        value = value.operand
    match value:
        case ir.Binary(ctype, "+", left, ir.Constant(_, 1)) if ctype.kind is ir.Kind.INTEGER:
            is_plain = now.type.kind is ir.Kind.INTEGER and not now.type.is_enum
            return is_plain and write.place == now.place and without_widening(left) == now
    return False


def _start(
    function: AnalysedFunction, loop: ir.Loop, now: ir.Load
) -> tuple[ir.Expression, ir.Expression | None] | None:
    """None if the header does more than set the counter."""
    match loop.start:
        case None:
            return now, None
        case ir.Declarations((ir.Declare(variable, given),)) | ir.Evaluate(
            ir.Assign(_, ir.Name(_, variable), given)
        ):
            if given and [variable] == values.variables_in(now):
                execution = function.execution()
                first, trace = execution.evaluate(given), execution.state.trace
                if len(trace.events) == len(trace.accesses) and not trace.writes:
                    return first, given
    return None
