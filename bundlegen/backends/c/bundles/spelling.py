"""Values as C, in the terms of runtime/bundle/bundle.h."""

from bundlegen.backends.c import names
from bundlegen.backends.c.bundles import values
from bundlegen.backends.c.bundles.values import Helper, Value
from bundlegen.backends.c.text import c_string

_HELPERS = {
    Helper.NEGATE: "BUNDLEGEN_NEGATE",
    Helper.PROMOTE: "BUNDLEGEN_PROMOTE",
    Helper.TO_SIZE: "BUNDLEGEN_TO_SIZE",
    Helper.WIDTH: "BUNDLEGEN_WIDTH",
    Helper.DIVIDES_BY_ZERO: "BUNDLEGEN_DIVIDES_BY_ZERO",
    Helper.MEMBER_ROOM: "BUNDLEGEN_MEMBER_ROOM",
    Helper.SLICE: "bundlegen_bundle_slice",
    Helper.MASK: "bundlegen_port_mask_index",
}
_ARITHMETIC = {
    **dict.fromkeys(("+", "-", "*"), "BUNDLEGEN_WRAP"),
    **dict.fromkeys(("/", "%"), "BUNDLEGEN_DIVIDE"),
    **dict.fromkeys(("<<", ">>"), "BUNDLEGEN_SHIFT"),
}
_STRING_PIECE = 48  # characters of C, so that a long string can be spread over lines


def spell(value: Value) -> str:
    match value:
        case values.Literal(text) | values.Local(text) | values.External(text):
            return text
        case values.String(content):
            return _string(content)
        case values.Temporary(purpose, number):
            return f"bundlegen_{purpose}_{number}"
        case values.Room(parameter):
            return names.room(parameter)
        case values.Result():
            return "*bundlegen_result"
        case values.Operator("?:", (condition, first, values.Operator("?:") as rest)):
            return f"{_operand(condition)} ? {_operand(first)} : {spell(rest)}"
        case values.Operator("?:", operands):
            return "{} ? {} : {}".format(*map(_operand, operands))
        case values.Operator(symbol, (left, right)):
            return f"{_operand(left)} {symbol} {_operand(right)}"
        case values.Operator(symbol, operands):
            return f"{symbol}{_operand(operands[0])}"
        case values.Arithmetic(left, symbol, right):
            return f"{_ARITHMETIC[symbol]}({spell(left)}, {symbol}, {spell(right)})"
        case values.Apply(helper, operands):
            return f"{_HELPERS[helper]}({', '.join(map(spell, operands))})"
        case values.Cast(ctype, operand):
            return f"({ctype.declare()}){_operand(operand)}"
        case values.SizeOf(operand):
            return f"sizeof({spell(operand)})"
        case values.AnyOfType(ctype):
            return f"(*({ctype.pointer().declare()})0)"
        case values.Element(array, index):
            return f"{_operand(array)}[{spell(index)}]"
        case values.Member(holder, name):
            return f"{_operand(holder)}.{name}"


def _operand(value: Value) -> str:
    return f"({spell(value)})" if isinstance(value, values.Operator | values.Cast) else spell(value)


def _string(content: bytes) -> str:
    pieces = [b""]
    for byte in content:
        if len(c_string(pieces[-1])) >= _STRING_PIECE:
            pieces.append(b"")
        pieces[-1] += bytes([byte])
    return " ".join(map(c_string, pieces))
