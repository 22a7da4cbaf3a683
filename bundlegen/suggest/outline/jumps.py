"""Turns a helper's `return`, and a forward `goto`, into branches, since a bundle has neither."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from bundlegen.suggest import ir
from bundlegen.suggest.analysis.values import FALSE, TRUE
from bundlegen.suggest.outline.code import Statements, assignment, block, parts_of, walk


@dataclass(frozen=True)
class Leave(ir.Statement):
    """A jump to the end of a list of statements that holds it."""

    target: str


def without_jumps(
    statements: Statements, target: str, new_flag: Callable[[], ir.Name]
) -> list[ir.Statement]:
    remover = _Remover(Leave(target), new_flag)
    result = remover.straightened(statements)
    return [assignment(remover.flag, FALSE), *result] if remover.has_flag else result


class _Remover:
    def __init__(self, jump: Leave, new_flag: Callable[[], ir.Name]) -> None:
        self._jump, self._new_flag = jump, new_flag
        self.has_flag = False

    @cached_property
    def flag(self) -> ir.Name:
        self.has_flag = True
        return self._new_flag()

    def straightened(self, statements: Statements) -> list[ir.Statement]:
        """For statements after which nothing else would run before the target."""
        first = next((n for n, each in enumerate(statements) if self._may_jump(each)), None)
        if first is None:
            return list(statements)
        before, statement, rest = statements[:first], statements[first], statements[first + 1 :]
        if isinstance(statement, Leave):
            return list(before)
        if isinstance(statement, ir.If):
            arms = [parts_of(statement.then), parts_of(statement.otherwise)]
            goes_on = [self._jump not in arm[-1:] for arm in arms]
            if not (rest and all(goes_on)):
                then, otherwise = (
                    block(self.straightened([*arm, *rest] if stays else arm))
                    for arm, stays in zip(arms, goes_on, strict=True)
                )
                return [*before, replace(statement, then=then, otherwise=otherwise)]
        return [*before, *self._flagged([statement, *rest], is_in_loop=False)]

    def _may_jump(self, statement: ir.Statement) -> bool:
        return any(isinstance(node, Leave) and node == self._jump for node in walk([statement]))

    def _flagged(self, statements: Statements, is_in_loop: bool) -> list[ir.Statement]:
        result: list[ir.Statement] = []
        for position, statement in enumerate(statements):
            if not self._may_jump(statement):
                result.append(statement)
                continue
            has_jumped = ir.Load(ir.INT, self.flag)
            if isinstance(statement, ir.If):
                then, otherwise = (
                    block(self._flagged(parts_of(arm), is_in_loop))
                    for arm in (statement.then, statement.otherwise)
                )
                result.append(replace(statement, then=then, otherwise=otherwise))
            elif isinstance(statement, ir.Loop):
                body = block(self._flagged(parts_of(statement.body), is_in_loop=True))
                result.append(replace(statement, body=body))
                if is_in_loop:
                    result.append(ir.If(has_jumped, block([ir.Break()]), None))
            else:
                return [*result, assignment(self.flag, TRUE), *([ir.Break()] if is_in_loop else [])]
            if not is_in_loop:
                rest = self._flagged(statements[position + 1 :], is_in_loop)
                return [*result, ir.If(ir.Unary(ir.INT, "!", has_jumped), block(rest), None)]
        return result
