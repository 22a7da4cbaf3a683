"""What a merge of ocalls shows the host."""

from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Assumption, Crossing
from bundlegen.suggest.analysis.group import values_passed
from bundlegen.suggest.analysis.runs import Run, inputs_of, is_filled
from bundlegen.suggest.checks.preconditions import Objection, Objections
from bundlegen.suggest.rewrite.fixes import EdlChanges


def nothing_leaks(run: Run, _: EdlChanges) -> Objections:
    """A bundle of ocalls shows the host only what the calls would, had it reported no error."""
    if not run.is_of_ocalls:
        return
    open_calls = [call for call in run.calls if not call.path or call in after_success(run)]
    shown = {value for call in open_calls for value in values_passed(call)}
    shown |= set(map(values.without_widening, shown))
    for call in run.calls:
        needed = [part for value in (*call.path, *values_passed(call)) for part in inputs_of(value)]
        secrets = [
            value
            for value in needed
            if not isinstance(value, ir.Constant) and values.without_widening(value) not in shown
        ]
        buffers = [
            buffer
            for buffer in call.buffers
            if call.path
            and not (buffer.location.is_constant or buffer in run.optional_outputs)
            and (is_filled([buffer]) or call not in open_calls)
        ]
        if secrets or buffers:
            message = "the host would see the call's data even if its branch is not taken"
            yield Objection(
                call.at, message if call.path else "the host would see the operands of an argument"
            )
    for event in run.trace.events:
        if isinstance(event, Assumption) and not _is_shown(run, event, shown):
            yield Objection(event.at, "whether the bundle is used would show the host a condition")


def _is_shown(run: Run, assumption: Assumption, shown: set[ir.Expression]) -> bool:
    """Whether the host could tell that it holds: by the arguments, or by the calls that it gets."""
    decides_a_call = assumption.decides_call and any(
        call.path == assumption.path for call in run.calls[assumption.calls_before :]
    )
    return decides_a_call or _follows_from(assumption.condition, shown)


def _follows_from(value: ir.Expression, shown: set[ir.Expression]) -> bool:
    if isinstance(value, ir.Constant) or value in shown:
        return True
    operands = (child for child in value.children if isinstance(child, ir.Expression))
    is_operator = isinstance(value, ir.Cast | ir.Unary | ir.Binary)
    return is_operator and all(_follows_from(operand, shown) for operand in operands)


def after_success(run: Run) -> list[Crossing]:
    """The calls in branches that the host gets, all at once, by reporting no error."""
    given = (value for call in run.calls if not call.path for value in values_passed(call))
    shown = {values.without_widening(value) for value in given}
    answers: dict[ir.Expression, ir.Expression] = {}  # that pass all the tests

    def is_success(condition: ir.Expression) -> bool:
        if not isinstance(condition, ir.Binary) or condition.operator not in values.OPPOSITES:
            return False
        result, other = map(values.without_widening, (condition.left, condition.right))
        if not isinstance(result, values.Result) or not result.type.is_integral:
            return False
        answer = values.FALSE if isinstance(other, ir.Constant) else other
        if isinstance(other, ir.Constant):
            fits = (condition.operator, other.value) in (
                (">=", 0),
                (">", -1),
                ("==", 0),
                ("!=", -1),
            )
        else:
            is_echo = other in shown and other.type.is_integral and not values.results_in(other)
            fits = condition.operator == "==" and is_echo and result.type.holds_all_of(other.type)
        return fits and answers.setdefault(result, answer) == answer

    return [call for call in run.calls if call.path and all(map(is_success, call.path))]
