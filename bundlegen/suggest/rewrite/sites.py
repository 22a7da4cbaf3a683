"""Makes a call give way to the result that a bundle has fetched for it."""

from bundlegen.diagnostics import Edit
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.events import Crossing, SiteEnd
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.runs import Run
from bundlegen.suggest.analysis.values import Result
from bundlegen.suggest.rewrite.layout import INDENT, MAX_COLUMNS
from bundlegen.suggest.rewrite.placement import braces_around, name_for
from bundlegen.suggest.rewrite.spelling import Speller, type_name


def result_name(run: Run, result: Result) -> str:
    """For the variable in which it waits."""
    for end in run.site_ends:
        for place, value in run.late_stores(end):
            if value == result:
                return f"next_{name_for(place)}"
    return f"{short_name(run.calls[result.call])}_{result.parameter or 'result'}"


def short_name(call: Crossing) -> str:
    return call.function.name.removeprefix("ecall_").removeprefix("ocall_")


def site_edits(run: Run, end: SiteEnd, flag: str, spell: Speller) -> list[Edit]:
    assert end.site
    owner, node = run.owner(end.site.within), end.site.node
    source, given = owner.source, run.late_result(end)
    stores = [f"{spell.text(p)} = {spell.argument(value)}" for p, value in run.late_stores(end)]
    if run.retries_around(end.site):
        stores.append(f"{flag} = 0")  # later rounds make the call
    if end.site.is_statement:
        is_braced = node is run.statement and not owner.is_in_braces(node)  # with the bundle's call
        return _statement_edits(owner, node, flag, stores, is_braced)
    assert given and isinstance(node, ir.Expression)
    value = "(void)0" if given.type.kind is ir.Kind.VOID else spell.operand(given)
    value = f"({', '.join([*stores, value])})" if stores else value
    opening, closing = ("", "") if _stands_alone(owner, node) else ("(", ")")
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


def has_own_lines(function: AnalysedFunction, statement: ir.Node) -> bool:
    """In a block. What followed on its line would look as if a new `if` governed it too."""
    source = function.source
    past = source.statement_end(statement)
    return function.is_in_braces(statement) and not source.words(past, source.line_end(past))


def _statement_edits(
    function: AnalysedFunction, statement: ir.Node, flag: str, stores: list[str], is_braced: bool
) -> list[Edit]:
    source, begin = function.source, statement.at.begin
    lines = [f"if (!{flag})"]
    if len(stores) == 1:
        lines = [f"if ({flag})", f"{INDENT}{stores[0]};", "else"]
    elif stores:
        lines = [f"if ({flag}) {{", *(f"{INDENT}{store};" for store in stores), "} else"]
    test = source.insert(begin, f"\n{source.indentation(begin)}".join([*lines, INDENT]))
    past = source.statement_end(statement)
    if is_braced or has_own_lines(function, statement):
        return [test]
    if braces := braces_around(function, statement):
        return [braces[0], test, braces[1]]
    before = f"if ({flag}) {', '.join(stores)}; else " if stores else f"if (!{flag}) "
    return [source.insert(begin, f"{{ {before}"), source.insert(past, " }")]


def _stands_alone(function: AnalysedFunction, node: ir.Node) -> bool:
    """Whether `?:` needs no parentheses there."""
    parent = function.parent(node)
    if isinstance(parent, ir.Cast) and parent.at == node.at:
        return _stands_alone(function, parent)
    if isinstance(parent, ir.Assign):
        return parent.value is node and parent.at.is_written and parent.at.end == node.at.end
    return isinstance(parent, ir.Declare | ir.Return)


def _is_promoted(ctype: ir.Type) -> bool:
    """Whether `?:` may give another type, which `auto` or an overload would notice."""
    return ctype.is_integral and ctype.size < ir.INT.size
