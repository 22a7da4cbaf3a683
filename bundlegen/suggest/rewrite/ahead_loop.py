"""Has every so many rounds of a loop ask for the answers of the next ones, in a batch."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bundlegen.diagnostics import Edit
from bundlegen.suggest import ir
from bundlegen.suggest.ahead.answers import filled_by, inputs_of
from bundlegen.suggest.ahead.loops import DISTANCE, POSITION, LoopFetch, bytes_of
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Buffer
from bundlegen.suggest.analysis.function import FETCHED
from bundlegen.suggest.analysis.stubs import pointee
from bundlegen.suggest.rewrite.answers import (
    AnswerWriter,
    member,
    outputs_of,
    pointer_to,
    zeroed,
)
from bundlegen.suggest.rewrite.fixes import EdlChanges, Rewrite
from bundlegen.suggest.rewrite.layout import INDENT, MAX_COLUMNS, indented
from bundlegen.suggest.rewrite.loop_text import around_loop
from bundlegen.suggest.rewrite.placement import Placement, name_for
from bundlegen.suggest.rewrite.shorthands import shorthands_in, written
from bundlegen.suggest.rewrite.spelling import declared, type_name

# The rounds that are fetched at once. Their rows lie on the stack, which is small in an enclave.
_ECALL_WINDOW, _OCALL_WINDOW, _FIRST_WINDOW = 64, 16, 4
_BYTE = ir.Type(ir.Kind.INTEGER, "unsigned char", 1, False, "unsigned char")


def fetch_in_loop(fetches: Sequence[LoopFetch], edl: EdlChanges) -> Rewrite:
    first = fetches[0]
    placement = Placement(first)
    size = placement.size_type
    most = _OCALL_WINDOW if first.is_of_ocalls else _ECALL_WINDOW
    rounds = placement.new_name("rounds")
    before = [f"/* Answers for up to {most} rounds come at once. A call without one is made. */"]
    # For each fetch: the test of its walk through the rounds, with `{k}` for the distance.
    bounds, counting = [f"{{k}} < {most}"] * len(fetches), []
    if first.walk.has_stops:
        # The first walk counts the rounds that can be foreseen. The one after them fetches anew.
        end = placement.new_name("window_end")
        counters, test, refill = f"{size} {rounds} = 0, {end} = 0;", f"{rounds}++ == {end}", []
        bounds[1:], counting = [f"{rounds} + {{k}} <= {end}"] * len(fetches[1:]), [f"{end}++;"]
    elif any(fetch.why_guessed for fetch in fetches):
        # The windows grow, so that a loop which ends early wastes little.
        end, window = placement.new_name("window_end"), placement.new_name("window")
        counters = f"{size} {rounds} = 0, {end} = 0, {window} = {_FIRST_WINDOW // 2};"
        test, bounds = f"{rounds}++ == {end}", [f"{{k}} < {window}"] * len(fetches)
        refill = [f"{window} = {window} < {most} ? 2 * {window} : {most};", f"{end} += {window};"]
    else:
        counters, test, refill = f"{size} {rounds} = 0;", f"{rounds}++ % {most} == 0", []

    writers: dict[LoopFetch, _RowWriter] = {}
    edits: list[Edit] = []
    uses: list[Edit] = []
    copies: list[str] = []
    for fetch, bound in zip(fetches, bounds, strict=True):
        writer = writers[fetch] = _RowWriter(fetch, most)
        before += writer.declaration()
        copies += writer.copies(rounds)
        checks, for_helper = _stop_unless_assumed(fetch, edl)
        edits += for_helper
        refill += writer.gathering(bound, [*(counting if fetch is first else []), *checks], writers)
        lines, for_helper = writer.batch(edl)
        refill += lines
        edits += for_helper
        uses.append(writer.use())

    each_round = [f"if ({test}) {{", *indented([*copies, *refill]), "}"]
    edits += around_loop(first, placement, [*before, counters], each_round, uses)
    marks = {f.call.function.name: edl.marks_for(f.call.function) for f in fetches}
    return Rewrite(marks, None, edits)


def _stop_unless_assumed(fetch: LoopFetch, edl: EdlChanges) -> tuple[list[str], list[Edit]]:
    """Nothing is foreseen while a wrapper would take its other branch. The edits add the function
    that tells, if only the wrapper's file can."""
    placement, assumed = Placement(fetch), fetch.trace.assumptions
    tests = [placement.caller.conjunct(each) for each in assumed if placement.is_callers(each)]
    hidden = [placement.stub.conjunct(each) for each in assumed if not placement.is_callers(each)]
    edits: list[Edit] = []
    if hidden:
        name = edl.new_name(f"can_fetch_{fetch.call.function.name}")
        text, edits = placement.helper("int", name, [f"return {' && '.join(hidden)};"])
        tests.append(text)
    return [f"if (!({' && '.join(tests)}))", *indented(["break;"])] if tests else [], edits


