"""Which ecalls may change what a getter answers, and who may be running them."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from bundlegen.model.interface import Direction, Function, Invalidation, Side, Special
from bundlegen.model.types import Sibling
from bundlegen.suggest.analysis.concurrency import Concurrency, stubs_run_by
from bundlegen.suggest.analysis.effects import Part, Region, Trait, regions_overlap
from bundlegen.suggest.analysis.project import Project

_GETTER_WORDS = frozenset({"get", "is", "has", "count", "size", "length", "lookup", "find"})


class Writers:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.of = cache(self._of)

    def is_getter(self, function: Function) -> bool:
        """Whether it looks like one. Where its effects are not known, its name has to tell."""
        copies = [parameter.copy for parameter in function.parameters if parameter.copy]
        answers = not function.result.is_void or any(Direction.OUT in c.direction for c in copies)
        if function.side is not Side.TRUSTED or function.body or function.memoize or not answers:
            return False
        effects = self._project.memory_of(function)
        if effects.has(Trait.UNKNOWN):
            words = re.findall(r"[A-Z]?[a-z]+", function.name)
            return not _GETTER_WORDS.isdisjoint(word.lower() for word in words)
        return effects.has(Trait.LOCKS) or not (effects.writes or effects.crossings)

    def _of(self, getter: str) -> list[Function]:
        """Those that are seen to write. Any ecall with unknown effects may do so too."""
        project = self._project
        others = (function for function in project.interface.ecalls if function.name != getter)
        return [each for each in others if any(self._conflicts(project.functions[getter], each))]

    def _conflicts(self, getter: Function, writer: Function) -> Iterator[tuple[Region, Region]]:
        reads, writes = (
            self._project.memory_of(getter).reads,
            self._project.memory_of(writer).writes,
        )
        return ((r, w) for w in writes for r in reads if regions_overlap(r, w))

    def invalidation(self, getter: Function, writer: Function) -> Invalidation:
        """It has a key if the two meet only in the element that a parameter of each selects."""
        pairs = {_selectors(*conflict) for conflict in self._conflicts(getter, writer)}
        if len(pairs) == 1 and (pair := pairs.pop()):
            asked = next(each for each in getter.parameters if each.name == pair[0])
            given = next(each for each in writer.parameters if each.name == pair[1])
            if self._project.types.same(asked.type, given.type):
                inputs = (each for each in getter.parameters if each.is_input)
                key = tuple(
                    Sibling(given.name) if each is asked else Special.ANY for each in inputs
                )
                return Invalidation(getter.name, getter.span, key)
        return Invalidation(getter.name, getter.span)

    @cached_property
    def concurrency(self) -> Concurrency:
        return Concurrency(self._project.sides[Side.UNTRUSTED].program)

    @cached_property
    def called_at_any_time(self) -> set[str]:
        """The ecalls that a thread, a signal handler, an ocall or a stream may make."""
        project = self._project
        nesting = (project.definition_of(f) for f in project.interface.ocalls if f.allow)
        stubs = self.concurrency.stubs_called_at_any_time(list(filter(None, nesting)))
        return {f.name for stub in stubs for f in project.plain_functions(stub.function.name)}

    @cached_property
    def gives_locks_back(self) -> bool:
        """Whether each ecall releases the locks that it takes."""
        project = self._project
        ecalls = filter(None, map(project.definition_of, project.interface.ecalls))
        return not any(map(project.sides[Side.TRUSTED].locks.imbalance, ecalls))

    @cached_property
    def other_ways_in(self) -> list[str]:
        """Why the enclave's code may run other than in the main thread's ecalls, one at a time."""
        return list(self._other_ways_in())

    def _other_ways_in(self) -> Iterator[str]:
        project = self._project
        host, enclave = (project.sides[side].program for side in (Side.UNTRUSTED, Side.TRUSTED))
        unseen = [*self.concurrency.unseen, *Concurrency(enclave).unseen]
        for name in unseen if host.definition_of("main") else ["main"]:
            yield f"`{name}` was not seen, and may start a thread"
        if not project.is_whole:
            yield "a source was not analysed, and may start a thread"
        # Also without `allow`, since an ocall on a worker may call another instance of the enclave.
        ocalls = list(filter(None, map(project.definition_of, project.interface.ocalls)))
        stubs = self.concurrency.stubs_called_at_any_time(ocalls)
        for name in sorted({stub.function.name for stub in stubs}):
            yield f"`{name}` may be called by another thread, a callback or an ocall"
        if "pthread_create" in enclave.symbols:
            yield "the enclave starts threads of its own"
        at_end = [u.definitions[n] for u in enclave.units for n in u.constructors + u.destructors]
        if not enclave.symbols.isdisjoint(("atexit", "__cxa_atexit")):
            at_end += enclave.callbacks
        for stub in stubs_run_by(enclave, at_end):
            yield f"a constructor or a destructor of the enclave may call `{stub.function.name}`"


def _selectors(read: Region, write: Region) -> tuple[str, str] | None:
    if isinstance(read, Part) and isinstance(write, Part) and read.key and write.key:
        is_alike = (read.key.origin, read.key.step) == (write.key.origin, write.key.step)
        return (read.key.parameter, write.key.parameter) if is_alike else None
    return None
