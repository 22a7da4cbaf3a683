"""What a piece of code may do, as a value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from bundlegen.suggest.analysis.pointers.addresses import Key, Object, Span


@dataclass(frozen=True)
class Global:
    """One variable with static storage."""

    key: str
    escapes: bool = field(compare=False)


@dataclass(frozen=True)
class Argument:
    """The object that an argument points into."""

    position: int


@dataclass(frozen=True)
class Escaped:
    """Any memory whose address has been stored or given away: the heap, say, or the host's."""


@dataclass(frozen=True)
class Part:
    """Some bytes of one of the enclave's objects. Only `Project.memory_of` tells these apart."""

    target: Object
    span: Span
    key: Key | None  # it lies in the element that this parameter of the ecall selects


@dataclass(frozen=True)
class HostArgument:
    """What a `user_check` parameter of the ecall points into."""

    name: str


Region = Global | Argument | Escaped | Part | HostArgument
ESCAPED = Escaped()


def regions_overlap(one: Region, other: Region) -> bool:
    if isinstance(one, Global) and isinstance(other, Global):
        return one == other
    if isinstance(one, Part) and isinstance(other, Part):
        return one.target is other.target and one.span.overlaps(other.span)
    return _may_be_pointed_to(one) and _may_be_pointed_to(other)


def _may_be_pointed_to(region: Region) -> bool:
    if isinstance(region, Part):
        return region.target.is_exposed
    return not isinstance(region, Global) or region.escapes


class Trait(Enum):
    """All that is not a read or a write. Each value is a clause about the culprit."""

    UNKNOWN = "`{}` has effects that are not known"
    WAITS = "`{}` may wait for input or for another thread"
    LOCKS = "`{}` uses a lock that belongs to its thread"
    SYNCHRONISES = "`{}` synchronises with other threads"
    IO = "`{}` does I/O"
    THREAD_LOCAL = "it uses the thread-local `{}`"
    THREAD = "`{}` depends on the thread that calls it"
    ERRNO = "it uses `errno`, through `{}`"
    VARIES = "`{}` gives another answer each time"
    ABORTS = "`{}` ends the program"
    EXITS = "`{}` may leave without returning"
    LOOPS = "`{}` may not return"
    ALLOCATES = "`{}` allocates or frees memory"
    LARGE_FRAME = "`{}` needs a large stack"


@dataclass(frozen=True)
class Effects:
    reads: frozenset[Region] = frozenset()
    writes: frozenset[Region] = frozenset()
    traits: Mapping[Trait, str] = field(default_factory=dict)  # each with its first culprit
    crossings: frozenset[str] = frozenset()  # the EDL functions whose stubs it calls

    def has(self, *traits: Trait) -> bool:
        return any(trait in self.traits for trait in traits)

    def why(self, *traits: Trait) -> str | None:
        """A clause about the first of `traits` that it has."""
        return next((t.value.format(self.traits[t]) for t in traits if t in self.traits), None)

    def why_other_than(self, *harmless: Trait) -> str | None:
        return self.why(*(trait for trait in Trait if trait not in harmless))


def unknown(name: str) -> Effects:
    """`Trait.UNKNOWN` stands for every read, write, trait and crossing."""
    return Effects(traits={Trait.UNKNOWN: name})
