"""The hints `merge` and `branch`, and `split` for count, allocate, fill."""

from collections.abc import Iterator

from bundlegen.suggest.calls import Calls
from bundlegen.suggest.fixes import Finding
from bundlegen.suggest.loops import repetitions
from bundlegen.suggest.results import Hint
from bundlegen.suggest.rewrite import Merge, Scope
from bundlegen.suggest.sequences import Step, run_from
from bundlegen.suggest.sources import Objection
from bundlegen.suggest.tree import LOOPS, Node

_ALLOCATION = "memory is allocated between the calls; pass a buffer that is large enough instead"


def find_merges(calls: Calls, scope: Scope) -> Iterator[Finding]:
    taken: set[Node] = set()
    for statements in _blocks(scope.routine.body):
        for index, statement in enumerate(statements):
            if not calls.within(statement, scope.routine):
                continue
            steps = _chosen(calls, scope, statements, index, taken)
            if len(steps) < 2:
                continue
            taken.update(step.call.node for step in steps)
            finding = _finding(calls, scope, steps)
            if not scope.source.is_silenced(steps[0].call.node.place, finding.hint.kind):
                yield finding


def _blocks(body: Node) -> Iterator[tuple[Node, ...]]:
    for node in body.walk():
        if node.kind == "block":
            yield node.children
        elif node.kind == "if" or node.kind in LOOPS:
            arms = node.children[1:] if node.kind == "if" else node.children[-1:]
            yield from ((arm,) for arm in arms if arm.kind != "block")


def _chosen(
    calls: Calls, scope: Scope, statements: tuple[Node, ...], index: int, taken: set[Node]
) -> list[Step]:
    """The longest run that can be fixed; else all up to where the next such run starts."""
    steps = run_from(calls, scope.routine, statements[index:], taken)
    if not steps:
        return []
    for count, step in enumerate(steps[1:], 1):
        if scope.source.is_silenced(step.call.node.place, "merge"):
            steps = steps[:count]
            break
    if len(steps) < 2 or _can_fix(scope, steps):
        return steps
    length = 1
    while _can_fix(scope, steps[: length + 1]):
        length += 1
    if length > 1:
        return steps[:length]
    for count, step in enumerate(steps[1:], 1):
        if step.statement is not steps[count - 1].statement and not step.follows_allocation:
            rest = statements[statements.index(step.statement) :]
            later = run_from(calls, scope.routine, rest, taken)
            if len(later) > 1 and _can_fix(scope, later[:2]):
                return steps[:count]
    return steps


def _can_fix(scope: Scope, steps: list[Step]) -> bool:
    try:
        return not steps[-1].follows_allocation and bool(Merge(scope, steps).fix(for_good=False))
    except Objection:
        return False


def _finding(calls: Calls, scope: Scope, steps: list[Step]) -> Finding:
    merge = Merge(scope, steps)
    decides = any(guard.has("result", "output") for step in steps for guard in step.guards)
    kind = "split" if steps[-1].follows_allocation else "branch" if decides else "merge"
    fix, reason = None, _ALLOCATION
    if kind != "split":
        try:
            merge.fix(for_good=False)
            fix = merge.fix(for_good=True)
        except Objection as objection:
            reason = str(objection)
    sites = tuple(calls.site(step.call, scope.routine) for step in steps)
    listed = ", ".join(f"`{site.call}`" for site in sites)
    message = {
        "merge": f"{listed} could cross together",
        "branch": f"{listed} could cross together, with the decision made on the other side",
        "split": f"{listed} could cross together, but for the allocation between them",
    }[kind]
    likely = max(1, round(sum(0.5 if step.guards else 1 for step in steps[1:])))
    hint = Hint(
        kind,
        sites[0].span.to(sites[-1].span),
        scope.routine.name,
        sites,
        message,
        saved=likely * repetitions(scope, steps[0].call.node),
        edl=merge.bundle.text(merge.name(for_good=bool(fix))),
        reason=None if fix else reason,
        leaks=merge.bundle.leaks,
    )
    return Finding(hint, fix)
