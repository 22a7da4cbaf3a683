"""Loops whose calls one batch could make. PRECONDITIONS, at the end, says when that is safe."""

from collections.abc import Iterator

from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Reason
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.locations import behind, locate, overlap
from bundlegen.suggest.analysis.rounds import (
    Layout,
    Round,
    round_of,
    round_of_goto,
    without_widening,
)
from bundlegen.suggest.checks import common
from bundlegen.suggest.checks.preconditions import (
    Finding,
    Objection,
    Objections,
    Precondition,
    first_refusal,
    name_of,
)
from bundlegen.suggest.results import Hint
from bundlegen.suggest.rewrite.batch import batch as rewrite
from bundlegen.suggest.rewrite.fixes import EdlChanges


def find(function: AnalysedFunction, edl: EdlChanges) -> Iterator[Finding]:
    """The innermost loop around each call, unless it only tries a failed call again."""
    for candidate in _rounds(function):
        if not (candidate and candidate.calls and candidate.repeats):
            continue
        verdict = first_refusal(PRECONDITIONS, candidate, function, edl)
        if verdict and verdict.drops_hint:
            continue
        refusal = verdict.refusal if verdict else None
        is_mixed = refusal and refusal.precondition in map(name_of, _OF_MIXED_WORK)
        kind = "split" if is_mixed else "batch"
        if function.source.is_silenced(candidate.statement.at.begin, kind):
            continue
        names = common.listed(callee.name for callee in candidate.callees)
        advice = "apart from the loop's other work" if is_mixed else "together"
        markable = (f for f in candidate.callees if not edl.why_unmarkable(f))
        hint = Hint(
            kind,
            function.source.span(candidate.statement.at.begin, candidate.end),
            function.definition.name,
            common.sites_of(candidate),
            f"the loop's calls of {names} could cross {advice}",
            max(1, _likely_rounds(candidate) * len(candidate.calls) - 1)
            * common.times_run(candidate),
            "\n".join(map(edl.marked_declaration, markable)),
            refusal=refusal,
        )
        yield Finding(hint, None if refusal else rewrite(candidate, edl))


def _rounds(function: AnalysedFunction) -> Iterator[Round | None]:
    innermost = (function.loops_around(site.node)[:1] for site in function.sites)
    for loop in {id(loop): loop for loops in innermost for loop in loops}.values():
        yield round_of(function, loop)
    for block in function.nodes:
        for position, label in enumerate(block.statements if isinstance(block, ir.Block) else ()):
            if isinstance(label, ir.Label) and label.name and isinstance(block, ir.Block):
                yield round_of_goto(function, label, block.statements[position + 1 :])


def _likely_rounds(loop: Round) -> int:
    counter = loop.counter
    if (
        counter
        and isinstance(counter.first, ir.Constant)
        and isinstance(counter.bound, ir.Constant)
    ):
        return counter.bound.value - counter.first.value + counter.is_inclusive
    return 1 if loop.function.waits_in(loop.statement) else common.LOOP_ROUNDS


def only_computes(loop: Round, _: EdlChanges) -> Objections:
    """Beside its call, a round does only computation that ends: no I/O, lock or unknown code."""
    for item in loop.trace.obstacles:
        if not item.site:
            is_order = item.reason is Reason.UNORDERED
            yield Objection(item.at, item.why if is_order else f"in the loop, {item.why}")


def one_call(loop: Round, _: EdlChanges) -> Objections:
    """Each round makes exactly one call."""
    for call in loop.calls:
        if call.path or call is not loop.calls[0]:
            yield Objection(call.at, "a round may make no call, or several")
    condition = loop.statement.condition if isinstance(loop.statement, ir.Loop) else None
    for site in loop.function.sites_in(condition) if condition else ():
        yield Objection(site.node.at.begin, "the call is in the loop's condition")


def no_early_exit(loop: Round, _: EdlChanges) -> Objections:
    """While the calls succeed, only its condition ends the loop."""
    if not loop.goes_on:
        yield Objection(loop.statement.at.begin, "the loop may end early")


