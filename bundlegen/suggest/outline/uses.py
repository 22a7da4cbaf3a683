"""Lists what inlined code does with memory: in which order, and how surely."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

from bundlegen.model.interface import Content, Direction, Variable
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.locations import Location, behind, locate
from bundlegen.suggest.analysis.stubs import is_null, size_factors
from bundlegen.suggest.analysis.values import Path
from bundlegen.suggest.outline import code
from bundlegen.suggest.outline.code import Statements, StubCall
from bundlegen.suggest.outline.counters import counter_of


@dataclass(frozen=True)
class Position:
    order: int
    at: int  # an offset in the function being analysed
    loops: tuple[ir.Loop, ...]  # outermost first
    sure_if: Path | None  # conditions of the host's under which control comes here; None if none do
    is_in_each_round: bool  # of the innermost loop

    def may_precede(self, other: "Position") -> bool:
        is_in_one_loop = bool(self.loops and other.loops) and self.loops[0] is other.loops[0]
        return self.order < other.order or is_in_one_loop


class Passed(NamedTuple):
    call: StubCall
    parameter: Variable
    pointer: ir.Expression

    @property
    def size_factors(self) -> tuple[ir.Expression, ...] | None:
        arguments = {parameter.name: value for parameter, value in self.call.passed}
        return size_factors(self.parameter, self.pointer, arguments)


@dataclass(frozen=True, eq=False)
class Use:
    position: Position
    place: ir.Expression
    direction: Direction  # IN if it is read, OUT if it is written
    is_hosts: bool = False  # it is a step on the way to another place, which the host works out
    passed: Passed | None = None  # the place is where a buffer starts

    @property
    def is_write(self) -> bool:
        return Direction.OUT in self.direction

    @property
    def location(self) -> Location:
        return behind(self.passed.pointer) if self.passed else locate(self.place)


def is_fixed(value: ir.Expression) -> bool:
    """Whether the host can work it out before the code starts."""
    return not code.has_effects(value) and not any(v.frame for v in values.variables_in(value))


def is_one_object(parameter: Variable) -> bool:
    copy = parameter.copy
    assert copy
    is_sized = copy.size or copy.count or parameter.dimensions or parameter.isary
    return not is_sized and copy.content is Content.BYTES


class Uses:
    def __init__(self, whole: Statements) -> None:
        self.all: list[Use] = []
        self.calls: list[tuple[StubCall, Position]] = []
        self.computed: list[tuple[ir.Expression, Position]] = []  # what the bundle works out
        self.given: list[ir.Expression] = []  # addresses and constants that the host passes in
        self._whole = whole
        self._here = Position(0, -1, (), (), True)

        self._statements(whole)

    def _now(self) -> Position:
        self._here = replace(self._here, order=self._here.order + 1)
        return self._here

    @contextmanager
    def _inside(self, sure_if: Path | None = None, loop: ir.Loop | None = None) -> Iterator[None]:
        outer = self._here
        loops = (*outer.loops, loop) if loop else outer.loops
        self._here = replace(outer, loops=loops, sure_if=sure_if, is_in_each_round=bool(loop))
        yield
        self._here = replace(outer, order=self._here.order)

    def _statements(self, statements: Statements) -> None:
        for statement in statements:
            if statement.at.begin >= 0:
                self._here = replace(self._here, at=statement.at.begin)
            match statement:
                case ir.Evaluate(value) | ir.Return(ir.Expression() as value):
                    self._value(value)
                case ir.If(condition, then, otherwise):
                    self._value(condition)
                    for arm in (then, otherwise):
                        with self._inside():
                            self._statements(code.parts_of(arm))
                case ir.Loop():
                    self._loop(statement)
            if may_skip_the_rest(statement):
                self._here = replace(self._here, sure_if=None, is_in_each_round=False)

    def _loop(self, loop: ir.Loop) -> None:
        self._statements(code.parts_of(loop.start))
        with self._inside(self._here.sure_if, loop):
            if loop.tests_first and loop.condition:
                self._value(loop.condition)
                self._here = replace(self._here, sure_if=self._entered_if(loop))
            self._statements(code.parts_of(loop.body))
            if last := loop.step if loop.tests_first else loop.condition:
                self._value(last)

    def _entered_if(self, loop: ir.Loop) -> Path | None:
        sure_if, counter = self._here.sure_if, counter_of(loop, self._whole)
        if sure_if is None or loop.condition == values.TRUE:
            return sure_if
        if not (counter and counter.starts_at_zero and is_fixed(counter.bound)):
            return None
        bound = counter.bound
        is_entered = values.binary(ir.INT, ">", bound, ir.Constant(bound.type, 0))
        return sure_if if is_entered == values.TRUE else (*sure_if, is_entered)

    def _value(self, node: ir.Expression) -> None:
        if _is_given(node):
            self.given.append(node)
            self._on_the_host(node)
            return
        self.computed.append((node, self._here))
        match node:
            case ir.Load(_, place):
                self._access(place, Direction.IN)
            case ir.Assign(_, place, value):
                self._access(place, Direction.OUT, lambda: self._value(value))
            case ir.Update(_, place, _, operand):
                both = Direction.IN | Direction.OUT
                self._access(place, both, lambda: self._value(operand) if operand else None)
            case ir.Binary(_, "&&" | "||", first, _) | ir.Choice(_, first):
                self._value(first)
                for arm in code.operands_of(node)[1:]:
                    with self._inside():
                        self._value(arm)
            case StubCall():
                self._call(node)
            case ir.Cast() | ir.Unary() | ir.Binary():
                for each in code.operands_of(node):
                    self._value(each)

    def _call(self, call: StubCall) -> None:
        self._on_the_host(call.enclave_id)
        copies = []
        for parameter, argument in call.passed:
            if not parameter.copy:
                self._value(argument)
            elif not is_null(argument):
                copies.append(Passed(call, parameter, argument))
                self._way_to(code.target_of(argument))
        uses = [self._copied(each) for each in copies]
        self.all += (use for use in uses if not use.is_write)
        self.calls.append((call, self._now()))
        self.all += (replace(use, position=self._now()) for use in uses if use.is_write)

    def _copied(self, passed: Passed) -> Use:
        parameter, pointer = passed.parameter, passed.pointer
        assert parameter.copy
        place = code.target_of(pointer)
        is_exact = isinstance(pointer, ir.Address) and place.type == pointer.type.element
        is_object = is_exact and is_one_object(parameter)
        return Use(
            self._now(), place, parameter.copy.direction, passed=None if is_object else passed
        )

    def _access(
        self, place: ir.Expression, direction: Direction, before: Callable[[], None] | None = None
    ) -> None:
        self._way_to(place)
        if before:
            before()
        self.all.append(Use(self._now(), place, direction))

    def _way_to(self, place: ir.Expression) -> None:
        if is_fixed(place):
            self._on_the_host(place)
            return
        match place:
            case ir.Member(_, holder):
                self._way_to(holder)
            case ir.Element(_, pointer, index):
                if isinstance(pointer, ir.Address) and pointer.place.type.kind is ir.Kind.ARRAY:
                    self._way_to(pointer.place)
                elif is_fixed(pointer):
                    self._on_the_host(pointer)
                if index:
                    self._value(index)

    def _on_the_host(self, node: ir.Expression) -> None:
        loads = reversed(values.loads_in(node))
        self.all += (Use(self._now(), load.place, Direction.IN, is_hosts=True) for load in loads)


def _is_given(value: ir.Expression) -> bool:
    """An address or a floating-point literal, which only the host can work out."""
    is_plain = isinstance(values.without_pointer_casts(value), ir.Load | ir.Constant)
    is_literal = isinstance(value.operand if isinstance(value, ir.Cast) else value, ir.Literal)
    return is_literal or (value.type.kind is ir.Kind.POINTER and is_fixed(value) and not is_plain)


def may_skip_the_rest(statement: ir.Statement) -> bool:
    if isinstance(statement, ir.Loop):
        return any(isinstance(node, ir.Return) for node in statement.walk())
    if isinstance(statement, ir.If):
        arms = (*code.parts_of(statement.then), *code.parts_of(statement.otherwise))
        return any(map(may_skip_the_rest, arms))
    return isinstance(statement, ir.Return | ir.Break | ir.Continue)
