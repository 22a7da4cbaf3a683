"""Getters that are asked the same again. PRECONDITIONS, at the end, says when a cache is safe."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

from bundlegen.diagnostics import has_errors
from bundlegen.edl.printer import print_declaration
from bundlegen.model.caches import check_memoize
from bundlegen.model.interface import Function, Memoize, Side
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.effects import Escaped, HostArgument, Trait
from bundlegen.suggest.analysis.events import Site
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.group import Group
from bundlegen.suggest.analysis.hits import asked_by_two_helpers, capacity_for, traced_hits
from bundlegen.suggest.analysis.state import TooLong
from bundlegen.suggest.analysis.writers import Writers
from bundlegen.suggest.checks import common
from bundlegen.suggest.checks.preconditions import (
    Finding,
    Objection,
    Objections,
    Precondition,
    first_refusal,
)
from bundlegen.suggest.results import Hint
from bundlegen.suggest.rewrite.fixes import EdlChanges, Rewrite

_MAX_QUESTIONS = 64  # of one getter in one function, since each pair is compared


@dataclass(frozen=True, eq=False)
class Question:
    """One site that calls a getter, with its key in terms of the variables at that place."""

    site: Site
    group: Group
    key: tuple[ir.Expression, ...]


@dataclass(frozen=True, eq=False)
class Getter:
    function: Function
    asker: AnalysedFunction
    at: int  # of a call in the asker
    writers: Writers

    @property
    def capacity(self) -> int:
        return capacity_for(self.function, self.asker.project.evidence)


def find(function: AnalysedFunction, edl: EdlChanges, writers: Writers) -> Iterator[Finding]:
    """Only where hits are to be expected: the same key again, with no writer called between."""
    asked: dict[str, list[Question]] = {}
    for question in _questions(function, writers):
        asked.setdefault(question.group.calls[0].function.name, []).append(question)
    for name, questions in asked.items():
        names = {writer.name for writer in writers.of(name)}
        hits = dict(_hits(function, questions[:_MAX_QUESTIONS], names))
        if hits and not any(
            function.source.is_silenced(q.site.node.at.begin, "memoize") for q in hits
        ):
            yield _finding(
                function.project.functions[name], list(hits), writers, sum(hits.values()), edl
            )


def find_across(
    functions: list[AnalysedFunction], found: list[Finding], edl: EdlChanges, writers: Writers
) -> Iterator[Finding]:
    """The getters that no one function asks again, but that the host as a whole does."""
    done = {each.hint.calls[0] for each in found if each.hint.kind == "memoize"}
    for function in functions:
        project, host = function.project, function.side.program
        called = [stub.function for stub in host.stubs_called_by([function.definition])]
        for getter in (each for each in called if each.name not in done):
            if not writers.is_getter(getter):
                continue
            done.add(getter.name)
            if project.evidence is None:
                names = {writer.name for writer in writers.of(getter.name)}
                is_asked = any(asked_by_two_helpers(each, getter.name, names) for each in functions)
                hits = common.LOOP_ROUNDS * is_asked
            else:
                hits = traced_hits(getter, writers.of(getter.name), project.evidence, host)
            asked = _questions(function, writers) if hits else ()
            questions = [q for q in asked if q.group.calls[0].function.name == getter.name][:1]
            if questions and not function.source.is_silenced(
                questions[0].site.node.at.begin, "memoize"
            ):
                finding = _finding(getter, questions, writers, hits, edl)
                if project.evidence is not None:
                    finding = replace(finding, hint=replace(finding.hint, saved=1, measured=hits))
                yield finding


def _questions(function: AnalysedFunction, writers: Writers) -> Iterator[Question]:
    for site in function.sites:
        execution = function.execution()
        try:
            if isinstance(site.node, ir.Statement):
                execution.run(site.node)
            elif isinstance(site.node, ir.Expression):
                execution.evaluate(site.node)
        except TooLong:
            continue
        group = Group(function, function.tree.body, execution.state.trace)
        if len(group.calls) == 1 and writers.is_getter((call := group.calls[0]).function):
            key = [call.arguments[item.name] for item in call.function.parameters if item.is_input]
            yield Question(site, group, tuple(filter(None, [call.enclave_id, *key])))


def _hits(
    function: AnalysedFunction, questions: list[Question], writers: set[str]
) -> Iterator[tuple[Question, int]]:
    """Each question that takes part in a repeat, with how many crossings it likely saves."""
    position = {id(node): number for number, node in enumerate(function.nodes)}
    saved: dict[Question, int] = {}
    for one, other in combinations(questions, 2):
        between = function.nodes[position[id(one.site.node)] : position[id(other.site.node)]]
        is_same = one.key == other.key and not _are_alternatives(function, one.site, other.site)
        if is_same and _stays(function, other, between, writers):
            saved.setdefault(one, 0)
            saved[other] = 1
    for question in questions:
        loops = function.loops_around(question.site.node)
        if loops and _stays(function, question, list(loops[0].walk()), writers):
            saved[question] = common.LOOP_ROUNDS - 1
    return ((question, saved[question]) for question in questions if question in saved)


def _are_alternatives(function: AnalysedFunction, one: Site, other: Site) -> bool:
    above = {id(node) for node in function.ancestors(one.node)}
    shared = next(node for node in function.ancestors(other.node) if id(node) in above)
    return isinstance(shared, ir.If | ir.Choice) and id(shared.condition) not in above


def _stays(
    function: AnalysedFunction, question: Question, nodes: list[ir.Node], writers: set[str]
) -> bool:
    """A guess that these nodes keep the key and the answer. A wrong one costs only a miss."""
    keys = question.key[1:]
    if not all(map(values.is_known_at_start, keys)):
        return False
    used = {variable for value in keys for variable in values.variables_in(value)}
    program, project = function.side.program, function.project
    own = {id(node) for node in question.site.node.walk()}
    written = (
        v for w in question.group.trace.writes if w.place for v in values.variables_in(w.place)[:1]
    )
    if not used.isdisjoint(written):
        return False
    for node in nodes:
        if isinstance(node, ir.Declare) and node.variable in used:
            return False
        if isinstance(node, ir.Assign | ir.Update | ir.Address) and id(node) not in own:
            if not used.isdisjoint(values.variables_in(node.place)[:1]):
                return False
        elif isinstance(node, ir.Call):
            callee = program.resolve(node.symbol, function.definition.unit)
            called = function.side.summaries.of_call(callee, 0).crossings
            if any(f.name in writers for name in called for f in project.plain_functions(name)):
                return False
    return True


def _finding(
    function: Function, questions: list[Question], known: Writers, saved: int, edl: EdlChanges
) -> Finding:
    asker = questions[0].group.function
    getter = Getter(function, asker, questions[0].site.node.at.begin, known)
    verdict = first_refusal(PRECONDITIONS, getter, asker, edl)
    is_seen = asker.project.definition_of(function) is not None
    writers = getter.writers.of(function.name)
    sites = tuple(site for each in questions for site in common.sites_of(each.group))
    hint = Hint(
        "memoize",
        sites[0].span.to(sites[-1].span),
        asker.definition.name,
        sites,
        f"`{function.name}` is asked again with the same arguments, and could be cached",
        saved,
        ""
        if any(can_be_cached(getter, edl))
        else "\n".join(map(print_declaration, drafts(getter, edl).values())),
        refusal=verdict.refusal if verdict else None,
        writers=tuple(writer.name for writer in writers) if is_seen else None,
    )
    return Finding(hint, None if verdict else rewrite(getter, edl))


def drafts(getter: Getter, edl: EdlChanges) -> dict[str, Function]:
    """The getter and its writers, with their marks."""
    function, writers = getter.function, getter.writers
    changed = [replace(function, memoize=Memoize(getter.capacity))]
    changed += (
        replace(each, invalidates=(*each.invalidates, writers.invalidation(function, each)))
        for each in writers.of(function.name)
    )
    return {
        f.name: replace(f, marked=True, direct=f.direct or edl.marks_for(f).direct) for f in changed
    }


def rewrite(getter: Getter, edl: EdlChanges) -> Rewrite:
    function = getter.function
    marks = {
        function.name: replace(edl.marks_for(function), memoize=True, capacity=getter.capacity)
    }
    for writer in getter.writers.of(function.name):
        dropped = getter.writers.invalidation(function, writer)
        marks[writer.name] = replace(edl.marks_for(writer), invalidates=(dropped,))
    return Rewrite(marks)


def can_be_cached(getter: Getter, edl: EdlChanges) -> Objections:
    """The getter can take `memoize`, and each writer `invalidates`."""
    for found in check_memoize(getter.function, getter.asker.project.types):
        if has_errors([found]):
            yield Objection(getter.at, found.message)
    if why := edl.why_uncachable(getter.function):
        yield Objection(getter.at, f"`{getter.function.name}` cannot be cached: {why}")
    for function in (getter.function, *getter.writers.of(getter.function.name)):
        if why := edl.why_unmarkable(function):
            yield Objection(getter.at, f"`{function.name}` cannot be marked: {why}")


def only_reads(getter: Getter, _: EdlChanges) -> Objections:
    """Skipping the getter changes nothing, and its answer depends on nothing but memory."""
    project, name = getter.asker.project, getter.function.name
    effects = project.memory_of(getter.function)
    harmless = [Trait.LOOPS, Trait.LARGE_FRAME, Trait.ABORTS, Trait.EXITS]
    only_locks = effects.has(Trait.LOCKS) and not effects.writes and not effects.crossings
    if only_locks and getter.writers.gives_locks_back:  # so the lock is free whenever it asks
        harmless += (Trait.LOCKS, Trait.SYNCHRONISES)
    if why := effects.why_other_than(*harmless):
        yield Objection(getter.at, f"in `{name}`, {why}")


def no_host_memory(getter: Getter, _: EdlChanges) -> Objections:
    """The getter follows no pointer that may lead to the host's memory."""
    reads = getter.asker.project.memory_of(getter.function).reads
    if any(isinstance(region, Escaped | HostArgument) for region in reads):
        message = f"`{getter.function.name}` follows a pointer, which may lead to the host's memory"
        yield Objection(getter.at, message)


