"""Translates a run of calls into a bundle."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from bundlegen.diagnostics.span import NOWHERE
from bundlegen.edl.bundles import BundleWriter
from bundlegen.edl.names import names_in
from bundlegen.model import body
from bundlegen.model.interface import Copy, Direction, Function, Variable
from bundlegen.model.types import CType, Kind
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Buffer, Cell, Crossing
from bundlegen.suggest.analysis.runs import Run, is_filled
from bundlegen.suggest.analysis.values import Result
from bundlegen.suggest.rewrite.edl_types import number
from bundlegen.suggest.rewrite.placement import name_for

_MAX_NAMES_JOINED = 3
_ZERO = body.Text("0")


class Translation(NamedTuple):
    bundle: Function
    arguments: list[ir.Expression | Result]  # of its stub, after the id; a Result is an output


def wanted_name(run: Run) -> str:
    names = [name for name, _ in groupby(call.function.name for call in run.calls)]
    if len(names) == 1:
        return f"{names[0]}_twice" if len(run.calls) == 2 else f"{names[0]}_repeated"
    if len(names) <= _MAX_NAMES_JOINED:
        return "_".join(names)
    return f"{run.function.definition.name.split('::')[-1]}_calls"


def translate(run: Run, outputs: Sequence[Result]) -> Translation:
    return _Translator(run, outputs).translation()


class _Translator:
    def __init__(self, run: Run, outputs: Sequence[Result]) -> None:
        self._run, self._outputs = run, outputs
        self._writer = BundleWriter(wanted_name(run), names_in(run.function.project.interface))
        self._arguments: list[ir.Expression] = []
        self._names: dict[ir.Expression | Buffer, str] = {}
        used = (result for value in run.computed_values for result in values.results_in(value))
        self._needed = {*used, *outputs}

    def translation(self) -> Translation:
        for call in self._run.calls:
            self._add_call(call)
        returned = next((item for item in self._outputs if item.parameter is None), None)
        for output in self._outputs:
            if output is not returned:
                self._add_output(output)
        result = (self._type_of(returned), body.Text(self._names[returned])) if returned else None
        bundle = self._writer.finish(self._run.callees[0].side, self._run.callees, result)
        return Translation(bundle, [*filter(None, [returned]), *self._arguments])

    def _add_call(self, call: Crossing) -> None:
        conditions = [self._expression(condition) for condition in call.path]
        siblings: dict[str, str] = {}
        arguments: list[body.Expression | None] = []
        for parameter in call.function.parameters:
            copy = call.copies.get(parameter.name)
            if isinstance(copy, Cell):
                arguments.append(self._cell(call, parameter, copy, conditions))
            elif isinstance(copy, Buffer):
                arguments.append(self._buffer(call, copy, siblings))
            elif parameter.copy:
                arguments.append(None)
            else:
                argument = self._argument(parameter, call.arguments[parameter.name])
                if isinstance(argument, body.Text):
                    siblings[parameter.name] = argument.text
                arguments.append(argument)
        made: body.Expression = body.Call(call.function.name, tuple(arguments))
        wanted = (r for r in self._needed if (r.call, r.parameter) == (call.calls_before, None))
        if result := next(wanted, None):
            name = self._writer.add_local(f"{call.function.name}_result", self._type_of(result))
            self._names[result] = name
            made = body.Assignment(body.Text(name), "", made)
        self._writer.add_statement(made, conditions)

    def _argument(self, parameter: Variable, value: ir.Expression) -> body.Expression:
        if values.results_in(value):
            return self._expression(values.without_pointer_casts(value))
        # Equal constants stay apart, so that the bundle serves other values too.
        if isinstance(value, ir.Constant) or value.type.kind is ir.Kind.POINTER:
            return body.Text(self._parameter(parameter.name, parameter, value))
        if value not in self._names:
            self._names[value] = self._parameter(parameter.name, parameter, value)
        return body.Text(self._names[value])

    def _parameter(
        self,
        name: str,
        like: Variable,
        value: ir.Expression,
        siblings: dict[str, str] | None = None,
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
        local = body.Text(self._writer.add_local(f"{call.function.name}_{parameter.name}", ctype))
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
            if call.path:
                direction |= Direction.IN  # where the call is not made, the bytes stay
            assert like.copy
            like = replace(like, copy=replace(like.copy, direction=direction))
            self._names[uses[0]] = self._parameter(like.name, like, pointer, siblings)
        return body.Buffer(self._names[uses[0]])

    def _add_output(self, result: Result) -> None:
        like = Variable("", self._type_of(result).pointer(), NOWHERE, copy=Copy(Direction.OUT))
        write = self._run.direct_writes.get(result)
        wanted = f"{name_for(write.place)}_out" if write and write.place else "result"
        pointer = body.Buffer(self._parameter(wanted, like, result))
        store = body.Assignment(body.Element(pointer, _ZERO), "", body.Text(self._names[result]))
        self._writer.add_statement(store, [pointer] if write and write.may_be_null else [])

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
        return body.Operator(symbol, tuple(map(self._expression, operands)))


def _integer(ctype: ir.Type) -> CType:
    if ctype.name == "int" or ctype.kind is ir.Kind.BOOLEAN:
        return CType("int", Kind.INTEGER)
    return CType(f"{'' if ctype.is_signed else 'u'}int{8 * ctype.size}_t", Kind.INTEGER)
