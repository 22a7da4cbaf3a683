"""The functions that generated code offers to the user for one function of the EDL."""

from dataclasses import dataclass
from enum import Enum

from bundlegen.model.interface import Function, Side


class EntryKind(Enum):
    """The value is how the entry's name ends."""

    CALL = ""
    BATCH = "_batch"
    ASYNC = "_async"
    CACHE_COUNTERS = "_cache_counters"
    NODE = "_node"
    MAP = "_map"
    INVALIDATE = "_invalidate"
    INVALIDATE_ALL = "_invalidate_all"


@dataclass(frozen=True, slots=True)
class Entry:
    kind: EntryKind
    name: str
    side: Side  # on which it is called


def plan_entries(function: Function, stub: str, graphs: bool) -> tuple[Entry, ...]:
    is_ecall = function.side is Side.TRUSTED
    kinds = [EntryKind.CALL]
    if function.marked:
        kinds += [EntryKind.BATCH, EntryKind.ASYNC]
    if function.memoize:
        kinds.append(EntryKind.CACHE_COUNTERS)
    if function.marked and is_ecall and graphs:
        kinds += [EntryKind.NODE, EntryKind.MAP]
    caller = Side.UNTRUSTED if is_ecall else Side.TRUSTED
    entries = [Entry(kind, stub + kind.value, caller) for kind in kinds]
    if function.memoize:
        for kind in (EntryKind.INVALIDATE, EntryKind.INVALIDATE_ALL):
            entries.append(Entry(kind, function.name + kind.value, Side.TRUSTED))
    return tuple(entries)
