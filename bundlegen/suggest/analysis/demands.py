"""What an ecall needs so as not to fault, in terms of its parameters.

A *demand* is an object that is accessed through a pointer or an index, a division, or a call of a
function that only reads. If one ecall has returned, all that it surely demanded was there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.effects import Trait
from bundlegen.suggest.analysis.project import SideAnalysis
from bundlegen.suggest.analysis.values import Path, Unknown
from bundlegen.suggest.frontend.units import Definition

_MAX_DEPTH = 6
_MAX_STEPS = 4000
_JUMPS = ir.Return | ir.Goto | ir.Break | ir.Continue


@dataclass(frozen=True)
class Reading(ir.Expression):
    """The result of a function that only reads."""

    function: Definition
    arguments: tuple[ir.Expression, ...]


class Demand(NamedTuple):
    term: ir.Expression  # an Unknown stands for code that is not understood
    path: Path
    inner: "Sequence[Demand]" = ()  # of a Reading: what its function demands in turn


def sure_demands(side: SideAnalysis, ecall: Definition) -> list[Demand]:
    """Each is made whenever its path holds and the ecall returns."""
    assert ecall.tree
    arguments = [ir.Load(each.type, ir.Name(each.type, each)) for each in ecall.tree.parameters]
    found = _Walk(side, is_sure=True).call(ecall, arguments, (), 0)[1]
    return [each for each in flattened(found) if not values.unknowns_in(each.term)]


def possible_demands(
    side: SideAnalysis, ecall: Definition, arguments: Sequence[ir.Expression]
) -> list[Demand]:
    """All that it may make. The path of each holds whenever it is made."""
    return _Walk(side, is_sure=False).call(ecall, arguments, (), 0)[1]


def flattened(demands: Sequence[Demand]) -> Iterator[Demand]:
    for demand in demands:
        yield demand
        yield from flattened(demand.inner)


@dataclass
class _Frame:
    definition: Definition
    depth: int
    path: Path | None  # None once the walk cannot go on
    known: dict[ir.Variable, ir.Expression]
    demands: list[Demand] = field(default_factory=list)


class _Walk:
    def __init__(self, side: SideAnalysis, is_sure: bool) -> None:
        self._side, self._is_sure = side, is_sure
        self._steps_left = _MAX_STEPS

    def call(
        self, callee: Definition, arguments: Sequence[ir.Expression], path: Path, depth: int
    ) -> tuple[ir.Expression | None, list[Demand]]:
        """Its value, if its body is one `return`, and its demands."""
        tree = callee.tree
        if not tree or len(tree.parameters) != len(arguments) or depth > _MAX_DEPTH:
            return None, [Demand(_unknown(ir.VOID), path)]
        frame = _Frame(callee, depth, path, {})
        for parameter, argument in zip(tree.parameters, arguments, strict=True):
            self._assign(frame, parameter, argument)
        match tree.body:
            case ir.Block((ir.Return(ir.Expression() as result),)):
                return self._value(frame, result), frame.demands
        self._run(frame, tree.body)
        return None, frame.demands

    def _run(self, frame: _Frame, statement: ir.Statement | None) -> None:
        if statement is None or frame.path is None:
            return
        match statement:
            case ir.Block(parts) | ir.Declarations(parts):
                for part in parts:
                    self._run(frame, part)
            case ir.Evaluate(expression):
                self._value(frame, expression)
            case ir.Declare(variable, value) if variable.storage is ir.Storage.LOCAL:
                self._assign(frame, variable, value and self._value(frame, value))
            case ir.Return(value):
                if value:
                    self._value(frame, value)
                frame.path = None
            case ir.If():
                self._branch(frame, statement)
            case ir.Loop(start, condition, _, _, True) if self._is_sure:
                self._run(frame, start)
                if condition:
                    self._value(frame, condition)
                self._skip(frame, statement)
            case _:
                self._skip(frame, statement)

    def _branch(self, frame: _Frame, statement: ir.If) -> None:
        holds = values.truth(self._value(frame, statement.condition))
        after = frame.path
        for test, arm in ((holds, statement.then), (values.negate(holds), statement.otherwise)):
            inner = replace(frame, path=self._under(frame.path, test), known=dict(frame.known))
            self._run(inner, arm)
            may_leave = arm and any(isinstance(n, _JUMPS | ir.Label) for n in arm.walk())
            if may_leave if self._is_sure else inner.path is None:
                after = self._under(after, values.negate(test))
        frame.path = after
        _forget_changed(frame, statement)

    def _under(self, path: Path | None, test: ir.Expression) -> Path | None:
        """A test of memory counts as unknown, since the memory may change."""
        parts = list(values.split(test))
        known = [each for each in parts if not (values.unknowns_in(each) or _reads_memory(each))]
        if path is None or (self._is_sure and known != parts):
            return None
        return (*path, *(each for each in known if each != values.TRUE))

    def _skip(self, frame: _Frame, node: ir.Node) -> None:
        self._demand(frame, _unknown(ir.VOID))
        _forget_changed(frame, node)
        leaves = ir.Return | ir.Goto if isinstance(node, ir.Loop | ir.OpaqueStatement) else _JUMPS
        if self._is_sure and any(isinstance(n, leaves) or _is_named_label(n) for n in node.walk()):
            frame.path = None

    def _demand(self, frame: _Frame, term: ir.Expression, inner: Sequence[Demand] = ()) -> None:
        if frame.path is not None:
            frame.demands.append(Demand(term, frame.path, inner))

    def _assign(self, frame: _Frame, variable: ir.Variable, value: ir.Expression | None) -> None:
        tree = frame.definition.tree
        assert tree
        addresses = (node.place for node in tree.body.walk() if isinstance(node, ir.Address))
        is_followed = (
            variable.storage in (ir.Storage.LOCAL, ir.Storage.THIS)
            and variable.type.is_scalar
            and ir.Name(variable.type, variable) not in addresses
            and not self._side.escapes.of_variable(variable, frame.definition)
        )
        frame.known.pop(variable, None)
        if value and is_followed and not values.unknowns_in(value):
            frame.known[variable] = values.bounded(value)

    def _value(self, frame: _Frame, node: ir.Expression) -> ir.Expression:
        """Of all that is in memory, only a pointer that is followed is checked for changes. So a
        number that comes from memory is unknown, also as a difference or a test of pointers."""
        value = self._evaluate(frame, node)
        is_pointer = node.type.kind is ir.Kind.POINTER
        return _unknown(node.type) if not is_pointer and _reads_memory(value) else value

    def _evaluate(self, frame: _Frame, node: ir.Expression) -> ir.Expression:
        self._steps_left -= 1
        match node if self._steps_left > 0 else None:
            case ir.Constant(ctype, number):
                return ir.Constant(ctype, number)
            case ir.Literal() | ir.String():
                return _unknown(node.type)
            case ir.Load(_, ir.Name(_, variable)) if variable in frame.known:
                return frame.known[variable]
            case ir.Load(ctype, place):
                accessed = self._access(frame, place)
                is_pointer = ctype.kind is ir.Kind.POINTER
                return ir.Load(ctype, accessed) if is_pointer else _unknown(ctype)
            case ir.Address(ctype, place):
                return ir.Address(ctype, self._place(frame, place))
            case ir.Cast(ctype, operand):
                converted = values.convert(self._value(frame, operand), ctype)
                return values.without_widening(values.without_pointer_casts(converted))
            case ir.Unary(ctype, "!", operand):
                return values.negate(values.truth(self._value(frame, operand)))
            case ir.Unary(ctype, symbol, operand):
                return ir.Unary(ctype, symbol, self._value(frame, operand))
            case ir.Binary(ctype, "&&" | "||" as symbol, left, right):
                first = values.truth(self._value(frame, left))
                test = first if symbol == "&&" else values.negate(first)
                second = values.truth(self._value_if(frame, test, right))
                return ir.Binary(ir.INT, symbol, first, second)
            case ir.Binary(ctype, symbol, left, right):
                return self._binary(frame, ctype, symbol, left, right)
            case ir.Choice(ctype, condition, then, otherwise):
                test = values.truth(self._value(frame, condition))
                self._value_if(frame, test, then)
                self._value_if(frame, values.negate(test), otherwise)
                return _unknown(ctype)
            case ir.Assign(ctype, place, value):
                result = self._value(frame, value)
                self._access(frame, place)
                if isinstance(place, ir.Name):
                    self._assign(frame, place.variable, result)
                return _unknown(ctype)
            case ir.Update(ctype, place, symbol, operand) if symbol not in ("/", "%"):
                if operand:
                    self._value(frame, operand)
                self._access(frame, place)
                _forget_changed(frame, node)
                return _unknown(ctype)
            case ir.Comma(_, first, second):
                self._value(frame, first)
                return self._value(frame, second)
            case ir.Call() as call:
                return self._call(frame, call)
        self._skip(frame, node)
        return _unknown(node.type)

    def _value_if(self, frame: _Frame, test: ir.Expression, node: ir.Expression) -> ir.Expression:
        inner = replace(frame, path=self._under(frame.path, test), known=dict(frame.known))
        value = self._value(inner, node)
        _forget_changed(frame, node)
        if any(isinstance(part, _JUMPS) for part in node.walk()):
            self._skip(frame, node)
        return value

    def _binary(
        self, frame: _Frame, ctype: ir.Type, symbol: str, *operands: ir.Expression
    ) -> ir.Expression:
        left, right = (self._value(frame, each) for each in operands)
        if symbol in values.OPPOSITES:
            # Widening has been dropped, which is only right for operands of one type.
            is_alike = operands[0].type.is_integral or operands[0].type.kind is ir.Kind.POINTER
            if isinstance(right, ir.Constant):
                right = ir.Constant(left.type, right.value)
            return ir.Binary(ir.INT, symbol, left, right) if is_alike else _unknown(ir.INT)
        if ctype.kind is ir.Kind.POINTER and ctype.element:
            if symbol != "+" or not right.type.is_integral:
                return _unknown(ctype)
            return ir.Address(ctype, ir.Element(ctype.element, left, right))
        result = ir.Binary(ctype, symbol, left, right)
        if symbol in ("/", "%") and values.may_trap(result):
            self._demand(frame, result)
        return result

    def _place(self, frame: _Frame, node: ir.Expression) -> ir.Expression:
        match node:
            case ir.Name(_, variable) if variable.storage in (ir.Storage.GLOBAL, ir.Storage.STATIC):
                return node
            case ir.Name():
                return _unknown(node.type)
            case ir.Member(_, holder):
                return replace(node, holder=self._place(frame, holder))
            case ir.Element(ctype, pointer, index):
                address = self._value(frame, pointer)
                if not index and isinstance(address, ir.Address) and address.place.type == ctype:
                    return address.place
                return ir.Element(ctype, address, index and self._value(frame, index))
        self._skip(frame, node)
        return _unknown(node.type)

    def _access(self, frame: _Frame, node: ir.Expression) -> ir.Expression:
        """A member is there if its struct is, and an element only if it and its array are."""
        whole = node
        while isinstance(whole, ir.Member):
            whole = whole.holder
        part = place = self._place(frame, node)
        while not isinstance(whole, ir.Name):
            match part:
                case ir.Member(_, holder):
                    part = holder
                case ir.Element(_, ir.Address(_, array)) if array.type.kind is ir.Kind.ARRAY:
                    self._demand(frame, part)
                    part = array
                case ir.Name():
                    break
                case _:
                    self._demand(frame, part)
                    break
        return place

    def _call(self, frame: _Frame, node: ir.Call) -> ir.Expression:
        arguments = tuple(self._value(frame, each) for each in node.arguments)
        callee = self._side.program.resolve(node.symbol, frame.definition.unit)
        if not isinstance(callee, Definition) or frame.path is None:
            self._demand(frame, _unknown(node.type))
            return _unknown(node.type)
        effects = self._side.summaries.of_definition(callee)
        only_reads = not (effects.writes or effects.crossings)
        only_reads = only_reads and not effects.why_other_than(Trait.LOOPS, Trait.LARGE_FRAME)
        reading = Reading(node.type, callee, arguments) if only_reads else _unknown(node.type)
        value, inner = self.call(callee, arguments, frame.path, frame.depth + 1)
        self._demand(frame, reading, inner or [Demand(values.TRUE, frame.path)])
        return value if value and not values.unknowns_in(value) else reading


def _unknown(ctype: ir.Type) -> Unknown:
    return Unknown(ctype, "it is not followed")


def _is_named_label(node: ir.Node) -> bool:
    return isinstance(node, ir.Label) and bool(node.name)


def _reads_memory(test: ir.Expression) -> bool:
    """Other than parameters, and within Readings."""
    match test:
        case ir.Load(_, ir.Name(_, variable)) if variable.storage is ir.Storage.LOCAL:
            return False
        case ir.Load():
            return True
    parts = (each for each in test.children if isinstance(each, ir.Expression))
    return not isinstance(test, Reading) and any(map(_reads_memory, parts))


def _forget_changed(frame: _Frame, node: ir.Node) -> None:
    read = {id(part.place) for part in node.walk() if isinstance(part, ir.Load)}
    for part in node.walk():
        if isinstance(part, ir.Declare) or (isinstance(part, ir.Name) and id(part) not in read):
            frame.known.pop(part.variable, None)
