"""What holds on every path through inlined code."""

from bundlegen.suggest import ir
from bundlegen.suggest.analysis.values import variables_in
from bundlegen.suggest.outline import code
from bundlegen.suggest.outline.code import Statements
from bundlegen.suggest.outline.uses import may_skip_the_rest


def comes_to_calls(statements: Statements) -> bool:
    """Whether each path makes a call, or reaches a loop that makes calls."""
    for statement in statements:
        if isinstance(statement, ir.If):
            arms = (code.parts_of(arm) for arm in (statement.then, statement.otherwise))
            if code.calls_in([statement.condition]) or all(map(comes_to_calls, arms)):
                return True
        elif code.calls_in([statement]):
            return True
        if may_skip_the_rest(statement):
            break
    return False


def is_set_before_use(variable: ir.Variable, statements: Statements) -> bool:
    """Whether the statements surely do not read the value that it had before them."""
    for statement in statements:
        first = statement.start if isinstance(statement, ir.Loop) else statement
        if (store := code.as_assignment(first)) and store[0] == variable:
            return True
        for child in statement.children:
            if isinstance(child, ir.Block):
                if not is_set_before_use(variable, child.statements):
                    return False
            elif variable in variables_in(child):
                return False
    return True
