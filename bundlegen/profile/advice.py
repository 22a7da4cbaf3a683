"""What to mark, batch, merge, defer and cache, and what is not worth a mark."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from bundlegen.diagnostics.wording import counted
from bundlegen.edl.eligibility import Facts, why_direct, why_not_deferred, why_unmarkable
from bundlegen.edl.signs import sign_of_effect
from bundlegen.model.import_marks import why_no_spin
from bundlegen.model.interface import Memoize
from bundlegen.model.sdk_files import EVENT_OCALLS
from bundlegen.profile import proposals
from bundlegen.profile.measure import Measured, Measurements
from bundlegen.profile.problems import Succession, successions
from bundlegen.profile.savings import Advice, Step, rank
from bundlegen.profile.schema import ECALL, Route
from bundlegen.profile.settings import ReportSettings
from bundlegen.profile.thread_state import traced_facts
from bundlegen.profile.transition import TransitionCost
from bundlegen.profile.wording import duration, listed

_LONGEST = 10  # transitions' worth of work; the runtime wants a tenth more pace for a worker
_FEWEST = 100  # calls in bursts, to repay the start of a worker
_LONGEST_BUNDLE = 8


@dataclass(frozen=True, slots=True)
class MarkVerdict:
    """Whether a function gains from a mark."""

    kind: str  # gains, too-long, too-rare or unmarkable
    reason: str
    saved_ns: int = 0


@dataclass(frozen=True, slots=True)
class Caution:
    kind: str  # too-long or too-rare
    call: str
    marked: bool
    message: str


def judge(function: Measured, measurements: Measurements) -> MarkVerdict:
    cost = measurements.cost
    if obstacle := _obstacle(function, measurements) or _binding(function, measurements):
        return MarkVerdict("unmarkable", obstacle)
    if function.work_ns > _LONGEST * cost.deciding_ns:
        return MarkVerdict(
            "too-long",
            f"too long: it typically works for {duration(function.work_ns)}, against "
            f"{duration(cost.ns)} for a transition",
        )
    if function.in_bursts < _FEWEST:
        return MarkVerdict(
            "too-rare",
            f"too rare: {counted(function.count, 'call')}, of which {function.in_bursts:,} come "
            "fast enough to keep a worker awake",
        )
    return MarkVerdict(
        "gains",
        f"{counted(function.count, 'call')} that typically work for {duration(function.work_ns)}",
        round(function.in_bursts * max(function.crossing_ns - cost.hand_over_ns, 0)),
    )


def _obstacle(function: Measured, measurements: Measurements) -> str | None:
    """What keeps a function from being marked, batched or merged."""
    callee = function.callee
    if function.sleeps or function.wakes:
        return "it belongs to the SDK, and may block"
    if not callee.is_single:
        return "it is a batch, a graph, a submission to a stream or a queue of lazy ecalls"
    if _is_deferred(function):
        return "it is deferred, and takes no transition"
    taken = _taken(measurements, callee.interface)
    if not function.is_marked and (reason := why_unmarkable(callee.model, taken=taken)):
        return reason
    if callee.side == ECALL and _nested_calls(function) * 2 > function.count:
        return "it is mostly called inside ocalls, where it takes its ordinary bridge"
    return None


def _is_deferred(function: Measured) -> bool:
    return function.callee.model.deferred or Route.DEFERRED in function.routes


def _taken(measurements: Measurements, interface: str) -> frozenset[str]:
    found = (item.taken for item in measurements.interfaces if item.name == interface)
    return next(found, frozenset())


def _nested_calls(function: Measured) -> int:
    """An ecall inside an ocall of another enclave is no exception: it stays on its thread."""
    parents = function.tally.parents.items()
    return sum(sum(bands) for parent, (bands, _) in parents if parent.callee.side != ECALL)


def _binding(function: Measured, measurements: Measurements) -> str | None:
    """What keeps a function on its caller's thread, marked or not."""
    declared = function.callee.declaration
    if function.callee.side != ECALL and _lets_ecalls_in(function, measurements):
        return "it lets ecalls in, so it stays on the caller's thread"
    if (declared and declared.direct) or function.routes.keys() == {Route.DIRECT}:
        return "it is direct, so it stays on the caller's thread"
    return None


def _lets_ecalls_in(ocall: Measured, measurements: Measurements) -> bool:
    has_children = any(ocall.tally in other.parents for other in measurements.functions)
    return has_children or bool(ocall.callee.model.allow)


