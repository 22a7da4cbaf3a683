"""Executes statements symbolically, for the case that every call to the other side succeeds.

Wrappers and helpers are followed inside. Any other call takes its effects from its summary, and
whatever has no rule here is recorded as an obstacle.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, permutations
from typing import TypeVar

from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.allocation import gives_new_memory, has_library_new, is_fatal_check
from bundlegen.suggest.analysis.effects import Argument, Region, Trait
from bundlegen.suggest.analysis.events import (
    Access,
    Assumption,
    Division,
    HelperCall,
    Layout,
    Obstacle,
    Reason,
    Site,
    SiteEnd,
    Trace,
)
from bundlegen.suggest.analysis.locations import Location, behind, locate, overlap
from bundlegen.suggest.analysis.program import Callee, External, Stub
from bundlegen.suggest.analysis.project import SideAnalysis
from bundlegen.suggest.analysis.state import State, TooLong
from bundlegen.suggest.analysis.stubs import call_stub, is_null, pointee
from bundlegen.suggest.analysis.values import Unknown
from bundlegen.suggest.frontend.units import Definition

MAX_WRAPPER_DEPTH = 8
MAX_STEPS = 3000
_MAX_CALLEE_STEPS = 800
_Item = TypeVar("_Item")
_NOTHING = ir.Constant(ir.VOID, 0)


class _CannotFollow(Exception):
    """A function that is being inlined has met an obstacle, so the rest of it does not matter."""


@dataclass(frozen=True)
class _Frame:
    number: int  # 0 for the function being analysed
    definition: Definition
    call: ir.Call | None = None
    result: ir.Name | None = None
    layout: Layout | None = None  # of the function being analysed, and of a helper
    helper: HelperCall | None = None


class Execution:
    def __init__(
        self,
        side: SideAnalysis,
        definition: Definition,
        can_follow: Callable[[Definition], bool],
        layout: Layout,
    ) -> None:
        self.state = State()
        self._side, self._can_follow = side, can_follow
        self._frames = [_Frame(0, definition, layout=layout)]
        self._frame_numbers = count(1)
        self._loops: list[ir.Statement] = []
        self._steps_left = MAX_STEPS

    # Statements

    def run(self, statement: ir.Statement) -> None:
        """For a statement of the function being analysed, or of a helper."""
        for node in statement.walk():
            parts = node.walk() if isinstance(node, ir.Opaque | ir.OpaqueStatement) else ()
            if isinstance(node, ir.Label) or any(
                isinstance(p, ir.Break | ir.Continue) for p in parts
            ):
                # Control may arrive from elsewhere, whatever the path says.
                _, at, site, calls = self.state.now
                at = at if self._frames[-1].helper else node.at.begin
                why = "control may jump to here"
                self.state.record(Obstacle((), at, site, calls, why, Reason.UNKNOWN))
                break
        self._execute(statement)

    def run_as_callee(self) -> Trace | None:
        """The whole function, for any arguments. None if it cannot be followed."""
        definition = self._frames[0].definition
        assert definition.tree
        tree, self._steps_left = definition.tree, _MAX_CALLEE_STEPS
        call = ir.Call(tree.result, definition.symbol, definition.name, (), True, False)
        arguments: list[ir.Expression] = [ir.Load(p.type, self._name(p)) for p in tree.parameters]
        self.state.site = Site(call, (call,))
        try:
            self._inline(definition, call, arguments)
        except (_CannotFollow, TooLong, RecursionError):
            return None
        return self.state.trace

    def run_round(self, loop: ir.Loop | ir.RangeLoop) -> None:
        """The body, and then the step."""
        with _pushed(self._loops, loop):
            self.run(loop.body)
        self.state.arrive(("continue", id(loop)))
        if isinstance(loop, ir.Loop) and loop.step and self.state.is_reached:
            self.evaluate(loop.step)

    def _execute(self, statement: ir.Statement) -> None:
        if isinstance(statement, ir.Label):
            self.state.arrive((self._frames[-1].number, statement.name))
        elif self.state.is_reached:
            self._visit(statement, partial(self._statement, statement))

    def _statement(self, statement: ir.Statement) -> ir.Expression:
        state, frame = self.state, self._frames[-1]
        match statement:
            case ir.Evaluate(expression):
                self.evaluate(expression)
            case ir.Block(parts) | ir.Declarations(parts):
                for part in parts:
                    self._execute(part)
            case ir.Declare(variable, value) if variable.storage is ir.Storage.LOCAL:
                unset = Unknown(variable.type, f"`{variable.name}` may have no value")
                state.store(self._name(variable), self._initialiser(value) if value else unset)
            case ir.Declare():
                pass
            case ir.If(condition, then, otherwise):
                arms = (partial(self._arm, then), partial(self._arm, otherwise))
                test = values.truth(self.evaluate(condition))
                if isinstance(test, ir.Binary) and is_fatal_check(statement, test):
                    test = values.TRUE if test.operator == "!=" else values.FALSE
                self._choose(ir.VOID, test, *arms)
            case ir.Loop() if statement.runs_once:
                with _pushed(self._loops, statement):
                    self._execute(statement.body)
                state.arrive(("continue", id(statement)))
                state.arrive(("break", id(statement)))
            case ir.Return(value):
                result = self.evaluate(value) if value else _NOTHING
                if frame.result and state.is_reached:
                    state.store(frame.result, result)
                self._jump((frame.number, None))
            case ir.Break() | ir.Continue():
                word = "break" if isinstance(statement, ir.Break) else "continue"
                self._jump((word, id(self._loops[-1]) if self._loops else None))
            case ir.Goto(label):
                self._jump((frame.number, label))
            case ir.Loop() if frame.layout and id(statement) in frame.layout.retries:
                if not (frame.helper or state.site):
                    self._first_round(statement)
                self._obstacle("a loop may not end")
            case ir.Loop() | ir.RangeLoop():
                self._obstacle("a loop may not end")
            case _:
                self._obstacle("a statement has effects that are not known")
        return _NOTHING

    def _jump(self, target: object) -> None:
        self.state.jump(target)

    def _first_round(self, loop: ir.Loop) -> None:
        state, body = self.state, partial(self._arm, loop.body)
        self._arm(loop.start)
        with _pushed(self._loops, loop):
            test = (
                self.evaluate(loop.condition)
                if loop.tests_first and loop.condition
                else values.TRUE
            )
            test = state.decided(test)
            if values.is_known_at_start(test) and not isinstance(test, ir.Constant):
                layout = self._frames[-1].layout
                has_call = bool(layout and any(map(layout.holds, loop.body.walk())))
                state.record(Assumption(*state.now, test, has_call))
            self._choose(ir.VOID, test, body, partial(self._arm, None))
        state.arrive(("continue", id(loop)))
        if loop.condition and not loop.tests_first and state.is_reached:
            self.evaluate(loop.condition)
        state.arrive(("break", id(loop)))

    def _arm(self, statement: ir.Statement | None) -> ir.Expression:
        if statement:
            self._execute(statement)
        return _NOTHING

    def _choose(
        self,
        ctype: ir.Type,
        value: ir.Expression,
        then: Callable[[], ir.Expression],
        otherwise: Callable[[], ir.Expression],
    ) -> ir.Expression:
        state = self.state
        condition = state.decided(value)
        if isinstance(condition, ir.Constant):
            return then() if condition.value else otherwise()
        start, results = state.snapshot(), []
        may_assume = state.site is not None and values.is_known_at_start(condition)
        arms = ((condition, then, otherwise), (values.negate(condition), otherwise, then))
        for holds, arm, other in arms:
            try:
                with state.branch(holds):
                    results.append(arm())
                if not (may_assume and state.since(start).obstacles):
                    continue
            except _CannotFollow:
                if not may_assume:
                    raise
            state.restore(start)
            state.record(Assumption(*state.now, values.negate(holds)))
            return other()
        return values.choose(ctype, condition, *results)

    def _obstacle(self, why: str, reason: Reason = Reason.UNKNOWN) -> None:
        if not self._frames[-1].layout and reason is Reason.UNKNOWN:
            raise _CannotFollow
        self.state.record(Obstacle(*self.state.now, why, reason))

    def _visit(self, node: ir.Node, work: Callable[[], ir.Expression]) -> ir.Expression:
        self._steps_left -= 1
        if self._steps_left < 0:
            raise TooLong
        state, frame = self.state, self._frames[-1]
        if not frame.layout:
            return work()
        outer = state.at
        if not frame.helper:
            state.at = node.at.begin
        if site := frame.layout.sites.get(id(node)):
            site = replace(site, within=frame.helper) if frame.helper else site
            path, jumps, state.site = state.path, state.jumps, site
            variables = self._values_of(values.variables_in(node))
            value = work()
            _, at, _, calls = state.now
            result = None if site.is_statement else value
            state.record(SiteEnd(path, at, site, calls, result, state.jumps != jumps, variables))
            state.site = None
        else:
            value = work()
        state.at = outer
        return value

    def _values_of(self, variables: list[ir.Variable]) -> dict[ir.Variable, ir.Expression]:
        names = (self._name(variable) for variable in variables if variable.type.is_scalar)
        return {n.variable: self.state.value_at(n) for n in names if locate(n).is_private}

    # Expressions

    def evaluate(self, expression: ir.Expression) -> ir.Expression:
        """Its value, or for a place the place, with no effects left in it."""
        return self._visit(expression, partial(self._expression, expression))

    def _expression(self, node: ir.Expression) -> ir.Expression:
        match node:
            case ir.Constant() | ir.Literal() | ir.String():
                return self._constant(node)
            case ir.Name(_, variable):
                return self._name(variable)
            case ir.Member(_, holder) | ir.Accessor(_, holder):
                return replace(node, holder=self._place(holder))
            case ir.Element(ctype, pointer, None):
                address = self.evaluate(pointer)
                is_exact = isinstance(address, ir.Address) and address.place.type == ctype
                return pointee(address) if is_exact else ir.Element(ctype, address, None)
            case ir.Element(ctype, pointer, index) if index:
                return ir.Element(ctype, *self._unordered([pointer, index]))
            case ir.Load(_, place):
                return self._load(place)
            case ir.Address(ctype, place):
                target = self._place(place)
                is_pointee = isinstance(target, ir.Element) and target.index is None
                if is_pointee and isinstance(target, ir.Element) and ctype.element == target.type:
                    return target.pointer
                return ir.Address(ctype, target)
            case ir.Cast(ctype, operand):
                return values.convert(self.evaluate(operand), ctype)
            case ir.Unary(ctype, symbol, operand):
                return values.unary(ctype, symbol, self.evaluate(operand))
            case ir.Binary(_, "&&" | "||"):
                return self._logical(node)
            case ir.Binary(ctype, symbol, left, right):
                return self._binary(ctype, symbol, *self._unordered([left, right]))
            case ir.Choice(ctype, condition, then, otherwise):
                arms = (partial(self.evaluate, then), partial(self.evaluate, otherwise))
                return self._choose(ctype, self.evaluate(condition), *arms)
            case ir.Assign(_, place, value):
                target, result = self._unordered([place, value], self._initialiser)
                self.state.store(target, result)
                return _without_parts(result)
            case ir.Update():
                return self._update(node)
            case ir.Comma(_, first, second):
                self.evaluate(first)
                return self.evaluate(second)
            case ir.Call():
                return self._call(node, self._unordered(node.arguments))
            case ir.TableCall() if self._can_test_table(node):
                return self._table_call(node)
            case ir.Opaque(ctype, "New", parts) if ctype.element and has_library_new(
                self._side.program
            ):
                pointer = Unknown(
                    ctype, "it is allocated by `new`", is_allocated=True, is_new_memory=True
                )
                for part in parts:
                    assert isinstance(part, ir.Evaluate)
                    self.state.store(pointee(pointer), self._initialiser(part.expression))
                return pointer
            case ir.Aggregate():
                return _without_parts(self._initialiser(node))
            case ir.BlockValue(ctype, ir.Block((*first, ir.Evaluate(last)))):
                self._execute(ir.Block(tuple(first), True, at=node.at))
                return self.evaluate(last) if self.state.is_reached else Unknown(ctype, "")
            case ir.BlockValue(ctype, block) if ctype.kind is ir.Kind.VOID:
                return self._arm(block)
        self._obstacle("an expression has effects that are not known")
        return Unknown(node.type, "it is not understood")

    def _initialiser(self, node: ir.Expression) -> ir.Expression:
        """A value, or the values of a struct's parts, which only a store can take."""
        if not isinstance(node, ir.Aggregate):
            return self.evaluate(node)
        return replace(node, parts=tuple(self._unordered(node.parts, self._initialiser)))

    def _constant(self, node: ir.Constant | ir.Literal | ir.String) -> ir.Expression:
        """A macro's name may mean something else outside its own function."""
        if len(self._frames) == 1:
            return node
        if isinstance(node, ir.Constant):
            return ir.Constant(node.type, node.value)
        is_plain = node.text[0].isdigit() or (node.text[0] == '"' and node.text.count('"') == 2)
        return node if is_plain else Unknown(node.type, "a wrapper names it by a macro")

    def _name(self, variable: ir.Variable) -> ir.Name:
        frame = self._frames[-1]
        escapes = self._side.escapes.of_variable(variable, frame.definition)
        if variable.storage is ir.Storage.GLOBAL:
            return ir.Name(variable.type, replace(variable, escapes=escapes))
        number = 0 if variable.storage is ir.Storage.STATIC else frame.number
        assert frame.definition.tree
        is_fixed = not escapes and variable in frame.definition.tree.fixed_variables
        return ir.Name(
            variable.type, replace(variable, escapes=escapes, frame=number, is_fixed=is_fixed)
        )

    def _place(self, node: ir.Expression) -> ir.Expression:
        """In C++ an assignment is a place too, which is not followed."""
        if isinstance(node, ir.Assign | ir.Update):
            self.evaluate(node)
            self._obstacle("the result of an assignment is used as a variable")
            return Unknown(node.type, "it is not understood")
        return self.evaluate(node)

    def _load(self, place: ir.Expression) -> ir.Expression:
        if isinstance(place, ir.Assign | ir.Update):
            return self.evaluate(place)
        return self.state.load(self.evaluate(place))

    def _logical(self, node: ir.Binary) -> ir.Expression:
        is_and = node.operator == "&&"
        left = self.state.decided(self.evaluate(node.left))
        goes_on = left if is_and else values.negate(left)
        if goes_on == values.FALSE:
            return left
        with self.state.branch(goes_on):
            right = values.truth(self.evaluate(node.right))
        if is_and:
            return values.both(left, right)
        return values.negate(values.both(goes_on, values.negate(right)))

    def _binary(
        self, ctype: ir.Type, symbol: str, left: ir.Expression, right: ir.Expression
    ) -> ir.Expression:
        value = values.binary(ctype, symbol, left, right)
        if values.may_trap(value):
            self.state.record(Division(*self.state.now, value))
        return value

    def _update(self, node: ir.Update) -> ir.Expression:
        start = self.state.snapshot()
        place = self._place(node.place)
        old = self.state.load(place)
        first, middle = self.state.since(start), self.state.snapshot()
        one = ir.Constant(node.common_type if node.common_type.is_integral else ir.INT, 1)
        operand = self.evaluate(node.operand) if node.operand else one
        self._check_order([first, self.state.since(middle)], start.events)
        common = node.common_type
        new = self._binary(common, node.operator, values.convert(old, common), operand)
        new = values.convert(new, node.type)
        self.state.store(place, new)
        return old if node.gives_old_value else new

    def _unordered(
        self,
        operands: Sequence[ir.Expression],
        evaluate: Callable[[ir.Expression], ir.Expression] | None = None,
    ) -> list[ir.Expression]:
        """Evaluates operands whose order the compiler chooses."""
        first, results, traces = len(self.state.trace.events), [], []
        for operand in operands:
            start = self.state.snapshot()
            results.append((evaluate or self.evaluate)(operand))
            traces.append(self.state.since(start))
        self._check_order(traces, first)
        return results

    def _check_order(self, traces: list[Trace], position: int) -> None:
        if any(_interferes(*pair) for pair in permutations(filter(_has_events, traces), 2)):
            path, at, site, _ = self.state.now
            calls = len(Trace(self.state.trace.events[:position]).calls)
            why = "the compiler chooses the order of the calls and the other operands"
            self.state.trace.events.insert(
                position, Obstacle(path, at, site, calls, why, Reason.UNORDERED, tuple(traces))
            )

    # Calls

    def _call(self, node: ir.Call, arguments: list[ir.Expression]) -> ir.Expression:
        state, frame = self.state, self._frames[-1]
        callee = self._side.program.resolve(node.symbol, frame.definition.unit)
        if isinstance(callee, Stub) and not callee.suffix and state.site:
            wrappers = tuple(each.definition for each in self._frames[1:])
            outer = self._frames[1].call if wrappers else node
            assert outer
            return call_stub(state, callee.function, node, outer, wrappers, arguments)
        layout = frame.layout.helpers.get(id(node)) if frame.layout else None
        if isinstance(callee, Definition) and self._can_inline(callee, node, bool(layout)):
            start, site = state.snapshot(), state.site
            with suppress(_CannotFollow):
                result = self._inline(callee, node, arguments, layout)
                inside = state.since(start)
                if inside.calls or all(o.reason is Reason.VARIES for o in inside.obstacles):
                    return result
            state.restore(start)
            state.site = site
        result = self._summarised(callee, node, arguments)
        if node.never_returns:
            self._jump("the end of the program")
        return result

    def _can_test_table(self, node: ir.TableCall) -> bool:
        """Whether the function being analysed can name the function that the table should hold."""
        own, frame = self._frames[0].definition, self._frames[-1]
        if not (frame.layout and id(node) in frame.layout.table_calls and own.tree):
            return False
        is_hidden = any(variable.name == node.name for variable in own.tree.variables)
        return frame.definition.unit is own.unit and not is_hidden

    def _table_call(self, node: ir.TableCall) -> ir.Expression:
        call, callee = ir.likely_call(node), node.parts[0]
        assert call and isinstance(callee, ir.Evaluate)
        pointer, *arguments = self._unordered([callee.expression, *call.arguments])
        entry = values.without_pointer_casts(pointer)
        if not values.is_known_at_start(entry):
            self._obstacle("a pointer to a function may change meanwhile")
            return Unknown(node.type, "it is not understood")
        name = f"::{node.name}" if self._frames[0].definition.unit.is_cxx else node.name
        expected = values.convert(ir.Literal(pointer.type, name), entry.type)
        is_expected = ir.Binary(ir.INT, "==", entry, expected)
        self.state.record(Assumption(*self.state.now, is_expected, decides_call=True))
        return self._call(call, arguments)

    def _can_inline(self, callee: Definition, node: ir.Call, is_helper: bool) -> bool:
        is_recursive = any(frame.definition is callee for frame in self._frames)
        if is_recursive or len(self._frames) > MAX_WRAPPER_DEPTH or node.never_returns:
            return False
        if not (is_helper or self._can_follow(callee)) or not (tree := callee.tree):
            return False
        given = [
            (item.type.kind, item.type.size, item.type.is_signed)
            for item in (node, *node.arguments)
        ]
        types = (tree.result, *(parameter.type for parameter in tree.parameters))
        return given == [(ctype.kind, ctype.size, ctype.is_signed) for ctype in types]

    def _inline(
        self,
        callee: Definition,
        node: ir.Call,
        arguments: list[ir.Expression],
        layout: Layout | None = None,
    ) -> ir.Expression:
        assert callee.tree
        if callee.tree.has_inner_labels:
            raise _CannotFollow
        state, number = self.state, next(self._frame_numbers)
        holder = ir.Variable(
            ir.Storage.LOCAL, "result", "result", node.type, escapes=False, frame=number
        )
        result = ir.Name(node.type, holder)
        state.store(result, Unknown(node.type, f"`{callee.name}` may return no value"))
        helper = HelperCall(callee, node, number, self._frames[-1].helper) if layout else None
        with _pushed(self._frames, _Frame(number, callee, node, result, layout, helper)):
            for parameter, argument in zip(callee.tree.parameters, arguments, strict=True):
                state.store(self._name(parameter), argument)
            body = callee.tree.body
            if helper and isinstance(body, ir.Block):
                for statement in body.statements:
                    self.run(statement)
            else:
                self._execute(body)
        state.arrive((number, None))
        if any(isinstance(j.target, tuple) and j.target[0] == number for j in state.jumps):
            raise _CannotFollow  # it has jumped backwards
        return _NOTHING if node.type.kind is ir.Kind.VOID else state.load(result)

    def _summarised(
        self, callee: Callee, node: ir.Call, arguments: list[ir.Expression]
    ) -> ir.Expression:
        state = self.state
        effects = self._side.summaries.of_call(callee, len(arguments))
        harmless = (Trait.ALLOCATES, Trait.LARGE_FRAME, Trait.VARIES)
        is_in_order = (node.type.is_scalar or node.type.kind is ir.Kind.VOID) and all(
            argument.type.is_scalar for argument in arguments
        )
        if effects.crossings:
            self._obstacle(f"`{node.name}` calls the other side in a way that is not followed")
        elif why := effects.why_other_than(*harmless):
            is_output = not effects.why_other_than(*harmless, Trait.IO)
            self._obstacle(why, Reason.OUTPUT if is_output else Reason.UNKNOWN)
        elif not is_in_order:
            self._obstacle(f"`{node.name}` takes or returns a struct")
        else:
            if why := effects.why(Trait.VARIES):
                self._obstacle(why, Reason.VARIES)
            changed = Unknown(ir.VOID, f"`{node.name}` may change it", True)
            for location in _locations(effects.reads, arguments):
                state.record(Access(*state.now, location, None))
            for location in _locations(effects.writes, arguments, _writes_text(callee)):
                state.record(Access(*state.now, location, None, changed))
        if effects.has(Trait.ALLOCATES):
            why, is_new = f"it is allocated by `{node.name}`", gives_new_memory(callee)
            return Unknown(node.type, why, is_allocated=True, is_new_memory=is_new)
        return Unknown(node.type, f"it comes from `{node.name}`")


