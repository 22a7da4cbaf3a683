"""The hints `batch` and `split` for calls in loops."""

from collections import defaultdict
from collections.abc import Iterator

from bundlegen.model.interface import Function, Side
from bundlegen.plan.frames import declaration
from bundlegen.suggest.batches import Batch
from bundlegen.suggest.bundles import attributes
from bundlegen.suggest.calls import Calls
from bundlegen.suggest.execution import Call, constant
from bundlegen.suggest.fixes import Finding
from bundlegen.suggest.iteration import Iteration, counting
from bundlegen.suggest.results import Hint
from bundlegen.suggest.rewrite import Scope
from bundlegen.suggest.sources import Objection
from bundlegen.suggest.tree import CALLS, LOOPS, Node

_USUAL_TRIPS = 100  # for a loop whose count the source does not give
_MOST_REPETITIONS = 10**9


def loops_around(scope: Scope, node: Node) -> Iterator[Node]:
    """Innermost first."""
    while parent := scope.parents.get(node):
        is_start = parent.kind in ("for", "each") and node is parent.children[0]
        if parent.kind in LOOPS and not is_start:
            yield parent
        node = parent


def _trips(loop: Node) -> int:
    if not (range_ := counting(loop)):
        return _USUAL_TRIPS
    start, end = constant(range_.start) if range_.start else 0, constant(range_.end)
    return _USUAL_TRIPS if start is None or end is None else max(0, end - start)


def repetitions(scope: Scope, node: Node) -> int:
    count = 1
    for loop in loops_around(scope, node):
        count = min(count * _trips(loop), _MOST_REPETITIONS)
    return count


def marked(function: Function, mark: str) -> str:
    """Its declaration, with a mark."""
    parameters = ", ".join(attributes(p) + declaration(p) for p in function.parameters) or "void"
    public = "public " * (function.side is Side.TRUSTED)
    return f"[{mark}] {public}{function.result.declare(function.name)}({parameters});"


def find_loops(calls: Calls, scope: Scope) -> Iterator[Finding]:
    by_loop: dict[Node | None, list[Call]] = defaultdict(list)
    for call in calls.within(scope.routine.body, scope.routine):
        if call.node.kind == "repeated call":
            by_loop[next(loops_around(scope, call.node), None)].append(call)
    for loop, inside in by_loop.items():
        if loop and (_trips(loop) < 2 or _follows_batch(scope, loop)):
            continue
        iteration = Iteration(calls, scope, loop) if loop else None
        if iteration and iteration.only_retries:
            continue
        finding = _finding(calls, scope, loop, iteration, inside)
        places = [node.place for node in (loop, *(call.node for call in inside)) if node]
        if not any(scope.source.is_silenced(place, finding.hint.kind) for place in places):
            yield finding


def _follows_batch(scope: Scope, loop: Node) -> bool:
    """Whether it only makes the calls that a batch left undone."""
    siblings = scope.parents[loop].children
    index = siblings.index(loop)
    resumes = siblings[index - 1] if loop.kind == "while" else loop.children[0]
    done = {key for key in resumes.variables if "_done" in key}
    return any(
        node.kind in CALLS and "_batch" in node.value and statement.variables & done
        for statement in (siblings[:index] if done else ())
        for node in statement.walk()
    )


def _finding(
    calls: Calls, scope: Scope, loop: Node | None, iteration: Iteration | None, inside: list[Call]
) -> Finding:
    functions = list({call.function.name: call.function for call in inside}.values())
    fix, kind, reason = None, "batch", "the loop is made with `goto`"
    if loop and iteration:
        if iteration.other_work:
            kind, reason = "split", iteration.other_work
        else:
            try:
                fix = Batch(scope, loop, iteration).fix()
            except Objection as objection:
                reason = str(objection)
    marks = dict(fix.marks) if fix else {}
    sites = tuple(calls.site(call, scope.routine) for call in inside)
    listed = ", ".join(f"`{function.name}`" for function in functions)
    advice = "in one batch" if kind == "batch" else "in a batch, apart from the loop's other work"
    each = repetitions(scope, inside[0].node) if loop else _USUAL_TRIPS
    hint = Hint(
        kind,
        scope.source.span_of(loop)
        if loop and loop.begin >= 0
        else sites[0].span.to(sites[-1].span),
        scope.routine.name,
        sites,
        f"the loop's calls of {listed} could cross {advice}",
        saved=each * len(inside) - each // (_trips(loop) if loop else each),
        edl="\n".join(marked(f, marks.get(f.name, "bundle")) for f in functions if not f.body),
        reason=None if fix else reason,
    )
    return Finding(hint, fix)
