"""The plan of one ecall, ocall or bundle."""

from dataclasses import dataclass

from bundlegen.model.interface import Direction, Function, Side
from bundlegen.model.sdk_files import sleeps_or_wakes
from bundlegen.plan.buffers import Buffer
from bundlegen.plan.entries import Entry, EntryKind
from bundlegen.plan.frames import Field, Frame, Role
from bundlegen.plan.invalidations import Comparison, Pattern


@dataclass(frozen=True, slots=True)
class FunctionPlan:
    source: Function
    sdk_id: int  # the row of the SDK's table through which it crosses
    id: int | None  # among the marked functions of its side
    cache: int | None  # among the memoized ecalls
    frame: Frame
    buffers: tuple[Buffer, ...]
    entries: tuple[Entry, ...]
    key: tuple[Comparison, ...]  # of its cache
    invalidations: tuple[Pattern, ...]
    invalidated_caches: tuple[int, ...]  # of ecalls
    prefetches: tuple[Pattern, ...]  # each is the whole frame of a call
    is_called_by_bundle: bool
    is_delegated: bool  # another generator writes its stub and its bridge

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def is_marked(self) -> bool:
        return self.source.marked

    @property
    def is_bundle(self) -> bool:
        return self.source.body is not None

    @property
    def belongs_to_tcs(self) -> bool:
        """Such an ocall stays on a worker, where any other goes to the thread that is waiting."""
        return sleeps_or_wakes(self.name)

    @property
    def has_frame(self) -> bool:
        """An unmarked call with nothing to carry passes a null pointer, as Intel's stubs do."""
        return self.is_marked or bool(self.frame.fields)

    @property
    def inputs(self) -> tuple[Field, ...]:
        """The arguments that carry anything to the callee."""
        parameters = self.source.parameters
        return tuple(self.frame.argument(item.name) for item in parameters if item.is_input)

    @property
    def writes_back(self) -> bool:
        return any(Direction.OUT in buffer.direction for buffer in self.buffers)

    @property
    def has_lengths(self) -> bool:
        return any(buffer.length for buffer in self.buffers)

    @property
    def runs_from_columns(self) -> bool:
        """Whether a batch may be copied ahead. A pointer might point into its columns."""
        takes_only_values = all(field.role is Role.VALUE for field in self.frame.arguments)
        return self.is_marked and self.source.side is Side.TRUSTED and takes_only_values

    def buffer_index(self, name: str) -> int:
        return [buffer.name for buffer in self.buffers].index(name)

    def entry(self, kind: EntryKind) -> Entry:
        return next(entry for entry in self.entries if entry.kind is kind)

    def entries_on(self, side: Side) -> tuple[Entry, ...]:
        return tuple(entry for entry in self.entries if entry.side is side)
