"""When a function's body can give way to one call, and need not stay for the case of a failure."""

from bundlegen.suggest import ir
from bundlegen.suggest.analysis.runs import MAX_BUFFER_BYTES
from bundlegen.suggest.frontend.units import Definition, Linkage
from bundlegen.suggest.outline import code
from bundlegen.suggest.outline.outlines import Outline
from bundlegen.suggest.outline.parameters import Passing


def can_replace(outline: Outline) -> bool:
    """Any failure ends the program in one way, the buffers are small, and no text is lost."""
    function, handler = outline.function, outline.fatal_handler
    is_whole = outline.originals == code.parts_of(function.tree.body) and outline.ends_function
    if not (is_whole and handler) or outline.guards or outline.helper_file:
        return False
    # A function that needs no call must go on working without an enclave.
    if not any(position.sure_if == () for _, position in outline.uses.calls):
        return False
    allowed = {name for ocall in function.project.interface.ocalls for name in ocall.allow}
    return (
        all(isinstance(argument, ir.Constant) for argument in handler.arguments)
        and allowed.isdisjoint(callee.name for callee in outline.callees)
        and _has_small_buffers(outline)
        and all(_can_go(outline, each) for each in (function.definition, *outline.helpers))
    )


def _has_small_buffers(outline: Outline) -> bool:
    total = 0
    for parameter in outline.parameters:
        ctype, count = parameter.subject.type, parameter.count
        if parameter.passing is Passing.BUFFER:
            return False
        if parameter.passing is Passing.OBJECT:
            total += ctype.size
        elif isinstance(count, ir.Constant) and ctype.element:
            total += count.value * ctype.element.size
    return total <= MAX_BUFFER_BYTES


def _can_go(outline: Outline, definition: Definition) -> bool:
    """The bundle says all that the function's text does, and only calls name a helper."""
    function, tree = outline.function, definition.tree
    assert tree
    is_helper = definition is not function.definition
    if is_helper and (
        definition.linkage is not Linkage.INTERNAL or tree.file != function.tree.file
    ):
        return True  # it stays, and no compiler will call it unused
    source = function.source
    begin = source.above_comments(tree.outer.start) if is_helper else tree.body.at.begin
    end = tree.body.at.end
    if source.comments(begin, end) or source.directive(begin, end) is not None:
        return False
    if not tree.body.at.is_written or _has_idle_text(outline, tree):
        return False
    callers = (each.tree for each in function.side.program.callers_of(definition))
    calls = code.walk(each.body for each in callers if each)
    count = sum(isinstance(node, ir.Call) and node.symbol == definition.symbol for node in calls)
    return not is_helper or (
        tree.outer.stop == end and len(source.offsets_of(definition.name)) == count + 1
    )


def _has_idle_text(outline: Outline, tree: ir.Tree) -> bool:
    """Such as a macro that logs, or asserts, only in other builds."""
    source = outline.function.source
    for node in tree.body.walk():
        if isinstance(node, ir.Evaluate) and not any(
            isinstance(part, ir.Call | ir.Assign | ir.Update) for part in node.walk()
        ):
            return True
        if isinstance(node, ir.Block) and not node.statements:
            return True
        if isinstance(node, ir.Block) and node.at.is_written:
            ends = [node.at.begin, *(each.at.end for each in node.statements)]
            starts = [*(each.at.begin for each in node.statements), node.at.end]
            if any(source.words(*gap) for gap in zip(ends, starts, strict=True) if gap[0] < gap[1]):
                return True
    return False
