"""Literals, operators, assignments and calls in a bundle."""

import re
from dataclasses import replace

from bundlegen.diagnostics import Code, Note, Problem, Span, respelling
from bundlegen.model import body
from bundlegen.model.bundles.places import Places
from bundlegen.model.bundles.terms import (
    CHARACTER,
    DOUBLE,
    INT,
    SIZE,
    Context,
    Excused,
    Sort,
    Term,
    describe,
    element_of,
    sort_of,
)
from bundlegen.model.constants import integer_literal, unescape
from bundlegen.model.interface import Direction, Function, Side, Variable
from bundlegen.model.spelling import resolve_type, size_of
from bundlegen.model.types import CType, Kind
from bundlegen.syntax import tree

_FLOAT = re.compile(r"((\d+\.\d*|\.\d+)(e[+-]?\d+)?|\d+e[+-]?\d+)[fl]?", re.IGNORECASE | re.ASCII)
_NUMBERS = (Sort.INTEGER, Sort.FLOATING, Sort.UNKNOWN)
_INTEGER_ONLY = ("%", "<<", ">>", "&", "|", "^", "~")
_INCREMENTS = {"++x": "+", "x++": "+", "--x": "-", "x--": "-"}
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_ZERO = body.Text("0")


def is_assignment(symbol: str) -> bool:
    return symbol in _INCREMENTS or (symbol.endswith("=") and symbol not in _COMPARISONS)


