"""All translation units together: who calls whom, and which calls cross."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

from bundlegen.model.interface import Function, Interface, Side
from bundlegen.plan.names import stub_name
from bundlegen.suggest.sources import Source
from bundlegen.suggest.tree import Routine, Unit


class Program:
    def __init__(self, interface: Interface, units: Sequence[Unit], use_prefix: bool) -> None:
        self.interface = interface
        self.use_prefix = use_prefix
        self._stubs = {self.stub_name(function): function for function in interface.functions}
        self._routines: dict[str, list[Routine]] = defaultdict(list)
        self._targets: dict[str, set[str]] = defaultdict(set)
        self._sources: dict[str, Source] = {}
        seen = set()
        for unit in units:
            for pointer, targets in unit.pointers.items():
                self._targets[_pointer(pointer, unit)].update(targets)
            for routine in unit.routines:
                identity = (routine.key, routine.file, routine.begin, unit.side)
                if identity not in seen and os.path.isfile(routine.file):
                    seen.add(identity)
                    self._routines[routine.key].append(routine)
        self.crossing = self._find_crossing()  # those that may reach a stub, in a stable order

    @property
    def routines(self) -> Iterator[Routine]:
        return (routine for group in self._routines.values() for routine in group)

    def source(self, path: str) -> Source:
        if path not in self._sources:
            self._sources[path] = Source(path)
        return self._sources[path]

    def stub_name(self, function: Function) -> str:
        return stub_name(function, self.interface, self.use_prefix)

    def target(self, key: str, caller: Routine) -> str:
        """The callee's key, also behind a pointer that has one possible target."""
        if key.startswith("*"):
            targets = self._targets.get(_pointer(key[1:], caller.unit), set())
            if len(targets) == 1 and "?" not in targets:
                return next(iter(targets))
        return key

    def callee(self, key: str, caller: Routine) -> Function | Routine | None:
        key = self.target(key, caller)
        side = caller.unit.side
        stub = self._stubs.get(key)
        if stub and side and stub.side is not side:
            return stub
        found = [r for r in self._routines.get(key, ()) if not side or r.unit.side in (side, None)]
        if len(found) > 1:
            found = [r for r in found if r.unit is caller.unit] or found
        return found[0] if len({(r.file, r.begin) for r in found}) == 1 else None

    def definition(self, function: Function) -> Routine | None:
        for routine in self._routines.get(function.name, ()):
            fits = len(routine.parameters) == len(function.parameters)
            if fits and routine.unit.side in (function.side, None):
                return routine
        return None

    def callbacks(self, function: Function) -> list[Function]:
        """What can run on the caller's side while `function` does."""
        if function.side is Side.TRUSTED:
            return list(self.interface.ocalls)
        return [ecall for ecall in self.interface.ecalls if ecall.name in function.allow]

    def _find_crossing(self) -> dict[Routine, None]:
        callers: dict[Routine, list[Routine]] = defaultdict(list)
        pending = []
        for routine in self.routines:
            for key in routine.callees:
                callee = self.callee(key, routine)
                if isinstance(callee, Routine):
                    callers[callee].append(routine)
                elif callee:
                    pending.append(routine)
        found: dict[Routine, None] = {}
        while pending:
            if (routine := pending.pop()) not in found:
                found[routine] = None
                pending += callers[routine]
        return found


def _pointer(key: str, unit: Unit) -> str:
    """The numbers of locals start again in each unit."""
    return f"{key} {unit.file}" if "#" in key else key
