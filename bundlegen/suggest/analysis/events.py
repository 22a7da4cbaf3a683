"""What a symbolic execution records. It decides nothing: the preconditions read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from bundlegen.model.interface import Direction, Function, Variable
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.locations import Location
from bundlegen.suggest.analysis.values import Path
from bundlegen.suggest.frontend.units import Definition


@dataclass(frozen=True, eq=False)
class HelperCall:
    """One call of a helper that was followed inside; see helpers.py."""

    definition: Definition
    node: ir.Call
    frame: int
    within: "HelperCall | None"  # None in the function being analysed


@dataclass(frozen=True, eq=False)
class Site:
    """The least piece of text that holds a call of a stub or a wrapper, with macros used whole."""

    node: ir.Node
    calls: tuple[ir.Call, ...]
    within: HelperCall | None = None

    @property
    def helper_calls(self) -> list[HelperCall]:
        """Those that lead to it, outermost first."""
        found, call = [], self.within
        while call:
            found.append(call)
            call = call.within
        return found[::-1]

    @property
    def outer_node(self) -> ir.Node:
        """What stands for it in the function being analysed."""
        return self.helper_calls[0].node if self.within else self.node

    @property
    def is_statement(self) -> bool:
        return isinstance(self.node, ir.Statement)


@dataclass(frozen=True, eq=False)
class Layout:
    """Where one function's calls stand, by the `id` of their nodes."""

    sites: Mapping[int, Site] = field(default_factory=dict)
    helpers: Mapping[int, "Layout"] = field(default_factory=dict)
    table_calls: frozenset[int] = frozenset()  # inside the sites
    retries: frozenset[int] = frozenset()  # the loops whose first round is followed

    @property
    def keys(self) -> list[int]:
        return [*self.sites, *self.helpers]

    def holds(self, node: ir.Node) -> bool:
        return id(node) in self.sites or id(node) in self.helpers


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
    VARIES = auto()  # it reads a clock or draws a number


@dataclass(frozen=True, eq=False)
class Obstacle(Event):
    """Work that no call may be moved past."""

    why: str  # a clause
    reason: Reason
    operands: tuple["Trace", ...] = ()  # what those do whose order is open

    @property
    def hides_effects(self) -> bool:
        """If not, its accesses are recorded as usual."""
        return self.reason in (Reason.UNKNOWN, Reason.OUTPUT)


@dataclass(frozen=True, eq=False)
class Assumption(Event):
    """A wrapper's other branch, such as its lazy set-up, is left to the calls as they stand.

    So is a table of function pointers that has been changed.
    """

    condition: ir.Expression
    decides_call: bool = False  # whether the next call is made at all depends on it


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
    # The values, before it, of the private variables that it names.
    variables: Mapping[ir.Variable, ir.Expression] = field(default_factory=dict)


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
