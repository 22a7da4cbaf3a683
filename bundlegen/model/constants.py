"""Integer constant expressions, folded by C's rules as far as the EDL tells their values."""

import operator
import re
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from bundlegen.diagnostics import Code, Problem, Span
from bundlegen.model.spelling import INTEGERS, resolve_type, size_of
from bundlegen.model.types import Constant, Kind
from bundlegen.syntax import tree

LARGEST = 2**62 - 1  # of a size, a bound or an enumerator, as in sgx_edger8r

Enumerators = Mapping[str, int | None]

_INTEGER = re.compile(
    r"(?:0x(?P<hex>[0-9a-f]{1,64})|0b(?P<binary>[01]{1,64})|(?P<decimal>[0-9]{1,64}))"
    r"(?P<suffix>u?(?:(?-i:ll|LL)|l)?|(?:(?-i:ll|LL)|l)u)",
    re.IGNORECASE,
)
_ESCAPES = dict(zip("abfnrtv\\'\"?", "\a\b\f\n\r\t\v\\'\"?", strict=True))
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: _quotient(a, b),
    "%": lambda a, b: a - _quotient(a, b) * b,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
_OPERATORS = {*_COMPARISONS, *_ARITHMETIC, "<<", ">>", "&&", "||", "?:", "!", "~"}


class Integer(NamedTuple):
    """A value with its promoted C type."""

    value: int
    bits: int = 32
    signed: bool = True

    def wrapped(self) -> "Integer":
        half = 1 << self.bits - 1 if self.signed else 0
        return self._replace(value=(self.value + half) % (1 << self.bits) - half)

    @property
    def text(self) -> str:
        suffix = ("" if self.signed else "u") + ("L" if self.bits == 64 else "")
        if self.value == -(1 << self.bits - 1):  # its magnitude is no literal of this type
            return f"({self.value + 1}{suffix} - 1)"
        return f"({self.value}{suffix})" if self.value < 0 else f"{self.value}{suffix}"


def number(value: int) -> Constant:
    if value >= 2**63:
        return Constant(f"{value}u", value)
    if value == -(2**63):
        return Constant(Integer(value, 64).text, value)
    return Constant(f"({value})" if value < 0 else str(value), value)


def evaluate(
    expression: tree.Expression, enumerators: Enumerators, variables: Collection[str] = ()
) -> Constant:
    """`variables` are names in scope that are not constant."""
    folded = _Folder(enumerators, variables).fold(expression)
    return Constant(folded, None) if isinstance(folded, str) else number(folded.value)


def evaluate_bounded(
    expression: tree.Expression, enumerators: Enumerators, variables: Collection[str] = ()
) -> Constant:
    constant = evaluate(expression, enumerators, variables)
    if constant.value is not None and abs(constant.value) > LARGEST:
        message = f"{constant.value} is too large"
        raise Problem(Code.BAD_CONSTANT, message, expression.span, f"the limit is {LARGEST}")
    return constant


def header_names(constant: Constant) -> list[str]:
    """The names in it whose values the EDL does not tell."""
    if constant.value is not None:
        return []
    # What stands in `sizeof(...)` or a cast is a type, not a constant.
    text = re.sub(r"sizeof\([^()]*\)|\([\w ]+\)", "", constant.text)
    return re.findall(r"\b[A-Za-z_]\w*", text)


def integer_literal(literal: tree.Literal) -> Integer | None:
    """None if it is no integer or character. A leading zero does not mean octal in EDL."""
    if literal.text[0] == "'":
        codes = unescape(literal.text[1:-1])
        if codes is None or len(codes) != 1:
            return None
        return Integer(Integer(codes[0], 8).wrapped().value)
    match = _INTEGER.fullmatch(literal.text)
    if match is None:
        return None
    radix = 16 if match["hex"] else 2 if match["binary"] else 10
    value = int(match["hex"] or match["binary"] or match["decimal"], radix)
    suffix = match["suffix"].lower()
    for bits, signed in ((32, True), (32, False), (64, True), (64, False)):
        unsuited = "u" in suffix if signed else bits == 32 and radix == 10 and "u" not in suffix
        if not unsuited and (bits == 64 or "l" not in suffix) and value < 1 << bits - signed:
            return Integer(value, bits, signed)
    raise Problem(Code.BAD_CONSTANT, "this number does not fit in 64 bits", literal.span)


def unescape(text: str) -> bytes | None:
    """The bytes that the inside of a C string stands for; None if an escape is wrong."""
    result = bytearray()
    for piece in re.findall(r"\\x[0-9a-fA-F]+|\\[0-7]{1,3}|\\.|[^\\]+", text):
        if piece[0] != "\\":
            result += piece.encode(errors="replace")
        elif piece[1] in _ESCAPES:
            result += _ESCAPES[piece[1]].encode()
        elif piece[1] in "01234567" or len(piece) > 2:
            code = int(piece[2:], 16) if piece[1] == "x" else int(piece[1:], 8)
            if code > 255:
                return None
            result.append(code)
        else:
            return None
    return bytes(result)


