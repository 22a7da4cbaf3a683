"""Puts a bundle's call before a run of calls.

The calls stay where they are, and are made only if the bundle was not: a bundle that fails has run
nothing, so each failure is still reported by the call that it belongs to.
"""

from bundlegen.diagnostics import Edit
from bundlegen.model.interface import Function
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import SiteEnd
from bundlegen.suggest.analysis.group import buffers_of
from bundlegen.suggest.analysis.runs import Run
from bundlegen.suggest.analysis.values import Result
from bundlegen.suggest.rewrite.bundle import translate
from bundlegen.suggest.rewrite.fixes import EdlChanges, Rewrite
from bundlegen.suggest.rewrite.placement import Placement, name_for
from bundlegen.suggest.rewrite.spelling import declared, type_name

_COMMENT = "/* One crossing for the calls below. They are made singly only if it fails. */"


def merge(run: Run, edl: EdlChanges) -> Rewrite:
    writer = _MergeWriter(run, edl)
    marks = {function.name: edl.marks_for(function) for function in run.callees}
    return Rewrite(marks, writer.bundle, writer.edits())


class _MergeWriter:
    def __init__(self, run: Run, edl: EdlChanges) -> None:
        self._run, self._edl = run, edl
        self._placement = Placement(run)
        self._source = run.function.source
        self._is_skippable = _is_skippable(run)
        kept = [] if self._is_skippable else run.kept_results
        self._variables = {result: self._variable_for(result) for result in kept}
        bundle, self._arguments = translate(run, [*run.direct_writes, *kept])
        self.bundle: Function = edl.named(bundle)
        self._helper_edits: list[Edit] = []

    def edits(self) -> list[Edit]:
        if self._is_skippable:
            edits = self._replaced() if _fails_alike(self._run) else self._skipped()
        else:
            edits = self._flagged()
        return edits + self._helper_edits

    def _variable_for(self, result: Result) -> ir.Name:
        stores = (w.place for w in self._run.lasting_writes if w.value == result and w.place)
        place = next(stores, None)
        called = self._run.calls[result.call].function.name
        wanted = f"next_{name_for(place)}" if place else f"{called}_{result.parameter or 'result'}"
        name = self._placement.variable(wanted, result.type, is_callers=True)
        self._placement.known[result] = name.variable.name
        return name

    # The bundle's call

    def _call(self) -> str:
        run, given = self._run, []
        for value in (run.calls[0].enclave_id, *self._arguments):
            if isinstance(value, Result):
                place = self._variables.get(value) or run.direct_writes[value].place
                assert place
                given.append(values.address_of(place))
            elif value:
                given.append(value)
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
        text = f"\n{margin}".join([*comments, self._call()])
        return [
            self._source.edit(first.at.begin, first.at.end, text),
            *map(self._source.delete, later),
        ]

    def _skipped(self) -> list[Edit]:
        statements = [step.statement for step in self._run.steps]
        return [self._placement.unless(self._has_run(), [_COMMENT], statements)]

    def _flagged(self) -> list[Edit]:
        placement = self._placement
        flag, lines = placement.new_name("merged"), [_COMMENT]
        for name in self._variables.values():
            lines.append(
                f"{declared(type_name(name.type, placement.caller.is_cxx), name.variable.name)};"
            )
        lines += placement.declaration("int", flag, self._has_run())
        edits = placement.before_statement(lines)
        for end in self._run.site_ends:
            edits += self._at_site(end, flag)
        return edits + placement.after_statement()

    def _at_site(self, end: SiteEnd, flag: str) -> list[Edit]:
        assert end.site
        source, spell, node = self._source, self._placement.caller, end.site.node
        stores = [
            f"{spell.text(write.place)} = {spell.argument(write.value)}"
            for write in self._run.late_writes(end.site)
            if write.place and write.value
        ]
        if end.site.is_statement:
            before = f"if ({flag}) {', '.join(stores)}; else " if stores else f"if (!{flag}) "
            past = source.statement_end(node)
            # What follows on the line would look as if the `if` governed it too.
            is_last_on_line = not source.words(past, source.line_end(past))
            if self._run.function.is_in_braces(node) and is_last_on_line:
                return [source.insert(node.at.begin, before)]
            after = source.insert(past, " }")
            return [source.insert(node.at.begin, f"{{ {before}"), after]
        assert end.value
        value = "(void)0" if end.value.type.kind is ir.Kind.VOID else spell.operand(end.value)
        value = f"({', '.join([*stores, value])})" if stores else value
        is_whole = isinstance(self._run.function.parent(node), ir.Declare | ir.Return)
        opening, closing = ("", "") if is_whole else ("(", ")")
        assert isinstance(node, ir.Expression)
        if _is_promoted(node.type):
            opening, closing = f"({type_name(node.type, spell.is_cxx)})(", ")"
        edits = [source.insert(node.at.begin, f"{opening}{flag} ? {value} : ")]
        return edits + ([source.insert(node.at.end, closing)] if closing else [])


def _is_promoted(ctype: ir.Type) -> bool:
    """Whether `?:` may give another type, which `auto` or an overload would notice."""
    return ctype.is_integral and ctype.size < ir.INT.size


def _guards(run: Run) -> list[ir.Expression]:
    limits = (
        values.binary(ir.INT, "<=", values.convert(size, ir.SIZE), ir.Constant(ir.SIZE, most))
        for size, most in run.size_limits or ()
    )
    return list(dict.fromkeys([*run.trace.assumptions, *limits]))


def _is_skippable(run: Run) -> bool:
    """Whether, once the bundle has run, the statements have nothing left to do."""
    whole, statements = run.whole, [step.statement for step in run.steps]
    sites = [site for statement in statements for site in run.function.sites_in(statement)]
    return (
        all(step.falls_through for step in run.steps)
        and all(each.at.is_written and not isinstance(each, ir.Declarations) for each in statements)
        and not run.function.source.directive(statements[0].at.begin, statements[-1].at.end)
        and not whole.obstacles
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
