"""Ecalls that could wait for the next crossing. PRECONDITIONS says when that is safe."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import prod

from bundlegen.edl.printer import print_declaration
from bundlegen.model.deferral import lazy_obstacles
from bundlegen.model.interface import Content, Function, Side, Variable
from bundlegen.model.types import Constant
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.aborts import why_ends
from bundlegen.suggest.analysis.effects import Escaped, HostArgument, Trait
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.order import is_short
from bundlegen.suggest.analysis.project import Project
from bundlegen.suggest.analysis.writers import Writers
from bundlegen.suggest.checks.measuring import least_saved
from bundlegen.suggest.checks.preconditions import (
    Finding,
    Objection,
    Objections,
    Precondition,
    first_refusal,
)
from bundlegen.suggest.results import Hint, Site
from bundlegen.suggest.rewrite.fixes import EdlChanges, Rewrite

# The runtime lets no larger call wait.
_MAX_FRAME_BYTES = 56
_MAX_BUFFER_BYTES = 512


@dataclass(frozen=True)
class Caller:
    """The first place at which the host calls an ecall's stub."""

    function: AnalysedFunction
    call: ir.Call

    def site_of(self, ecall: Function) -> Site:
        return Site(ecall.name, self.function.source.span(self.call.at.begin, self.call.at.end))


@dataclass(eq=False)
class Setter:
    function: Function
    caller: Caller
    writers: Writers

    @property
    def at(self) -> int:
        return self.caller.call.at.begin

    @property
    def project(self) -> Project:
        return self.caller.function.project


def find(callers: Mapping[str, Caller], edl: EdlChanges, writers: Writers) -> Iterator[Finding]:
    """Only with a trace, since it takes calls that are short and frequent."""
    for name, caller in callers.items():
        project = caller.function.project
        function, evidence = project.functions[name], (project.evidence or {}).get(name)
        if not (project.evidence and evidence and _needs_no_answer(project, function)):
            continue
        is_frequent = evidence.calls >= least_saved(project.evidence)
        if is_frequent and is_short(evidence) and _fits(project, function) is not False:
            yield from _finding(Setter(function, caller, writers), evidence.calls, edl)


def _needs_no_answer(project: Project, function: Function) -> bool:
    """Whether it has no output, and its result is always the 0 that a lazy call gives."""
    definition = project.definition_of(function)
    if function.lazy or function.memoize or not (definition and definition.tree):
        return False
    if any(lazy_obstacles(function, project.types)):
        return False
    results = [node.value for node in definition.tree.body.walk() if isinstance(node, ir.Return)]
    return function.result.is_void or (bool(results) and all(map(_is_zero, results)))


def surely_waits(project: Project, function: Function) -> bool:
    """Whether the runtime lets every call of the traced run wait, if the ecall is lazy."""
    has_forked = any(each.has_forked for each in (project.evidence or {}).values())
    return bool(_fits(project, function)) and not has_forked


def _fits(project: Project, function: Function) -> bool | None:
    """Whether a call fits in the queue. None if that depends on its arguments."""
    definition = project.definition_of(function)
    if not (definition and definition.tree):
        return None
    types = [each.type for each in definition.tree.parameters]
    frame = 0 if function.result.is_void else 8
    for size in (max(each.size, 1) for each in types):
        frame += -frame % min(size, 8) + size
    pairs = zip(function.parameters, types, strict=False)
    buffers = [_buffer_bytes(parameter, ctype) for parameter, ctype in pairs if parameter.copy]
    if frame > _MAX_FRAME_BYTES or sum(filter(None, buffers)) > _MAX_BUFFER_BYTES:
        return False
    return None if None in buffers else True


def _buffer_bytes(parameter: Variable, ctype: ir.Type) -> int | None:
    copy = parameter.copy
    assert copy
    extents = [each for each in (copy.size, copy.count, *parameter.dimensions[:1]) if each]
    factors = [each.value if isinstance(each, Constant) else None for each in extents]
    if not copy.size:
        factors.append(ctype.element.size if ctype.element else None)
    if copy.content is not Content.BYTES or None in factors:
        return None
    return prod(filter(None, factors))


