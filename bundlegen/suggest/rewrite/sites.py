"""Makes a call give way to the result that a bundle has fetched for it."""

from bundlegen.diagnostics import Edit
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.events import SiteEnd
from bundlegen.suggest.analysis.runs import Run
from bundlegen.suggest.analysis.values import Result
from bundlegen.suggest.rewrite.layout import INDENT, MAX_COLUMNS
from bundlegen.suggest.rewrite.placement import name_for
from bundlegen.suggest.rewrite.spelling import Speller, type_name


def result_name(run: Run, result: Result) -> str:
    """For the variable in which it waits."""
    for end in run.site_ends:
        for place, value in run.late_stores(end):
            if value == result:
                return f"next_{name_for(place)}"
    called = run.calls[result.call].function.name.removeprefix("ecall_").removeprefix("ocall_")
    return f"{called}_{result.parameter or 'result'}"


def site_edits(run: Run, end: SiteEnd, flag: str, spell: Speller) -> list[Edit]:
    assert end.site
    owner, node = run.owner(end.site.within), end.site.node
    source, given = owner.source, run.late_result(end)
    stores = [f"{spell.text(p)} = {spell.argument(value)}" for p, value in run.late_stores(end)]
    if end.site.is_statement:
        past, margin = source.statement_end(node), source.indentation(node.at.begin)
        # What follows on the line would look as if the `if` governed it too.
        if source.words(past, source.line_end(past)) or not owner.is_in_braces(node):
            before = f"if ({flag}) {', '.join(stores)}; else " if stores else f"if (!{flag}) "
            return [source.insert(node.at.begin, f"{{ {before}"), source.insert(past, " }")]
        lines = [f"if (!{flag})"]
        if len(stores) == 1:
            lines = [f"if ({flag})", f"{INDENT}{stores[0]};", "else"]
        elif stores:
            lines = [f"if ({flag}) {{", *(f"{INDENT}{store};" for store in stores), "} else"]
        return [source.insert(node.at.begin, f"\n{margin}".join([*lines, INDENT]))]
    assert given and isinstance(node, ir.Expression)
    value = "(void)0" if given.type.kind is ir.Kind.VOID else spell.operand(given)
    value = f"({', '.join([*stores, value])})" if stores else value
    opening, closing = ("", "") if _stands_alone(owner.parent(node), node) else ("(", ")")
    if _is_promoted(node.type):
        opening, closing = f"({type_name(node.type, spell.is_cxx)})(", ")"
    before = f"{opening}{flag} ? {value} "
    if (
        source.line_end(node.at.begin) - source.line_start(node.at.begin) + len(before)
        >= MAX_COLUMNS
    ):
        before = f"{before.rstrip()}\n{source.indentation(node.at.begin)}{INDENT}"
    edits = [source.insert(node.at.begin, f"{before}: ")]
    return edits + ([source.insert(node.at.end, closing)] if closing else [])


def _stands_alone(parent: ir.Node | None, node: ir.Node) -> bool:
    """Whether `?:` needs no parentheses there."""
    if isinstance(parent, ir.Assign):
        return parent.value is node and parent.at.is_written and parent.at.end == node.at.end
    return isinstance(parent, ir.Declare | ir.Return)


def _is_promoted(ctype: ir.Type) -> bool:
    """Whether `?:` may give another type, which `auto` or an overload would notice."""
    return ctype.is_integral and ctype.size < ir.INT.size
