"""Calls that only read, and could be made early. PRECONDITIONS says when that is safe.

The caller's code stays in its order. Each call takes the answer that was fetched for it, and
crosses as before if there is none.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

from bundlegen.edl.printer import print_bundle
from bundlegen.model.interface import Function, Side
from bundlegen.suggest import ir
from bundlegen.suggest.ahead.answers import answer_at, filled_by, inputs_of
from bundlegen.suggest.ahead.fetches import Fetch
from bundlegen.suggest.ahead.loops import LoopFetch, Walk, walk_of
from bundlegen.suggest.ahead.pairs import PairFetch, events_from
from bundlegen.suggest.ahead.work import Work
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.concurrency import stubs_run_by
from bundlegen.suggest.analysis.effects import Global, Trait, regions_overlap
from bundlegen.suggest.analysis.events import Assumption, Crossing, Event, Trace
from bundlegen.suggest.analysis.function import AnalysedFunction, is_generated
from bundlegen.suggest.analysis.locations import touches
from bundlegen.suggest.analysis.runs import inputs_of as operands_of
from bundlegen.suggest.analysis.writers import Writers
from bundlegen.suggest.checks import common
from bundlegen.suggest.checks.preconditions import (
    FailedPrecondition,
    Finding,
    Objection,
    Objections,
    Precondition,
    first_refusal,
)
from bundlegen.suggest.results import Hint, Refusal
from bundlegen.suggest.rewrite.ahead_loop import fetch_in_loop
from bundlegen.suggest.rewrite.ahead_pair import fetch_with_first
from bundlegen.suggest.rewrite.fixes import EdlChanges, Rewrite

_MAX_FETCHES = 8  # in one loop, since each has its arrays on the stack


def find(function: AnalysedFunction, edl: EdlChanges, writers: Writers) -> Iterator[Finding]:
    getters = [
        site
        for site in function.sites
        if any(_seems_to_read(function, stub.function) for stub in function.stubs_in(site.node))
    ]
    if not getters:
        return
    innermost = (function.loops_around(site.node)[:1] for site in getters)
    for loop in {id(loop): loop for loops in innermost for loop in loops}.values():
        if not (
            _was_fixed(function, [loop]) or function.source.is_silenced(loop.at.begin, "ahead")
        ):
            yield from _in_loop(function, loop, edl, writers)
    for statements in function.statement_lists():
        for position, statement in enumerate(statements):
            if function.sites_in(statement) and len(function.sites) > 1:
                yield from _in_pair(function, statements[position:], edl, writers)


def _seems_to_read(function: AnalysedFunction, callee: Function) -> bool:
    effects = function.project.memory_of(callee)
    is_about_the_host = effects.has(Trait.UNKNOWN, Trait.IO, Trait.ERRNO)
    return not (effects.writes or effects.crossings or is_about_the_host)


def _was_fixed(function: AnalysedFunction, statements: Sequence[ir.Statement]) -> bool:
    calls = [n for each in statements for n in each.walk() if isinstance(n, ir.Call)]
    if any(is_generated(stub.function) for call in calls for stub in function.stubs_behind(call)):
        return True
    return any(function.crosses(call) and function.is_fallback(call) for call in calls)


def _in_loop(
    function: AnalysedFunction, loop: ir.Loop | ir.RangeLoop, edl: EdlChanges, writers: Writers
) -> Iterator[Finding]:
    walk = walk_of(function, loop)
    if not walk:
        return
    fetched, refused = _fetches_in(function, walk, edl, writers)
    # Stops come second, since a round that stops fetches nothing for the later ones.
    if refused and (stopping := walk_of(function, loop, may_stop=True)) and stopping.has_stops:
        fetched = max(fetched, _fetches_in(function, stopping, edl, writers)[0], key=len)
    shown = [(fetch, verdict.refusal) for fetch, verdict in refused if not verdict.drops_hint]
    fetches = fetched or [fetch for fetch, _ in shown[:1]]
    if not fetches:
        return
    callees = list({fetch.call.function.name: fetch.call.function for fetch in fetches}.values())
    yield _finding(
        fetches,
        f"the loop's calls of {common.listed(f.name for f in callees)} could be fetched ahead",
        (common.LOOP_ROUNDS - 2) * len(fetches),
        "\n".join(edl.marked_declaration(f) for f in callees if not edl.why_unmarkable(f)),
        fetch_in_loop(fetches, edl) if fetched else shown[0][1],
    )


def _fetches_in(
    function: AnalysedFunction, walk: Walk, edl: EdlChanges, writers: Writers
) -> tuple[list[LoopFetch], list[tuple[LoopFetch, FailedPrecondition]]]:
    """Those that can be made, and those that cannot."""
    in_body = function.sites_in(walk.loop.body)
    fetched: dict[int, LoopFetch] = {}
    refused = []
    for call in Trace(walk.events).calls:
        site = call.site
        answer = answer_at(function, site) if site and site in in_body else None
        if not answer or not _seems_to_read(function, call.function):
            continue
        if walk.has_stops and _avoids(call, walk.at_end):
            continue  # no batch would have a second call
        own = Trace([e for e in walk.events if e.site is site or isinstance(e, Assumption)])
        position, beside = walk.events.index(call), _unordered_around(function, answer.site.node)
        between = [
            event
            for n, event in enumerate(walk.events)
            if not _avoids(event, walk.at_end)
            or ((n < position or event.at in beside) and not _avoids(event, call.path))
        ]
        fetch = LoopFetch(function, walk.loop, own, [answer], between, writers, walk, dict(fetched))
        if verdict := first_refusal(PRECONDITIONS, fetch, function, edl):
            refused.append((fetch, verdict))
        elif len(fetched) < _MAX_FETCHES:
            fetched[call.calls_before] = fetch
    return list(fetched.values()), refused


def _unordered_around(function: AnalysedFunction, site: ir.Node) -> range:
    """The offsets of the operands that the compiler may evaluate before the site."""
    found = range(0)
    for node in list(function.ancestors(site))[1:]:
        is_logical = isinstance(node, ir.Binary) and node.operator in ("&&", "||")
        is_ordered = is_logical or isinstance(node, ir.Choice | ir.Comma | ir.Statement)
        if not is_ordered and len(list(node.children)) > 1:
            found = range(node.at.begin, node.at.end)
    return found


def _avoids(event: Event, *paths: values.Path) -> bool:
    return all(values.exclude(event.path, path) for path in paths)


def _in_pair(
    function: AnalysedFunction,
    statements: tuple[ir.Statement, ...],
    edl: EdlChanges,
    writers: Writers,
) -> Iterator[Finding]:
    events = events_from(function, statements)
    calls = Trace(events).calls
    if len(calls) != 2 or not _seems_to_read(function, calls[1].function):
        return
    first, second = calls
    if first.function.memoize or second.function.memoize:
        return  # a hit does not cross, and a bundle always does
    answers = [a for call in calls if call.site and (a := answer_at(function, call.site))]
    if len(answers) < 2 or function.source.is_silenced(first.at, "ahead"):
        return
    own = Trace([event for event in events if event.site in (first.site, second.site)])
    between = events[events.index(first) + 1 : events.index(second)]
    between = [event for event in between if not _avoids(event, second.path)]
    fetch = PairFetch(function, statements[0], own, answers, between, writers)
    spanned = [each for each in statements if each.at.begin < fetch.end]
    if not (second.path or fetch.size_parameter) or _was_fixed(function, spanned):
        return
    verdict = first_refusal(PRECONDITIONS, fetch, function, edl)
    if verdict and verdict.drops_hint:
        return
    outcome = verdict.refusal if verdict else fetch_with_first(fetch, edl)
    bundle = outcome.bundle if isinstance(outcome, Rewrite) else None
    message = f"`{second.function.name}` could be fetched together with `{first.function.name}`"
    yield _finding([fetch], message, 1, print_bundle(bundle) if bundle else "", outcome)


def _finding(
    fetches: Sequence[Fetch], message: str, saved: int, draft: str, outcome: Rewrite | Refusal
) -> Finding:
    first = fetches[0]
    fix = outcome if isinstance(outcome, Rewrite) else None
    hint = Hint(
        "ahead",
        first.function.source.span(first.statement.at.begin, first.end),
        first.function.definition.name,
        tuple(site for fetch in fetches for site in common.sites_of(fetch)),
        message,
        saved * common.times_run(first),
        draft,
        refusal=outcome if isinstance(outcome, Refusal) else None,
        bundle=fix.bundle if fix else None,
    )
    return Finding(hint, fix, loops=int(isinstance(first, LoopFetch)))


def only_reads(fetch: Fetch, _: EdlChanges) -> Objections:
    """Making the call early changes nothing, and its answer depends on nothing but memory."""
    function = fetch.call.function
    effects = fetch.function.project.effects_of(function)
    if why := effects.why_other_than(Trait.LOOPS, Trait.LARGE_FRAME):
        yield Objection(fetch.call.at, f"in `{function.name}`, {why}")


def plain_first_call(fetch: Fetch, edl: EdlChanges) -> Objections:
    """A call that another is fetched with can run in a bundle, and be made again if that fails."""
    if not isinstance(fetch, PairFetch):
        return
    yield from common.no_thread_locals(fetch, edl)
    first = fetch.first.function
    effects = fetch.function.project.effects_of(first)
    if fetch.call.buffers and (
        effects.writes or effects.crossings or effects.why_other_than(Trait.LOOPS)
    ):
        message = f"`{first.name}` has effects, and the bundle may fail after it for want of heap"
        yield Objection(fetch.first.at, message)


def answer_can_stand_in(fetch: Fetch, _: EdlChanges) -> Objections:
    """All that a site does with its call's outputs can be written out where it stands."""
    for answer in fetch.answers:
        for fault in answer.faults():
            yield Objection(answer.call.at, f"no answer can stand for the call: {fault}")
    for answer, call in zip(fetch.answers, fetch.calls, strict=True):
        if _form(answer.call) != _form(call):
            yield Objection(call.at, "where an output goes depends on the code before the call")
    for buffer in filled_by(fetch.call) if fetch.is_of_ocalls else ():
        parts = values.unknowns_in(buffer.pointer)
        is_new = bool(parts) and all(each.is_allocated for each in parts)
        if not (is_new or isinstance(buffer.location.root, ir.Variable)):
            message = f"`{buffer.parameter.name}` may be the host's memory, which an ocall refuses"
            yield Objection(fetch.call.at, message)


