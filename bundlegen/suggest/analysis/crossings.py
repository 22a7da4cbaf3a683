"""What a call to the other side may do to the side that makes it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from bundlegen.model.interface import Function, Side
from bundlegen.suggest.analysis.effects import (
    ESCAPED,
    Effects,
    Escaped,
    HostArgument,
    Region,
    Trait,
    regions_overlap,
)
from bundlegen.suggest.analysis.project import Project


@dataclass(frozen=True)
class Reach:
    """How far a call reaches into its caller's memory, apart from its arguments."""

    reads: set[Region]  # by the caller's own functions, which it calls back
    writes: set[Region]
    direct_reads: set[Region]  # by the callee's side: both can follow a host's address
    direct_writes: set[Region]
    # The `user_check` parameters that it reads or writes through, with True for writes, if those
    # are all the host addresses that it follows. The two sets above still cover them.
    only_arguments: dict[str, bool] | None
    everything: str | None  # why it may also reach whatever is not private to the calling function
    crash: str | None  # how it may end the enclave
    defers: str | None  # a deferred ocall that it may make


class Crossings:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.reach = cache(self._reach)

    def _reach(self, name: str) -> Reach:
        callee_side = self._project.functions[name].side
        reads: set[Region] = set()
        writes: set[Region] = set()
        direct_reads: set[Region] = set()
        direct_writes: set[Region] = set()
        followed: dict[str, bool] | None = {} if callee_side is Side.TRUSTED else None
        everything = crash = defers = None
        functions = list(self._run_by(name))
        for function in functions:
            effects = self._project.effects_of(function)
            # What waits for another thread lets that thread's accesses in.
            everything = everything or effects.why(Trait.UNKNOWN, Trait.SYNCHRONISES)
            if function.side is not callee_side:
                reads |= effects.reads
                writes |= effects.writes
            else:
                memory = self._project.memory_of(function)
                direct_reads |= _shared(memory.reads, callee_side)
                direct_writes |= _shared(memory.writes, callee_side)
                is_nested = any(name in each.allow for each in functions)
                followed = _followed(memory, followed, function.name == name and not is_nested)
            if function.deferred:
                defers = function.name
            if function.side is callee_side is Side.TRUSTED:
                crash = crash or effects.why(Trait.ABORTS)
        return Reach(
            reads, writes, direct_reads, direct_writes, followed, everything, crash, defers
        )

    def _run_by(self, name: str) -> Iterator[Function]:
        """It, the ocalls that it makes, the ecalls nested in those, and so on."""
        names = [name]
        if self._project.functions[name].side is Side.UNTRUSTED:
            # The host first runs whatever the thread has deferred.
            names += (f.name for f in self._project.interface.ocalls if f.deferred)
        for each in names:
            for function in self._project.plain_functions(each):
                yield function
                names += sorted(self._called_by(function).difference(names))

    def _called_by(self, function: Function) -> frozenset[str]:
        effects = self._project.effects_of(function)
        if not effects.has(Trait.UNKNOWN):
            return effects.crossings
        if function.side is Side.UNTRUSTED:
            return frozenset(function.allow)
        return frozenset(ocall.name for ocall in self._project.interface.ocalls)


def _followed(
    memory: Effects, so_far: dict[str, bool] | None, is_the_call: bool
) -> dict[str, bool] | None:
    regions = memory.reads | memory.writes
    own = {each.name: each in memory.writes for each in regions if isinstance(each, HostArgument)}
    if so_far is None or ESCAPED in regions or (own and not is_the_call):
        return None
    return so_far | own


def _shared(regions: frozenset[Region], side: Side) -> set[Region]:
    """What the other side's pointers may lead to. The enclave's variables are never among it."""
    if side is Side.TRUSTED:
        return {ESCAPED for region in regions if isinstance(region, Escaped | HostArgument)}
    return {ESCAPED for region in regions if regions_overlap(region, ESCAPED)}
