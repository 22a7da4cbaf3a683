"""Makes a call in a bundle that also fetches the answer of the call after it."""

from dataclasses import replace

from bundlegen.diagnostics import Edit
from bundlegen.diagnostics.span import NOWHERE
from bundlegen.edl.bundles import BundleWriter
from bundlegen.edl.names import names_in
from bundlegen.model import body
from bundlegen.model.interface import Copy, Direction, Function, Variable
from bundlegen.model.types import Constant, Sibling
from bundlegen.suggest import ir
from bundlegen.suggest.ahead.answers import filled_by, inputs_of
from bundlegen.suggest.ahead.pairs import PairFetch
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Buffer, Cell, Crossing
from bundlegen.suggest.analysis.function import FETCHED
from bundlegen.suggest.analysis.stubs import pointee
from bundlegen.suggest.analysis.values import Result
from bundlegen.suggest.rewrite.answers import (
    AnswerWriter,
    member,
    outputs_of,
    pointer_to,
    zeroed,
)
from bundlegen.suggest.rewrite.edl_types import integer_type, number
from bundlegen.suggest.rewrite.fixes import EdlChanges, Rewrite
from bundlegen.suggest.rewrite.layout import indented
from bundlegen.suggest.rewrite.placement import Placement, name_for

_ZERO = body.Text("0")
_BYTE = ir.Type(ir.Kind.INTEGER, "unsigned char", 1, False, "unsigned char")


def fetch_with_first(fetch: PairFetch, edl: EdlChanges) -> Rewrite:
    return _PairWriter(fetch, edl).rewrite()


