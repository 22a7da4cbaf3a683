"""Getters that are asked soon after another ecall, which could put the answer into their cache.

PRECONDITIONS, at the end, says when that is safe. The cache's own must hold too.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, product

from bundlegen.edl.printer import print_declaration
from bundlegen.model.caches import prefetch_faults
from bundlegen.model.interface import Function, Memoize, Prefetch
from bundlegen.model.types import Sibling
from bundlegen.profile.evidence import Evidence, Sample
from bundlegen.suggest.ahead.totality import why_partial
from bundlegen.suggest.analysis.effects import Trait
from bundlegen.suggest.analysis.follow_up import FollowUps
from bundlegen.suggest.analysis.order import misses_after
from bundlegen.suggest.analysis.project import Project
from bundlegen.suggest.analysis.writers import Writers
from bundlegen.suggest.checks import memoize
from bundlegen.suggest.checks.lazy import Caller
from bundlegen.suggest.checks.measuring import least_saved
from bundlegen.suggest.checks.preconditions import (
    Finding,
    Objection,
    Objections,
    Precondition,
    first_refusal,
)
from bundlegen.suggest.results import Hint
from bundlegen.suggest.rewrite.fixes import EdlChanges, Rewrite

_MAX_MATCHINGS = 32  # of the getter's parameters with those of the first ecall


@dataclass(eq=False)
class Pair:
    first: Function
    getter: memoize.Getter
    follow_ups: FollowUps

    @property
    def project(self) -> Project:
        return self.getter.asker.project

    @cached_property
    def matchings(self) -> list[tuple[int, ...]]:
        """Each gives a parameter of `first` for each of the getter's. Equal names come first."""
        given = [(n, each) for n, each in enumerate(self.first.parameters) if not each.copy]
        choices = [
            sorted(
                (n for n, each in given if each.is_pointer == wanted.is_pointer),
                key=lambda n, name=wanted.name: self.first.parameters[n].name != name,  # type: ignore[misc]
            )
            for wanted in self.getter.function.parameters
        ]
        distinct = (each for each in product(*choices) if len(set(each)) == len(each))
        return list(islice(distinct, _MAX_MATCHINGS))

    @cached_property
    def arguments(self) -> tuple[int, ...]:
        """The first matching under which the getter is safe to call, or else the first."""
        return next((m for m in self.matchings if not self.why_unsafe(m)), self.matchings[0])

    def why_unsafe(self, matching: tuple[int, ...]) -> str | None:
        getter = self.getter.function
        names = [self.first.parameters[position].name for position in matching]
        is_named_alike = names == [each.name for each in getter.parameters]
        if is_named_alike and not why_partial(self.project, getter):
            return None
        return self.follow_ups.why_unsafe(self.first, getter, matching)

    @property
    def item(self) -> Prefetch:
        getter = self.getter.function
        names = (self.first.parameters[position].name for position in self.arguments)
        return Prefetch(getter.name, getter.span, tuple(map(Sibling, names)))


def find(callers: Mapping[str, Caller], edl: EdlChanges, writers: Writers) -> Iterator[Finding]:
    """Only with a trace, which shows what follows what."""
    for name, caller in callers.items():
        project = caller.function.project
        function, evidence = project.functions[name], project.evidence or {}
        is_frequent = name in evidence and evidence[name].calls >= least_saved(evidence)
        if is_frequent and (function.memoize or writers.is_getter(function)):
            getter = memoize.Getter(function, caller.function, caller.call.at.begin, writers)
            if not any(parameter.copy for parameter in function.parameters):
                yield from _for_getter(getter, caller, evidence, edl)


