"""Puts a bundle's call before a run of calls.

The calls stay where they are, and are made only if the bundle was not: a bundle that fails has run
nothing, so each failure is still reported by the call that it belongs to.
"""

from bundlegen.diagnostics import Edit
from bundlegen.model.interface import Function
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.builds import flag_position
from bundlegen.suggest.analysis.events import Buffer
from bundlegen.suggest.analysis.group import buffers_of
from bundlegen.suggest.analysis.locations import locate, overlap
from bundlegen.suggest.analysis.runs import Run
from bundlegen.suggest.analysis.values import Result
from bundlegen.suggest.rewrite.bundle import translate
from bundlegen.suggest.rewrite.fixes import EdlChanges, Rewrite
from bundlegen.suggest.rewrite.helpers import edits_in, helper_writers
from bundlegen.suggest.rewrite.layout import indented, wrapped
from bundlegen.suggest.rewrite.placement import Placement, name_for
from bundlegen.suggest.rewrite.sites import result_name
from bundlegen.suggest.rewrite.spelling import declared, type_name

_COMMENT = "/* One crossing for the calls below. They are made singly only if it fails. */"


def merge(run: Run, edl: EdlChanges) -> Rewrite:
    writer = _MergeWriter(run, edl)
    marks = {function.name: edl.marks_for(function) for function in run.callees}
    edited = tuple(each.edited() for each in helper_writers(run))
    return Rewrite(marks, writer.bundle, writer.edits(), edited=edited)


class _MergeWriter:
    def __init__(self, run: Run, edl: EdlChanges) -> None:
        self._run, self._edl = run, edl
        self._placement = Placement(run)
        self._source = run.function.source
        self._is_skippable = _is_skippable(run)
        kept = [] if self._is_skippable else run.kept_results
        self._variables = {result: self._variable_for(result) for result in kept}
        self._lengths = {buffer: self._length_of(buffer) for buffer in run.optional_outputs}
        bundle, self._arguments = translate(run, [*run.direct_writes, *kept], edl.name_after(run))
        self.bundle: Function = edl.named(bundle, run.calls[0].function.name)
        self._helper_edits: list[Edit] = []

    def edits(self) -> list[Edit]:
        if self._is_skippable:
            edits = self._replaced() if _fails_alike(self._run) else self._skipped()
        else:
            edits = self._flagged()
        return edits + self._helper_edits

    def _variable_for(self, result: Result) -> ir.Name:
        place = self._run.place_of(result)
        wanted = f"next_{name_for(place)}" if place else result_name(self._run, result)
        name = self._placement.variable(wanted, result.type, is_callers=True)
        self._placement.known[result] = name.variable.name
        return name

    def _length_of(self, buffer: Buffer) -> ir.Name:
        return self._placement.variable(f"{name_for(buffer.pointer)}_filled", ir.SIZE, True)

    # The bundle's call

    def _call(self) -> str:
        run, given = self._run, []
        for value in (run.calls[0].enclave_id, *self._arguments):
            if isinstance(value, Result):
                place = self._variables.get(value) or run.direct_writes[value].place
                assert place
                given.append(values.address_of(place))
            elif isinstance(value, Buffer):
                given.append(values.address_of(self._lengths[value]))
            elif value:
                given.append(_without_void_cast(value))
        arguments = ", ".join(map(self._placement.stub.argument, given))
        return f"{run.function.side.program.stub_name(self.bundle)}({arguments})"

    def _has_run(self) -> str:
        """A condition that makes the bundle's call, where that may be tried."""
        has_run, self._helper_edits = self._placement.attempt(
            self._call(), _guards(self._run), self._edl, self.bundle.name
        )
        return has_run

    # The three forms of the result

    def _replaced(self) -> list[Edit]:
        first, *later = (step.statement for step in self._run.steps)
        comments = self._source.comments(first.at.begin, first.at.end)
        margin = self._source.indentation(first.at.begin)
        text = f"\n{margin}".join([*comments, *wrapped([self._call()], margin)])
        return [
            self._source.edit(first.at.begin, first.at.end, text),
            *map(self._source.delete, later),
        ]

    def _skipped(self) -> list[Edit]:
        statements = [step.statement for step in self._run.steps]
        return self._placement.unless(self._has_run(), [_COMMENT], statements)

    def _flagged(self) -> list[Edit]:
        placement = self._placement
        flag, lines = placement.new_name("merged"), [_COMMENT]
        for name in self._variables.values():
            ctype = type_name(name.type, placement.caller.is_cxx)
            if self._run.helper_calls and name.type.is_scalar and not name.type.is_enum:
                # A helper is passed it even if the bundle has failed.
                lines += placement.declaration(ctype, name.variable.name, "0")
            else:
                lines.append(f"{declared(ctype, name.variable.name)};")
        lines += (f"{placement.size_type} {name.variable.name};" for name in self._lengths.values())
        checks = self._length_checks(flag, lines)
        position, begin, edits = flag_position(self._run), self._run.statement.at.begin, []
        if position is None or position == begin:
            lines += placement.declaration("int", flag, self._has_run())
        else:
            margin, early = self._source.indentation(begin), placement.declaration("int", flag, "0")
            edits.append(self._source.insert(position, "".join(f"{margin}{e}\n" for e in early)))
            lines.append(f"{flag} = {self._has_run()};")
        edits += placement.before_statement([*lines, *checks])
        edits += edits_in(self._run, None, flag, placement.known, placement.caller)
        return edits + placement.after_statement()

    def _length_checks(self, flag: str, declarations: list[str]) -> list[str]:
        """The host must fill a buffer if its results say that the call was made, and only then."""
        lines, spell = [], self._placement.caller
        for call, buffer in self._run.checked_outputs:
            assert buffer.factors
            size, nothing = values.convert(buffer.factors[-1], ir.SIZE), ir.Constant(ir.SIZE, 0)
            due = self._saved(
                ir.Choice(ir.SIZE, values.all_of(call.path), size, nothing), declarations
            )
            lines.append(
                f"if ({flag} && {spell.text(self._lengths[buffer])} != {spell.operand(due)})"
            )
            lines += indented(["__builtin_trap(); /* The host contradicts its own results. */"])
        return lines

    def _saved(self, value: ir.Expression, declarations: list[str]) -> ir.Expression:
        """With a new variable for each part that the bundle's buffers may overwrite."""
        placement = self._placement
        filled = [write.location for write in self._run.trace.writes if write.is_buffer]
        for load in values.loads_in(value):
            if load in value.walk() and any(overlap(locate(load.place), each) for each in filled):
                copy = placement.variable(f"old_{name_for(load)}", load.type, is_callers=True)
                ctype, text = (
                    type_name(load.type, placement.caller.is_cxx),
                    placement.caller.text(load),
                )
                declarations += placement.declaration(ctype, copy.variable.name, text)
                value = values.substituted(value, load, ir.Load(load.type, copy))
        return value