class ExpressionChecker(Places):
    def __init__(self, bundle: Function, context: Context) -> None:
        super().__init__(context)
        self.bundle = bundle
        self.callees: dict[str, Function] = {}

    def term(self, node: tree.Expression) -> Term:
        match node:
            case tree.Name():
                return self.name(node)
            case tree.Literal():
                return _literal(node)
            case tree.Call():
                return self._call(node)
            case tree.Operation(span, "[]", (array, index)):
                return self.element(self.term(array), self._number(index, "[]"), span)
            case tree.Operation(span, "*", (pointer,)):
                return self._first(pointer, span)
            case tree.Operation(span, "." | "->" as symbol, (holder, tree.Name() as name)):
                whole = self.term(holder) if symbol == "." else self._first(holder, holder.span)
                return self.member(whole, name, span)
            case tree.Operation(span, "&", (operand,)):
                return self.address(self.term(operand), span)
            case tree.Operation(span, "sizeof", (operand,)):
                return self._size_of(operand, span)
            case tree.Operation(span, "cast", (tree.TypeName() as written, operand)):
                return self._cast(resolve_type(written), self.term(operand), span)
            case tree.Operation(_, symbol, _) if is_assignment(symbol):
                return self._assignment(node)
            case tree.Operation(_, symbol, _) if symbol != "{}":
                return self._operator(node)
        raise Problem(Code.BAD_OPERAND, "expected a value", node.span)

    def condition(self, node: tree.Expression) -> Term:
        term = self.term(node)
        if term.sort in (Sort.AGGREGATE, Sort.VOID):
            raise Problem(Code.BAD_OPERAND, f"this is {describe(term)}, not a truth", term.span)
        return term

    def converted(self, term: Term, ctype: CType | None, sort: Sort, code: Code) -> body.Expression:
        """`term` as a value that is kept: assigned, returned or passed."""
        self._refuse_escape(term)
        fits = Sort.UNKNOWN in (sort, term.sort) or term.sort is sort
        fits = fits or (sort in _NUMBERS and term.sort in _NUMBERS)
        fits = fits or (sort is Sort.POINTER and term.is_null)
        if fits and ctype and term.type and sort is term.sort and sort not in _NUMBERS:
            fits = self._agree(ctype, term.type)
        if not fits or term.sort is Sort.VOID:
            wanted = f"`{ctype.declare()}`" if ctype else "a pointer"
            raise Problem(code, f"expected {wanted}, but this is {describe(term)}", term.span)
        return self._kept(term) if sort in (Sort.POINTER, Sort.UNKNOWN) else term.node

    def _agree(self, one: CType, other: CType) -> bool:
        """Whether C would take one for the other, as far as the EDL can tell."""
        definitions = self.context.definitions
        for ctype in (one, other):
            is_foreign = ctype.kind is Kind.FOREIGN and not definitions.of(ctype)
            if is_foreign or (ctype.kind is Kind.VOID and ctype.pointers == 1):
                return True
        if one.kind is other.kind is Kind.INTEGER and one.pointers == other.pointers:
            return size_of(CType(one.base, one.kind)) == size_of(CType(other.base, other.kind))
        return definitions.same(one, other)

    def _refuse_escape(self, term: Term) -> None:
        if term.sort is Sort.REGION:
            raise Problem(
                Code.ESCAPING_ADDRESS,
                "the address of a local or of a copied buffer cannot be used as a value",
                term.span,
                help="it can be passed for an `[in]` or `[out]` parameter; "
                "for a part of it, write `&a[i]`",
            )
        if term.is_deep:
            message = "a struct whose members are copied cannot be used as a whole"
            raise Problem(Code.ESCAPING_ADDRESS, message, term.span, help="use its members")

    def _kept(self, term: Term) -> body.Expression:
        return body.NoArray(term.node) if term.sort is Sort.UNKNOWN and term.is_place else term.node

    def _first(self, pointer: tree.Expression, span: Span) -> Term:
        return self.element(self.term(pointer), Term(_ZERO, span, Sort.INTEGER), span)

    def _number(self, node: tree.Expression, symbol: str) -> Term:
        return _as_number(self.term(node), symbol)

    def _size_of(self, operand: tree.Expression, span: Span) -> Term:
        if isinstance(operand, tree.TypeName):
            ctype = resolve_type(operand)
            term = Term(body.Text(ctype.declare()), span, sort_of(ctype, self.context.definitions))
        else:
            term = self.term(operand)
        arrays = [item.name for item in self.bundle.parameters if item.dimensions or item.isary]
        if isinstance(term.node, body.Buffer) and term.node.name in arrays:
            message = f"to C, array parameter `{term.node.name}` has the size of a pointer"
            raise Problem(Code.BAD_OPERAND, message, span, help="write its length")
        if term.sort is Sort.VOID:
            raise Problem(Code.BAD_OPERAND, "`void` has no size", span)
        return Term(body.SizeOf(term.node), span, Sort.INTEGER, SIZE)

    def _cast(self, ctype: CType, term: Term, span: Span) -> Term:
        sort = sort_of(ctype, self.context.definitions)
        if sort is Sort.POINTER and term.sort is Sort.REGION:
            message = "a buffer needs no cast to be passed as `void *`, and takes no other"
            raise Problem(Code.ESCAPING_ADDRESS, message, span, help="remove the cast")
        self._refuse_escape(term)
        is_scalar = sort is not Sort.AGGREGATE and term.sort not in (Sort.AGGREGATE, Sort.VOID)
        if sort is not Sort.VOID and (
            not is_scalar or {sort, term.sort} == {Sort.POINTER, Sort.FLOATING}
        ):
            message = f"this is {describe(term)}, which cannot be cast to `{ctype.declare()}`"
            raise Problem(Code.BAD_OPERAND, message, term.span)
        return Term(body.Cast(ctype, self._kept(term)), span, sort, ctype)

    def _operator(self, node: tree.Operation) -> Term:
        symbol, span = node.operator, node.span
        if symbol == "?:":
            return self._choice(node)
        if symbol in ("!", "&&", "||", *_COMPARISONS):
            terms = [self.condition(operand) for operand in node.operands]
            if symbol in _COMPARISONS:
                _check_comparable(terms[0], terms[1], symbol)
            result = Term(_ZERO, span, Sort.INTEGER, INT)
        else:
            terms = [self._number(operand, symbol) for operand in node.operands]
            result = _arithmetic(symbol, terms, span)
        return replace(result, node=body.Operator(symbol, tuple(term.node for term in terms)))

    def _choice(self, node: tree.Operation) -> Term:
        condition = self.condition(node.operands[0])
        first, second = self.term(node.operands[1]), self.term(node.operands[2])
        model = second if first.is_null or second.sort is Sort.FLOATING else first
        self._refuse_escape(model)
        values = [
            self.converted(t, model.type, model.sort, Code.BAD_OPERAND) for t in (first, second)
        ]
        choice = body.Operator("?:", (condition.node, *values))
        return Term(choice, node.span, model.sort, model.type)

    def _assignment(self, node: tree.Operation) -> Term:
        place = self.term(node.operands[0])
        if not place.is_place or place.frozen:
            why = f"it {place.frozen}" if place.is_place else "it is no variable, element or member"
            raise Problem(Code.BAD_OPERAND, f"this cannot be assigned to: {why}", place.span)
        self._refuse_escape(place)
        if node.operator == "=":
            symbol = ""
            given = self.term(node.operands[1])
            value = self.converted(given, place.type, place.sort, Code.BAD_OPERAND)
        else:
            symbol = _INCREMENTS.get(node.operator, node.operator[:-1])
            one = Term(body.Text("1"), node.span, Sort.INTEGER)
            amount = self._number(node.operands[1], symbol) if node.operands[1:] else one
            _arithmetic(symbol, [_as_number(place, symbol), amount], node.span)
            value = amount.node
        assignment = body.Assignment(place.node, symbol, value, node.operator[0] == "x")
        return Term(assignment, node.span, place.sort, place.type)

    def _call(self, node: tree.Call) -> Term:
        callee = self._callee(node.function)
        if len(node.arguments) != len(callee.parameters):
            count = len(callee.parameters)
            raise Problem(
                Code.BAD_ARGUMENT,
                f"`{callee.name}` takes {count} argument{'' if count == 1 else 's'}, "
                f"but this gives {len(node.arguments)}",
                node.span,
                help="a call in a bundle has no `eid` and no `retval`",
                notes=(Note(callee.span, "declared here"),),
            )
        arguments = tuple(map(self._argument, node.arguments, callee.parameters))
        sort = sort_of(callee.result, self.context.definitions)
        return Term(body.Call(callee.name, arguments), node.span, sort, callee.result)

    def _callee(self, node: tree.Name) -> Function:
        context, name = self.context, node.text
        callee = context.callable.get(name)
        if context.excused(name) and name not in context.bundle_names:
            raise Excused
        if callee is None and name in context.bundle_names:
            message = f"`{name}` calls itself"
            if name != self.bundle.name:
                message = f"bundle `{name}` is called before its definition"
            advice = "a bundle can call only the bundles above it, which rules recursion out"
            raise Problem(Code.RECURSION, message, node.span, help=advice)
        if callee is None:
            advice = "a bundle calls only what the EDL declares"
            advice, fixes = respelling(name, node.span, context.callable, advice)
            message = f"there is no function `{name}`"
            raise Problem(Code.BAD_CALLEE, message, node.span, help=advice, fixes=fixes)
        notes = (Note(callee.span, "declared here"),)
        if not callee.marked:
            message, advice = f"`{name}` is not marked", "put `[bundle]` before its declaration"
            raise Problem(Code.BAD_CALLEE, message, node.span, help=advice, notes=notes)
        first = next(iter(self.callees.values()), callee)
        if first.side is not callee.side:
            kinds = {Side.TRUSTED: "an ecall", Side.UNTRUSTED: "an ocall"}
            message = f"`{name}` is {kinds[callee.side]}, but `{first.name}` is {kinds[first.side]}"
            advice = "a bundle runs on one side: split it in two"
            raise Problem(Code.MIXED_SIDES, message, node.span, help=advice, notes=notes)
        self.callees[name] = callee
        return callee

    def _argument(self, node: tree.Expression, parameter: Variable) -> body.Expression | None:
        term, wanted = self.term(node), self.parameter(parameter)
        if parameter.copy is None:
            return self.converted(term, wanted.type, wanted.sort, Code.BAD_ARGUMENT)
        if term.is_null:
            return None
        if term.sort in (Sort.INTEGER, Sort.FLOATING, Sort.AGGREGATE, Sort.VOID):
            message = f"`{parameter.name}` needs a buffer, but this is {describe(term)}"
            advice = "put `&` before it" if term.is_place else ""
            raise Problem(Code.BAD_ARGUMENT, message, term.span, help=advice)
        term = self.region(term)
        if term.frozen and Direction.OUT in parameter.copy.direction:
            message = f"`{parameter.name}` is `[out]`, but this {term.frozen}"
            raise Problem(Code.BAD_ARGUMENT, message, term.span)
        element = element_of(parameter)[0]
        fits = not (element and term.type) or self._agree(element.pointer(), term.type.pointer())
        if term.is_deep or wanted.is_deep:
            fits = term.is_deep and wanted.is_deep and fits
        if not fits:
            advice = "only a parameter of the bundle can be passed on with its copied members"
            raise Problem(
                Code.BAD_ARGUMENT,
                f"this does not point to the type that `{parameter.name}` needs",
                term.span,
                help=advice if term.is_deep or wanted.is_deep else "",
                notes=(Note(parameter.span, parameter.type.declare()),),
            )
        return term.node