class _RowWriter:
    """For one site. Its struct has an array for each input and output, with a row for each call."""

    def __init__(self, fetch: LoopFetch, most: int) -> None:
        self._fetch, self._call, self._most = fetch, fetch.call, most
        self._placement = Placement(fetch)
        self._spell = self._placement.caller
        self._copies: dict[ir.Expression, ir.Expression] = {}
        record = ir.Type(ir.Kind.RECORD, "struct", 0)
        self._rows = self._placement.variable(self._call.function.name + FETCHED, record, True)
        self.name = self._rows.variable.name
        # By parameter, and None for the result: the type of an element, and how many make a row.
        self._columns: dict[str | None, tuple[ir.Type, int]] = {
            name: (value.type, 1) for name, value in fetch.inputs.items()
        }
        self._columns |= {name: (ctype, 1) for name, ctype in outputs_of(self._call).items()}
        self._columns |= {each.parameter.name: _row_of(each) for each in filled_by(self._call)}
        self._result, self._asked, self._answered, self._next = (
            name + "_" * (name in self._columns) for name in ("result", "asked", "answered", "next")
        )

    def cell(self, column: str | None, row: str) -> str:
        return f"{self.name}.{column or self._result}[{row}]"

    @property
    def answered(self) -> str:
        return f"{self.name}.{self._answered}"

    def declaration(self) -> list[str]:
        members = [f"{self._placement.size_type} {self._asked}, {self._answered}, {self._next};"]
        for name, (ctype, count) in self._columns.items():
            array = f"{name or self._result}[{self._most}]" + (f"[{count}]" if count > 1 else "")
            members.append(member(ctype, array, self._placement))
        return ["struct {", *indented(members), f"}} {self.name} = {zeroed(self._spell.is_cxx)};"]

    def copies(self, rounds: str) -> list[str]:
        """Declares a copy of each variable that leads from round to round."""
        placement, spell, lines = self._placement, self._spell, []
        placement.known[POSITION] = f"({rounds} - 1)"
        for cursor in self._fetch.cursors:
            copy = placement.variable(f"later_{name_for(cursor)}", cursor.type, is_callers=True)
            self._copies[cursor] = ir.Load(cursor.type, copy)
            spelled = type_name(cursor.type, spell.is_cxx)
            start = f"{rounds} - 1" if cursor == POSITION else spell.text(cursor)
            lines.append(f"{declared(spelled, copy.variable.name)} = {start};")
        return lines

    def _later(self, value: ir.Expression) -> ir.Expression:
        for cursor, copy in self._copies.items():
            value = values.substituted(value, cursor, copy)
        return value

    def _use_shorthands(self, may_declare: bool) -> dict[str, str]:
        """Gives the declarations of the variables that now stand for some of them, by name."""
        placement, spell, declarations = self._placement, self._spell, {}
        for each in shorthands_in(self._fetch):
            text = written(each, list(map(self._later, each.arguments)), spell)
            if each.local and may_declare:
                name = placement.new_name(f"later_{each.local}")
                spelled = type_name(each.type, spell.is_cxx)
                declarations[name], text = f"{declared(spelled, name)} = {text};", name
            placement.known[self._later(each.value)] = text
        return declarations

    def gathering(
        self, bound: str, first_steps: list[str], writers: dict[LoopFetch, "_RowWriter"]
    ) -> list[str]:
        """Walks through the next rounds with the copies."""
        fetch, placement, spell, later = self._fetch, self._placement, self._spell, self._later
        asked, k = f"{self.name}.{self._asked}", placement.new_name("k", lasts=False)
        placement.known[DISTANCE] = k
        for source in fetch.sources:
            for name, ctype in outputs_of(source.call).items():
                result = values.Result(ctype, source.call.calls_before, name)
                placement.known[result] = writers[source].cell(name, k)
        limits = fetch.limits(later)
        # A limit must be tested before anything is read.
        declarations = self._use_shorthands(may_declare=not limits)

        def stop(condition: ir.Expression) -> list[str]:
            parts = [spell.conjunct(_plain(part)) for part in values.split(condition, "||")]
            return [f"if ({' || '.join(parts)})", *indented(["break;"])]

        steps = [*first_steps, *(line for limit in limits for line in stop(limit))]
        exits, guards = list(fetch.exits), list(fetch.guards)
        # An exit that comes before the call needs no second test.
        while exits and (passed := list(values.split(values.negate(exits[0])))):
            if guards[: len(passed)] != passed:
                break
            steps += stop(later(exits.pop(0)))
            del guards[: len(passed)]
        stores = [
            f"{self.cell(name, asked)} = {spell.argument(later(value))};"
            for name, value in fetch.inputs.items()
        ]
        stores.append(f"{asked}++;")
        if guards:
            parts = [spell.conjunct(_plain(later(guard))) for guard in guards]
            stores = [f"if ({' && '.join(parts)}) {{", *indented(stores), "}"]
        steps += stores
        steps += (line for each in exits for line in stop(later(each)))
        for cursor, value in fetch.cursors.items():
            name = spell.text(self._copies[cursor])
            step = f"{name} = {spell.argument(later(value))};"
            is_next = step in (f"{name} = {name} + 1;", f"{name} = &{name}[1];")
            steps.append(f"{name}++;" if is_next else step)
        for name, declaration in reversed(declarations.items()):
            if any(name in re.findall(r"\w+", step) for step in steps):
                steps.insert(0, declaration)
        placement.known.clear()  # all of it is local to the walk
        tests = [f"{k} < {writers[source].answered}" for source in fetch.sources]
        test = " && ".join(tests) or bound.format(k=k)
        counts = [asked, self.answered, f"{self.name}.{self._next}"]
        reset = [f"{' = '.join(counts)} = 0;"]
        if len(reset[0]) > MAX_COLUMNS - 4 * len(INDENT):
            reset = [f"{each} = 0;" for each in counts]
        return [
            *reset,
            f"for ({placement.size_type} {k} = 0; {test}; {k}++) {{",
            *indented(steps),
            "}",
        ]

    def batch(self, edl: EdlChanges) -> tuple[list[str], list[Edit]]:
        """The lines that make the batch, and the edits that add its helper, if it needs one."""
        placement, call, spell = self._placement, self._call, self._placement.stub
        asked = ir.Load(ir.SIZE, ir.Member(ir.SIZE, self._rows, self._asked, 0))
        answered = ir.Address(
            pointer_to(ir.SIZE), ir.Member(ir.SIZE, self._rows, self._answered, 0)
        )
        given = [*filter(None, [call.enclave_id]), asked, answered]
        arguments = [spell.argument(value) for value in given]
        names: list[str | None] = [] if call.function.result.is_void else [None]
        arguments += map(self._column, names + [each.name for each in call.function.parameters])
        stub = self._fetch.function.side.program.stub_name(call.function)
        lines = [f"{stub}_batch({', '.join(arguments)});"]

        edits: list[Edit] = []
        if placement.has_helper:
            text, edits = placement.helper("void", edl.new_name(f"fetch_{stub}"), lines)
            lines = [f"{text};"]
        # A lone call goes its ordinary way, on which it may be found in a cache.
        return [f"if ({self._spell.text(asked)} > 1)", *indented(lines)], edits

    def _column(self, name: str | None) -> str:
        if name not in self._columns:
            return "BUNDLEGEN_SAME(NULL)" if name else "BUNDLEGEN_DISCARD"
        ctype, count = self._columns[name]
        array_type = ir.Type(ir.Kind.ARRAY, "array", 0, element=ctype)
        array: ir.Expression = ir.Member(array_type, self._rows, name or self._result, 0)
        if count > 1:
            row_type = replace(array_type, name="row")
            array = ir.Element(row_type, ir.Address(pointer_to(row_type), array), values.FALSE)
        text = self._placement.stub.argument(ir.Address(pointer_to(ctype), array))
        if count > 1:
            return f"BUNDLEGEN_STRIDE({text}, {count * ctype.size})"
        is_pointer = name in self._fetch.inputs and any(
            each.name == name and each.is_pointer for each in self._call.function.parameters
        )
        holds_pointers = is_pointer and ctype.kind is ir.Kind.POINTER
        return f"BUNDLEGEN_{'POINTERS' if holds_pointers else 'EACH'}({text})"

    def use(self) -> Edit:
        """The row is passed even if its arguments differ, so that the next call gets the next."""
        answer, following = self._fetch.answers[0], f"{self.name}.{self._next}"
        row = f"{following} - 1"
        writer = AnswerWriter(answer, {name: self.cell(name, row) for name in self._columns})
        tests = [f"{following}++ < {self.answered}"]
        for name, value in inputs_of(answer.call).items():
            if not isinstance(value, ir.Constant) and not _is_literal(value):
                tests.append(f"{self.cell(name, row)} == {writer.spell.operand(value)}")
        copies = []
        for buffer in filled_by(answer.call):
            name = buffer.parameter.name
            source = ("" if self._columns[name][1] > 1 else "&") + self.cell(name, row)
            copies.append(writer.copy(buffer.pointer, source, f"sizeof {self.cell(name, '0')}"))
        return writer.edit(tests, copies)


def _plain(test: ir.Expression) -> ir.Expression:
    """`!p` for `p == 0`, and `p` for `p != 0`."""
    match test:
        case ir.Binary(_, "==" | "!=" as symbol, left, ir.Constant(_, 0)):
            if left.type.kind in (ir.Kind.POINTER, ir.Kind.BOOLEAN):
                return left if symbol == "!=" else ir.Unary(ir.INT, "!", left)
    return test


def _is_literal(value: ir.Expression) -> bool:
    pointer = values.without_pointer_casts(value)
    return isinstance(pointer, ir.Address) and isinstance(pointer.place, ir.String)


def _row_of(buffer: Buffer) -> tuple[ir.Type, int]:
    element = pointee(buffer.pointer).type
    if not element.size or bytes_of(buffer) % element.size:
        element = _BYTE
    return element, bytes_of(buffer) // element.size