def _without_void_cast(value: ir.Expression) -> ir.Expression:
    """An argument needs none, unless it drops a `const`."""
    if not isinstance(value, ir.Cast):
        return value
    new, old = value.type.element, value.operand.type.element
    is_implied = new and old and new.kind is ir.Kind.VOID and new.is_const >= old.is_const
    return value.operand if is_implied and old and old.kind is not ir.Kind.OTHER else value


def _guards(run: Run) -> list[ir.Expression]:
    limits = (
        values.binary(ir.INT, "<=", values.convert(size, ir.SIZE), ir.Constant(ir.SIZE, most))
        for size, most in run.size_limits or ()
    )
    return list(dict.fromkeys([*run.trace.assumptions, *limits]))


def _is_skippable(run: Run) -> bool:
    """Whether, once the bundle has run, the statements have nothing left to do."""
    whole, statements = run.whole, [step.statement for step in run.steps]
    layout = run.helpers.layout(run.function)
    nodes = (node for statement in statements for node in statement.walk() if layout.holds(node))
    sites = [layout.sites.get(id(node)) for node in nodes]
    return (
        all(step.falls_through for step in run.steps)
        and all(each.at.is_written and not isinstance(each, ir.Declarations) for each in statements)
        and not run.function.source.directive(statements[0].at.begin, statements[-1].at.end)
        and not (whole.obstacles or run.optional_outputs)
        and all(write.site for write in whole.writes)
        and sites == [end.site for end in run.site_ends]
        and not any(run.late_writes(site) for site in sites)
    )


def _fails_alike(run: Run) -> bool:
    """Whether nobody sees a status, and whatever makes the bundle fail would fail each call too."""
    made = [step.statement for step in run.steps]
    bare = [each.expression for each in made if isinstance(each, ir.Evaluate)]
    ocalls = run.function.project.interface.ocalls
    return (
        len(made) == len(bare) == len(run.calls)
        and all(
            call.node is each and call.node.is_by_name
            for call, each in zip(run.calls, bare, strict=True)
        )
        and all(isinstance(buffer.location.root, ir.String) for _, buffer in buffers_of(run.calls))
        and not _guards(run)
        and not any(f.name in ocall.allow for f in run.callees for ocall in ocalls)
    )
