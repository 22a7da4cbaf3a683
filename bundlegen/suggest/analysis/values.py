"""Symbolic values: expressions without effects, over the memory at the start and calls' results.

In a value, `Load(place)` is what the place held when the execution began. A path is a tuple of
conditions that all hold.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import count, islice

from bundlegen.suggest import ir
from bundlegen.suggest.ir import INT, Binary, Cast, Choice, Constant, Expression, Kind, Type, Unary

Path = tuple[Expression, ...]
MAX_VALUE_NODES = 200

TRUE: Expression = Constant(INT, 1)
FALSE: Expression = Constant(INT, 0)
OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}


@dataclass(frozen=True)
class Result(Expression):
    """What a call gave back."""

    call: int  # its position among the calls
    parameter: str | None  # None for its return value


@dataclass(frozen=True)
class Unknown(Expression):
    """A value that no expression stands for. No two are equal."""

    why: str = field(compare=False)  # a clause
    is_overwritten: bool = field(default=False, compare=False)  # by the caller's own code
    is_allocated: bool = field(default=False, compare=False)
    is_new_memory: bool = field(default=False, compare=False)  # no earlier pointer leads there
    serial: int = field(default_factory=count().__next__)


@dataclass(frozen=True)
class Current(Expression):
    """What a variable holds where a site stands."""

    variable: ir.Variable


def is_plain_number(value: Expression) -> bool:
    """An integer that the source gives no name."""
    has_no_name = isinstance(value, Constant) and value.text in ("", str(value.value))
    return has_no_name and value.type.is_integral


def is_new_memory(value: object) -> bool:
    return isinstance(value, Unknown) and value.is_new_memory


def _divide(left: int, right: int) -> int:
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


_OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda left, right: left - _divide(left, right) * right,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _wrapped(value: int, ctype: Type) -> int:
    values = ctype.values
    return (value - values.start) % (values.stop - values.start) + values.start


def convert(value: Expression, ctype: Type) -> Expression:
    if ctype.kind is Kind.VOID:
        return Constant(ctype, 0)
    if ctype.kind is Kind.BOOLEAN:
        return value if value.type == ctype else truth(value)
    if value.type == ctype:
        return value
    if isinstance(value, Constant) and ctype.is_integral and value.type.is_integral:
        wrapped = _wrapped(value.value, ctype)
        is_same = wrapped == value.value
        return replace(value, type=ctype) if is_same else Constant(ctype, wrapped)
    if isinstance(value, Constant) and ctype.kind is value.type.kind is Kind.POINTER:
        return replace(value, type=ctype)
    return Cast(ctype, value)


def may_trap(value: Expression) -> bool:
    """Whether its outermost operation is undefined for some operands, other than by overflow."""
    if not isinstance(value, Binary) or not value.type.is_integral:
        return False
    amount = value.right.value if isinstance(value.right, Constant) else None
    if value.operator in ("/", "%"):
        return amount in (None, 0, -1)
    return value.operator in ("<<", ">>") and amount not in range(8 * value.type.size)


def unary(ctype: Type, symbol: str, operand: Expression) -> Expression:
    if symbol == "!":
        return negate(truth(operand))
    if isinstance(operand, Constant):
        return Constant(ctype, _wrapped(-operand.value if symbol == "-" else ~operand.value, ctype))
    return Unary(ctype, symbol, operand)


def binary(ctype: Type, symbol: str, left: Expression, right: Expression) -> Expression:
    if symbol in OPPOSITES:
        ctype, (left, right) = INT, _narrowed(left, right)
        if by_cases := _compared_by_cases(symbol, left, right):
            return by_cases
        if by_range := _compared_by_range(symbol, left, right):
            return by_range
        if symbol in ("==", "!=") and _is_zero(right) and is_never_null(left):
            return FALSE if symbol == "==" else TRUE
        if symbol in ("==", "!=") and _is_zero(right) and _is_truth(left):
            return negate(left) if symbol == "==" else left
    elif ctype.kind is Kind.POINTER:
        return _moved(ctype, symbol, *((left, right) if right.type.is_integral else (right, left)))
    elif symbol in ("+", "-") and _is_zero(right) and left.type == ctype and is_plain_number(right):
        return left
    value = Binary(ctype, symbol, left, right)
    if isinstance(left, Constant) and isinstance(right, Constant) and not may_trap(value):
        return Constant(ctype, _wrapped(int(_OPERATIONS[symbol](left.value, right.value)), ctype))
    return value


def _narrowed(left: Expression, right: Expression) -> tuple[Expression, Expression]:
    """A result and a number compare alike in the result's own type, which needs no cast."""
    result = without_widening(left)
    if isinstance(result, Result) and isinstance(right, Constant) and is_plain_number(right):
        is_plain = result.type.kind is Kind.INTEGER and not result.type.is_enum
        if is_plain and result.type.size >= INT.size and right.value in result.type.values:
            return result, Constant(result.type, right.value)
    return left, right