def _form(call: Crossing) -> object:
    return bool(call.result_pointer), {name: type(copy) for name, copy in call.copies.items()}


def foreseen_arguments(fetch: Fetch, _: EdlChanges) -> Objections:
    """The arguments can be worked out early, and the outputs fit into a variable."""
    for why in fetch.unsupported():
        yield Objection(fetch.call.at, why)


def not_recursive(fetch: Fetch, _: EdlChanges) -> Objections:
    """The answers take room on the stack only once."""
    definition, program = fetch.function.definition, fetch.function.side.program
    callees = (program.possible_definitions(each, definition.unit) for each in definition.callees)
    if definition in program.reachable(each for found in callees for each in found):
        yield Objection(
            fetch.call.at, "each level of the recursion would keep answers on the stack"
        )


def no_writer_between(fetch: Fetch, _: EdlChanges) -> Objections:
    """Between the fetch and the call, the caller runs nothing that may change the answer."""
    project, getter = fetch.function.project, fetch.call.function
    # A stop may run a writer. No answer is left by then only if the forecast is exact.
    if isinstance(fetch, LoopFetch) and fetch.walk.has_stops and fetch.why_guessed:
        yield Objection(fetch.call.at, f"an answer may outlast a stop: {fetch.why_guessed}", True)
    for at, name in _crossings_between(fetch):
        for function in project.plain_functions(name):
            if _may_write(fetch, function) or fetch.function.crossings.reach(name).crash:
                yield Objection(at, f"`{name}` may change what `{getter.name}` answers", True)


