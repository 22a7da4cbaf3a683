"""Puts a batch before a counted loop.

The loop stays, and starts where the batch stopped. So a round that fails is tried again by the
loop's own code, which reports it as before.
"""

from bundlegen.diagnostics import Edit
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.rounds import Column, Layout, Round
from bundlegen.suggest.rewrite.fixes import EdlChanges, Rewrite
from bundlegen.suggest.rewrite.layout import indented
from bundlegen.suggest.rewrite.placement import Placement
from bundlegen.suggest.rewrite.spelling import type_name

_COMMENT = "/* The loop's calls in a batch. The loop itself runs only the rounds that are left. */"
# Computed arguments wait in arrays on the stack, which is small in an enclave.
_ECALLS_AT_ONCE, _OCALLS_AT_ONCE = 256, 64


def batch(loop: Round, edl: EdlChanges) -> Rewrite:
    function = loop.calls[0].function
    return Rewrite({function.name: edl.marks_for(function)}, None, _BatchWriter(loop, edl).edits())


class _BatchWriter:
    def __init__(self, loop: Round, edl: EdlChanges) -> None:
        assert loop.counter
        self._loop, self._edl, self._counter = loop, edl, loop.counter
        self._call = loop.calls[0]
        self._placement = Placement(loop)
        self._spell = self._placement.stub

    def edits(self) -> list[Edit]:
        placement, counter, caller = self._placement, self._counter, self._placement.caller
        done = placement.variable(f"{self._call.function.name}_done", ir.SIZE, is_callers=True)
        name = done.variable.name
        first = values.substituted(counter.compared, counter.now, counter.first)
        is_entered = values.binary(
            ir.INT, "<=" if counter.is_inclusive else "<", first, counter.bound
        )
        guards = [
            guard for guard in (is_entered, *self._loop.trace.assumptions) if guard != values.TRUE
        ]

        work = self._batches(first, name)
        edits: list[Edit] = []
        if with_stub := [self._spell.conjunct(g) for g in guards if not placement.is_callers(g)]:
            work = [f"if ({' && '.join(with_stub)}) {{", *indented(work), "}"]
        if placement.has_helper:
            helper = self._edl.new_name(f"try_{self._call.function.name}_batch")
            whole = [f"size_t {name} = 0;", *work, f"return {name};"]
            call, edits = placement.helper("unsigned long", helper, whole)
            work = [f"{name} = {call};"]

        in_caller = " && ".join(caller.conjunct(g) for g in guards if placement.is_callers(g))
        lines = [_COMMENT, *placement.declaration(placement.size_type, name, "0")]
        lines += [f"if ({in_caller}) {{" if in_caller else "{", *indented(work), "}"]
        for write in self._loop.lasting_writes:
            if write is not self._loop.result_write and write.place and write.value:
                store = f"{caller.text(write.place)} = {caller.argument(write.value)};"
                lines += [f"if ({name})", *indented([store])]
        resumed = caller.text(self._advanced(counter.first, ir.Load(ir.SIZE, done)))
        if not counter.initialiser:
            lines.append(f"{caller.text(counter.now)} = {resumed};")
        edits += placement.before_statement(lines)
        if given := counter.initialiser:
            edits.append(placement.source.edit(given.at.begin, given.at.end, resumed))
        return edits + placement.after_statement()

    def _advanced(self, start: ir.Expression, steps: ir.Expression) -> ir.Expression:
        ctype = self._counter.now.type
        steps = values.convert(steps, ctype)
        if isinstance(start, ir.Constant) and not (start.value or start.text):
            return steps
        total = ir.Binary(ctype, "+", start, steps)
        return ir.Cast(ctype, total) if ctype.size < ir.INT.size else total

    def _rounds(self, first: ir.Expression) -> ir.Expression:
        rounds = values.convert(self._counter.bound, ir.SIZE)
        if not (isinstance(first, ir.Constant) and not (first.value or first.text)):
            rounds = ir.Binary(ir.SIZE, "-", rounds, values.convert(first, ir.SIZE))
        one = ir.Constant(ir.INT, 1)
        return ir.Binary(ir.SIZE, "+", rounds, one) if self._counter.is_inclusive else rounds

    def _batches(self, first: ir.Expression, done: str) -> list[str]:
        rounds = self._spell.argument(self._rounds(first))
        if any(column.layout is Layout.COMPUTED for column in self._loop.columns):
            return self._in_pieces(rounds, done)
        lines: list[str] = []
        columns = [self._column(each, self._counter.first, lines) for each in self._loop.columns]
        return [*lines, self._stub_call(rounds, done, columns)]

    def _in_pieces(self, rounds: str, done: str) -> list[str]:
        placement, spell, now = self._placement, self._spell, self._counter.now
        most = _OCALLS_AT_ONCE if self._loop.is_of_ocalls else _ECALLS_AT_ONCE
        total, calls, made = (
            placement.new_name(n, lasts=False) for n in ("rounds", "calls", "made")
        )
        row, first, index = (
            ir.Load(ctype, placement.variable(name, ctype))
            for name, ctype in (("row", ir.SIZE), ("first", now.type), ("counter", now.type))
        )
        counter_type, k = type_name(now.type, spell.is_cxx), spell.text(row)
        lines: list[str] = []
        stores, columns = [], []
        for column in self._loop.columns:
            if column.layout is not Layout.COMPUTED:
                columns.append(self._column(column, first, lines))
                continue
            assert column.parameter
            name = placement.new_name(column.parameter.name, lasts=False)
            lines.append(f"{column.parameter.type.qualified(False).declare(name)}[{most}];")
            value = values.substituted(column.value, now, index)
            stores.append(f"{name}[{k}] = {spell.argument(value)};")
            columns.append(
                f"BUNDLEGEN_{'POINTERS' if column.parameter.is_pointer else 'EACH'}({name})"
            )
        start = spell.operand(self._counter.first)
        piece = [
            f"size_t {calls} = {total} - {done} < {most} ? {total} - {done} : {most}, {made} = 0;",
            f"{counter_type} {spell.text(first)} = ({counter_type})((size_t){start} + {done});",
            *lines,
            f"for (size_t {k} = 0; {k} < {calls}; {k}++) {{",
            *indented(
                [f"{counter_type} {spell.text(index)} = {spell.text(self._advanced(first, row))};"]
            ),
            *indented(stores),
            "}",
            self._stub_call(calls, made, columns),
            f"{done} += {made};",
            f"if ({made} < {calls})",
            *indented(["break;"]),
        ]
        return [
            f"size_t {total} = {rounds};",
            f"while ({done} < {total}) {{",
            *indented(piece),
            "}",
        ]

    def _stub_call(self, calls: str, done: str, columns: list[str]) -> str:
        call = self._call
        if not call.function.result.is_void and not self._loop.result_write:
            columns = ["BUNDLEGEN_DISCARD", *columns]
        enclave_id = [self._spell.argument(call.enclave_id)] if call.enclave_id else []
        stub = self._loop.function.side.program.stub_name(call.function)
        return f"{stub}_batch({', '.join([*enclave_id, calls, f'&{done}', *columns])});"

    def _column(self, column: Column, first: ir.Expression, lines: list[str]) -> str:
        """Adds to `lines` the variable that it needs, if any."""
        spell, parameter, now = self._spell, column.parameter, self._counter.now
        if column.layout is Layout.SAME:
            if parameter is None or parameter.is_pointer:
                return f"BUNDLEGEN_SAME({spell.argument(column.value)})"
            name = self._placement.new_name(parameter.name, lasts=False)
            lines.append(f"{parameter.type.declare(name)} = {spell.argument(column.value)};")
            return f"BUNDLEGEN_SAME(&{name})"
        value = values.without_pointer_casts(column.value)
        assert isinstance(value, ir.Load | ir.Address)
        element = self._loop.array_of(value.place)
        assert element
        is_whole = isinstance(first, ir.Constant) and not (first.value or first.text)
        start = values.address_of(values.substituted(element, now, first))
        array = spell.text(element.pointer if is_whole else start)
        if isinstance(value, ir.Address) and (
            value is not column.value or value.type.element != value.place.type
        ):
            address = spell.text(values.substituted(column.value, now, first))
            return f"BUNDLEGEN_STRIDE({address}, sizeof *{spell.operand(element.pointer)})"
        holds_pointers = isinstance(value, ir.Load) and parameter and parameter.is_pointer
        if members := _members(value.place):
            return f"BUNDLEGEN_MEMBER{'_POINTERS' if holds_pointers else ''}({array}, {members})"
        return f"BUNDLEGEN_{'POINTERS' if holds_pointers else 'EACH'}({array})"


def _members(place: ir.Expression) -> str:
    names = []
    while isinstance(place, ir.Member):
        names.append(place.name)
        place = place.holder
    return ".".join(filter(None, reversed(names)))
