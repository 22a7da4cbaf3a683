"""Translates a run of calls into a bundle."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bundlegen.diagnostics.span import NOWHERE
from bundlegen.edl.bundles import BundleWriter
from bundlegen.edl.names import names_in
from bundlegen.model import body
from bundlegen.model.interface import Copy, Direction, Function, Variable
from bundlegen.model.types import CType, Kind, Sibling
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Buffer, Cell, Crossing
from bundlegen.suggest.analysis.runs import Run, is_filled, sizes_named
from bundlegen.suggest.analysis.values import Result
from bundlegen.suggest.rewrite.edl_types import number
from bundlegen.suggest.rewrite.placement import name_for
from bundlegen.suggest.rewrite.sites import short_name

_ORDINALS = ("second", "third", "fourth", "fifth", "sixth")
_ZERO = body.Text("0")


_LENGTH = "length of the buffer"  # the key of a sibling, which no parameter has

# A Result stands for the pointer to it, and a Buffer for the pointer to its length.
Argument = ir.Expression | Result | Buffer


class Translation(NamedTuple):
    bundle: Function
    arguments: list[Argument]  # of its stub, after the id


def translate(run: Run, outputs: Sequence[Result], name: str) -> Translation:
    return _Translator(run, outputs, name).translation()


class _Translator:
    def __init__(self, run: Run, outputs: Sequence[Result], name: str) -> None:
        self._run, self._outputs = run, outputs
        self._writer = BundleWriter(name, names_in(run.function.project.interface))
        self._arguments: list[Argument] = []
        self._names: dict[ir.Expression | Buffer, str] = {}
        self._inputs: dict[tuple[ir.Expression, str], str] = {}
        self._used = {each for value in run.computed_values for each in values.results_in(value)}
        self._needed = {*self._used, *outputs}
        # One that has a local anyway, or else the last.
        returnable = [each for each in outputs[::-1] if each.parameter is None]
        self._returned = max(returnable, key=lambda each: each in self._used, default=None)
        self._callee = ""  # of the call being added

    def translation(self) -> Translation:
        for call in self._run.calls:
            self._add_call(call)
        returned = self._returned
        for output in self._outputs:
            if output is not returned and output in self._names:
                self._add_output(output, body.Text(self._names[output]), [])
        result = (self._type_of(returned), body.Text(self._names[returned])) if returned else None
        bundle = self._writer.finish(self._run.callees[0].side, self._run.callees, result)
        return Translation(bundle, [*filter(None, [returned]), *self._arguments])

    def _add_call(self, call: Crossing) -> None:
        self._callee = short_name(call)
        conditions = [self._expression(condition) for condition in call.path]
        siblings: dict[str, str] = {}
        arguments: list[body.Expression | None] = []
        sizes = set(sizes_named(call))
        for parameter in call.function.parameters:
            copy, value = call.copies.get(parameter.name), call.arguments[parameter.name]
            if isinstance(copy, Cell):
                arguments.append(self._cell(call, parameter, copy, conditions))
            elif isinstance(copy, Buffer):
                arguments.append(self._buffer(call, copy, siblings))
            elif parameter.copy:
                arguments.append(None)
            elif parameter.name in sizes:
                siblings[parameter.name] = self._input(parameter, value)
                arguments.append(body.Text(siblings[parameter.name]))
            else:
                arguments.append(self._argument(parameter, value))
        self._add_result(call, body.Call(call.function.name, tuple(arguments)), conditions)
        for buffer in (each for each in call.buffers if each in self._run.optional_outputs):
            self._add_length(buffer, siblings, conditions)

    def _add_result(
        self, call: Crossing, made: body.Call, conditions: list[body.Expression]
    ) -> None:
        wanted = (r for r in self._needed if (r.call, r.parameter) == (call.calls_before, None))
        result = next(wanted, None)
        if result is None:
            self._writer.add_statement(made, conditions)
        elif result in self._used or result == self._returned or self._may_be_null(result):
            name = self._names[result] = self._local(result)
            self._writer.add_statement(body.Assignment(body.Text(name), "", made), conditions)
        else:
            self._add_output(result, made, conditions)

    def _add_length(
        self, buffer: Buffer, siblings: dict[str, str], conditions: list[body.Expression]
    ) -> None:
        assert buffer.parameter.copy and buffer.factors
        extent, last = buffer.parameter.copy.count or buffer.parameter.copy.size, buffer.factors[-1]
        whole: body.Expression
        if isinstance(extent, Sibling):
            whole = body.Text(siblings[extent.name])
        else:
            assert isinstance(last, ir.Constant)
            whole = _converted(last)
        size = CType("size_t", Kind.INTEGER).pointer()
        like = Variable("", size, NOWHERE, copy=Copy(Direction.OUT))
        name = self._parameter(f"{self._names[buffer]}_filled", like, buffer)
        siblings[f"{_LENGTH} {buffer.parameter.name}"] = name
        filled = body.Element(body.Buffer(name), _ZERO)
        self._writer.add_statement(body.Assignment(filled, "", whole), conditions)

    def _argument(self, parameter: Variable, value: ir.Expression) -> body.Expression:
        if values.results_in(value):
            return self._expression(values.without_pointer_casts(value))
        # A constant that has a name stays in the caller, who knows that name.
        is_number = values.is_plain_number(value)
        if isinstance(value, ir.Constant) and is_number and parameter.type.kind is Kind.INTEGER:
            return _converted(value)
        return body.Text(self._input(parameter, value))

    def _input(self, like: Variable, value: ir.Expression) -> str:
        # Two names for one number may part in another build, and equal pointers differ in `const`.
        detail = value.text if isinstance(value, ir.Constant) else ""
        key = value, like.type.declare() if value.type.kind is ir.Kind.POINTER else detail
        if key not in self._inputs:
            self._inputs[key] = self._parameter(self._name_for(value, like), like, value)
        return self._inputs[key]

    def _name_for(self, value: ir.Expression, like: Variable) -> str:
        """After the caller's variable, or else after the callee's parameter."""
        while isinstance(value, ir.Cast):
            value = value.operand
        names = [like.name, f"{self._callee}_{like.name}"]
        if isinstance(value, ir.Load | ir.Address):
            names[:0] = _names_of(value.place)
        return self._first_free(names)

    def _name_of_result(self, result: Result, suffix: str = "") -> str:
        """After the place that the caller keeps it in."""
        place = self._run.place_of(result)
        own = f"{short_name(self._run.calls[result.call])}_{result.parameter or 'result'}"
        names = [*(_names_of(place) if place else ()), own]
        if suffix and result in self._names:
            names = [f"{self._names[result]}{suffix}"]
        return self._first_free(names)

    def _first_free(self, names: list[str]) -> str:
        counted = (f"{ordinal}_{names[0]}" for ordinal in _ORDINALS)
        return next(filter(self._writer.is_free, [*names, *counted]), names[0])

    def _local(self, result: Result) -> str:
        return self._writer.add_local(self._name_of_result(result), self._type_of(result))

    def _parameter(
        self, name: str, like: Variable, value: Argument, siblings: dict[str, str] | None = None
    ) -> str:
        self._arguments.append(value)
        return self._writer.add_parameter(name, like, {} if siblings is None else siblings)

    def _cell(
        self, call: Crossing, parameter: Variable, cell: Cell, conditions: list[body.Expression]
    ) -> body.Expression:
        ctype = parameter.type.pointee().qualified(False)
        before = cell.before and self._argument(
            Variable(parameter.name, ctype, NOWHERE), cell.before
        )
        local = body.Text(self._writer.add_local(f"{self._callee}_{parameter.name}", ctype))
        if before:
            self._writer.add_statement(body.Assignment(local, "", before), conditions)
        for result in self._needed:
            if (result.call, result.parameter) == (call.calls_before, parameter.name):
                self._names[result] = local.text
        return body.Address(local)

    def _buffer(self, call: Crossing, buffer: Buffer, siblings: dict[str, str]) -> body.Expression:
        uses = next(each for each in self._run.shared_buffers if buffer in each)
        if uses[0] not in self._names:
            like = buffer.parameter
            assert like.copy
            direction, pointer = like.copy.direction, buffer.pointer
            if is_filled(uses):
                filler = next(use for use in uses if use.goes(Direction.OUT))
                like = replace(like, type=filler.parameter.type, readonly=False)
                direction, pointer = direction | Direction.OUT, filler.pointer
            length = None
            if buffer in self._run.optional_outputs:
                length = Sibling(f"{_LENGTH} {like.name}")
            elif call.path:
                direction |= Direction.IN  # where the call is not made, the bytes stay
            assert like.copy
            like = replace(like, copy=replace(like.copy, direction=direction, length=length))
            name = self._name_for(pointer, like)
            self._names[uses[0]] = self._parameter(name, like, pointer, siblings)
        return body.Buffer(self._names[uses[0]])

    def _may_be_null(self, result: Result) -> bool:
        write = self._run.direct_writes.get(result)
        return bool(write and write.may_be_null)

    def _add_output(
        self, result: Result, value: body.Expression, conditions: list[body.Expression]
    ) -> None:
        like = Variable("", self._type_of(result).pointer(), NOWHERE, copy=Copy(Direction.OUT))
        pointer = body.Buffer(self._parameter(self._name_of_result(result, "_out"), like, result))
        store = body.Assignment(body.Element(pointer, _ZERO), "", value)
        self._writer.add_statement(store, [pointer] if self._may_be_null(result) else conditions)

    def _type_of(self, result: Result) -> CType:
        function = self._run.calls[result.call].function
        for parameter in function.parameters:
            if parameter.name == result.parameter:
                return parameter.type.pointee().qualified(False)
        return function.result.qualified(False)

    def _expression(self, value: ir.Expression) -> body.Expression:
        if isinstance(value, Result):
            return body.Text(self._names[value])
        if isinstance(value, ir.Constant) and (not value.text or not value.type.is_integral):
            return number(value)
        if not values.results_in(value):
            like = Variable(name_for(value), _integer(value.type), NOWHERE)
            return self._argument(like, value)
        if isinstance(value, ir.Cast):
            return body.Cast(_integer(value.type), self._expression(value.operand))
        symbol = value.operator if isinstance(value, ir.Unary | ir.Binary) else "?:"
        operands = (child for child in value.children if isinstance(child, ir.Expression))
        parts = list(map(self._expression, operands))
        if isinstance(value, ir.Binary) and symbol not in ("<<", ">>"):
            for position, each in enumerate((value.left, value.right)):
                if isinstance(each, ir.Constant) and values.is_plain_number(each):
                    parts[position] = _converted(each)
        return body.Operator(symbol, tuple(parts))


def _converted(constant: ir.Constant) -> body.Expression:
    """Without a suffix, for where C gives it its type."""
    return number(replace(constant, type=ir.INT) if constant.value in ir.INT.values else constant)


def _names_of(place: ir.Expression) -> list[str]:
    """Its own, and then longer ones that tell it from its like."""
    own = name_for(place)
    match place:
        case ir.Member(_, holder) | ir.Accessor(_, holder):
            return [own, f"{name_for(holder)}_{own}"]
        case ir.Element(_, pointer, ir.Constant(_, index)) if index >= 0:
            return [f"{name_for(pointer)}{index}"]
    return (
        [own]
        if isinstance(place, ir.Name) or (isinstance(place, ir.Element) and not place.index)
        else []
    )


def _integer(ctype: ir.Type) -> CType:
    if ctype.name == "int" or ctype.kind is ir.Kind.BOOLEAN:
        return CType("int", Kind.INTEGER)
    return CType(f"{'' if ctype.is_signed else 'u'}int{8 * ctype.size}_t", Kind.INTEGER)