def apply(symbol: str, operands: list[Integer], span: Span, wrap: bool = False) -> Integer:
    """One of C's operators. Signed overflow is an error, unless `wrap` is set."""
    first, last = operands[0], operands[-1]
    if symbol == "!":
        return Integer(int(not first.value))
    if symbol in ("&&", "||"):
        return Integer(int((all if symbol == "&&" else any)(item.value for item in operands)))
    if symbol == "?:":
        return _balance(operands[1], last)[0 if first.value else 1]
    if symbol in ("<<", ">>"):
        if not 0 <= last.value < first.bits:
            message = f"cannot shift a {first.bits}-bit value by {last.value}"
            raise Problem(Code.BAD_CONSTANT, message, span)
        shift = operator.lshift if symbol == "<<" else operator.rshift
        exact = first._replace(value=shift(first.value, last.value))
        wrap = wrap or 0 <= exact.value < 1 << first.bits  # `1 << 31` is common enough
    elif len(operands) == 1:
        exact = first._replace(
            value={"-": -first.value, "~": ~first.value}.get(symbol, first.value)
        )
    else:
        left, right = _balance(first, last)
        if symbol in _COMPARISONS:
            return Integer(int(_COMPARISONS[symbol](left.value, right.value)))
        if symbol in "/%" and not right.value:
            raise Problem(Code.BAD_CONSTANT, "division by zero", span)
        exact = left._replace(value=_ARITHMETIC[symbol](left.value, right.value))
    if exact.signed and not wrap and exact != exact.wrapped():
        advice = "give an operand the suffix `L`" if exact.bits == 32 else ""
        message = f"the result does not fit in {exact.bits} bits"
        raise Problem(Code.BAD_CONSTANT, message, span, help=advice)
    return exact.wrapped()


def convert(integer: Integer, base: str) -> Integer:
    """A cast to a built-in integer type, and the promotion after it."""
    bits, signed = INTEGERS[base]
    value = int(bool(integer.value)) if base == "bool" else integer.value
    result = Integer(value, bits, signed).wrapped()
    return result if bits >= 32 else Integer(result.value)


def _quotient(dividend: int, divisor: int) -> int:
    return abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)


def _balance(left: Integer, right: Integer) -> tuple[Integer, Integer]:
    """C's usual arithmetic conversions."""
    bits = max(left.bits, right.bits)
    signed = all(item.signed for item in (left, right) if item.bits == bits)
    return Integer(left.value, bits, signed).wrapped(), Integer(right.value, bits, signed).wrapped()


class _Folder(NamedTuple):
    """Gives an Integer, or C text where only the C compiler knows the value."""

    enumerators: Enumerators
    variables: Collection[str]

    def fold(self, node: tree.Expression) -> Integer | str:
        match node:
            case tree.Literal():
                if integer := integer_literal(node):
                    return integer
                raise Problem(Code.BAD_CONSTANT, f"`{node.text[:70]}` is not an integer", node.span)
            case tree.Name():
                value = self.enumerators.get(self._name(node))
                if value is None:
                    return node.text
                return Integer(value, 32 if -(2**31) <= value < 2**31 else 64)
            case tree.Operation(_, "sizeof", (tree.TypeName() as written,)):
                ctype = resolve_type(written)
                if ctype.is_void:
                    raise Problem(Code.BAD_CONSTANT, "`void` has no size", node.span)
                size = size_of(ctype)
                return Integer(size, 64, False) if size else f"sizeof({ctype.declare()})"
            case tree.Operation(_, "sizeof", (tree.Name() as name,)):
                return f"sizeof({self._name(name)})"
            case tree.Operation(_, "cast", (tree.TypeName() as written, operand)):
                ctype, inner = resolve_type(written), self.fold(operand)
                if ctype.kind is Kind.INTEGER and not ctype.pointers:
                    if isinstance(inner, Integer):
                        return convert(inner, ctype.base)
                    return f"(({ctype.base}){inner})"
            case tree.Operation(_, symbol, operands) if symbol in _OPERATORS:
                if len(operands) > 1 or symbol not in "*&":
                    return self._combine(symbol, [self.fold(item) for item in operands], node.span)
        raise Problem(
            Code.BAD_CONSTANT,
            "expected a constant expression",
            node.span,
            help="use integers, enumerators, constants from headers, `sizeof` and C's operators",
        )

    def _name(self, name: tree.Name) -> str:
        if name.text in self.variables or name.text in ("return", "_"):
            raise Problem(
                Code.BAD_CONSTANT,
                f"`{name.text}` is not a constant",
                name.span,
                help="it can stand alone, or in a parameter's size with `+`, `-`, `*` and `/`",
            )
        return name.text

    def _combine(self, symbol: str, operands: list[Integer | str], span: Span) -> Integer | str:
        known = [item for item in operands if isinstance(item, Integer)]
        if len(known) == len(operands):
            return apply(symbol, known, span)
        texts = [item.text if isinstance(item, Integer) else item for item in operands]
        if symbol in "/%" and isinstance(operands[1], Integer) and not operands[1].value:
            raise Problem(Code.BAD_CONSTANT, "division by zero", span)
        if symbol == "?:":
            return "({} ? {} : {})".format(*texts)
        return f"({symbol}{texts[0]})" if len(texts) == 1 else f"({texts[0]} {symbol} {texts[1]})"