def advise(
    measurements: Measurements, settings: ReportSettings
) -> tuple[list[Advice], list[Caution]]:
    steps, cautions, cost = [], [], measurements.cost
    facts = {name: traced_facts(measurements, name) for name in measurements.enclave_files}
    for function in measurements.functions.values():
        verdict = judge(function, measurements)
        if verdict.kind == "gains" and not function.is_marked:
            steps.append(_mark(function, verdict, facts[function.callee.interface], cost))
        elif verdict.kind in ("too-long", "too-rare"):
            cautions.append(
                Caution(verdict.kind, function.name, function.is_marked, verdict.reason)
            )
        if _may_stay_inside(function, measurements):
            steps += _defer(function, measurements)
            steps += _memoize(function, facts[function.callee.interface])
    for interface in measurements.enclave_files:
        steps += _spin(interface, measurements)
    pairs = [
        pair
        for pair in successions(measurements, settings)
        if not (_obstacle(pair.first, measurements) or _obstacle(pair.second, measurements))
        and not pair.request_and_reply
        and pair.first.callee.interface == pair.second.callee.interface
    ]
    steps += [
        _batch(pair, facts[pair.first.callee.interface])
        for pair in pairs
        if pair.first is pair.second
    ]
    taken = {name for interface in measurements.interfaces for name in interface.taken}
    steps += [
        _merge(chain, times, taken, facts[chain[0].callee.interface], cost)
        for chain, times in _chains(pairs)
    ]
    return rank(steps), sorted(cautions, key=lambda caution: not caution.marked)


def _marks(functions: list[Measured], facts: Facts) -> list[str]:
    drafts = (proposals.marked(f.callee, facts) for f in functions if not f.is_marked)
    return list(filter(None, drafts))


def _mark(function: Measured, verdict: MarkVerdict, facts: Facts, cost: TransitionCost) -> Step:
    message = f"{verdict.reason} can go to a worker, with no change to the C source."
    if tie := why_direct(function.callee.model, facts):
        message = (
            f"{verdict.reason} could go to a worker, but {tie}. So this mark has `direct`, and "
            "saves nothing until you have ruled that out and removed the word."
        )
    edl = "".join(_marks([function], facts))
    if not edl:
        message += f" Write `[{'bundle(direct)' if tie else 'bundle'}]` before its declaration."
    elif function.callee.imported_from:
        message += " It is imported, so add this line after the imports of the enclave's own file."
    spared = {function: function.in_bursts}
    return Step("mark", f"Mark `{function.name}`", message, edl, spared, cost.hand_over_ns)


def _may_stay_inside(function: Measured, measurements: Measurements) -> bool:
    """Whether it is an ocall that a queue or a cache might spare its transition."""
    callee = function.callee
    return (
        callee.side != ECALL
        and callee.kind == "call"
        and callee.declaration is not None
        and not callee.function.startswith("u_sgxprotectedfs_")  # each has an effect on a file
        and not _obstacle(function, measurements)
        and not _lets_ecalls_in(function, measurements)
    )


def _defer(function: Measured, measurements: Measurements) -> Iterator[Step]:
    callee = function.callee
    if (
        function.transitions < _FEWEST
        or function.work_ns > _LONGEST * measurements.cost.deciding_ns
        or why_not_deferred(callee.model, _taken(measurements, callee.interface))
    ):
        return
    message = (
        f"{function.transitions:,} short calls give nothing back, so they can wait in a queue, "
        "with no worker. Each then runs before its thread's next ocall, or before its ecall "
        "returns. Only you can know that nothing needs its effect sooner, such as another thread "
        "or a person who watches a long ecall."
    )
    if pointers := [item.name for item in callee.model.parameters if item.is_user_check]:
        message += f" What {listed(pointers)} points to is not copied, and must last until then."
    edl = proposals.deferred(callee)
    yield Step("defer", f"Defer `{function.name}`", message, edl, {function: function.count})


