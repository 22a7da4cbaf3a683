"""The printer's part for the expressions of a bundle."""

from typing import NamedTuple

from bundlegen.model import body

# How tightly each form binds, from the loosest.
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_ASSIGNMENT, _CHOICE = 0, 1
_BINARY = {symbol: rank for rank, level in enumerate(_LEVELS, 2) for symbol in level.split()}
_PREFIX = max(_BINARY.values()) + 1
_POSTFIX = _PREFIX + 1

_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}


class _Printed(NamedTuple):
    text: str
    rank: int


def print_expression(node: body.Expression) -> str:
    return _print(node).text


def _operand(node: body.Expression, rank: int) -> str:
    """In parentheses if it binds less tightly than `rank`."""
    printed = _print(node)
    return printed.text if printed.rank >= rank else f"({printed.text})"


def _print(node: body.Expression) -> _Printed:
    match node:
        case body.Text(text) | body.Buffer(text):
            return _Printed(text, _PREFIX if text.startswith("-") else _POSTFIX)
        case body.String(content):
            return _Printed(_string(content), _POSTFIX)
        case body.Array(body.Element() as row):
            return _subscript(row)
        case body.Array(place) | body.NoArray(place):
            return _print(place)
        case body.Address(body.Element() as element):
            return _Printed(f"&{_subscript(element).text}", _PREFIX)
        case body.Address(place):
            return _prefix("&", place)
        case body.Element(body.Buffer() as buffer, body.Text("0")):
            return _prefix("*", buffer)
        case body.Element():
            return _subscript(node)
        case body.Member(holder, name):
            return _member(holder, name)
        case body.DeepMember(holder, member):
            return _member(holder, member.name)
        case body.Call(function, arguments):
            listed = ("NULL" if item is None else print_expression(item) for item in arguments)
            return _Printed(f"{function}({', '.join(listed)})", _POSTFIX)
        case body.Cast(ctype, operand):
            return _prefix(f"({ctype.declare()})", operand)
        case body.SizeOf(operand):
            return _Printed(f"sizeof({print_expression(operand)})", _PREFIX)
        case body.Operator():
            return _operator(node)
        case body.Assignment(place, symbol, _, gives_old_value=True):
            return _Printed(f"{_operand(place, _POSTFIX)}{symbol}{symbol}", _POSTFIX)
        case _:
            text = f"{_operand(node.place, _PREFIX)} {node.symbol}= {print_expression(node.value)}"
            return _Printed(text, _ASSIGNMENT)


def _subscript(element: body.Element) -> _Printed:
    text = f"{_operand(element.region, _POSTFIX)}[{print_expression(element.index)}]"
    return _Printed(text, _POSTFIX)


def _member(holder: body.Expression, name: str) -> _Printed:
    match holder:
        case body.Element(body.Buffer(pointer), body.Text("0")):
            return _Printed(f"{pointer}->{name}", _POSTFIX)
    return _Printed(f"{_operand(holder, _POSTFIX)}.{name}", _POSTFIX)


def _prefix(symbol: str, operand: body.Expression) -> _Printed:
    text = _operand(operand, _PREFIX)
    would_fuse = symbol in ("+", "-", "&") and text.startswith(symbol)
    return _Printed(f"{symbol}({text})" if would_fuse else symbol + text, _PREFIX)


def _operator(node: body.Operator) -> _Printed:
    if len(node.operands) == 1:
        return _prefix(node.symbol, node.operands[0])
    if node.symbol == "?:":
        test, first, second = node.operands
        choices = f"{print_expression(first)} : {_operand(second, _CHOICE)}"
        return _Printed(f"{_operand(test, _CHOICE + 1)} ? {choices}", _CHOICE)
    rank, (left, right) = _BINARY[node.symbol], node.operands
    return _Printed(f"{_operand(left, rank)} {node.symbol} {_operand(right, rank + 1)}", rank)


def _string(content: bytes) -> str:
    # Three octal digits end an escape, where hexadecimal would take in the next character.
    text = "".join(
        _ESCAPES.get(chr(code), chr(code) if 32 <= code < 127 else f"\\{code:03o}")
        for code in content
    )
    return '"' + text.replace("??", "?\\?") + '"'
