"""Takes out of inlined code what a person would not have written."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from bundlegen.suggest import ir
from bundlegen.suggest.analysis.values import variables_in
from bundlegen.suggest.outline import code
from bundlegen.suggest.outline.code import Statements, as_assignment, block, parts_of


def simplified(statements: Statements, is_own: Callable[[ir.Variable], bool]) -> list[ir.Statement]:
    """`is_own` tells the variables that nothing but these statements uses."""
    while True:
        result = _Pass(statements, is_own).tidied(statements)
        if result == list(statements):
            return result
        statements = result


class _Pass:
    def __init__(self, statements: Statements, is_own: Callable[[ir.Variable], bool]) -> None:
        self._is_own = is_own
        self._mentions = Counter(variables_in(block(statements)))
        stores = (as_assignment(n) for n in code.walk(statements) if isinstance(n, ir.Statement))
        self._stores = Counter(store[0] for store in stores if store)

    def tidied(self, statements: Statements) -> list[ir.Statement]:
        result: list[ir.Statement] = []
        for position, statement in enumerate(statements):
            store = as_assignment(statement)
            if store and self._is_unread(store[0], statements[position + 1 :]):
                statement = ir.Evaluate(store[1], at=statement.at)
            if result and (joined := self._joined(result[-1], statement)):
                result[-1] = joined
            else:
                result += self._statement(statement)
        return result

    def _statement(self, statement: ir.Statement) -> list[ir.Statement]:
        match statement:
            case ir.Evaluate(expression) if not code.has_effects(expression):
                return []
            case ir.Evaluate(ir.Binary(_, "&&" | "||" as symbol, left, right)):
                goes_on = left if symbol == "&&" else _negated(left)
                return [ir.If(goes_on, block([ir.Evaluate(right)]), None, at=statement.at)]
            case ir.Evaluate(ir.Choice(_, condition, one, other)):
                arms = block([ir.Evaluate(one)]), block([ir.Evaluate(other)])
                return [ir.If(condition, *arms, at=statement.at)]
            case ir.Evaluate(value) if not isinstance(value, code.StubCall | ir.Assign | ir.Update):
                return [ir.Evaluate(each, at=statement.at) for each in code.operands_of(value)]
            case ir.If(condition, first, second):
                then, otherwise = (self.tidied(parts_of(arm)) for arm in (first, second))
                if not (then or otherwise):
                    return [ir.Evaluate(condition, at=statement.at)]
                if not then:
                    condition, then, otherwise = _negated(condition), otherwise, []
                rest = block(otherwise) if otherwise else None
                return [ir.If(condition, block(then), rest, at=statement.at)]
            case ir.Loop():
                return [replace(statement, body=block(self.tidied(parts_of(statement.body))))]
        return [statement]

    def _is_unread(self, variable: ir.Variable, following: Statements) -> bool:
        if not self._is_own(variable):
            return False
        if self._mentions[variable] == self._stores[variable]:
            return True
        for statement in following:
            if not isinstance(statement, ir.Evaluate):
                return False
            if variable in variables_in(statement):
                store = as_assignment(statement)
                return store is not None and store[0] == variable
        return False

    def _joined(self, first: ir.Statement, second: ir.Statement) -> ir.Statement | None:
        """`t = f(); x = t;` as `x = f();`, if that is the only use of `t`."""
        store = as_assignment(first)
        if not store or not self._is_own(store[0]) or self._mentions[store[0]] != 2:
            return None
        variable, value = store
        match second:
            case (
                ir.Evaluate(ir.Assign(_, ir.Name(), used))
                | ir.Return(ir.Expression() as used)
                | ir.If(used)
            ) if _is_only_operand(variable, used):
                old = ir.Load(variable.type, ir.Name(variable.type, variable))
                return code.mapped(second, lambda node: value if node == old else None)
        return None


def _is_only_operand(variable: ir.Variable, value: ir.Expression) -> bool:
    match value:
        case ir.Load(_, ir.Name(_, named)):
            return named == variable
        case (
            ir.Cast(_, operand) | ir.Unary(_, _, operand) | ir.Binary(_, _, operand, ir.Constant())
        ):
            return _is_only_operand(variable, operand)
    return False


def _negated(condition: ir.Expression) -> ir.Expression:
    if isinstance(condition, ir.Unary) and condition.operator == "!":
        return condition.operand
    return ir.Unary(ir.INT, "!", condition)