class _PairWriter:
    """A struct of the caller's has a member for each output of the bundle."""

    def __init__(self, fetch: PairFetch, edl: EdlChanges) -> None:
        self._fetch, self._edl, self._placement = fetch, edl, Placement(fetch)
        self._bundle = BundleWriter(
            edl.name_after(fetch), names_in(fetch.function.project.interface)
        )
        record = ir.Type(ir.Kind.RECORD, "struct", 0)
        self._holder = self._placement.variable(fetch.call.function.name + FETCHED, record, True)
        self._members: list[str] = []
        self._arguments: list[ir.Expression] = []
        self._inputs: dict[ir.Expression, str] = {}
        self._outputs: dict[Result, str] = {}
        self._scratch: dict[str, str] = {}

    def rewrite(self) -> Rewrite:
        fetch, placement = self._fetch, self._placement
        self._add_call(fetch.first, [])
        in_bundle = [each for each in fetch.guards if values.results_in(each)]
        in_bundle += self._fits(fetch.call)
        # What does not wait for the first call's results is tested before the bundle's call.
        in_caller = [*(g for g in fetch.guards if g not in in_bundle), *fetch.trace.assumptions]
        conditions = [self._expression(each) for each in dict.fromkeys(in_bundle)]
        made = self._output("calls_made", ir.INT)
        self._bundle.add_statement(body.Assignment(_first_of(made), "", body.Text("1")))
        self._add_call(fetch.call, conditions)
        self._bundle.add_statement(body.Assignment(_first_of(made), "", body.Text("2")), conditions)
        bundle = self._edl.named(self._bundle.finish(fetch.call.function.side, fetch.callees))

        lines, edits = self._attempt(bundle, in_caller)
        holder = self._holder.variable.name
        comment = "/* One crossing for the next two calls. A call that gets no answer is made. */"
        declaration = ["struct {", *indented(self._members)]
        declaration.append(f"}} {holder} = {zeroed(placement.caller.is_cxx)};")
        edits += placement.before_statement([comment, *declaration, *lines])
        for position, answer in enumerate(fetch.answers):
            texts = {
                r.parameter: f"{holder}.{n}" for r, n in self._outputs.items() if r.call == position
            }
            writer = AnswerWriter(answer, texts)
            tests, copies = [f"{holder}.{made} > {position}"], []
            for buffer, planned in zip(
                filled_by(answer.call), filled_by(fetch.calls[position]), strict=True
            ):
                assert fetch.size_parameter
                # The count comes from the other side, and so is tested here too.
                count = values.convert(answer.call.arguments[fetch.size_parameter], ir.SIZE)
                size = writer.spell.operand(count)
                tests.append(f"{size} <= {fetch.capacity}")
                scratch = f"{holder}.{self._scratch[buffer.parameter.name]}"
                unit = fetch.unit_bytes(planned)
                if unit > 1:
                    is_element = unit == pointee(buffer.pointer).type.size
                    size += f" * sizeof *{scratch}" if is_element else f" * {unit}"
                copies.append(writer.copy(buffer.pointer, scratch, size))
            edits.append(writer.edit(list(dict.fromkeys(tests)), copies))
        marks = {callee.name: self._edl.marks_for(callee) for callee in fetch.callees}
        return Rewrite(marks, bundle, edits + placement.after_statement())

    def _fits(self, call: Crossing) -> list[ir.Expression]:
        if not self._fetch.size_parameter:
            return []
        count = call.arguments[self._fetch.size_parameter]
        most = ir.Constant(count.type, self._fetch.capacity)
        tests = [values.truth(count), values.binary(ir.INT, "<=", count, most)]
        if count.type.is_signed:
            tests[0] = values.binary(ir.INT, ">", count, ir.Constant(count.type, 0))
        return [test for test in tests if test != values.TRUE]

    def _attempt(
        self, bundle: Function, guards: list[ir.Expression]
    ) -> tuple[list[str], list[Edit]]:
        placement, fetch = self._placement, self._fetch
        given = [*filter(None, [fetch.first.enclave_id]), *self._arguments]
        stub = fetch.function.side.program.stub_name(bundle)
        lines = [f"{stub}({', '.join(map(placement.stub.argument, given))});"]
        if hidden := [placement.stub.conjunct(g) for g in guards if not placement.is_callers(g)]:
            lines = [f"if ({' && '.join(hidden)})", *indented(lines)]
        edits: list[Edit] = []
        if placement.has_helper:
            text, edits = placement.helper(
                "void", self._edl.new_name(f"fetch_{fetch.call.function.name}"), lines
            )
            lines = [f"{text};"]
        if own := [placement.caller.conjunct(g) for g in guards if placement.is_callers(g)]:
            lines = [f"if ({' && '.join(own)})", *indented(lines)]
        return lines, edits

    def _add_call(self, call: Crossing, conditions: list[body.Expression]) -> None:
        inputs, outputs = inputs_of(call), outputs_of(call)
        siblings: dict[str, str] = {}
        arguments: list[body.Expression | None] = []
        for parameter in call.function.parameters:
            name, copy = parameter.name, call.copies.get(parameter.name)
            if name in outputs:
                result = Result(outputs[name], call.calls_before, name)
                self._outputs[result] = self._output(name, result.type, parameter)
                arguments.append(body.Buffer(self._outputs[result]))
            elif isinstance(copy, Cell):
                like = Variable(name, parameter.type.pointee().qualified(False), NOWHERE)
                local = body.Text(self._bundle.add_local(f"{name}_copy", like.type))
                store = body.Assignment(local, "", self._expression(inputs[name], like))
                self._bundle.add_statement(store, conditions)
                arguments.append(body.Address(local))
            elif isinstance(copy, Buffer) and name in inputs:
                self._arguments.append(copy.pointer)
                arguments.append(body.Buffer(self._bundle.add_parameter(name, parameter, siblings)))
            elif isinstance(copy, Buffer):
                arguments.append(body.Buffer(self._add_scratch(copy)))
            elif name in inputs:
                arguments.append(argument := self._expression(inputs[name], parameter))
                siblings[name] = argument.text if isinstance(argument, body.Text) else name
            else:
                arguments.append(None)
        made: body.Expression = body.Call(call.function.name, tuple(arguments))
        if None in outputs:
            ctype = call.function.result.qualified(False).pointer()
            like = Variable("", ctype, NOWHERE, copy=Copy(Direction.OUT))
            name = self._output(f"{call.function.name}_result", outputs[None], like)
            self._outputs[Result(outputs[None], call.calls_before, None)] = name
            made = body.Assignment(_first_of(name), "", made)
        self._bundle.add_statement(made, conditions)

    def _output(self, wanted: str, ctype: ir.Type, like: Variable | None = None) -> str:
        like = like or Variable(
            "", integer_type(ctype).pointer(), NOWHERE, copy=Copy(Direction.OUT)
        )
        name = self._bundle.add_parameter(wanted, like)
        self._members.append(member(ctype, name, self._placement))
        self._arguments.append(
            ir.Address(pointer_to(ctype), ir.Member(ctype, self._holder, name, 0))
        )
        return name

    def _add_scratch(self, buffer: Buffer) -> str:
        fetch, copy = self._fetch, buffer.parameter.copy
        assert copy
        most = Constant(str(fetch.capacity), fetch.capacity)
        size, count = (most if isinstance(e, Sibling) else e for e in (copy.size, copy.count))
        like = replace(buffer.parameter, copy=replace(copy, size=size, count=count))
        name = self._scratch[like.name] = self._bundle.add_parameter(like.name, like)
        element = pointee(buffer.pointer).type
        element = element if element.size else _BYTE
        length = -(-fetch.capacity * fetch.unit_bytes(buffer) // element.size)
        self._members.append(member(element, f"{name}[{length}]", self._placement))
        array = ir.Member(
            ir.Type(ir.Kind.ARRAY, "array", 0, element=element), self._holder, name, 0
        )
        self._arguments.append(ir.Address(pointer_to(element), array))
        return name

    def _expression(self, value: ir.Expression, like: Variable | None = None) -> body.Expression:
        """`like` is the parameter that the value is for."""
        if isinstance(value, Result):
            return _first_of(self._outputs[value])
        if isinstance(value, ir.Constant) and not like and not value.text:
            return number(value)
        if not values.results_in(value):
            if value not in self._inputs:
                like = like or Variable(name_for(value), integer_type(value.type), NOWHERE)
                self._inputs[value] = self._bundle.add_parameter(like.name, like)
                self._arguments.append(value)
            return body.Text(self._inputs[value])
        if isinstance(value, ir.Cast):
            return body.Cast(integer_type(value.type), self._expression(value.operand))
        symbol = value.operator if isinstance(value, ir.Unary | ir.Binary) else "?:"
        operands = (child for child in value.children if isinstance(child, ir.Expression))
        return body.Operator(symbol, tuple(map(self._expression, operands)))


def _first_of(name: str) -> body.Expression:
    return body.Element(body.Buffer(name), _ZERO)