def _compared_by_range(symbol: str, left: Expression, right: Expression) -> Expression | None:
    """A widened integer and a number that it cannot reach."""
    narrow = without_widening(left)
    if narrow is left or not isinstance(right, Constant) or right.value in narrow.type.values:
        return None
    return TRUE if _OPERATIONS[symbol](0, right.value) else FALSE


def _compared_by_cases(symbol: str, left: Expression, right: Expression) -> Expression | None:
    """`(r < 0 ? -1 : r) >= 0`, which a test of a wrapper's result comes to, is `r >= 0`."""
    choice = without_widening(left)
    if not (isinstance(choice, Choice) and isinstance(right, Constant) and results_in(choice)):
        return None
    if not left.type.is_integral or not _is_truth(choice.condition):
        return None
    then, otherwise = (
        binary(INT, symbol, convert(arm, left.type), right)
        for arm in (choice.then, choice.otherwise)
    )
    cases = (choice.condition, then, otherwise), (negate(choice.condition), otherwise, then)
    for condition, known, other in cases:
        if isinstance(known, Constant):
            needed = negate(other) if known.value else other
            rest = all_of(list(dict.fromkeys([*split(negate(condition)), *split(needed)])))
            return negate(rest) if known.value else rest
    return None


def _moved(ctype: Type, symbol: str, pointer: Expression, steps: Expression) -> Expression:
    if not ctype.element or not ctype.element.size:
        return Unknown(ctype, "it is arithmetic on a pointer to something without a size")
    if _is_zero(steps) and pointer.type == ctype:
        return pointer
    if symbol == "-":
        difference = Type(Kind.INTEGER, "long", 8, True, "long")
        steps = unary(difference, "-", convert(steps, difference))
    return ir.Address(ctype, ir.Element(ctype.element, pointer, steps))


def choose(
    ctype: Type, condition: Expression, then: Expression, otherwise: Expression
) -> Expression:
    if isinstance(condition, Constant):
        return then if condition.value else otherwise
    if (then, otherwise) in ((TRUE, FALSE), (FALSE, TRUE)):
        return condition if then == TRUE else negate(condition)
    return then if then == otherwise else Choice(ctype, condition, then, otherwise)


def _is_zero(value: Expression) -> bool:
    return isinstance(value, Constant) and not value.value


def is_never_null(pointer: Expression) -> bool:
    """It is the address of a variable, or of a part of one."""
    pointer = without_pointer_casts(pointer)
    if not isinstance(pointer, ir.Address):
        return False
    place = pointer.place
    while isinstance(place, ir.Member):
        place = place.holder
    if isinstance(place, ir.Element):
        return is_never_null(place.pointer)
    return isinstance(place, ir.Name | ir.String)


def without_pointer_casts(value: Expression) -> Expression:
    while isinstance(value, Cast) and value.type.kind is value.operand.type.kind is Kind.POINTER:
        value = value.operand
    return value


