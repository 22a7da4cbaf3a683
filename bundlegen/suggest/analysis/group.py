"""Calls that might cross together, as one symbolic execution saw them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bundlegen.model.interface import Function, Side
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.events import Access, Buffer, Cell, Crossing, Trace
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.sides import side_by_header
from bundlegen.suggest.analysis.values import variables_in
from bundlegen.suggest.frontend.units import Definition


@dataclass(eq=False)
class Group:
    function: AnalysedFunction
    statement: ir.Statement  # the new call goes before it
    trace: Trace

    @cached_property
    def calls(self) -> list[Crossing]:
        return self.trace.calls

    @cached_property
    def callees(self) -> list[Function]:
        return list({call.function.name: call.function for call in self.calls}.values())

    @property
    def is_of_ocalls(self) -> bool:
        return self.calls[0].function.side is Side.UNTRUSTED

    @property
    def end(self) -> int:
        """Of the text that the fix depends on."""
        raise NotImplementedError

    @property
    def early_values(self) -> list[ir.Expression]:
        """All that the new code works out before the statement."""
        raise NotImplementedError

    def is_enclave_id(self, access: Access) -> bool:
        enclave_id = self.calls[0].enclave_id
        is_load = isinstance(enclave_id, ir.Load) and enclave_id.place == access.place
        return is_load and not access.is_write

    @cached_property
    def helper_file(self) -> Definition | None:
        """The wrapper beside which the new call must go, if this function cannot make it."""
        function, wrappers = self.function, self.calls[0].wrappers
        has_header = side_by_header(function.definition.unit, function.project.interface)
        if not wrappers or (has_header and not self.hidden_variables):
            return None
        return wrappers[-1]

    @cached_property
    def hidden_variables(self) -> list[ir.Variable]:
        """Those that the new code needs, and that have no name before the statement."""
        used = (variable for value in self.early_values for variable in variables_in(value))
        return [v for v in used if not self.function.is_visible(v, self.statement.at.begin)]


def values_passed(call: Crossing) -> Iterator[ir.Expression]:
    """What the callee gets by value: plain arguments, and the integers behind pointers."""
    for parameter in call.function.parameters:
        copy = call.copies.get(parameter.name)
        if isinstance(copy, Cell) and copy.before:
            yield copy.before
        elif not parameter.copy:
            yield call.arguments[parameter.name]


def buffers_of(calls: list[Crossing]) -> Iterator[tuple[Crossing, Buffer]]:
    return ((call, buffer) for call in calls for buffer in call.buffers)