def _without_parts(value: ir.Expression) -> ir.Expression:
    is_whole = not isinstance(value, ir.Aggregate)
    return value if is_whole else Unknown(value.type, "it is part of an initialiser")


def _writes_text(callee: Callee) -> bool:
    """Into an array, which it then does not leave, even inside a struct."""
    names = ("strcpy", "strncpy", "strcat", "strncat", "sprintf", "snprintf")
    return isinstance(callee, External) and callee.symbol in names


def _locations(
    regions: frozenset[Region], arguments: list[ir.Expression], stays_in_array: bool = False
) -> Iterator[Location]:
    for region in regions:
        if not isinstance(region, Argument):
            yield Location(region)
            continue
        for pointer in arguments[region.position : region.position + 1]:
            place = pointer.place if isinstance(pointer, ir.Address) else None
            if stays_in_array and place and place.type.kind is ir.Kind.ARRAY:
                yield locate(place)
            elif pointer.type.kind is ir.Kind.POINTER and not is_null(pointer):
                yield Location(behind(pointer).root)


@contextmanager
def _pushed(stack: list[_Item], item: _Item) -> Iterator[None]:
    stack.append(item)
    try:
        yield
    finally:
        stack.pop()


def _has_events(trace: Trace) -> bool:
    return bool(trace.events)


def _interferes(one: Trace, other: Trace) -> bool:
    accesses = other.accesses
    if one.calls and (other.calls or other.obstacles):
        return True
    if one.calls and not all(a.location.is_private or a.location.is_constant for a in accesses):
        return True
    return any(overlap(write.location, a.location) for write in one.writes for a in accesses)
