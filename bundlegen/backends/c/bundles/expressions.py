"""Lowers an expression to steps and a value. Operands are evaluated from left to right."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bundlegen.backends.c.bundles import effects, steps, values
from bundlegen.backends.c.bundles.builder import Access, Builder
from bundlegen.backends.c.bundles.values import NULL, ONE, ZERO, Apply, Helper, Operator, Value
from bundlegen.model import body
from bundlegen.model.interface import Function, Variable
from bundlegen.model.types import CType, Extent, Formula, Kind, Sibling

_INT = CType("int", Kind.INTEGER)
_SIZE = CType("size_t", Kind.INTEGER, (True,))
_ADDRESS = CType("void", Kind.VOID, (True,)).pointer()
_NUMBERS = (Kind.INTEGER, Kind.FLOATING, Kind.ENUM)
_INT_BITS = 32  # no operand of a shift is narrower, once it is promoted
_INTEGER = re.compile(r"(0x[0-9a-f]+|[0-9]+)[ul]*", re.IGNORECASE)
_WRAPPING = ("+", "-", "*", "/", "%", "<<", ">>")
_TRUTH_VALUED = ("!", "&&", "||", "==", "!=", "<", "<=", ">", ">=")


class _Bounds(NamedTuple):
    start: Value
    room: Value  # in bytes

    @property
    def element_size(self) -> Value:
        return values.SizeOf(values.Element(self.start, ZERO))

    @property
    def length(self) -> Value:
        return Operator("/", (self.room, self.element_size))


def is_scalar(ctype: CType) -> bool:
    """False also where only the C compiler can tell."""
    return bool(ctype.pointers) or ctype.kind in _NUMBERS


def negation(condition: Value) -> Value:
    return Operator("!", (condition,))


class ExpressionLowering:
    def __init__(self, builder: Builder, functions: Mapping[str, Function]) -> None:
        self._builder = builder
        self._functions = functions

    def value(self, node: body.Expression) -> Value:
        """Adds the steps that `node` needs. If it is a place, so is the value."""
        match node:
            case body.Text(text):
                return self._text(text)
            case body.Buffer(name):
                return values.Local(name)
            case body.String(content):
                return values.String(content)
            case body.Operator("?:", (condition, first, second)):
                return self._choice(condition, first, second)
            case body.Operator("&&" | "||" as symbol, (left, right)):
                return self._short_circuit(left, symbol, right)
            case body.Operator(symbol, (left, right)):
                ctype = _ADDRESS if symbol in ("==", "!=") and self._gives_pointer(right) else None
                return self._binary(self._before([right], left, ctype), symbol, self.value(right))
            case body.Operator(symbol, operands):
                return _unary(symbol, self.value(operands[0]))
            case body.Cast(ctype, operand):
                return values.Cast(ctype, self.value(operand))
            case body.SizeOf(operand):
                return values.SizeOf(self._unevaluated(operand))
            case body.NoArray(place):
                return self._asserted(place, is_array=False)
            case body.Array(place, is_known):
                return self.value(place) if is_known else self._asserted(place, is_array=True)
            case body.Member(holder, name):
                return values.Member(self.value(holder), name)
            case body.DeepMember(holder, member):
                return values.Member(self.value(holder), member.name)
            case body.Address(place):
                return Operator("&", (self.value(place),))
            case body.Element():
                return self._element(node)
            case body.Call():
                result = self._call(node)
                assert result, "the model lets no void call be used as a value"
                return result
            case body.Assignment():
                return self._value_of_assignment(node)

    def effect(self, node: body.Expression) -> None:
        """Adds the steps of an expression whose value nobody uses."""
        match node:
            case body.Cast(_, operand):
                self.effect(operand)
            case body.Call():
                self._call(node)
            case body.Assignment():
                place = self.value(node.place)
                self._assign(node, place, place)
            case _:
                self.value(node)

    def _text(self, text: str) -> Value:
        if effects.is_literal(text):
            digits = _INTEGER.fullmatch(text)
            return values.Literal(text, int(digits[1], 0) if digits else None)
        return values.Local(text) if text in self._builder.locals else values.External(text)

    def _asserted(self, node: body.Expression, is_array: bool) -> Value:
        place = self.value(node)
        self._builder.add(steps.AssertArray(self._builder.span, place, is_array))
        return place

    def _unevaluated(self, node: body.Expression) -> Value:
        """A value of the same type that needs no steps, for `sizeof` and the like."""
        match node:
            case body.Operator(symbol, operands):
                return Operator(symbol, tuple(map(self._unevaluated, operands)))
            case body.Cast(ctype, operand):
                return values.Cast(ctype, self._unevaluated(operand))
            case body.NoArray(place) | body.Array(place) | body.Assignment(place):
                return self._unevaluated(place)
            case body.Member(holder, name):
                return values.Member(self._unevaluated(holder), name)
            case body.DeepMember(holder, member):
                return values.Member(self._unevaluated(holder), member.name)
            case body.Address(place):
                return Operator("&", (self._unevaluated(place),))
            case body.Element(region):
                return values.Element(self._unevaluated(region), ZERO)
            case body.Call(name):
                return values.AnyOfType(self._functions[name].result)
        return self.value(node)

    # Order

    def _before(
        self, later: Sequence[body.Expression], node: body.Expression, ctype: CType | None = None
    ) -> Value:
        """The value of `node`, saved if the operands after it might change it."""
        value = self.value(node)
        return self._builder.save(value, ctype) if self._may_change(later, node) else value

    def _gives_pointer(self, node: body.Expression) -> bool:
        """What is compared with it may be a macro for 0, which a saved int would no longer be."""
        return isinstance(node, body.Call) and bool(self._functions[node.function].result.pointers)

    def _may_change(self, later: Sequence[body.Expression], node: body.Expression) -> bool:
        read = effects.names_read(node)
        if not read or not any(map(effects.has_effects, later)):
            return False
        written = {name for operand in later for name in effects.names_written(operand)}
        return bool(read & written) or not (read | written) <= self._builder.locals.keys()

    def _short_circuit(self, left: body.Expression, symbol: str, right: body.Expression) -> Value:
        builder = self._builder
        first = self.value(left)
        with builder.nested() as lazy:
            second = self.value(right)
        if not lazy:
            return Operator(symbol, (first, second))
        truth = builder.define("truth", _truth(first), _INT)
        lazy.append(steps.Assign(builder.span, truth, _truth(second)))
        builder.add(steps.If(builder.span, truth if symbol == "&&" else negation(truth), (*lazy,)))
        return truth

    def _choice(self, test: body.Expression, *arms: body.Expression) -> Value:
        builder = self._builder
        condition = self.value(test)
        with builder.nested() as then:
            first = self.value(arms[0])
        with builder.nested() as otherwise:
            second = self.value(arms[1])
        if not then and not otherwise:
            return Operator("?:", (condition, first, second))
        chosen = builder.temporary("choice")
        model = Operator("?:", (ONE, *map(self._unevaluated, arms)))
        store = steps.Assign if any(map(self._is_scalar, arms)) else steps.Overwrite
        then.append(store(builder.span, chosen, first))
        otherwise.append(store(builder.span, chosen, second))
        builder.add(steps.DeclareLike(builder.span, chosen, model))
        builder.add(steps.If(builder.span, condition, (*then,), (*otherwise,)))
        return chosen

    def _is_scalar(self, node: body.Expression) -> bool:
        """False also where the expression alone does not tell."""
        match node:
            case body.Text(text) if effects.is_literal(text):
                return True
            case body.Cast() | body.SizeOf():
                return True
            case body.Assignment(place):
                return self._is_scalar(place)
            case body.Operator(symbol):
                return symbol != "?:"
            case body.Call(name):
                return is_scalar(self._functions[name].result)
        declared = self._builder.locals.get(effects.variable_of(node) or "")
        return declared is not None and declared.type.kind in _NUMBERS

    # Arithmetic

    def _binary(self, left: Value, symbol: str, right: Value) -> Value:
        builder = self._builder
        if symbol not in _WRAPPING:
            return Operator(symbol, (left, right))
        known = right.integer if isinstance(right, values.Literal) else None
        if symbol in ("/", "%") and not known:
            left, right = builder.atom(left), builder.atom(right)
            builder.add(steps.FailIf(Apply(Helper.DIVIDES_BY_ZERO, (left, right))))
        elif symbol in ("<<", ">>") and (known is None or known >= _INT_BITS):
            left = builder.atom(left)
            right = builder.define("bits", Apply(Helper.TO_SIZE, (right,)), _SIZE)
            builder.add(steps.FailIf(Operator(">=", (right, Apply(Helper.WIDTH, (left,))))))
        return values.Arithmetic(left, symbol, right)

    # Assignments

    def _value_of_assignment(self, node: body.Assignment) -> Value:
        place = self.value(node.place)
        old = self._builder.save(place) if node.gives_old_value else place
        self._assign(node, place, old)
        return old if node.gives_old_value else self._builder.save(place)

    def _assign(self, node: body.Assignment, place: Value, old: Value) -> None:
        """`old` is what a compound assignment starts from: the place, or a copy of it."""
        builder = self._builder
        if node.symbol and self._may_change([node.value], node.place):
            old = builder.save(old)
        value = self.value(node.value)
        if node.symbol:
            value = self._binary(old, node.symbol, value)
        builder.add(steps.Assign(builder.span, place, value))
        builder.forget(effects.names_written(node))

    # Memory

    def _bounds(self, region: body.Region, start: Value) -> _Bounds:
        """`start` is the region's value."""
        match region:
            case body.Buffer(name):
                return _Bounds(start, values.Room(name))
            case body.DeepMember(_, member):
                # Both are saved together, since a later call may shrink the member.
                assert isinstance(start, values.Member)
                room = self._builder.define("room", _member_room(start, member), _SIZE)
                return _Bounds(self._builder.define("start", start), room)
            case body.Address(place):
                return _Bounds(start, values.SizeOf(self._unevaluated(place)))
        return _Bounds(start, values.SizeOf(start))

    def _check_index(self, index: Value, bounds: _Bounds, fails_if: str) -> Value:
        """The index that may be used. `fails_if` compares it with the number of elements."""
        builder, count = self._builder, bounds.length
        is_constant = isinstance(index, values.Literal) and index.integer is not None
        if not is_constant:
            index = builder.define("index", Apply(Helper.TO_SIZE, (index,)), _SIZE)
        if not isinstance(bounds.start, values.Atom):
            count = builder.define("count", count, _SIZE)
        builder.add(steps.FailIf(Operator(fails_if, (index, count))))
        if is_constant and _is_below(index, 1):
            return index
        limit = count if fails_if == ">=" else Operator("+", (count, ONE))
        return builder.define("masked", Apply(Helper.MASK, (index, limit)), _SIZE)

    def _element(self, node: body.Element) -> Value:
        builder = self._builder
        start, index = self.value(node.region), self.value(node.index)
        access: Access | None = None
        stays = values.Literal if builder.may_have_macros else values.Literal | values.Local
        if isinstance(start, values.Local) and isinstance(index, stays):
            assert isinstance(index, values.Literal | values.Local)
            access = start.name, index
            if _is_below(index, builder.locals[start.name].length):
                return values.Element(start, index)
            if access in builder.checked:
                return values.Element(start, builder.checked[access])
        bounds = self._bounds(node.region, start)
        index = self._check_index(index, bounds, ">=")
        if access:
            builder.checked[access] = index
        return values.Element(bounds.start, index)

    def _slice(self, node: body.Expression | None) -> Value:
        """A buffer for a callee. No later step can change where it starts or ends."""
        if node is None:
            return Apply(Helper.SLICE, (NULL, ZERO, ZERO))
        if isinstance(node, body.Address) and isinstance(node.place, body.Element):
            start, index = self.value(node.place.region), self.value(node.place.index)
            bounds = self._bounds(node.place.region, start)
            index = self._check_index(index, bounds, ">")  # the rest of an array may be empty
            return Apply(Helper.SLICE, (*bounds, Operator("*", (index, bounds.element_size))))
        assert isinstance(node, body.Region)
        return Apply(Helper.SLICE, (*self._bounds(node, self.value(node)), ZERO))

    # Calls

    def _call(self, node: body.Call) -> values.Temporary | None:
        builder, callee = self._builder, self._functions[node.function]
        arguments = []
        for position, parameter in enumerate(callee.parameters):
            argument = node.arguments[position]
            if parameter.copy or argument is None:
                arguments.append(self._slice(argument))
            else:
                later = [item for item in node.arguments[position + 1 :] if item]
                is_array = parameter.dimensions or parameter.isary
                arguments.append(
                    self._before(later, argument, None if is_array else parameter.type)
                )
        variable = None if callee.result.is_void else builder.temporary("result")
        result = (variable, callee.result.qualified(False)) if variable else None
        builder.add(steps.Call(builder.span, callee.name, result, tuple(arguments)))
        builder.forget(effects.names_written(node))
        return variable


def _unary(symbol: str, operand: Value) -> Value:
    if symbol == "-" and not isinstance(operand, values.Literal):
        return Apply(Helper.NEGATE, (operand,))
    return Operator(symbol, (operand,))


def _truth(value: Value) -> Value:
    """0 or 1."""
    is_truth = isinstance(value, Operator) and value.symbol in _TRUTH_VALUED
    return value if is_truth else Operator("!=", (value, ZERO))


def _is_below(index: Value, length: int | None) -> bool:
    known = index.integer if isinstance(index, values.Literal) else None
    return known is not None and length is not None and known < length


def _member_room(pointer: values.Member, member: Variable) -> Value:
    def extent(given: Extent | None, default: Value) -> Value:
        if isinstance(given, Sibling):
            return values.Member(pointer.holder, given.name)
        assert not isinstance(given, Formula)
        return values.Literal(given.text, given.value) if given else default

    assert member.copy
    count = extent(member.copy.count, ONE)
    size = extent(member.copy.size, values.SizeOf(values.Element(pointer, ZERO)))
    return Apply(Helper.MEMBER_ROOM, (pointer, count, size))