def _for_getter(
    getter: memoize.Getter, caller: Caller, evidence: Mapping[str, Evidence], edl: EdlChanges
) -> Iterator[Finding]:
    """The best first ecall, and then those that save further misses. Or else one refusal."""
    project, name = getter.asker.project, getter.function.name
    follow_ups, writers = FollowUps(project), {each.name for each in getter.writers.of(name)}
    firsts = [f for f in project.interface.ecalls if _may_prefetch(f, getter, evidence)]
    misses = {each.name: misses_after(each.name, name, writers, evidence) for each in firsts}
    scale = evidence[name].calls / max(1, len(evidence[name].samples))
    saved: set[Sample] = set()
    refused = []
    for first in sorted(firsts, key=lambda f: (not _prefetches(f, name), -len(misses[f.name]))):
        pair, gain = Pair(first, getter, follow_ups), int(len(misses[first.name] - saved) * scale)
        if _prefetches(first, name):
            saved |= misses[first.name]
        elif gain >= max(least_saved(evidence), evidence[first.name].calls / 3) and pair.matchings:
            finding = _finding(pair, caller, gain, edl)
            if finding.fix:
                saved |= misses[first.name]
                yield finding
            else:
                refused.append(finding)
    yield from refused[:1] if not saved else ()


def _may_prefetch(
    first: Function, getter: memoize.Getter, evidence: Mapping[str, Evidence]
) -> bool:
    """Not another getter, whose own hits would skip it."""
    is_frequent = first.name in evidence and evidence[first.name].calls >= least_saved(evidence)
    return is_frequent and not (first.memoize or getter.writers.is_getter(first))


def _prefetches(first: Function, name: str) -> bool:
    return any(item.target == name for item in first.prefetches)


def _finding(pair: Pair, caller: Caller, saved: int, edl: EdlChanges) -> Finding:
    first, getter = pair.first, pair.getter.function
    verdict = first_refusal(PRECONDITIONS, pair, caller.function, edl)
    site = caller.site_of(getter)
    marked = replace(first, marked=True, prefetches=(*first.prefetches, pair.item))
    others = memoize.drafts(pair.getter, edl)
    own = replace(others.pop(first.name, marked), prefetches=marked.prefetches)
    hint = Hint(
        "prefetch",
        site.span,
        caller.function.definition.name,
        (site,),
        f"`{getter.name}` is asked after `{first.name}`, which could put the answer into a cache",
        1,
        "" if verdict else "\n".join(map(print_declaration, [*others.values(), own])),
        refusal=verdict.refusal if verdict else None,
        measured=saved,
    )
    return Finding(hint, None if verdict else rewrite(pair, edl))


def rewrite(pair: Pair, edl: EdlChanges) -> Rewrite:
    marks, name = dict(memoize.rewrite(pair.getter, edl).marks), pair.first.name
    marks[name] = replace(marks.get(name, edl.marks_for(pair.first)), prefetches=(pair.item,))
    return Rewrite(marks)


def cache_is_safe(pair: Pair, edl: EdlChanges) -> Objections:
    """The getter meets the preconditions of `memoize`."""
    for precondition in memoize.PRECONDITIONS:
        yield from precondition(pair.getter, edl)


def can_prefetch(pair: Pair, edl: EdlChanges) -> Objections:
    """The first ecall can take `prefetches`, and the getter can run wherever that ecall does."""
    first, getter, at = pair.first, pair.getter.function, pair.getter.at
    if why := edl.why_unmarkable(first):
        yield Objection(at, f"`{first.name}` cannot be marked: {why}")
    cached = replace(
        getter, memoize=Memoize(), direct=getter.direct or edl.marks_for(getter).direct
    )
    for message, _ in prefetch_faults(pair.item, first, cached, pair.project.types):
        yield Objection(at, message)


def one_thread(pair: Pair, _: EdlChanges) -> Objections:
    """Nothing runs in the enclave between the start of the first ecall and the getter."""
    for why in pair.getter.writers.other_ways_in:
        yield Objection(pair.getter.at, why)


def harmless_in_vain(pair: Pair, _: EdlChanges) -> Objections:
    """The getter returns, though the program might never have called it then."""
    getter, at = pair.getter.function, pair.getter.at
    effects = pair.project.effects_of(getter)
    why = effects.why_other_than(Trait.LOOPS, Trait.LARGE_FRAME) or pair.why_unsafe(pair.arguments)
    if why:
        yield Objection(at, f"`{getter.name}` may not be safe to call unasked: {why}")


PRECONDITIONS: tuple[Precondition[Pair], ...] = (
    cache_is_safe,
    can_prefetch,
    one_thread,
    harmless_in_vain,
)