def _is_zero(value: ir.Expression | None) -> bool:
    while isinstance(value, ir.Cast):
        value = value.operand
    return isinstance(value, ir.Constant) and value.type.is_integral and not value.value


def _finding(setter: Setter, calls: int, edl: EdlChanges) -> Iterator[Finding]:
    function, caller = setter.function, setter.caller
    verdict = first_refusal(PRECONDITIONS, setter, caller.function, edl)
    if verdict and verdict.drops_hint:
        return
    site = caller.site_of(function)
    hint = Hint(
        "lazy",
        site.span,
        caller.function.definition.name,
        (site,),
        f"`{function.name}` gives no answer, and could wait to cross with the next call",
        1,
        "" if verdict else _draft(setter, edl),
        refusal=verdict.refusal if verdict else None,
        measured=calls,
    )
    yield Finding(hint, None if verdict else rewrite(setter, edl))


def _draft(setter: Setter, edl: EdlChanges) -> str:
    function = setter.function
    direct = function.direct or edl.marks_for(function).direct
    return print_declaration(replace(function, marked=True, direct=direct, lazy=True))


def rewrite(setter: Setter, edl: EdlChanges) -> Rewrite:
    """Only a marked call can take waiting ones along, so each frequent ecall gets a mark."""
    project, function = setter.project, setter.function
    evidence = project.evidence or {}
    marks = {
        each.name: edl.marks_for(each)
        for each in project.interface.ecalls
        if each.name in evidence
        and evidence[each.name].calls >= least_saved(evidence)
        and not edl.why_unmarkable(each)
    }
    marks[function.name] = replace(edl.marks_for(function), lazy=True)
    return Rewrite(marks)


def can_be_marked(setter: Setter, edl: EdlChanges) -> Objections:
    """The ecall can take a mark."""
    if why := edl.why_unmarkable(setter.function):
        yield Objection(setter.at, f"`{setter.function.name}` cannot be marked: {why}")


def stays_inside(setter: Setter, _: EdlChanges) -> Objections:
    """The ecall makes no ocall, does not wait, and depends on no thread."""
    project, name = setter.project, setter.function.name
    effects = project.effects_of(setter.function)
    if effects.crossings:
        yield Objection(setter.at, f"`{name}` calls `{min(effects.crossings)}`", drops_hint=True)
    harmless = [Trait.LOOPS, Trait.LARGE_FRAME, Trait.ALLOCATES, Trait.VARIES]
    harmless += (Trait.ABORTS, Trait.EXITS)  # for `no_crash` to judge
    if setter.writers.gives_locks_back:
        harmless += (Trait.LOCKS, Trait.SYNCHRONISES)
    if why := effects.why_other_than(*harmless):
        yield Objection(setter.at, f"in `{name}`, {why}")


def no_crash(setter: Setter, _: EdlChanges) -> Objections:
    """The ecall is not seen to end the enclave, other than for want of memory."""
    definition = setter.project.definition_of(setter.function)
    assert definition
    if why := why_ends(setter.project.sides[Side.TRUSTED], definition):
        yield Objection(setter.at, f"`{setter.function.name}` may crash the enclave: {why}")


def no_host_memory(setter: Setter, _: EdlChanges) -> Objections:
    """The ecall uses none of the host's memory, which may change while the call waits."""
    memory, name = setter.project.memory_of(setter.function), setter.function.name
    if any(isinstance(region, HostArgument) for region in memory.writes):
        yield Objection(setter.at, f"`{name}` writes through a pointer", drops_hint=True)

    if any(isinstance(r, Escaped | HostArgument) for r in memory.reads | memory.writes):
        message = f"`{name}` follows a pointer, which may lead to the host's memory"
        yield Objection(setter.at, message)


def one_thread(setter: Setter, _: EdlChanges) -> Objections:
    """Only the main thread's own ecalls run the enclave's code, so none can overtake the call."""
    for why in setter.writers.other_ways_in:
        yield Objection(setter.at, why)


PRECONDITIONS: tuple[Precondition[Setter], ...] = (
    can_be_marked,
    stays_inside,
    no_host_memory,
    no_crash,
    one_thread,
)