def _literal(node: tree.Literal) -> Term:
    text, span = node.text, node.span
    if text[0] == '"' and (content := unescape(text[1:-1])) is not None:
        return Term(
            body.String(content), span, Sort.REGION, CHARACTER, frozen="is a string literal"
        )
    if re.fullmatch(r"0\d+[uUlL]*", text):
        message = "a number in a bundle cannot start with 0"
        advice = "C would read it as octal, and EDL as decimal; write it in decimal or with 0x"
        raise Problem(Code.BAD_LITERAL, message, span, help=advice)
    if _FLOAT.fullmatch(text) and abs(float(text.rstrip("fFlL"))) != float("inf"):
        return Term(body.Text(text), span, Sort.FLOATING, DOUBLE)
    if (integer := integer_literal(node)) is None:
        raise Problem(Code.BAD_LITERAL, f"`{text[:70]}` is not a literal of C", span)
    is_plain = text[0] != "'" and text[:2].lower() != "0b" and integer.value < 2**63
    written: body.Expression = body.Text(text if is_plain else integer.text)
    if integer.value < 0:  # a character; it gets the form that its printed value loads as
        written = body.Operator("-", (body.Text(str(-integer.value)),))
    return Term(written, span, Sort.INTEGER, INT, value=integer.value)


def _as_number(term: Term, symbol: str) -> Term:
    needs_integer = symbol in (*_INTEGER_ONLY, "[]")
    if term.sort not in _NUMBERS or (needs_integer and term.sort is Sort.FLOATING):
        advice = "for a part of a buffer, write `&a[i]`" if term.sort is Sort.REGION else ""
        wanted = "an integer" if needs_integer else "a number"
        code = Code.OPAQUE_POINTER if term.sort is Sort.POINTER else Code.BAD_OPERAND
        message = f"`{symbol}` needs {wanted}, but this is {describe(term)}"
        raise Problem(code, message, term.span, help=advice)
    return term


def _arithmetic(symbol: str, terms: list[Term], span: Span) -> Term:
    is_floating = any(term.sort is Sort.FLOATING for term in terms)
    if symbol in ("/", "%") and terms[1].value == 0 and not is_floating:
        raise Problem(Code.BAD_OPERAND, "division by zero", span)
    if is_floating:
        return Term(_ZERO, span, Sort.FLOATING, DOUBLE)
    if any(term.sort is Sort.UNKNOWN for term in terms):
        return Term(_ZERO, span, Sort.UNKNOWN)
    return Term(_ZERO, span, Sort.INTEGER, INT)


def _check_comparable(left: Term, right: Term, symbol: str) -> None:
    for one, other in ((left, right), (right, left)):
        if one.sort is Sort.REGION and not (other.is_null and symbol in ("==", "!=")):
            message = "a buffer can be compared only with NULL, by `==` or `!=`"
            raise Problem(Code.ESCAPING_ADDRESS, message, one.span)
        is_number = other.sort in (Sort.INTEGER, Sort.FLOATING) and not other.is_null
        if one.sort is Sort.POINTER and is_number:
            raise Problem(Code.BAD_OPERAND, "a pointer is compared with a number", other.span)
