"""Symbolic values as C text that the caller can evaluate."""

import re
from collections.abc import Callable

from bundlegen.suggest import ir
from bundlegen.suggest.analysis.values import OPPOSITES, Current

_CAST_IN_PARENTHESES = re.compile(r"\(\([^()]*\)\w+\)")
_SUFFIXES = {"unsigned int": "u", "long": "l", "unsigned long": "ul"}
_SUFFIXES |= {"long long": "ll", "unsigned long long": "ull"}


def type_name(ctype: ir.Type, is_cxx: bool) -> str:
    """One that needs no header, where there is such a name."""
    if ctype.kind is ir.Kind.BOOLEAN:
        return "bool" if is_cxx else "_Bool"
    return ctype.name if ctype.is_number and not ctype.is_enum else ctype.spelling


def declared(ctype: str, name: str) -> str:
    return f"{ctype}{name}" if ctype.endswith("*") else f"{ctype} {name}"


def number(value: int, ctype: ir.Type) -> str:
    suffix = _SUFFIXES.get(ctype.name, "")
    if value < 0 and value == ctype.values.start and ctype.size >= ir.INT.size:
        return f"({value + 1}{suffix} - 1)"
    return f"{value}{suffix}"


class Speller:
    def __init__(
        self,
        is_cxx: bool,
        known: Callable[[ir.Expression], str | None],
        keeps_meaning: Callable[[str], bool],
        name_of: Callable[[ir.Variable], str] = lambda variable: variable.name,
    ) -> None:
        """`known` may give the text of any part, fit to be an operand. `keeps_meaning` tells
        whether a constant can be written as the source has it."""
        self.is_cxx = is_cxx
        self._known, self._keeps_meaning, self._name_of = known, keeps_meaning, name_of

    def argument(self, value: ir.Expression) -> str:
        """Where C converts to the value's type by itself."""
        if isinstance(value, ir.Constant) and self._known(value) is None:
            if self._has_text(value) and value.text_type.kind is value.type.kind:
                return value.text
            if value.type.is_integral and not value.type.is_enum and value.value in range(2**31):
                return str(value.value)
        text = self.text(value)
        return text[1:-1] if _CAST_IN_PARENTHESES.fullmatch(text) else text

    def text(self, value: ir.Expression) -> str:
        if (known := self._known(value)) is not None:
            return known
        match value:
            case ir.Constant():
                return self._constant(value)
            case ir.Literal(_, text) | ir.String(_, text):
                return text
            case ir.Name(_, variable) | Current(_, variable):
                return f"{'&' if variable.is_reference else ''}{self._name_of(variable)}"
            case ir.Load(_, place):
                return self.text(place)
            case ir.Member(_, holder, name):
                return self._member(holder, name)
            case ir.Accessor(_, holder, name):
                return f"{self._member(holder, name)}()"
            case ir.Element(
                _, (ir.Load(_, ir.Name(_, variable)) | Current(_, variable)) as pointer, None
            ) if variable.is_reference and self._known(pointer) is None:
                return self._name_of(variable)
            case ir.Element(_, pointer, None):
                return f"*{self.operand(pointer)}"
            case ir.Element(_, pointer, index) if index:
                return f"{self.postfix_operand(pointer)}[{self.argument(index)}]"
            case ir.Address(ctype, place):
                is_decay = place.type.kind is ir.Kind.ARRAY and ctype.element != place.type
                return self.text(place) if is_decay else f"&{self.operand(place)}"
            case ir.Cast(ctype, operand):
                return self._cast(ctype, operand)
            case ir.Unary(_, symbol, operand):
                return f"{symbol}{self.postfix_operand(operand)}"
            case ir.Binary(_, "&&" | "||" as symbol, left, right):
                return f"{self._condition(left, symbol)} {symbol} {self._condition(right, symbol)}"
            case ir.Binary(_, symbol, left, right):
                first, second = self._beside(left, symbol, right), self._beside(right, symbol, left)
                return f"{first} {symbol} {second}"
            case ir.Choice(_, condition, then, otherwise):
                return " ".join(
                    [self.operand(condition), "?", self.operand(then), ":", self.operand(otherwise)]
                )
        raise AssertionError(f"a precondition let {value} pass")

    def conjunct(self, condition: ir.Expression) -> str:
        return self._condition(condition, "&&")

    def operand(self, value: ir.Expression) -> str:
        text = self.text(value)
        if self._known(value) is not None:
            return text
        # A macro may stand for `1 + 2`.
        is_macro = isinstance(value, ir.Constant | ir.Literal) and text == value.text
        is_macro = is_macro and value.type.kind is not ir.Kind.POINTER
        is_compound = is_macro and text != "SGX_SUCCESS" and not text.replace(".", "").isdigit()
        return f"({text})" if is_compound or isinstance(value, ir.Binary | ir.Choice) else text

    def postfix_operand(self, value: ir.Expression) -> str:
        text = self.operand(value)
        is_cast = isinstance(value, ir.Cast | ir.Constant) and text.startswith("(")
        return f"({text})" if is_cast or text[0] in "*&-~!" else text

    def _beside(self, value: ir.Expression, symbol: str, other: ir.Expression) -> str:
        """An operand, without the suffix or the parentheses that nobody would write."""
        takes_type = not isinstance(other, ir.Constant) and symbol not in ("<<", ">>")
        if takes_type and isinstance(value, ir.Constant) and not value.text:
            is_small = value.type.is_integral and not value.type.is_enum and -9 <= value.value < 0
            return str(value.value) if is_small and symbol in OPPOSITES else self.argument(value)
        is_arithmetic = isinstance(value, ir.Binary) and value.operator in ("+", "-", "*", "/", "%")
        return self.text(value) if is_arithmetic and symbol in OPPOSITES else self.operand(value)

    def _condition(self, value: ir.Expression, within: str) -> str:
        is_plain = isinstance(value, ir.Binary) and value.operator in (*OPPOSITES, within)
        return self.text(value) if is_plain else self.operand(value)

    def _member(self, holder: ir.Expression, name: str) -> str:
        while isinstance(holder, ir.Member) and not holder.name:
            holder = holder.holder
        text = self.text(holder)
        if isinstance(holder, ir.Element) and holder.index is None and text.startswith("*"):
            return f"{self.postfix_operand(holder.pointer)}->{name}"
        return f"{text}.{name}"

    def _has_text(self, value: ir.Constant) -> bool:
        return bool(value.text) and self._keeps_meaning(value.text)

    def _constant(self, value: ir.Constant) -> str:
        ctype = value.type
        if ctype.kind is ir.Kind.POINTER:
            return "NULL" if value.text == "NULL" and self._has_text(value) else "0"
        if self._has_text(value):
            is_same = value.text_type == ctype or value.text == "SGX_SUCCESS"
            return value.text if is_same else f"({type_name(ctype, self.is_cxx)})({value.text})"
        text = number(value.value, ctype)
        return f"({ctype.spelling}){text}" if ctype.is_enum and self.is_cxx else text

    def _cast(self, ctype: ir.Type, operand: ir.Expression) -> str:
        name = (
            "size_t"
            if ctype.spelling == "size_t" and self._keeps_meaning("size_t")
            else type_name(ctype, self.is_cxx)
        )
        return f"({name}){self.operand(operand)}"
