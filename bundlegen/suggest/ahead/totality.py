"""Whether a function returns for any arguments, so that a call made in vain does no harm."""

from collections.abc import Iterator

from bundlegen.model.interface import Function
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Access, Division, Event, Layout
from bundlegen.suggest.analysis.execution import Execution
from bundlegen.suggest.analysis.project import Project
from bundlegen.suggest.analysis.values import Path
from bundlegen.suggest.analysis.wrappers import Wrappers

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}


def why_partial(project: Project, function: Function) -> str | None:
    """None if it has no loop, no divisor that may be 0, and no index that may be out of range."""
    side, definition = project.sides[function.side], project.definition_of(function)
    if not (definition and definition.tree):
        return "its source was not seen"
    wrappers = Wrappers(side)
    trace = Execution(side, definition, wrappers.can_follow, Layout()).run_as_callee()
    if trace is None or trace.obstacles or trace.assumptions:
        return "it may not return"
    effects = project.effects_of(function)
    if why := effects.why_other_than():
        return why
    # What is not followed inside may crash unseen.
    for each in side.program.reachable([definition]):
        for symbol in each.callees:
            callees = side.program.possible_definitions(symbol, each.unit)
            if not symbol.startswith("llvm.") and not any(map(wrappers.can_follow, callees)):
                return f"`{symbol}` may crash"
    singles = [
        variable
        for variable, parameter in zip(
            definition.tree.parameters, function.parameters, strict=False
        )
        if parameter.copy and not (parameter.copy.size or parameter.copy.count)
    ]
    return next((why for event in trace.events for why in _risks(event, singles)), None)


def _risks(event: Event, singles: list[ir.Variable]) -> Iterator[str]:
    if isinstance(event, Division) and isinstance(event.value, ir.Binary):
        is_shift = event.value.operator in ("<<", ">>")
        if not is_shift and _bounds(event.value.right, event.path).start < 1:
            yield "it may divide by zero"
    if not isinstance(event, Access):
        return
    place = event.place
    while not isinstance(place, ir.Name | ir.String):
        match place:
            case ir.Member(_, holder):
                place = holder
            case ir.Element(_, ir.Load(_, ir.Name(_, variable)), None) if (
                any(variable.key == each.key and variable.frame <= 1 for each in singles)
                and variable.storage is ir.Storage.LOCAL
            ):
                return
            case ir.Element(ctype, ir.Address(_, array), index) if length_of(array, ctype):
                possible = _bounds(index, event.path) if index else range(1)
                if possible.start < 0 or possible.stop > length_of(array, ctype):
                    yield "an index may be out of range"
                place = array
            case _:
                yield "it follows a pointer"
                return


def length_of(array: ir.Expression, element: ir.Type) -> int:
    """0 unless it is an array of such elements, with a fixed length."""
    is_array = array.type.kind is ir.Kind.ARRAY and array.type.element == element
    return array.type.size // element.size if is_array and element.size else 0


def _bounds(value: ir.Expression, path: Path) -> range:
    """The values that an integer may have on that path."""
    found = _by_form(value, path)
    for condition in path:
        if not isinstance(condition, ir.Binary) or condition.operator not in _MIRRORED:
            continue
        left, symbol, right = condition.left, condition.operator, condition.right
        if isinstance(left, ir.Constant):
            left, symbol, right = right, _MIRRORED[symbol], left
        if not (isinstance(right, ir.Constant) and left.type.is_integral):
            continue
        start = {">": right.value + 1, ">=": right.value, "==": right.value}.get(symbol)
        stop = {"<": right.value, "<=": right.value + 1, "==": right.value + 1}.get(symbol)
        if isinstance(left, ir.Cast) and left.operand == value:
            is_wide = left.type.size >= value.type.size and not left.type.is_signed
            if is_wide and stop is not None and stop <= value.type.values.stop:
                left, start = value, 0  # a negative one would have become large
            elif left.type.holds_all_of(value.type):
                left = value
        if left == value:
            found = range(
                found.start if start is None else max(found.start, start),
                found.stop if stop is None else min(found.stop, stop),
            )
    return found


def _by_form(value: ir.Expression, path: Path) -> range:
    whole = value.type.values
    match value:
        case ir.Constant(_, number):
            return range(number, number + 1)
        case ir.Cast(_, operand) if operand.type.is_integral:
            inner = _bounds(operand, path)
            return inner if whole.start <= inner.start and inner.stop <= whole.stop else whole
        case ir.Binary(_, "&", _, ir.Constant(_, mask)) if mask >= 0:
            return range(mask + 1)
        case ir.Binary(_, "%", left, ir.Constant(_, divisor)) if divisor > 0:
            return range(0 if _bounds(left, path).start >= 0 else 1 - divisor, divisor)
        case ir.Choice(_, condition, then, otherwise):
            one = _bounds(then, (*path, *values.split(condition)))
            other = _bounds(otherwise, (*path, *values.split(values.negate(condition))))
            return range(min(one.start, other.start), max(one.stop, other.stop))
    return whole