def _crossings_between(fetch: Fetch) -> Iterator[tuple[int, str]]:
    for event in fetch.between:
        if isinstance(event, Crossing):
            yield event.at, event.function.name
        elif isinstance(event, Work):
            yield from ((event.at, name) for name in sorted(event.effects.crossings))
    if not fetch.why_open:
        return
    # Constructors, callbacks and the like run where the text shows no call of them.
    function, program = fetch.function, fetch.function.side.program
    blocks = function.definition.facts.blocks
    calls = Counter(call.symbol for block in blocks for call in block.calls if call.symbol)
    begin = fetch.statement.at.begin
    elsewhere = (n for n in function.nodes if not begin <= n.at.begin < fetch.end)
    calls -= Counter(node.symbol for node in elsewhere if isinstance(node, ir.Call))
    calls -= Counter(call.outer_call.symbol for call in fetch.calls)
    unit = function.definition.unit
    hidden = [d for s in calls for d in program.possible_definitions(s, unit)]
    stubs = [
        *stubs_run_by(program, hidden, function.definition),
        *filter(None, (program.stub(s, unit) for s in calls)),
    ]
    yield from ((fetch.work[0].at, name) for name in sorted({s.function.name for s in stubs}))


def _may_write(fetch: Fetch, function: Function) -> bool:
    project, getter = fetch.function.project, fetch.call.function
    effects = project.effects_of(function)
    if effects.has(Trait.UNKNOWN):
        return True
    if getter.side is Side.TRUSTED:
        return function in fetch.writers.of(getter.name)
    reads = project.effects_of(getter).reads
    is_writer = any(regions_overlap(w, r) for w in effects.writes for r in reads)
    return is_writer or bool(effects.crossings) or effects.has(Trait.SYNCHRONISES)


