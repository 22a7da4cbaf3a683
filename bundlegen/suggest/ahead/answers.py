"""What one site does when its call succeeds, so that a fetched answer can stand for it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bundlegen.model.interface import Direction
from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Access, Buffer, Cell, Crossing, Site, Trace
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.locations import locate, overlap
from bundlegen.suggest.analysis.state import TooLong


def inputs_of(call: Crossing) -> dict[str, ir.Expression]:
    """By parameter: a value, the integer behind a pointer, or the address of a buffer."""
    found = {}
    for parameter in call.function.parameters:
        copy = call.copies.get(parameter.name)
        if isinstance(copy, Cell) and copy.before:
            found[parameter.name] = copy.before
        elif not parameter.copy or (isinstance(copy, Buffer) and copy.goes(Direction.IN)):
            found[parameter.name] = call.arguments[parameter.name]
    return found


def filled_by(call: Crossing) -> list[Buffer]:
    return [buffer for buffer in call.buffers if buffer.goes(Direction.OUT)]


@dataclass(eq=False)
class Answer:
    """Its values are in terms of the variables at the site."""

    function: AnalysedFunction
    site: Site
    trace: Trace

    @property
    def call(self) -> Crossing:
        return self.trace.calls[0]

    @property
    def value(self) -> ir.Expression | None:
        return self.trace.site_ends[-1].value

    @cached_property
    def stores(self) -> list[Access]:
        """Those that outlive the site, apart from the buffers that the call fills."""
        return [write for write in self.trace.writes if not (write.is_buffer or self._ends(write))]

    def _ends(self, write: Access) -> bool:
        root, at = write.location.root, self.site.node.at
        if not isinstance(root, ir.Variable) or root.storage is not ir.Storage.LOCAL:
            return root.frame > 0 if isinstance(root, ir.Variable) else False
        return root.frame > 0 or at.begin <= root.scope.start < at.end

    @property
    def pointers(self) -> list[ir.Expression]:
        """Those for outputs. The call does something else if one is NULL."""
        found = [buffer.pointer for buffer in filled_by(self.call)]
        found += (values.address_of(s.place) for s in self.stores if s.may_be_null and s.place)
        return [pointer for pointer in found if not values.is_never_null(pointer)]

    def faults(self) -> Iterator[str]:
        """Why a stored answer could not stand for the site."""
        call, node = self.call, self.site.node
        is_whole = isinstance(node, ir.Expression) or (
            isinstance(node, ir.Evaluate | ir.Loop | ir.If | ir.Block)
            and self.function.is_own_statement(node)
        )
        if not (is_whole and node.at.is_written):
            yield "a macro writes more than the call"
        if isinstance(node, ir.Expression) and not node.type.is_scalar:
            yield "its value is no number or pointer"
        used = [*inputs_of(call).values(), *filter(None, [self.value])]
        used += (buffer.pointer for buffer in filled_by(call))
        for position, store in enumerate(self.stores):
            if store.path or not (store.place and store.value):
                yield "what it stores depends on a condition"
                return
            used += (store.place, store.value)
            later = [
                part for each in self.stores[position + 1 :] for part in (each.place, each.value)
            ]
            read = (load for each in (*later, self.value) if each for load in values.loads_in(each))
            if any(overlap(store.location, locate(load.place)) for load in read):
                yield "it reads what it has stored"
        for value in used:
            for unknown in values.unknowns_in(value):
                yield f"a value is not known: {unknown.why}"
            for variable in values.variables_in(value):
                if variable.frame or not self.function.is_visible(variable, node.at.begin):
                    yield f"`{variable.name}` has no name here"


def answer_at(function: AnalysedFunction, site: Site) -> Answer | None:
    """None unless it makes exactly one call."""
    execution = function.execution()
    try:
        if isinstance(site.node, ir.Statement):
            execution.run(site.node)
        elif isinstance(site.node, ir.Expression):
            execution.evaluate(site.node)
    except TooLong:
        return None
    trace = execution.state.trace
    is_single = len(trace.calls) == 1 and not trace.calls[0].path
    return Answer(function, site, trace) if is_single else None