def without_widening(value: Expression) -> Expression:
    while isinstance(value, Cast) and value.type.is_integral and value.operand.type.is_integral:
        if not value.type.holds_all_of(value.operand.type):
            break
        value = value.operand
    return value


def _is_truth(value: Expression) -> bool:
    return isinstance(value, Binary | Unary) and value.operator in (*OPPOSITES, "&&", "||", "!")


def truth(value: Expression) -> Expression:
    """1 or 0, as an int."""
    if _is_truth(value):
        return value
    if value.type.kind is Kind.FLOATING:
        return Unary(INT, "!", Unary(INT, "!", value))
    return binary(INT, "!=", value, Constant(value.type, 0))


def negate(condition: Expression) -> Expression:
    match condition:
        case Constant(_, value):
            return FALSE if value else TRUE
        case Binary(_, "&&", left, right):
            return Binary(INT, "||", negate(left), negate(right))
        case Binary(_, "||", left, right):
            return Binary(INT, "&&", negate(left), negate(right))
        case Binary(_, symbol, left, right) if left.type.kind is not Kind.FLOATING:
            return Binary(INT, OPPOSITES[symbol], left, right)
        case Unary(_, "!", operand) if _is_truth(operand):
            return operand
    return Unary(INT, "!", condition)


def both(left: Expression, right: Expression) -> Expression:
    if isinstance(left, Constant):
        return right if left.value else FALSE
    if isinstance(right, Constant):
        return left if right.value else FALSE
    return Binary(INT, "&&", left, right)


def all_of(conditions: Sequence[Expression]) -> Expression:
    return reduce(both, conditions, TRUE)


def split(condition: Expression, symbol: str = "&&") -> Iterator[Expression]:
    if isinstance(condition, Binary) and condition.operator == symbol:
        yield from split(condition.left, symbol)
        yield from split(condition.right, symbol)
    else:
        yield condition


def is_false_on(path: Sequence[Expression], condition: Expression) -> bool:
    return condition == FALSE or all(part in path for part in split(negate(condition)))


def exclude(one: Path, other: Path) -> bool:
    """Whether no run takes both paths. If that is not evident, it says no."""
    pairs = ((one, other), (other, one))
    return any(is_false_on(path, condition) for path, rest in pairs for condition in rest)


def bounded(value: Expression) -> Expression:
    """`x = x + x`, repeated, would otherwise double the work each time."""
    is_small = next(islice(value.walk(), MAX_VALUE_NODES, None), None) is None
    return value if is_small else Unknown(value.type, "it takes too many steps to work out")


def results_in(value: Expression) -> list[Result]:
    return [part for part in value.walk() if isinstance(part, Result)]


def unknowns_in(value: Expression) -> list[Unknown]:
    return [part for part in value.walk() if isinstance(part, Unknown)]


def loads_in(value: Expression) -> list[ir.Load]:
    return [part for part in value.walk() if isinstance(part, ir.Load)]


def variables_in(node: ir.Node) -> list[ir.Variable]:
    return [part.variable for part in node.walk() if isinstance(part, ir.Name)]


def is_known_at_start(value: Expression) -> bool:
    return not any(isinstance(part, Result | Unknown) for part in value.walk())


def substituted(value: Expression, old: Expression, new: Expression) -> Expression:
    if value == old:
        return new
    if isinstance(value, Cast):
        return convert(substituted(value.operand, old, new), value.type)
    parts = {name: getattr(value, name) for name in value.__match_args__}
    changed = {n: substituted(p, old, new) for n, p in parts.items() if isinstance(p, Expression)}
    return replace(value, **changed)  # type: ignore[arg-type]


def address_of(place: Expression) -> Expression:
    if isinstance(place, ir.Element) and place.index is None:
        return place.pointer
    name = f"{place.type.name} *"
    return ir.Address(Type(Kind.POINTER, name, 8, False, name, element=place.type), place)