def _memoize(function: Measured, facts: Facts) -> Iterator[Step]:
    """One changed answer shows that a cache would be wrong, unless something invalidates it."""
    callee, repeats = function.callee, function.evidence.repeats
    if (
        not (callee.declarations and callee.function in callee.declarations.memoizable)
        or sign_of_effect(callee.model)
        or repeats.same_results < max(_FEWEST, function.count / 2, repeats.same_arguments)
        or repeats.compared - repeats.same_arguments > Memoize().capacity
    ):
        return
    message = (
        f"{repeats.same_results:,} of {function.count:,} calls repeat the arguments of an earlier "
        "one, and each got the same results. The enclave can keep them, with no worker. Only you "
        "can know that this holds in every run, and that the call has no effect that is needed: "
        "a hit skips it."
    )
    edl = proposals.memoized(callee, facts)
    yield Step(
        "memoize", f"Cache `{function.name}`", message, edl, {function: repeats.same_results}
    )


def _spin(interface: str, measurements: Measurements) -> Iterator[Step]:
    """A spin that outlasts the wait saves both the sleep and its wake."""
    ocalls = [
        f
        for f in measurements.functions.values()
        if f.callee.interface == interface and f.callee.function in EVENT_OCALLS
    ]
    limit = _LONGEST * measurements.cost.deciding_ns
    sleepers = [f for f in ocalls if "wait" in f.callee.function]
    spared = {f: sum(ns <= limit for _, times in f.tally.times for ns in times) for f in sleepers}
    short = sum(spared.values())
    if short < _FEWEST:
        return
    callee = sleepers[0].callee
    if callee.model.spins or not callee.imported_from:
        return
    if callee.declarations and why_no_spin({f.name: f for f in callee.declarations.functions}):
        return
    message = (
        f"The SDK's locks left the enclave {sum(f.count for f in ocalls):,} times, and {short:,} "
        f"of their sleeps were over within {duration(limit)}. With `[spin]` before their import, "
        "a thread first waits inside. That gains only where a lock's holder has a CPU of its own."
    )
    wakes = short
    for waker in (f for f in ocalls if f not in sleepers):
        spared[waker] = min(wakes, waker.count)
        wakes -= spared[waker]
    edl = proposals.spinning(callee.imported_from)
    yield Step("spin", "Let the SDK's locks spin", message, edl, spared)


def _batch(pair: Succession, facts: Facts) -> Step:
    function = pair.second
    message = (
        f"{pair.close:,} calls closely follow another. Where a call does not need the result of "
        f"the one before, replace the loop by `{function.callee.function}_batch`, which its mark "
        "generates."
    )
    edl = "".join(_marks([function], facts))
    return Step("batch", f"Batch `{function.name}`", message, edl, {function: pair.close})


def _chains(pairs: list[Succession]) -> Iterator[tuple[list[Measured], int]]:
    """Joins pairs, the most frequent first, so that a loop over a, b and c gives one bundle."""
    chain_of: dict[Measured, list[Measured]] = {}
    close = {(pair.first, pair.second): pair.close for pair in pairs}

    def times(chain: list[Measured]) -> int:
        return min((close[link] for link in pairwise(chain)), default=0)

    def calls(chain: list[Measured]) -> int:
        return times(chain) * len(chain)

    for pair in pairs:
        head = chain_of.setdefault(pair.first, [pair.first])
        tail = chain_of.setdefault(pair.second, [pair.second])
        meets = head is not tail and head[-1] is pair.first and tail[0] is pair.second
        fits = meets and len(head) + len(tail) <= _LONGEST_BUNDLE
        # A rare link must not spoil a frequent chain.
        if fits and calls(head + tail) >= max(calls(head), calls(tail)):
            head += tail
            chain_of |= dict.fromkeys(tail, head)
    for function, chain in chain_of.items():
        if len(chain) > 1 and function is chain[0]:
            yield chain, times(chain)


def _merge(
    chain: list[Measured], times: int, taken: set[str], facts: Facts, cost: TransitionCost
) -> Step:
    names = [function.name for function in chain]
    name, bundle = proposals.bundle([function.callee for function in chain], taken)
    taken.add(name)
    message = (
        f"They run in this order about {times:,} times. Call a bundle `{name}` in their place, "
        "and move what the caller does between them into its body."
    )
    if not bundle and all(function.callee.declaration for function in chain):
        message += " It has no draft, since a bundle may be unable to hand back one of the results."
    edl = "\n\n".join(filter(None, ["\n".join(_marks(chain, facts)), bundle]))
    # The bundle is itself a marked call, so it pays a hand-over and no transition.
    spared = dict.fromkeys(chain, times)
    return Step("merge", f"Merge {listed(names)}", message, edl, spared, cost.hand_over_ns)
