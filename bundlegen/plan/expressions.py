"""The expressions of a bundle as C, in the macros of runtime/common/checked.h."""

from collections.abc import Mapping
from dataclasses import replace

from bundlegen.model import body
from bundlegen.model.interface import Function
from bundlegen.model.types import Extent, Sibling
from bundlegen.plan.text import c_string

_CHECKED = {
    **dict.fromkeys(("+", "-", "*"), "BUNDLEGEN_WRAP"),
    **dict.fromkeys(("/", "%"), "BUNDLEGEN_DIVIDE"),
    **dict.fromkeys(("<<", ">>"), "BUNDLEGEN_SHIFT"),
}


def room_of(parameter: str) -> str:
    return f"bundlegen_room_{parameter}"


def _binary(left: str, symbol: str, right: str) -> str:
    macro = _CHECKED.get(symbol)
    return f"{macro}({left}, {symbol}, {right})" if macro else f"({left} {symbol} {right})"


def _sequence(*statements: str) -> str:
    return f"__extension__({{ {'; '.join(statements)}; }})"


class ExpressionWriter:
    def __init__(self, functions: Mapping[str, Function]) -> None:
        self._functions = functions

    def whole(self, node: body.Expression) -> str:
        """Without the parentheses that it would need as an operand."""
        text = self.value(node)
        has_own = isinstance(node, body.Operator | body.Assignment) and text[0] == "("
        return text[1:-1] if has_own else text

    def value(self, node: body.Expression) -> str:
        match node:
            case body.Text(text) | body.Buffer(text):
                return text
            case body.String(content):
                return c_string(content)
            case body.Operator(symbol, operands):
                return self._operator(symbol, [self.value(operand) for operand in operands])
            case body.Cast(ctype, operand):
                return f"(({ctype.declare()}){self.value(operand)})"
            case body.SizeOf(operand):
                return f"sizeof({self._shape(operand)})"
            case body.NoArray(place):
                return f"(BUNDLEGEN_NO_ARRAY({self._shape(place)}), {self.value(place)})"
            case body.Member(holder, name):
                return f"{self.value(holder)}.{name}"
            case body.DeepMember(holder, member):
                return f"{self.value(holder)}.{member.name}"
            case body.Array(place):
                return self.value(place)
            case body.Address(place):
                return f"(&{self.value(place)})"
            case body.Element():
                return self._element(node)
            case body.Call():
                return self._call(node)
            case body.Assignment():
                return self._assignment(node)

    def _shape(self, node: body.Expression) -> str:
        """An expression of the same type with no checks in it, for sizeof."""
        match node:
            case body.Element(region, _):
                return f"{self._shape(region)}[0]"
            case body.Member(holder, name):
                return f"{self._shape(holder)}.{name}"
            case body.DeepMember(holder, member):
                return f"{self._shape(holder)}.{member.name}"
            case body.Array(place):
                return self._shape(place)
        return self.value(node)

    def _operator(self, symbol: str, operands: list[str]) -> str:
        if symbol == "?:":
            return "({} ? {} : {})".format(*operands)
        if len(operands) == 2:
            return _binary(operands[0], symbol, operands[1])
        if symbol == "-" and not operands[0][0].isdigit():
            return f"BUNDLEGEN_NEGATE({operands[0]})"
        return f"({symbol}{operands[0]})"

    def _bounds(self, region: body.Region) -> tuple[list[str], str, str]:
        """Statements that go first, then the region's start and its size in bytes."""
        match region:
            case body.Buffer(name):
                return [], name, room_of(name)
            case body.DeepMember(holder, member):
                assert member.copy

                def extent(given: Extent | None, default: str) -> str:
                    if isinstance(given, Sibling):
                        return f"bundlegen_holder->{given.name}"
                    return given.text if given else default

                start = f"bundlegen_holder->{member.name}"
                count = extent(member.copy.count, "1")
                size = extent(member.copy.size, f"sizeof *{start}")
                first = f"__auto_type bundlegen_holder = &{self.value(holder)}"
                return [first], start, f"BUNDLEGEN_MEMBER_ROOM({start}, {count}, {size})"
            case body.Address(place):
                return [], self.value(region), f"sizeof {self._shape(place)}"
        shape = self._shape(region)
        is_known = not isinstance(region, body.Array) or region.is_known
        room = f"sizeof {shape}" if is_known else f"(BUNDLEGEN_ARRAY({shape}), sizeof({shape}))"
        return [], self.value(region), room

    def _element(self, node: body.Element) -> str:
        first, start, room = self._bounds(node.region)
        count = f"{room} / sizeof {self._shape(node)}"
        element = f"{start}[BUNDLEGEN_INDEX({self.whole(node.index)}, {count})]"
        return f"(*{_sequence(*first, f'&{element}')})" if first else element

    def _slice(self, node: body.Expression | None) -> str:
        if node is None:
            return "bundlegen_slice_of(NULL, 0, 0)"
        if isinstance(node, body.Address) and isinstance(node.place, body.Element):
            first, start, room = self._bounds(node.place.region)
            size = f"sizeof {self._shape(node.place)}"
            offset = (
                f"BUNDLEGEN_INDEX({self.whole(node.place.index)}, {room} / {size} + 1) * {size}"
            )
        else:
            assert isinstance(node, body.Region)
            (first, start, room), offset = self._bounds(node), "0"
        text = f"bundlegen_slice_of({start}, {room}, {offset})"
        return _sequence(*first, text) if first else text

    def _call(self, node: body.Call) -> str:
        callee = self._functions[node.function]
        arguments = ["bundlegen_this", *([] if callee.result.is_void else ["&bundlegen_value"])]
        for argument, parameter in zip(node.arguments, callee.parameters, strict=True):
            arguments.append(
                self._slice(argument) if parameter.copy or not argument else self.whole(argument)
            )
        call = f"bundlegen_call_of_{callee.name}({', '.join(arguments)})"
        if callee.result.is_void:
            return f"BUNDLEGEN_EFFECT_OF({call})"
        return f"BUNDLEGEN_VALUE_OF({callee.result.declare()}, {call})"

    def effect(self, node: body.Expression) -> str:
        """An expression whose value nobody uses."""
        if isinstance(node, body.Assignment):
            return self.whole(replace(node, gives_old_value=False))
        return self.value(node)

    def _assignment(self, node: body.Assignment) -> str:
        place, value = self.value(node.place), self.value(node.value)
        if node.symbol not in _CHECKED:
            return f"({place} {node.symbol}= {value})"
        steps = []
        if place != self._shape(node.place):  # it has checks, and must be evaluated once
            steps.append(f"__auto_type bundlegen_place = &{place}")
            place = "*bundlegen_place"
        if node.gives_old_value:
            steps.append(f"__auto_type bundlegen_old = +{place}")
        steps.append(f"{place} = {_binary(place, node.symbol, value)}")
        if node.gives_old_value:
            steps.append("bundlegen_old")
        return _sequence(*steps) if len(steps) > 1 else f"({steps[0]})"