def all_writers_known(getter: Getter, _: EdlChanges) -> Objections:
    """The effects of every ecall, and of the enclave's start-up, are known."""
    project = getter.asker.project
    enclave = project.sides[Side.TRUSTED]
    starts = (u.definitions[s] for u in enclave.program.units for s in u.constructors)
    effects = [*map(project.effects_of, project.interface.ecalls)]
    effects += map(enclave.summaries.of_definition, starts)
    for why in filter(None, (each.why(Trait.UNKNOWN) for each in effects)):
        yield Objection(getter.at, f"not every writer is known: {why}")
    if not project.is_whole:
        yield Objection(getter.at, "not every writer is known: a source was not analysed")


def no_writer_running(getter: Getter, _: EdlChanges) -> Objections:
    """The getter and its writers are called by the main thread alone, and each writer returns."""
    project, name = getter.asker.project, getter.function.name
    host, writers = project.sides[Side.UNTRUSTED].program, getter.writers.of(name)
    if not writers:
        return
    for unseen in getter.writers.concurrency.unseen if host.definition_of("main") else ["main"]:
        yield Objection(getter.at, f"`{unseen}` was not seen, and may call a writer from a thread")
    for function in (getter.function, *writers):
        if function.name in getter.writers.called_at_any_time:
            message = f"`{function.name}` may be called by another thread, a callback or an ocall"
            yield Objection(getter.at, message)
        for ocall in sorted(project.effects_of(function).crossings):
            for each in project.plain_functions(ocall):
                if why := project.effects_of(each).why(Trait.UNKNOWN, Trait.EXITS):
                    yield Objection(getter.at, f"`{function.name}` may never return, since {why}")


PRECONDITIONS: tuple[Precondition[Getter], ...] = (
    can_be_cached,
    only_reads,
    no_host_memory,
    all_writers_known,
    no_writer_running,
)
