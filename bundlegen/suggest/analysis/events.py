"""What a symbolic execution records. It decides nothing: the preconditions read it."""

from dataclasses import dataclass, field
from enum import Enum, auto

from bundlegen.model.interface import Direction, Function, Variable
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.locations import Location
from bundlegen.suggest.analysis.values import Path
from bundlegen.suggest.frontend.units import Definition


@dataclass(frozen=True, eq=False)
class Site:
    """The least piece of text that holds a call of a stub or a wrapper, with macros used whole."""

    node: ir.Node
    calls: tuple[ir.Call, ...]

    @property
    def is_statement(self) -> bool:
        return isinstance(self.node, ir.Statement)


@dataclass(frozen=True, eq=False)
class Event:
    path: Path  # it happens if all of these hold
    at: int  # an offset in the function being analysed
    site: Site | None
    calls_before: int


@dataclass(frozen=True, eq=False)
class Access(Event):
    location: Location
    place: ir.Expression | None  # None for a buffer, and for what a summary accesses
    value: ir.Expression | None = None  # what is written; None for a read
    by_stub: bool = False
    may_be_null: bool = False  # a result pointer, which a stub then leaves alone

    @property
    def is_write(self) -> bool:
        return self.value is not None

    @property
    def is_buffer(self) -> bool:
        return self.by_stub and self.place is None


class Reason(Enum):
    UNKNOWN = auto()
    OUTPUT = auto()
    UNORDERED = auto()


@dataclass(frozen=True, eq=False)
class Obstacle(Event):
    """Work that no call may be moved past."""

    why: str  # a clause
    reason: Reason


@dataclass(frozen=True, eq=False)
class Assumption(Event):
    """A wrapper's other branch, such as its lazy set-up, is left to the calls as they stand."""

    condition: ir.Expression


@dataclass(frozen=True, eq=False)
class Cell:
    """A copied parameter that points to one integer, which is followed like a value."""

    before: ir.Expression | None  # None if it is only `[out]`


@dataclass(frozen=True, eq=False)
class Buffer:
    """Any other copied parameter that is not NULL."""

    parameter: Variable
    pointer: ir.Expression
    location: Location
    factors: tuple[ir.Expression, ...] | None  # their product is its size, if that is known

    def goes(self, direction: Direction) -> bool:
        return bool(self.parameter.copy and direction in self.parameter.copy.direction)


@dataclass(frozen=True, eq=False)
class Crossing(Event):
    """One call of a stub."""

    function: Function
    node: ir.Call
    outer_call: ir.Call  # in the function being analysed: the stub's, or the first wrapper's
    wrappers: tuple[Definition, ...]  # outermost first
    enclave_id: ir.Expression | None
    result_pointer: ir.Expression | None
    arguments: dict[str, ir.Expression]
    copies: dict[str, Cell | Buffer]

    @property
    def buffers(self) -> list[Buffer]:
        return [item for item in self.copies.values() if isinstance(item, Buffer)]


@dataclass(frozen=True, eq=False)
class SiteEnd(Event):
    """A site has been executed. Its path is the one on which it was entered."""

    value: ir.Expression | None  # None for a statement
    jumps_out: bool


@dataclass(frozen=True, eq=False)
class Division(Event):
    """An operation that may trap."""

    value: ir.Expression


@dataclass
class Trace:
    events: list[Event] = field(default_factory=list)

    @property
    def calls(self) -> list[Crossing]:
        return [event for event in self.events if isinstance(event, Crossing)]

    @property
    def accesses(self) -> list[Access]:
        return [event for event in self.events if isinstance(event, Access)]

    @property
    def writes(self) -> list[Access]:
        return [access for access in self.accesses if access.is_write]

    @property
    def obstacles(self) -> list[Obstacle]:
        return [event for event in self.events if isinstance(event, Obstacle)]

    @property
    def assumptions(self) -> list[ir.Expression]:
        return [event.condition for event in self.events if isinstance(event, Assumption)]

    @property
    def site_ends(self) -> list[SiteEnd]:
        return [event for event in self.events if isinstance(event, SiteEnd)]
