"""Which functions a symbolic execution can follow inside, and which of those are wrappers."""

from functools import cached_property

from bundlegen.suggest.analysis.events import Layout, Trace
from bundlegen.suggest.analysis.execution import MAX_WRAPPER_DEPTH, Execution
from bundlegen.suggest.analysis.project import SideAnalysis
from bundlegen.suggest.frontend.units import Definition

_MAX_TREE_BYTES = 12000  # as the clang pass prints it: some sixty lines of C


def is_small(definition: Definition) -> bool:
    return len(definition.tree_line) <= _MAX_TREE_BYTES


class Wrappers:
    """Each function is tried once by itself, which saves its callers from trying in vain."""

    def __init__(self, side: SideAnalysis) -> None:
        self.side = side
        self._traces: dict[Definition, Trace | None] = {}
        self._depth = 0

    def can_follow(self, definition: Definition) -> bool:
        if definition in self.side.program.crossing:
            return self.is_wrapper(definition)
        return self.trace(definition) is not None

    def is_wrapper(self, definition: Definition) -> bool:
        """It can be followed, and then it surely calls the other side."""
        trace = self.trace(definition) if definition in self.side.program.crossing else None
        return trace is not None and any(not call.path for call in trace.calls[:1])

    @cached_property
    def callers(self) -> list[Definition]:
        """The functions that call a stub or a wrapper themselves, in the order of the sources."""
        program = self.side.program
        pending = [d for d in program.definitions if any(program.stubs_called_by([d]))]
        found = set(pending)
        for callee in pending:
            if self.is_wrapper(callee):
                new = [caller for caller in program.callers_of(callee) if caller not in found]
                found.update(new)
                pending += new
        return [definition for definition in program.definitions if definition in found]

    def trace(self, definition: Definition) -> Trace | None:
        """For any arguments. None if it cannot be followed."""
        if definition not in self._traces:
            self._traces[definition] = None  # for a recursive call
            if is_small(definition) and self._depth < MAX_WRAPPER_DEPTH and definition.tree:
                self._depth += 1
                try:
                    execution = Execution(self.side, definition, self.can_follow, Layout())
                    self._traces[definition] = execution.run_as_callee()
                finally:
                    self._depth -= 1
        return self._traces[definition]