def counted(loop: Round, _: EdlChanges) -> Objections:
    """A variable of the function's own goes up by one to a bound, and does not wrap on the way."""
    at, counter = loop.statement.at.begin, loop.counter
    if not counter or loop.varies(counter.bound) or not locate(counter.now.place).is_private:
        yield Objection(
            at, "it is no `for` or `while` that counts up by one; gather the arguments first"
        )
        return
    ctype, bound = counter.now.type, without_widening(counter.bound)
    most = bound.value if isinstance(bound, ir.Constant) else bound.type.values.stop - 1
    may_wrap = not ctype.is_signed or ctype.size < ir.INT.size
    if may_wrap and most >= ctype.values.stop:
        yield Objection(at, "the counter may wrap before it reaches the bound")


def no_other_work(loop: Round, _: EdlChanges) -> Objections:
    """A round leaves nothing behind but the call's outputs, and constants in its own variables."""
    outputs = [w.location for w in loop.trace.writes if w.by_stub or w is loop.result_write]
    for write in loop.lasting_writes:
        is_constant = isinstance(write.value, ir.Constant) and isinstance(write.place, ir.Name)
        is_apart = write.location.is_private and not any(
            overlap(write.location, output) for output in outputs
        )
        is_kept = write is loop.result_write or (is_constant and is_apart)
        if write.path or not is_kept:
            root = write.location.root
            what = f"`{root.name}`" if isinstance(root, ir.Variable) else "a value"
            yield Objection(write.at, f"the loop also works out {what}")


def independent_rounds(loop: Round, _: EdlChanges) -> Objections:
    """Nothing that is worked out ahead changes from round to round, but for the counter."""
    call, writes = loop.calls[0], loop.trace.writes
    for load in loop.read_ahead():
        if any(overlap(locate(load.place), write.location) for write in writes):
            yield Objection(call.at, "an argument or the bound changes from one call to the next")
    fixed = [call.enclave_id, *loop.trace.assumptions]
    if any(value and loop.varies(value) for value in fixed):
        yield Objection(call.at, "the enclave, or a wrapper's test, changes from round to round")
    for name in call.copies:
        given = behind(call.arguments[name])
        if any(not write.by_stub and overlap(given, write.location) for write in writes):
            yield Objection(call.at, "the loop writes to what the call is given")


def results_in_a_row(loop: Round, _: EdlChanges) -> Objections:
    """The results go to one place, or to the counter's element of one array."""
    for column in loop.columns:
        is_regular = column.layout in (Layout.SAME, Layout.ADDRESS)
        if values.results_in(column.value) or not (column.parameter or is_regular):
            yield Objection(loop.calls[0].at, "the results do not go to successive places")


def no_shared_state(loop: Round, _: EdlChanges) -> Objections:
    """The call, by an ocall, a kept pointer or another thread, uses nothing that the loop uses."""
    assert loop.counter
    moved = [
        common.MovedAccess(a.location, a.is_write, loop.is_enclave_id(a), a.at)
        for a in loop.trace.accesses
    ]
    for load in values.loads_in(loop.counter.first):
        moved.append(common.MovedAccess(locate(load.place), False, False, loop.statement.at.begin))
    return common.interference(loop, moved)


def editable_loop(loop: Round, _: EdlChanges) -> Objections:
    """The loop, and its counter's first value, stand in the text."""
    assert loop.counter
    nodes = filter(None, (loop.statement, loop.counter.initialiser))
    if not all(node.at.is_written for node in nodes):
        yield Objection(loop.statement.at.begin, "a macro writes the loop's header")


_OF_MIXED_WORK = (common.plain_wrappers, only_computes, no_other_work)
PRECONDITIONS: tuple[Precondition[Round], ...] = (
    common.plain_wrappers,
    common.plain_functions,
    only_computes,
    one_call,
    no_early_exit,
    counted,
    no_other_work,
    common.known_arguments,
    independent_rounds,
    results_in_a_row,
    common.names_in_scope,
    no_shared_state,
    common.no_crash,
    common.no_thread_locals,
    common.own_source,
    editable_loop,
)