def no_writer_elsewhere(fetch: Fetch, _: EdlChanges) -> Objections:
    """No other thread, callback or unseen function can run a writer meanwhile."""
    project, name, at = fetch.function.project, fetch.call.function.name, fetch.call.at
    if fetch.is_of_ocalls:
        if fetch.why_open:
            yield Objection(at, f"the host's answer may change, since {fetch.why_open}")
        return
    host, anytime = project.sides[Side.UNTRUSTED].program, fetch.writers.called_at_any_time
    writers = [each.name for each in project.interface.ecalls if _may_write(fetch, each)]
    for writer in (each for each in writers if each in anytime):
        yield Objection(at, f"`{writer}` may be called by another thread, a callback or an ocall")
    is_seen = project.is_whole and host.definition_of("main") is not None
    is_seen = is_seen and not fetch.writers.concurrency.unseen
    is_alone = is_seen and name not in anytime and host.symbols.isdisjoint(("fork", "vfork"))
    if writers and fetch.why_open and not is_alone:
        yield Objection(at, f"`{writers[0]}` may run meanwhile, since {fetch.why_open}")


def no_shared_state(fetch: Fetch, _: EdlChanges) -> Objections:
    """The call reads none of the caller's memory that may be written meanwhile."""
    name = fetch.call.function.name
    regions = fetch.function.crossings.reach(name).direct_reads
    if regions and fetch.why_open:
        yield Objection(fetch.call.at, f"`{name}` may read the host's memory, and {fetch.why_open}")
    for write in fetch.writes:
        is_hidden = fetch.is_of_ocalls and isinstance(write.location.root, ir.Variable | Global)
        if not is_hidden and any(touches(write.location, region) for region in regions):
            yield Objection(write.at, f"`{name}` may hold a pointer to what is written here")


def safe_to_look_ahead(fetch: Fetch, _: EdlChanges) -> Objections:
    """Working the arguments out early reads only memory that is sure to be there."""
    for why in fetch.unsafe_reads():
        yield Objection(fetch.call.at, f"looking ahead may read what the program would not: {why}")


def harmless_in_vain(fetch: Fetch, _: EdlChanges) -> Objections:
    """A call that the program might never have made returns, whatever its arguments."""
    if fetch.why_guessed and fetch.why_partial:
        message = f"`{fetch.call.function.name}` is not safe for any arguments: {fetch.why_partial}"
        yield Objection(fetch.call.at, f"{fetch.why_guessed}, and {message}")


def nothing_leaks(fetch: Fetch, _: EdlChanges) -> Objections:
    """Early ocalls show the host only what it would have seen anyway."""
    if not fetch.is_of_ocalls:
        return
    if fetch.why_guessed:
        yield Objection(fetch.call.at, f"the host might see more calls: {fetch.why_guessed}")
    if isinstance(fetch, LoopFetch) and fetch.walk.has_stops:
        yield Objection(fetch.call.at, "the length of a batch would show which rounds stop")
    if isinstance(fetch, PairFetch):
        shown = set(inputs_of(fetch.first).values())
        decided = [each for each in fetch.guards if values.results_in(each)]
        inputs = inputs_of(fetch.call).values()
        sent = [*decided, *(each for each in inputs if decided or values.results_in(each))]
        operands = (part for value in sent for part in operands_of(value))
        if any(not isinstance(each, ir.Constant) and each not in shown for each in operands):
            yield Objection(fetch.call.at, "the host would see data of a call that is not made")


PRECONDITIONS: tuple[Precondition[Fetch], ...] = (
    common.plain_wrappers,
    common.plain_functions,
    only_reads,
    no_writer_between,
    plain_first_call,
    answer_can_stand_in,
    foreseen_arguments,
    common.names_in_scope,
    not_recursive,
    no_writer_elsewhere,
    no_shared_state,
    safe_to_look_ahead,
    harmless_in_vain,
    nothing_leaks,
    common.own_source,
)
