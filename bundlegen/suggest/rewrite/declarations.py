"""Where a bundle declares the variables of inlined code: as late and as deep as they allow."""

from collections import defaultdict
from collections.abc import Container

from bundlegen.suggest import ir
from bundlegen.suggest.analysis.values import variables_in
from bundlegen.suggest.outline import code
from bundlegen.suggest.outline.code import Statements


class Declarations:
    def __init__(self, whole: Statements, declared: Container[ir.Variable]) -> None:
        self._before: dict[int, list[ir.Variable]] = defaultdict(list)
        self._assignments: set[int] = set()
        for variable in dict.fromkeys(variables_in(code.block(whole))):
            if variable.frame and variable not in declared:
                self._place(variable, whole, may_be_plain=True)

    def before(self, statement: ir.Statement) -> list[ir.Variable]:
        return self._before.get(id(statement), [])

    def is_declaration(self, assignment: ir.Statement) -> bool:
        return id(assignment) in self._assignments

    def _place(self, variable: ir.Variable, statements: Statements, may_be_plain: bool) -> bool:
        """Inside a loop only with its first value, since it might last from round to round."""
        first, *later = (each for each in statements if variable in variables_in(each))
        store = code.as_assignment(first)
        if store and store[0] == variable:
            self._assignments.add(id(first))
            return True
        if not later and isinstance(first, ir.Loop):
            started = code.as_assignment(first.start)
            if started and started[0] == variable:
                self._assignments.add(id(first.start))
                return True
        inside = [child for child in first.children if variable in variables_in(child)]
        if not later and len(inside) == 1 and isinstance(inside[0], ir.Block):
            is_plain = may_be_plain and not isinstance(first, ir.Loop)
            if self._place(variable, inside[0].statements, is_plain):
                return True
        if may_be_plain:
            self._before[id(first)].append(variable)
        return may_be_plain
