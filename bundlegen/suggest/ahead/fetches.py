"""One call that might be made early, and all that happens between then and its own place."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from bundlegen.model.interface import Direction
from bundlegen.suggest import ir
from bundlegen.suggest.ahead.aliasing import may_change
from bundlegen.suggest.ahead.answers import Answer
from bundlegen.suggest.ahead.totality import why_partial
from bundlegen.suggest.ahead.work import Work, is_at_risk
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Access, Buffer, Crossing, Event
from bundlegen.suggest.analysis.group import Group
from bundlegen.suggest.analysis.stubs import pointee
from bundlegen.suggest.analysis.writers import Writers


@dataclass(eq=False)
class Fetch(Group):
    """Its trace has only the events of the sites that change. The call is the last of them."""

    answers: list[Answer]  # one for each of those sites
    between: list[Event]
    writers: Writers

    @property
    def call(self) -> Crossing:
        return self.calls[-1]

    @property
    def why_guessed(self) -> str | None:
        """Why the program might never make a call that is made early."""
        raise NotImplementedError

    def unsafe_reads(self) -> Iterator[str]:
        """Why the new code might read memory that the program would not."""
        raise NotImplementedError

    def unsupported(self) -> Iterator[str]:
        """Why an argument or an output cannot wait in a variable."""
        raise NotImplementedError

    @cached_property
    def why_partial(self) -> str | None:
        return why_partial(self.function.project, self.call.function)

    @cached_property
    def work(self) -> list[Work]:
        return [event for event in self.between if isinstance(event, Work)]

    @cached_property
    def writes(self) -> list[Access]:
        return [event for event in self.between if isinstance(event, Access) and event.is_write]

    @cached_property
    def why_open(self) -> str | None:
        return next((work.why_open for work in self.work if work.why_open), None)

    @cached_property
    def why_leaves(self) -> str | None:
        return next((work.why_leaves for work in self.work if work.why_leaves), None)

    @property
    def input_buffers(self) -> list[ir.Expression]:
        """The memory that the call is given, as places."""
        return [_contents(each) for each in self.call.buffers if each.goes(Direction.IN)]

    def may_change(self, place: ir.Expression) -> bool:
        if self.why_open and is_at_risk(place):
            return True
        return any(may_change(write, place, self.function) for write in self.writes)

    def unset_reads(self, read: Iterable[ir.Expression], at: ir.Node) -> Iterator[str]:
        """Of variables that may have no value yet at that node."""
        loads = (load.place for value in read for load in values.loads_in(value))
        for place in (each for each in loads if isinstance(each, ir.Name)):
            if place.variable.storage is ir.Storage.LOCAL and not self._is_set(place, at):
                yield f"`{place.variable.name}` may have no value yet"

    def _is_set(self, name: ir.Name, at: ir.Node) -> bool:
        function = self.function
        around = {id(node) for node in function.ancestors(at)}
        is_set = True
        for node in (each for each in function.nodes if each.at.begin < at.at.begin):
            match node:
                case ir.Declare(variable, None) if variable == name.variable:
                    is_set = False
                case ir.Address(_, place) if place == name:
                    return True
                case ir.Assign(_, place) if place == name:
                    branches = (n for n in function.ancestors(node) if isinstance(n, ir.If))
                    is_set |= all(id(each) in around or each.otherwise for each in branches)
        return is_set


def _contents(buffer: Buffer) -> ir.Expression:
    pointer = values.without_pointer_casts(buffer.pointer)
    if isinstance(pointer, ir.Address) and pointer.place.type.kind is ir.Kind.ARRAY:
        return pointer.place
    if buffer.location.size == pointee(pointer).type.size:
        return pointee(pointer)
    return ir.Element(ir.VOID, pointer, values.Unknown(ir.SIZE, "it is any part of a buffer"))


def is_always_there(place: ir.Expression) -> bool:
    """Whether it is a variable, or a member of one, of `this`, or of what a reference names."""
    match place:
        case ir.Member(_, holder) | ir.Accessor(_, holder):
            return is_always_there(holder)
        case ir.Element(_, ir.Load(_, ir.Name(_, variable)), None):
            return variable.is_reference or variable.storage is ir.Storage.THIS
    return isinstance(place, ir.Name)
