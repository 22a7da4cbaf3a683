"""Whether an address may be kept, so that some other pointer could lead to the same memory."""

from bundlegen.model.interface import Side
from bundlegen.suggest import ir
from bundlegen.suggest.analysis.effects import Global
from bundlegen.suggest.analysis.library import behaviour_of
from bundlegen.suggest.analysis.parameters import may_be_unchecked
from bundlegen.suggest.analysis.program import External, Program, Stub
from bundlegen.suggest.frontend.units import Definition, Unit, Uses


class Escapes:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._internal = {
            unit.key_of(symbol): (variable.uses, unit)
            for unit in program.units
            for symbol, variable in unit.variables.items()
            if variable.is_internal
        }
        self._globals: dict[str, Global] = {}
        self._locals: dict[tuple[Definition, str], bool] = {}

    def global_variable(self, key: str) -> Global:
        """An external one escapes, since a source that was not seen may take its address."""
        if key not in self._globals:
            escapes = key not in self._internal or self._is_kept(*self._internal[key])
            self._globals[key] = Global(key, escapes)
        return self._globals[key]

    def of_variable(self, variable: ir.Variable, owner: Definition) -> bool:
        if variable.storage is ir.Storage.GLOBAL:
            return self.global_variable(variable.key).escapes
        if variable.storage is ir.Storage.THIS:
            return False
        key = owner, variable.key
        if key not in self._locals:
            self._locals[key] = self._is_kept(owner.facts.locals.get(variable.key), owner.unit)
        return self._locals[key]

    def _is_kept(self, uses: Uses, unit: Unit) -> bool:
        pending, seen = [(uses, unit)], set()
        while pending:
            uses, unit = pending.pop()
            if uses is None:
                return True
            for symbol, position in uses:
                callee = self._program.resolve(symbol, unit)
                if not isinstance(callee, Definition):
                    if _keeps(callee, position):
                        return True
                elif (callee, position) not in seen:
                    seen.add((callee, position))
                    parameters = callee.facts.parameters
                    is_named = position < len(parameters)
                    pending.append((parameters[position] if is_named else None, callee.unit))
        return False


def _keeps(callee: Stub | External, position: int) -> bool:
    if isinstance(callee, External):
        return behaviour_of(callee).use_of(position) == "k"
    function = callee.function
    if callee.suffix:
        return callee.runs_later or may_be_unchecked(function, None)
    leading = [function.side is Side.TRUSTED, not function.result.is_void].count(True)
    return position >= leading and may_be_unchecked(function, position - leading)
