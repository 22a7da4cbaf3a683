"""The memory and the control flow of a symbolic execution."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Access, Crossing, Event, Obstacle, Site, Trace
from bundlegen.suggest.analysis.locations import Location, is_exact, locate, overlap
from bundlegen.suggest.analysis.values import Path, Unknown

MAX_PATH_NODES = 400


@dataclass(frozen=True, eq=False)
class Jump:
    """Control has left, on this path, for a target that has not been reached yet."""

    target: object
    path: Path


class TooLong(Exception):
    """The execution has passed a limit, and its state is of no further use."""


class Snapshot(NamedTuple):
    events: int
    jumps: tuple[Jump, ...]


class State:
    def __init__(self) -> None:
        self.trace = Trace()
        self.jumps: tuple[Jump, ...] = ()
        self.at = -1
        self.site: Site | None = None
        self._branches: Path = ()
        self._path: tuple[Path, tuple[Jump, ...], Path] = ((), (), ())  # with what it came from

    # Control

    @property
    def path(self) -> Path:
        """What holds here. It is (FALSE,) where control cannot be."""
        branches, jumps, path = self._path
        if branches is not self._branches or jumps is not self.jumps:
            path = self._find_path()
            self._path = self._branches, self.jumps, path
        return path

    def _find_path(self) -> Path:
        conditions = list(self._branches)
        for jump in self.jumps:
            rest = [condition for condition in jump.path if condition not in conditions]
            if not rest:
                return (values.FALSE,)
            if not values.exclude(tuple(rest), tuple(conditions)):
                conditions += values.split(values.negate(values.all_of(rest)))
        nodes = (node for condition in conditions for node in condition.walk())
        if next(islice(nodes, MAX_PATH_NODES, None), None):
            raise TooLong
        return tuple(conditions)

    @property
    def is_reached(self) -> bool:
        return self.path != (values.FALSE,)

    def decided(self, value: ir.Expression) -> ir.Expression:
        """Its truth: a constant, if the path and the assumptions settle it."""
        condition = values.bounded(values.truth(value))
        condition = values.truth(condition)
        known = [*self.path, *(part for a in self.trace.assumptions for part in values.split(a))]
        if values.is_false_on(known, condition):
            return values.FALSE
        return values.TRUE if values.is_false_on(known, values.negate(condition)) else condition

    @contextmanager
    def branch(self, condition: ir.Expression) -> Iterator[None]:
        outer = self._branches
        self._branches += tuple(part for part in values.split(condition) if part != values.TRUE)
        try:
            yield
        finally:
            self._branches = outer

    def jump(self, target: object) -> None:
        self.jumps += (Jump(target, self.path),)

    def arrive(self, target: object) -> None:
        self.jumps = tuple(jump for jump in self.jumps if jump.target != target)

    def snapshot(self) -> Snapshot:
        return Snapshot(len(self.trace.events), self.jumps)

    def since(self, snapshot: Snapshot) -> Trace:
        return Trace(self.trace.events[snapshot.events :])

    def restore(self, snapshot: Snapshot) -> None:
        del self.trace.events[snapshot.events :]
        self.jumps = snapshot.jumps

    # Events

    @property
    def now(self) -> tuple[Path, int, Site | None, int]:
        """The fields that every event starts with."""
        calls = sum(isinstance(event, Crossing) for event in self.trace.events)
        return self.path, self.at, self.site, calls

    def record(self, event: Event) -> None:
        self.trace.events.append(event)

    # Memory

    def store(self, place: ir.Expression, value: ir.Expression) -> None:
        if not isinstance(value, ir.Aggregate):
            self.record(Access(*self.now, locate(place), place, values.bounded(value)))
            return
        self.store(place, Unknown(value.type, "it is part of an initialiser"))
        for part, offset in zip(value.parts, value.offsets, strict=False):
            self.store(ir.Member(part.type, place, "", offset), part)

    def load(self, place: ir.Expression) -> ir.Expression:
        self.record(Access(*self.now, locate(place), place))
        return self.value_at(place)

    def value_at(self, place: ir.Expression) -> ir.Expression:
        location, known = locate(place), list(self.path)
        choices = []
        value: ir.Expression = ir.Load(place.type, place)
        for event in reversed(self.trace.events):
            written = _value_left(event, place, location)
            if written is None or values.exclude(event.path, tuple(known)):
                continue
            rest = [condition for condition in event.path if condition not in known]
            if not rest:
                value = written
                break
            choices.append((values.all_of(rest), written))
            known += values.split(values.negate(values.all_of(rest)))
        for condition, written in reversed(choices):
            value = values.choose(place.type, condition, written, value)
        return values.bounded(value)


def _value_left(event: Event, place: ir.Expression, location: Location) -> ir.Expression | None:
    """None if the event leaves the place as it is."""
    # An obstacle on every path ends the group anyway. One in a branch may have written anything.
    if isinstance(event, Obstacle) and event.path and event.hides_effects:
        return Unknown(place.type, "it is read after code that may change it", True)
    if not (isinstance(event, Access) and event.value and overlap(event.location, location)):
        return None
    write, value = event, event.value
    if write.place and write.place.type == place.type and is_exact(place):
        is_fixed = location.offset is not None and not location.is_in_container
        if write.place == place or (is_fixed and write.location == location):
            return value
    if write.by_stub:
        return Unknown(place.type, "it is read from memory that an earlier call may fill")
    return Unknown(place.type, "it is read from memory that may change meanwhile", True)
