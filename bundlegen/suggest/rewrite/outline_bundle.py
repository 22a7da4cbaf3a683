"""Translates an outline into a bundle."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile
from typing import NamedTuple

from bundlegen.diagnostics.span import NOWHERE
from bundlegen.edl.bundles import BundleWriter
from bundlegen.edl.names import names_in
from bundlegen.model import body
from bundlegen.model.interface import Copy, Direction, Function, Side, Variable
from bundlegen.model.types import Constant, CType, Kind, Sibling, substituted
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.outline import code
from bundlegen.suggest.outline.code import Statements, StubCall
from bundlegen.suggest.outline.outlines import Outline
from bundlegen.suggest.outline.parameters import Parameter, Passing, is_store_to
from bundlegen.suggest.rewrite.declarations import Declarations
from bundlegen.suggest.rewrite.edl_types import as_argument, edl_type, number
from bundlegen.suggest.rewrite.placement import name_for

_ZERO, _ONE = body.Text("0"), body.Text("1")
# Among the arguments: the address of an `int` that tells whether the function is to return.
HAS_RETURNED = values.Unknown(ir.INT, "the writer declares it")
_LENGTH = "the length"  # stands for a parameter that is added later


class OutlineTranslation(NamedTuple):
    bundle: Function
    # Of its stub, after the id and the result. None asks for a `size_t` that nobody reads.
    arguments: list[ir.Expression | None]


def translate(outline: Outline, name: str) -> OutlineTranslation:
    return _Translator(outline, name).translation()


class _Translator:
    def __init__(self, outline: Outline, name: str) -> None:
        self._outline, self._headers = outline, outline.headers
        self._writer = BundleWriter(name, names_in(outline.function.project.interface))
        self._arguments: list[ir.Expression | None] = []
        self._values: dict[ir.Expression, str] = {}
        self._places: dict[ir.Expression, body.Expression] = {}
        self._regions: dict[ir.Expression, str] = {}  # of arrays, by their pointers
        self._buffers: dict[tuple[int, str], str] = {}  # by call and parameter
        self._lengths: list[tuple[ir.Expression, str]] = []  # each store that fills a prefix
        self._locals: dict[ir.Variable, str] = {}
        self._has_returned = ""

    def translation(self) -> OutlineTranslation:
        outline = self._outline
        for parameter in sorted(outline.parameters, key=self._rank):
            self._add(parameter)
        rest = list(dropwhile(self._takes_over_a_parameter, outline.body))
        self._declarations = Declarations(rest, self._locals)
        if outline.returns and not outline.ends_function:
            flag = Variable(
                "", CType("int", Kind.INTEGER).pointer(), NOWHERE, copy=Copy(Direction.OUT)
            )
            self._has_returned = self._parameter("has_returned", flag, HAS_RETURNED)
        statements = self._block(rest).statements
        ctype = outline.function.tree.result
        has_result = outline.returns and ctype.kind is not ir.Kind.VOID
        result = edl_type(ctype, self._headers) if has_result else None
        if result and self._has_returned:
            nothing = body.Text("NULL") if ctype.kind is ir.Kind.POINTER else _ZERO
            statements += (body.Jump(NOWHERE, "return", nothing),)
        bundle = self._writer.with_body(Side.TRUSTED, outline.callees, result, statements)
        return OutlineTranslation(bundle, self._arguments)

    # Parameters

    def _takes_over_a_parameter(self, statement: ir.Statement) -> bool:
        """A copy of a value that is used nowhere else becomes the parameter itself."""
        match code.as_assignment(statement):
            case (copy, ir.Load(_, ir.Name(_, variable)) as value) if value in self._values:
                if (
                    copy.frame
                    and values.variables_in(code.block(self._outline.body)).count(variable) == 1
                ):
                    self._locals[copy] = self._values[value]
                    return True
        return False

    def _rank(self, parameter: Parameter) -> int:
        """As in the function's own list."""
        own, named = self._outline.function.tree.parameters, values.variables_in(parameter.subject)
        return own.index(named[0]) if named and named[0] in own else len(own)

    def _parameter(
        self,
        wanted: str,
        like: Variable,
        argument: ir.Expression | None,
        siblings: dict[str, str] | None = None,
    ) -> str:
        self._arguments.append(argument)
        return self._writer.add_parameter(wanted, like, {} if siblings is None else siblings)

    def _input(self, value: ir.Expression) -> str:
        if value not in self._values or isinstance(value, ir.Constant):
            ctype = edl_type(value.type, self._headers)
            self._values[value] = self._parameter(
                name_for(value), Variable("", ctype, NOWHERE), value
            )
        return self._values[value]

    def _add(self, parameter: Parameter) -> None:
        subject = parameter.subject
        if parameter.passing is Passing.VALUE:
            self._places[subject] = body.Text(self._input(ir.Load(subject.type, subject)))
        elif parameter.passing is Passing.OBJECT:
            name = self._copied(
                parameter, values.address_of(subject), Copy(parameter.direction), {}
            )
            self._places[subject] = body.Element(body.Buffer(name), _ZERO)
        elif parameter.passing is Passing.BUFFER:
            self._add_buffer(parameter)
        else:
            self._add_array(parameter)

    def _copied(
        self, parameter: Parameter, pointer: ir.Expression, copy: Copy, siblings: dict[str, str]
    ) -> str:
        assert pointer.type.element
        element = edl_type(pointer.type.element, self._headers)
        ctype = element.qualified(not parameter.is_written).pointer()
        like = Variable("", ctype, NOWHERE, copy=copy)
        return self._parameter(
            name_for(parameter.subject), like, as_argument(pointer, ctype), siblings
        )

    def _add_array(self, parameter: Parameter) -> None:
        assert parameter.count
        extent = self._extent(parameter.count)
        length = Sibling(_LENGTH) if parameter.passing is Passing.PREFIX else None
        copy, siblings = Copy(parameter.direction, count=extent, length=length), dict[str, str]()
        name = self._copied(parameter, parameter.subject, copy, siblings)
        self._regions[parameter.subject] = name
        if length:
            size = CType("size_t", Kind.INTEGER).pointer()
            like = Variable("", size, NOWHERE, copy=Copy(Direction.OUT))
            siblings[_LENGTH] = self._parameter(f"{name}_filled", like, None)
            self._lengths.append((parameter.uses[0].place, siblings[_LENGTH]))

    def _add_buffer(self, parameter: Parameter) -> None:
        """As the call that fills it, or else the first, declares it."""
        passed = next((u for u in parameter.uses if u.is_write), parameter.uses[0]).passed
        assert passed and passed.parameter.copy
        copy = replace(passed.parameter.copy, direction=parameter.direction)
        arguments = {item.name: value for item, value in passed.call.passed}
        size, count = (
            substituted(each, lambda name: self._extent(arguments[name]))
            for each in (copy.size, copy.count)
        )
        is_literal = isinstance(code.target_of(passed.pointer), ir.String)
        wanted = passed.parameter.name if is_literal else name_for(passed.pointer)
        like = replace(passed.parameter, copy=replace(copy, size=size, count=count))
        name = self._parameter(wanted, like, passed.pointer)
        for use in parameter.uses:
            assert use.passed
            self._buffers[use.passed.call.number, use.passed.parameter.name] = name

    def _extent(self, count: ir.Expression) -> Constant | Sibling:
        if isinstance(count, ir.Constant) and not count.text and count.value > 0:
            return self._dimension(count.value)
        return Sibling(self._input(count))

    def _dimension(self, length: int) -> Constant:
        """By the name that the host's arrays of this length use, if the EDL knows that."""
        trees = (each.tree for each in (self._outline.function.definition, *self._outline.helpers))
        project = self._outline.function.project
        for tree in filter(None, trees):
            text = project.source(tree.file).text(tree.outer.start, tree.outer.stop)
            for name in re.findall(r"\[(\w+)\]", text):
                if self._headers.defines(name, length):
                    return Constant(name, None)
        return Constant(str(length), length)

    # Statements

    def _block(self, statements: Statements) -> body.Block:
        return body.Block(NOWHERE, tuple(s for each in statements for s in self._statement(each)))

    def _statement(self, node: ir.Statement) -> Iterator[body.Statement]:
        yield from (self._declaration(v) for v in self._declarations.before(node))
        match node:
            case ir.Evaluate(ir.Assign(_, ir.Name(_, variable), value)) if (
                self._declarations.is_declaration(node)
            ):
                yield self._declaration(variable, self._converted(value))
            case ir.Evaluate(expression):
                yield body.Effect(NOWHERE, self._value(expression))
                for place, length in self._lengths:
                    if is_store_to(node, place):
                        filled = body.Element(body.Buffer(length), _ZERO)
                        yield body.Effect(NOWHERE, body.Assignment(filled, "+", _ONE))
            case ir.If(condition, then, otherwise):
                test, first = self._value(condition), self._block(code.parts_of(then))
                second = self._block(code.parts_of(otherwise)) if otherwise else None
                yield body.If(NOWHERE, test, first, second)
            case ir.Loop():
                yield self._loop(node)
            case ir.Return(value):
                if self._has_returned:
                    flag = body.Element(body.Buffer(self._has_returned), _ZERO)
                    yield body.Effect(NOWHERE, body.Assignment(flag, "", _ONE))
                yield body.Jump(NOWHERE, "return", self._converted(value) if value else None)
            case _:
                yield body.Jump(
                    NOWHERE, "break" if isinstance(node, ir.Break) else "continue", None
                )

    def _loop(self, node: ir.Loop) -> body.Statement:
        start = self._block(code.parts_of(node.start)).statements
        is_endless = node.tests_first and node.condition == values.TRUE
        condition = None if is_endless or not node.condition else self._value(node.condition)
        steps = (self._value(node.step),) if node.step else ()
        inside = self._block(code.parts_of(node.body))
        loop = body.Loop(NOWHERE, node.tests_first, condition, steps, inside)
        for each in start:
            if isinstance(each, body.Declaration):
                self._writer.free_name(each.name)
        return body.Block(NOWHERE, (*start, loop)) if start else loop

    def _declaration(
        self, variable: ir.Variable, value: body.Expression | None = None
    ) -> body.Declaration:
        ctype, dimensions = variable.type, []
        while ctype.kind is ir.Kind.ARRAY and ctype.element:
            dimensions.append(self._dimension(ctype.size // ctype.element.size))
            ctype = ctype.element
        name = self._locals[variable] = self._writer.new_name(variable.name)
        return body.Declaration(
            NOWHERE, name, edl_type(ctype, self._headers), tuple(dimensions), value
        )

    # Expressions

    def _place(self, node: ir.Expression) -> body.Expression:
        if node in self._places:
            return self._places[node]
        match node:
            case ir.Name(_, variable):
                return body.Text(self._locals[variable])
            case ir.Member(_, holder, name):
                return body.Member(self._place(holder), name)
        assert isinstance(node, ir.Element)
        index = self._converted(node.index) if node.index else _ZERO
        if node.pointer in self._regions:
            return body.Element(body.Buffer(self._regions[node.pointer]), index)
        return body.Element(body.Array(self._place(code.target_of(node.pointer))), index)

    def _converted(self, node: ir.Expression) -> body.Expression:
        """Where C converts to the node's type by itself."""
        if isinstance(node, ir.Constant) and not node.text and 0 <= node.value < 2**31:
            return body.Text(str(node.value)) if node.type.is_integral else body.Text("NULL")
        if isinstance(node, ir.Constant) and self._headers.defines(node.text, node.value):
            return body.Text(node.text)
        is_widened = isinstance(node, ir.Cast) and node.operand.type.is_integral
        if is_widened and isinstance(node, ir.Cast) and node.type.holds_all_of(node.operand.type):
            return self._value(node.operand)
        return self._value(node)

    def _operand(self, node: ir.Expression, other: ir.Expression, symbol: str) -> body.Expression:
        takes_type = symbol not in ("<<", ">>") and not isinstance(other, ir.Cast | ir.Constant)
        is_promoted = node.type == ir.INT and isinstance(node, ir.Cast)
        is_implied = is_promoted or (takes_type and other.type == node.type)
        return self._converted(node) if is_implied else self._value(node)

    def _value(self, node: ir.Expression) -> body.Expression:
        if any(node is given for given in self._outline.uses.given):
            return body.Text(self._input(node))
        match node:
            case ir.Constant():
                return self._constant(node)
            case ir.Load(_, place):
                return self._place(place)
            case ir.Cast(ctype, operand) if ctype.kind is ir.Kind.POINTER:
                return self._value(operand)
            case ir.Cast(ctype, operand):
                return body.Cast(edl_type(ctype, self._headers), self._value(operand))
            case ir.Binary(_, symbol, left, right):
                operands = self._operand(left, right, symbol), self._operand(right, left, symbol)
                return body.Operator(symbol, operands)
            case ir.Unary(_, symbol, operand):
                return body.Operator(symbol, (self._value(operand),))
            case ir.Choice(_, condition, then, otherwise):
                return body.Operator("?:", tuple(map(self._value, (condition, then, otherwise))))
            case ir.Assign(_, place, value):
                return body.Assignment(self._place(place), "", self._converted(value))
            case ir.Update(_, place, symbol, operand, _, gives_old_value):
                amount = self._operand(operand, place, symbol) if operand else _ONE
                return body.Assignment(self._place(place), symbol, amount, gives_old_value)
        assert isinstance(node, StubCall)
        arguments = (self._argument(node, *each) for each in node.passed)
        return body.Call(node.function.name, tuple(arguments))

    def _constant(self, node: ir.Constant) -> body.Expression:
        """One that has a name stays the host's, unless the EDL knows the name too."""
        if not node.type.is_integral:
            return body.Text("NULL")
        if self._headers.defines(node.text, node.value):
            is_int = node.type == ir.INT
            name = body.Text(node.text)
            return name if is_int else body.Cast(edl_type(node.type, self._headers), name)
        if not re.search(r"\b[A-Za-z_]", node.text.replace("sizeof", "x")) or node.text in (
            "true",
            "false",
            "SGX_SUCCESS",
        ):
            return number(node)
        key = ir.Literal(node.type, f"{node.text} = {node.value}")
        if key not in self._values:
            self._values[key] = self._input(node)
        return body.Text(self._values[key])

    def _argument(
        self, call: StubCall, parameter: Variable, value: ir.Expression
    ) -> body.Expression | None:
        if not parameter.copy:
            return self._converted(value)
        if name := self._buffers.get((call.number, parameter.name)):
            return body.Buffer(name)
        if isinstance(value, ir.Constant):
            return None
        target = code.target_of(value)
        place = self._place(target)
        match place:
            case body.Element(body.Buffer() as whole, body.Text("0")):
                return whole
        return body.Array(place) if target.type.kind is ir.Kind.ARRAY else body.Address(place)
