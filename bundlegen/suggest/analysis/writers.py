"""Which ecalls may change what a getter answers, and who may be running them."""

import re
from functools import cache, cached_property

from bundlegen.model.interface import Direction, Function, Side
from bundlegen.suggest.analysis.effects import Trait, regions_overlap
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
        reads = project.memory_of(project.functions[getter]).reads
        return [
            function
            for function in project.interface.ecalls
            if function.name != getter
            and any(
                regions_overlap(w, r) for w in project.memory_of(function).writes for r in reads
            )
        ]

    @cached_property
    def called_at_any_time(self) -> set[str]:
        """The ecalls that a thread, a signal handler, an ocall or a stream may make."""
        project = self._project
        host = project.sides[Side.UNTRUSTED].program
        nesting = (project.definition_of(f) for f in project.interface.ocalls if f.allow)
        stubs = list(
            host.stubs_called_by(host.reachable([*host.callbacks, *filter(None, nesting)]))
        )
        stubs += host.stubs_with_address_taken
        stubs += (stub for stub in host.stubs_called_by(host.definitions) if stub.runs_later)
        return {f.name for stub in stubs for f in project.plain_functions(stub.function.name)}
