"""Loops of inlined code that count up by one."""

from typing import NamedTuple

from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.rounds import without_widening
from bundlegen.suggest.outline import code
from bundlegen.suggest.outline.code import Statements


class Counter(NamedTuple):
    variable: ir.Variable
    bound: ir.Expression  # the same in every round
    starts_at_zero: bool
    runs_to_bound: bool  # nothing else ends the loop

    def is_index(self, index: ir.Expression | None) -> bool:
        name = ir.Name(self.variable.type, self.variable)
        return index is not None and without_widening(index) == ir.Load(name.type, name)


def counter_of(loop: ir.Loop, whole: Statements) -> Counter | None:
    match loop.condition, loop.step:
        case ir.Binary(_, "<", left, bound), ir.Update(_, ir.Name(_, variable) as name) as step:
            pass
        case _:
            return None
    if isinstance(left, ir.Cast) and left.type.is_integral and left.type.size >= name.type.size:
        left = left.operand
    if not (loop.tests_first and is_increment(step) and left == ir.Load(name.type, name)):
        return None
    written = [code.root_of(place) for place in code.places_written([loop.body])]
    if code.has_effects(bound) or variable in values.variables_in(bound):
        return None
    if not variable.frame or not {variable, *values.variables_in(bound)}.isdisjoint(written):
        return None
    starts = _is_zeroed(variable, loop.start) or starts_at_zero(variable, loop, whole)
    return Counter(variable, bound, starts, not _may_leave(loop.body, is_nested=False))


def is_increment(update: ir.Update) -> bool:
    is_one = update.operand is None or update.operand == ir.Constant(update.operand.type, 1)
    is_wide = update.type.kind is ir.Kind.INTEGER and update.type.size >= ir.INT.size
    return update.operator == "+" and is_one and is_wide


def starts_at_zero(variable: ir.Variable, loop: ir.Loop, whole: Statements) -> bool:
    """Whether the last statement to write it, in the loop's own list, sets it to zero."""
    blocks = (node.statements for node in code.walk(whole) if isinstance(node, ir.Block))
    statements = next(each for each in (whole, *blocks) if any(s is loop for s in each))
    position = next(n for n, each in enumerate(statements) if each is loop)
    for statement in reversed([*statements[:position], *filter(None, [loop.start])]):
        if variable in map(code.root_of, code.places_written([statement])):
            return _is_zeroed(variable, statement)
    return False


def _is_zeroed(variable: ir.Variable, statement: ir.Statement | None) -> bool:
    match code.as_assignment(statement):
        case (assigned, ir.Constant(_, 0)):
            return assigned == variable
    return False


def _may_leave(node: ir.Node, is_nested: bool) -> bool:
    if isinstance(node, ir.Return) or (isinstance(node, ir.Break) and not is_nested):
        return True
    return any(_may_leave(child, is_nested or isinstance(node, ir.Loop)) for child in node.children)
