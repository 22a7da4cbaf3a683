"""A call that may follow another, and could be fetched with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from math import prod

from bundlegen.model.interface import Direction
from bundlegen.model.types import sibling_names
from bundlegen.suggest import ir
from bundlegen.suggest.ahead.answers import filled_by, inputs_of
from bundlegen.suggest.ahead.fetches import Fetch, is_always_there
from bundlegen.suggest.ahead.work import Work, WorkExecution, has_memory
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Access, Buffer, Crossing, Event, Obstacle
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.locations import locate
from bundlegen.suggest.analysis.state import TooLong

_MAX_STATEMENTS = 32
# For ocalls it lies on the enclave's stack, which is small.
_ECALL_SCRATCH_BYTES, _OCALL_SCRATCH_BYTES = 4096, 1024


def events_from(function: AnalysedFunction, statements: tuple[ir.Statement, ...]) -> list[Event]:
    """Up to the second call, if the first statement surely makes the first before anything else."""
    execution = WorkExecution(function)
    trace = execution.state.trace
    try:
        for statement in statements[:_MAX_STATEMENTS]:
            if any(isinstance(node, ir.Label) for node in statement.walk()):
                return []
            execution.run(statement)
            if len(trace.calls) != 1:
                break
    except TooLong:
        return []
    if len(trace.calls) < 2 or trace.calls[0].path or trace.calls[0].site is trace.calls[1].site:
        return []
    for event in takewhile(lambda each: each is not trace.calls[0], trace.events):
        is_store = isinstance(event, Access) and event.is_write and not event.location.is_private
        if is_store or isinstance(event, Work | Obstacle):
            return []
    last = max(n for n, each in enumerate(trace.events) if each.site is trace.calls[1].site)
    return trace.events[: last + 1]


@dataclass(eq=False)
class PairFetch(Fetch):
    @property
    def first(self) -> Crossing:
        return self.calls[0]

    @property
    def end(self) -> int:
        return self.answers[-1].site.node.at.end

    @cached_property
    def guards(self) -> list[ir.Expression]:
        return [each for each in self.call.path if _can_be_computed(each)]

    @cached_property
    def size_parameter(self) -> str | None:
        """The one that says how large each buffer is that the second call fills."""
        names = {tuple(_siblings(buffer)) for buffer in filled_by(self.call)}
        only = names.pop() if len(names) == 1 else ()
        return only[0] if len(only) == 1 else None

    def unit_bytes(self, buffer: Buffer) -> int:
        """For each one that `size_parameter` counts; 0 if that is not known."""
        if not (buffer.factors and self.size_parameter):
            return 0
        others = list(buffer.factors)
        others.remove(self.call.arguments[self.size_parameter])
        return prod(each.value if isinstance(each, ir.Constant) else 0 for each in others)

    @property
    def capacity(self) -> int:
        """The largest value of `size_parameter` for which the buffer is fetched."""
        assert self.size_parameter
        room = _OCALL_SCRATCH_BYTES if self.is_of_ocalls else _ECALL_SCRATCH_BYTES
        most = self.call.arguments[self.size_parameter].type.values.stop - 2
        return min(room // sum(map(self.unit_bytes, filled_by(self.call))), most)

    @cached_property
    def later_values(self) -> list[ir.Expression]:
        return [*self.guards, *inputs_of(self.call).values()]

    @cached_property
    def early_values(self) -> list[ir.Expression]:
        found = [*inputs_of(self.first).values(), *self.later_values, *self.trace.assumptions]
        return found + list(filter(None, [self.first.enclave_id]))

    @cached_property
    def why_guessed(self) -> str | None:
        if not all(each in self.guards or has_memory(each) for each in self.call.path):
            return "a condition of the call cannot be foreseen"
        return self.why_leaves

    def unsafe_reads(self) -> Iterator[str]:
        if self.why_guessed or any(map(values.results_in, self.guards)):
            yield from self.unset_reads(self.later_values, self.statement)
        given = [
            load for value in inputs_of(self.first).values() for load in values.loads_in(value)
        ]
        followed = {locate(load.place).root for load in given if isinstance(load.place, ir.Member)}
        for value in self.later_values:
            for load in values.loads_in(value):
                location = locate(load.place)
                is_beside = isinstance(load.place, ir.Member) and location.offset is not None
                is_beside = is_beside and location.root in followed
                if not (is_always_there(load.place) or load in given or is_beside):
                    yield "a pointer would be followed before the code that checks it"
            if any(values.may_trap(p) for p in value.walk() if isinstance(p, ir.Expression)):
                yield "a division would be made before the code that checks it"
        if self.input_buffers and not all(map(is_always_there, self.input_buffers)):
            is_shared = (each.pointer for each in self.first.buffers)
            pointers = {each.pointer for each in self.call.buffers if each.goes(Direction.IN)}
            literals = {each for each in pointers if isinstance(locate(each).root, ir.String)}
            if not pointers <= {*is_shared, *literals}:
                yield "a buffer would be read before the code that checks it"

    def unsupported(self) -> Iterator[str]:
        first, call = self.first, self.call
        if first.enclave_id != call.enclave_id:
            yield "the calls may go to different enclaves"
        if first.function.allow != call.function.allow or any(
            each.function.propagate_errno for each in self.calls
        ):
            yield "the ocalls differ in `allow()`, or set `errno`"
        for each in self.calls:
            for name, value in inputs_of(each).items():
                if not _can_be_computed(value):
                    yield f"`{name}` is not known before the first call"
            for parameter in each.function.parameters:
                if parameter.copy and Direction.IN | Direction.OUT in parameter.copy.direction:
                    yield f"`{parameter.name}` goes both in and out"
            for buffer in (b for b in each.buffers if b.goes(Direction.IN)):
                if any(values.results_in(factor) for factor in buffer.factors or ()):
                    yield f"the size of `{buffer.parameter.name}` is not known early"
        if not all(map(values.is_known_at_start, filter(None, [first.enclave_id]))):
            yield "the enclave is not known before the first call"
        if filled_by(first):
            yield "the first call fills a buffer"
        filled = filled_by(call)
        if filled and not (all(self.unit_bytes(each) > 0 for each in filled) and self.capacity):
            yield "no one parameter gives the sizes of the buffers that are filled"
        if any(map(self.may_change, self.input_buffers)):
            yield "a buffer that the call is given may change first"


def _siblings(buffer: Buffer) -> list[str]:
    copy = buffer.parameter.copy
    return sibling_names(copy.size, copy.count) if copy else []


def _can_be_computed(value: ir.Expression) -> bool:
    """Before the first call, or else by a bundle from integers and that call's results."""
    if values.unknowns_in(value):
        return False
    if not values.results_in(value) or isinstance(value, values.Result):
        return True
    parts = [part for part in value.children if isinstance(part, ir.Expression)]
    is_arithmetic = isinstance(value, ir.Cast | ir.Unary | ir.Binary | ir.Choice)
    is_plain = is_arithmetic and not values.may_trap(value)
    is_integral = all(each.type.is_integral for each in (value, *parts))
    return is_plain and is_integral and all(map(_can_be_computed, parts))
