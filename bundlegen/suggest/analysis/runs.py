"""Successive calls: what a bundle of them would take, and what it would have to hand back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import NamedTuple

from bundlegen.model.interface import Content, Direction
from bundlegen.model.types import sibling_names
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import (
    Access,
    Buffer,
    Cell,
    Crossing,
    HelperCall,
    Site,
    SiteEnd,
    Trace,
)
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.group import Group, buffers_of, values_passed
from bundlegen.suggest.analysis.helpers import Helpers
from bundlegen.suggest.analysis.locations import locate, overlap
from bundlegen.suggest.analysis.state import TooLong
from bundlegen.suggest.analysis.values import Result

MAX_CALLS = 16
MAX_STATEMENTS = 64
# A bundle copies its buffers once for itself and once for each callee. Up to this size both fit a
# block of 4 KB, so only a heap that is all but used up can fail a call after another has run.
MAX_BUFFER_BYTES = 768
# An ocall's buffers go on the host's stack, and the size for a call that is not made may be any.
MAX_OPTIONAL_BYTES = 128 * 1024


class Step(NamedTuple):
    """A statement that was executed."""

    statement: ir.Statement
    end: int  # the number of events after it
    falls_through: bool  # on every path


@dataclass(eq=False)
class Run(Group):
    steps: list[Step]
    whole: Trace  # to the end of the last statement, where `trace` ends with the last site
    helpers: Helpers

    def owner(self, within: HelperCall | None) -> AnalysedFunction:
        return self.helpers.function(within.definition) if within else self.function

    @cached_property
    def helper_calls(self) -> list[HelperCall]:
        sites = (end.site for end in self.site_ends if end.site)
        return list(dict.fromkeys(call for site in sites for call in site.helper_calls))

    def retries_around(self, site: Site | None) -> Sequence[ir.Node]:
        """The loops that it is in, and that the bundle's call stands before."""
        loops = self.function.loops_around(site.outer_node) if site else []
        return [loop for loop in loops if loop.at.begin >= self.statement.at.begin]

    @cached_property
    def site_ends(self) -> list[SiteEnd]:
        return self.trace.site_ends

    @property
    def end(self) -> int:
        return max(end.site.outer_node.at.end for end in self.site_ends if end.site)

    @cached_property
    def computed_values(self) -> list[ir.Expression]:
        """What the bundle passes on and tests."""
        return [value for call in self.calls for value in (*call.path, *values_passed(call))]

    @cached_property
    def inputs(self) -> list[ir.Expression]:
        """The largest parts of those that the caller can work out."""
        return [part for value in self.computed_values for part in inputs_of(value)]

    @cached_property
    def early_values(self) -> list[ir.Expression]:
        pointers = [buffer.pointer for _, buffer in buffers_of(self.calls)]
        places = [write.place for write in self.direct_writes.values() if write.place]
        ids = [call.enclave_id for call in self.calls if call.enclave_id]
        return [*ids, *self.trace.assumptions, *self.inputs, *pointers, *places]

    @cached_property
    def lasting_writes(self) -> list[Access]:
        """What the sites write that is still there afterwards. Buffers are filled in place."""
        return [
            write
            for write in self.trace.writes
            if write.site and not write.is_buffer and not _is_inside(write, write.site)
        ]

    @cached_property
    def direct_writes(self) -> dict[Result, Access]:
        """The results that the bundle can store itself, since nothing looks at the place before."""
        found = {}
        for write in () if self.checked_outputs else self.lasting_writes:
            result = write.value
            if isinstance(result, Result) and not write.path and self._can_store_early(write):
                uses = [*(w.value for w in self.lasting_writes if w is not write)]
                uses += (w.place for w in self.lasting_writes)
                uses += (end.value for end in self.site_ends)
                if not any(use and result in values.results_in(use) for use in uses):
                    found[result] = write
        return found

    def _can_store_early(self, write: Access) -> bool:
        assert write.place and write.value
        if write.place.type != write.value.type or not values.is_known_at_start(write.place):
            return False
        start = self.statement.at.begin
        if not all(self.function.is_visible(v, start) for v in values.variables_in(write.place)):
            return False
        accesses = self.trace.accesses
        earlier = accesses[: accesses.index(write)]
        watching = [access for access in earlier if access.is_write or not access.site]
        watching += (access for access in accesses if access.is_buffer)
        return not any(overlap(access.location, write.location) for access in watching)

    def place_of(self, result: Result) -> ir.Expression | None:
        """The first place outside the wrappers that gets it, which may lend it a name."""
        for write in self.whole.writes:
            value, root = write.value, write.location.root
            while isinstance(value, ir.Cast):
                value = value.operand
            is_returned = isinstance(root, ir.Variable) and root.key == "result"
            if (
                value == result
                and not is_returned
                and (not write.site or write in self.lasting_writes)
            ):
                return write.place
        return None

    def late_writes(self, site: Site | None) -> list[Access]:
        """What has to be stored where that site stands."""
        direct = self.direct_writes.values()
        return [w for w in self.lasting_writes if w.site is site and w not in direct]

    def late_stores(self, end: SiteEnd) -> list[tuple[ir.Expression, ir.Expression]]:
        """The places and the values of those writes."""
        return [
            (self._at_site(write.place, end), self._at_site(write.value, end))
            for write in self.late_writes(end.site)
            if write.place and write.value
        ]

    def late_result(self, end: SiteEnd) -> ir.Expression | None:
        return end.value and self._at_site(end.value, end)

    def late_values(self, end: SiteEnd) -> list[ir.Expression]:
        stored = (part for store in self.late_stores(end) for part in store)
        return list(filter(None, [*stored, self.late_result(end)]))

    def _at_site(self, value: ir.Expression, end: SiteEnd) -> ir.Expression:
        """In terms of the variables that the site names, where they hold a part of it."""
        direct = self.direct_writes.values()
        changes = [w for w in self.trace.writes if w.site is end.site or w.is_buffer or w in direct]
        for variable, held in end.variables.items():
            location = locate(ir.Name(variable.type, variable))
            is_kept = not any(overlap(location, write.location) for write in changes)
            if (
                is_kept
                and held.type == variable.type
                and not isinstance(held, ir.Constant | Result)
            ):
                value = values.substituted(value, held, values.Current(held.type, variable))
        return value

    @cached_property
    def kept_results(self) -> list[Result]:
        """The results that wait in new variables for their sites."""
        late = [value for end in self.site_ends for value in self.late_values(end)]
        late += (condition for call, _ in self.checked_outputs for condition in call.path)
        return list(dict.fromkeys(result for value in late for result in values.results_in(value)))

    @cached_property
    def optional_outputs(self) -> list[Buffer]:
        """Those that a call in a branch fills. The bundle says by a length whether it has."""
        found = []
        for call, buffer in buffers_of(self.calls):
            is_plain = buffer.factors and not buffer.parameter.dimensions
            is_own = buffer.location.is_private and buffer.location.is_within_variable
            is_alone = [buffer] in self.shared_buffers and not buffer.goes(Direction.IN)
            # Copying it in and out again is simpler, but would show it to the host.
            if call.path and is_plain and is_alone and (self.is_of_ocalls or not is_own):
                found.append(buffer)
        return found

    @cached_property
    def checked_outputs(self) -> list[tuple[Crossing, Buffer]]:
        """Those whose length comes from the host, and so has to agree with the results."""
        pairs = buffers_of(self.calls) if self.is_of_ocalls else ()
        return [(call, buffer) for call, buffer in pairs if buffer in self.optional_outputs]

    @cached_property
    def shared_buffers(self) -> list[list[Buffer]]:
        """Each list is one parameter of the bundle, in the order of its uses."""
        lists: list[list[Buffer]] = []
        for call, buffer in buffers_of(self.calls):
            others = (each for each in lists if not set(each) & set(call.buffers))
            same = next((each for each in others if _is_same(each[0], buffer)), None)
            if same is None:
                lists.append([buffer])
            else:
                same.append(buffer)
        return lists

    @cached_property
    def most_bytes(self) -> int:
        return MAX_OPTIONAL_BYTES if self.is_of_ocalls else MAX_BUFFER_BYTES

    @cached_property
    def size_limits(self) -> list[tuple[ir.Expression, int]] | None:
        """The most that each variable size may be, or None if no such limits will do."""
        limited = [uses[0] for uses in self.shared_buffers]
        if self.is_of_ocalls:
            limited = [b for call, b in buffers_of(self.calls) if call.path and b in limited]
        elif not any(call.copies for call in self.calls[1:]):
            return []  # the first call's copies fail before any effect
        left = self.most_bytes - 16 * sum(
            isinstance(copy, Cell) for call in self.calls for copy in call.copies.values()
        )
        variable = []
        for buffer in limited:
            if buffer.factors is None:
                return None
            unit = prod(f.value for f in buffer.factors if isinstance(f, ir.Constant))
            rest = [factor for factor in buffer.factors if not isinstance(factor, ir.Constant)]
            if len(rest) > 1 or unit < 0:
                return None
            if rest:
                variable.append((rest[0], max(unit, 1)))
            else:
                left -= unit
        limits = [(size, left // len(variable) // unit) for size, unit in variable]
        return limits if left >= 0 and all(most for _, most in limits) else None

    def prefix(self, sites: int) -> "Run":
        """The run that ends with that many sites."""
        cut = self.whole.events.index(self.site_ends[sites - 1]) + 1
        steps = [step for step in self.steps if step.end < cut]
        steps += self.steps[len(steps) : len(steps) + 1]
        whole = Trace(self.whole.events[: steps[-1].end])
        return replace(self, trace=Trace(whole.events[:cut]), steps=steps, whole=whole)


def run_from(
    function: AnalysedFunction, statements: tuple[ir.Statement, ...], helpers: Helpers
) -> Run | None:
    """As far as calls might still join the first. None if the first statement may make none."""
    execution, steps = function.execution(helpers.layout(function)), []
    state = execution.state
    for statement in statements[:MAX_STATEMENTS]:
        try:
            execution.run(statement)
            is_reached = state.is_reached
        except TooLong:
            break
        steps.append(Step(statement, len(state.trace.events), not state.jumps))
        calls = state.trace.calls
        if not calls or calls[0].path:
            return None
        obstacles = (item for item in state.trace.obstacles if not item.site)
        is_blocked = any(item.hides_effects and not item.path for item in obstacles)
        if is_blocked or len(calls) >= MAX_CALLS or not is_reached:
            break
    if not steps:
        return None
    whole = Trace(state.trace.events[: steps[-1].end])
    run = Run(function, statements[0], whole, steps, whole, helpers)
    sites = sum(end.calls_before <= MAX_CALLS for end in run.site_ends)
    return run.prefix(sites) if sites else None


def inputs_of(value: ir.Expression) -> Iterator[ir.Expression]:
    """Its largest parts that depend on no result."""
    if not values.results_in(value):
        yield value
    else:
        for child in value.children:
            assert isinstance(child, ir.Expression)
            yield from inputs_of(child)


def _is_inside(write: Access, site: Site) -> bool:
    """Whether its variable ends with the site: a wrapper's, or one that a macro declares."""
    root, at = write.location.root, site.node.at
    if not isinstance(root, ir.Variable) or root.storage in (ir.Storage.GLOBAL, ir.Storage.STATIC):
        return False
    frame = site.within.frame if site.within else 0
    is_macros = root.frame == frame and at.begin <= root.scope.start and root.scope.stop <= at.end
    return root.frame > frame or (is_macros and bool(root.scope))


def _is_same(one: Buffer, other: Buffer) -> bool:
    first, second = one.parameter, other.parameter
    assert first.copy and second.copy
    if first.copy.content is not Content.BYTES or second.copy.content is not Content.BYTES:
        return False
    pointers = {values.without_pointer_casts(buffer.pointer) for buffer in (one, other)}
    is_alike = (first.type.base, first.type.pointers) == (second.type.base, second.type.pointers)
    return is_alike and len(pointers) == 1 and bool(one.factors) and one.factors == other.factors


def sizes_named(call: Crossing) -> Iterator[str]:
    """The parameters that give the sizes of its buffers."""
    copies = (buffer.parameter.copy for buffer in call.buffers if buffer.parameter.copy)
    return (name for copy in copies for name in sibling_names(copy.size, copy.count))


def is_filled(uses: list[Buffer]) -> bool:
    return any(buffer.goes(Direction.OUT) for buffer in uses)
