"""Loops that repeat a read or a write until it is done. A merge may make their first call."""

from itertools import pairwise

from bundlegen.suggest import ir
from bundlegen.suggest.analysis.effects import Trait
from bundlegen.suggest.analysis.function import AnalysedFunction


def is_retry(function: AnalysedFunction, node: ir.Node) -> bool:
    """It asks `errno` or has an exit of its own, so that no batch can stand for it."""
    if not isinstance(node, ir.Loop) or node.runs_once or node.step:
        return False
    summaries = function.side.summaries
    return any(
        isinstance(part, ir.Break | ir.Return)
        or (
            isinstance(part, ir.Call)
            and not part.arguments
            and summaries.of_call(function.callee_of(part), 0).has(Trait.ERRNO)
        )
        for part in node.walk()
        if isinstance(part, ir.Call) or function.loops_around(part)[:1] == [node]
    )


def is_in_every_round(function: AnalysedFunction, site: ir.Node, loop: ir.Node) -> bool:
    """Whether no second round can begin before the site has been passed."""
    if any(isinstance(n, ir.Continue) and n.at.begin <= site.at.begin for n in loop.walk()):
        return False
    for inner, outer in pairwise(function.ancestors(site)):
        if outer is loop:
            return True
        if isinstance(outer, ir.If | ir.Choice) and inner is not outer.condition:
            return False
        is_skipped = isinstance(outer, ir.Binary) and outer.operator in ("&&", "||")
        if isinstance(outer, ir.Loop) or (is_skipped and inner is not next(outer.children)):
            return False
    return False
