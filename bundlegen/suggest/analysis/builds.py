"""Merges whose calls stand among preprocessor directives, and what other builds make of them."""

from bundlegen.suggest import ir
from bundlegen.suggest.analysis.runs import Run
from bundlegen.suggest.frontend.conditionals import Conditionals


def flag_position(run: Run) -> int | None:
    """Where to declare the flag of the merge, or None if another build would be changed.

    The bundle's call must stand under a test that decides all the text up to the last call. Other
    builds leave it out. If they keep a later call, they need the flag too, which then stays 0.
    """
    function, begin = run.function, run.statement.at.begin
    if function.source.directive(begin, run.end) is None:
        return begin
    conditionals, block = Conditionals(function.source, run.end), function.parent(run.statement)
    arm = conditionals.only_arm(begin)
    if not (arm and isinstance(block, ir.Block) and block.has_braces):
        return None
    position = begin
    for end in run.site_ends:
        assert end.site
        node = end.site.outer_node
        if function.source.directive(node.at.begin, node.at.end) is not None:
            return None
        if not conditionals.is_under(arm, node.at.begin):
            if end.site.within or run.late_values(end):
                return None
            position = arm.start
    is_in_block = block.at.begin < position and not any(
        each.at.begin < position < each.at.end for each in block.statements
    )
    follows_statement = (
        function.source.code()[block.at.begin : position].rstrip().endswith((";", "{", "}"))
    )
    return position if position == begin or (is_in_block and follows_statement) else None
