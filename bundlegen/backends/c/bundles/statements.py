"""Lowers the statements of a body to steps."""

from collections.abc import Mapping

from bundlegen.backends.c.bundles import effects, steps, values
from bundlegen.backends.c.bundles.builder import Builder
from bundlegen.backends.c.bundles.expressions import ExpressionLowering, is_scalar, negation
from bundlegen.model import body
from bundlegen.model.interface import Function
from bundlegen.model.types import Kind


def lower_body(bundle: Function, functions: Mapping[str, Function]) -> steps.Body:
    assert bundle.body
    nodes = list(effects.walk(bundle.body))
    declared = {node.name for node in nodes if isinstance(node, body.Declaration)}
    declared |= {parameter.name for parameter in bundle.parameters}
    builder = Builder(bundle.body.span, not effects.names_read(bundle.body) <= declared)
    for parameter in bundle.parameters:
        builder.declare(parameter.name, parameter.type)
    lowering = _StatementLowering(builder, bundle, functions)
    for statement in bundle.body.statements:
        lowering.statement(statement)
    if builder.steps[-1:] != [steps.Succeed()]:
        builder.add(steps.Succeed())
    return steps.Body(
        buffers=tuple(parameter.name for parameter in bundle.parameters if parameter.copy),
        has_calls=any(isinstance(node, body.Call) for node in nodes),
        has_loops=any(isinstance(node, body.Loop) for node in nodes),
        steps=tuple(builder.steps),
    )


class _StatementLowering:
    def __init__(
        self, builder: Builder, bundle: Function, functions: Mapping[str, Function]
    ) -> None:
        self._builder = builder
        self._bundle = bundle
        self._functions = functions
        self._expressions = ExpressionLowering(builder, functions)
        self._labels: list[steps.Label | None] = []  # for `continue`, in each loop that is open
        self._used_labels: set[steps.Label | None] = set()

    def statement(self, node: body.Statement) -> None:
        builder = self._builder
        builder.span = node.span
        match node:
            case body.Declaration():
                self._declaration(node)
            case body.Effect(_, expression) if self._may_need_much_stack(expression):
                with builder.nested() as block:  # so that the next statement can reuse the space
                    self._expressions.effect(expression)
                builder.add(steps.Block(tuple(block)))
            case body.Effect(_, expression):
                self._expressions.effect(expression)
            case body.Block():
                builder.add(steps.Block(self._block(node)))
            case body.If(span, test, then, otherwise):
                condition = self._expressions.value(test)
                builder.add(steps.If(span, condition, self._block(then), self._block(otherwise)))
            case body.Loop():
                self._loop(node)
            case body.Jump(_, "break"):
                builder.add(steps.Break())
            case body.Jump(_, "continue"):
                self._used_labels.add(self._labels[-1])
                builder.add(steps.Continue(self._labels[-1]))
            case body.Jump(span, _, value):
                if value:
                    store = steps.Assign if is_scalar(self._bundle.result) else steps.Overwrite
                    builder.add(store(span, values.Result(), self._expressions.value(value)))
                builder.add(steps.Succeed())

    def _block(self, node: body.Block | None) -> steps.Steps:
        with self._builder.nested() as block:
            for statement in node.statements if node else ():
                self.statement(statement)
        return tuple(block)

    def _may_need_much_stack(self, expression: body.Expression) -> bool:
        calls = (node for node in effects.walk(expression) if isinstance(node, body.Call))
        results = (self._functions[call.function].result for call in calls)
        return any(not (result.is_void or is_scalar(result)) for result in results)

    def _declaration(self, node: body.Declaration) -> None:
        builder, variable, ctype = (
            self._builder,
            values.Local(node.name),
            node.type.qualified(False),
        )
        if node.value:
            value = self._expressions.value(node.value)
            builder.add(steps.Define(node.span, variable, ctype, value))
        elif not node.dimensions and (ctype.pointers or ctype.kind is Kind.INTEGER):
            builder.add(steps.Define(node.span, variable, ctype, values.ZERO))
        else:
            builder.add(steps.DefineZeroed(node.span, variable, ctype, node.dimensions))
        builder.declare(node.name, ctype, node.dimensions[0].value if node.dimensions else None)

    def _loop(self, node: body.Loop) -> None:
        """A condition or an advance that does not fit in C's loop header moves into the loop."""
        builder = self._builder
        builder.forget(effects.names_written(node))  # a later round sees what this one wrote
        with builder.nested() as test:
            condition = self._expressions.value(node.condition) if node.condition else None
        if test and condition:
            test.append(steps.If(node.span, negation(condition), (steps.Break(),)))
            condition = None
        with builder.nested() as tail:
            for expression in node.steps:
                self._expressions.effect(expression)
        advance = tuple(step for step in tail if isinstance(step, steps.Assign))
        if len(advance) == len(tail):
            tail = []
        else:
            advance = ()
        head, tail = (test, tail) if node.tests_first else ([], test)

        label = builder.label() if tail else None
        self._labels.append(label)
        inside = self._block(node.body)
        self._labels.pop()
        if label:
            # The braces keep the body's locals from hiding names that the tail uses.
            inside = (steps.Block(inside), *([label] if label in self._used_labels else []), *tail)
        round_ = (*head, steps.StopIfAsked(), *inside)
        builder.add(steps.Loop(node.span, node.tests_first, condition, advance, round_))
