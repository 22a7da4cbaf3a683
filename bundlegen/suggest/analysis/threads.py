"""What ties an ecall or an ocall to the thread that calls it."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from bundlegen.model.interface import Function, Side
from bundlegen.suggest.analysis.effects import Trait
from bundlegen.suggest.analysis.project import Project


class Ties(Mapping[str, str]):
    """`Analysis.ties`. Each is worked out when it is asked for."""

    def __init__(self, project: Project) -> None:
        self._project = project
        functions = project.interface.ecalls + project.interface.ocalls
        self._seen = {f.name: f for f in functions if project.definition_of(f)}

    def __iter__(self) -> Iterator[str]:
        return iter(self._seen)

    def __len__(self) -> int:
        return len(self._seen)

    def __getitem__(self, name: str) -> str:
        function = self._seen[name]
        effects = self._project.effects_of(function)
        tie = effects.why(Trait.THREAD_LOCAL, Trait.THREAD, Trait.UNKNOWN, Trait.WAITS)
        tie = tie or self._imbalance(function)
        if tie:
            return tie
        if function.side is Side.UNTRUSTED:
            if effects.crossings:
                return f"it calls `{min(effects.crossings)}`, which would run on the worker too"
            # A worker gets its caller's errno, but none of its locks.
            harmless = (Trait.SYNCHRONISES, Trait.LOOPS, Trait.ALLOCATES, Trait.VARIES, Trait.ERRNO)
            return effects.why_other_than(*harmless) or ""
        if tie := effects.why(Trait.ERRNO):
            return tie
        # An ecall's ocalls run on its caller's thread, but nested ecalls share the ecall's TCS.
        for ocall in self._project.interface.ocalls:
            if ocall.allow and ocall.name in effects.crossings:
                return f"it calls `{ocall.name}`, which lets other ecalls in"
        if effects.has(Trait.LOCKS) and self._keeper:
            return f"it takes a lock that its thread may still hold from `{self._keeper}`"
        return ""

    def is_seen(self, name: str) -> bool:
        """Whether the source shows a tie, and does not merely fail to rule one out."""
        function = self._seen[name]
        effects = self._project.effects_of(function)
        if effects.has(Trait.THREAD_LOCAL, Trait.THREAD) or self._imbalance(function):
            return True
        if function.side is Side.UNTRUSTED:
            return bool(effects.crossings) or effects.has(Trait.LOCKS, Trait.EXITS)
        nests = any(o.allow and o.name in effects.crossings for o in self._project.interface.ocalls)
        return nests or effects.has(Trait.ERRNO, Trait.WAITS) or not effects.has(Trait.UNKNOWN)

    def _imbalance(self, function: Function) -> str | None:
        definition = self._project.definition_of(function)
        assert definition
        return self._project.sides[function.side].locks.imbalance(definition)

    @cached_property
    def _keeper(self) -> str | None:
        """An ecall that may return with a lock that only its thread can take again."""
        for function in self._project.interface.ecalls:
            effects = self._project.effects_of(function)
            if effects.has(Trait.UNKNOWN) or (
                effects.has(Trait.LOCKS) and self._imbalance(function)
            ):
                return function.name
        return None
