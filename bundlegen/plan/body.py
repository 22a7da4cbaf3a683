"""The body of a bundle as lines of C."""

import os
from collections.abc import Mapping

from bundlegen.diagnostics import Span
from bundlegen.model import body
from bundlegen.model.interface import Function
from bundlegen.model.types import Kind
from bundlegen.plan.expressions import ExpressionWriter, room_of
from bundlegen.plan.text import c_string

# Stands where the C compiler is to count the generated file's own lines again.
RESUME_LINES = "#line BUNDLEGEN_RESUME"


def translate(bundle: Function, functions: Mapping[str, Function]) -> list[str]:
    assert bundle.body
    is_scalar = bundle.result.kind in (Kind.INTEGER, Kind.FLOATING, Kind.ENUM)
    writer = _Writer(functions, not (is_scalar or bundle.result.pointers))
    for statement in bundle.body.statements:
        writer.statement(statement)
    buffers = [parameter for parameter in bundle.parameters if parameter.copy]
    start = [
        f"    const size_t {room_of(buffer.name)} = bundlegen_this->buffers[{index}].bytes;"
        for index, buffer in enumerate(buffers)
    ]
    if writer.has_loops:
        start.append(
            "    bundlegen_loop_guard bundlegen_loops = bundlegen_loop_guard_start(bundlegen_this);"
        )
    last = bundle.body.statements[-1]
    end = [] if isinstance(last, body.Jump) else ["    return SGX_SUCCESS;"]
    return [*start, *writer.lines, RESUME_LINES, *end]


class _Writer:
    def __init__(self, functions: Mapping[str, Function], has_const_members: bool) -> None:
        self.expressions = ExpressionWriter(functions)
        self.has_const_members = has_const_members
        self.lines: list[str] = []
        self.has_loops = False
        self._depth = 1
        self._place = ("", 0)  # of the next line, as the C compiler counts

    def _write(self, text: str, span: Span | None = None) -> None:
        if span and (span.file, span.line) != self._place:
            name = c_string(os.fsencode(os.path.basename(span.file)))
            is_same = span.file == self._place[0]
            self.lines.append(f"#line {span.line}" if is_same else f"#line {span.line} {name}")
            self._place = span.file, span.line
        self.lines.append("    " * self._depth + text)
        self._place = self._place[0], self._place[1] + 1

    def _inside(self, block: body.Block) -> None:
        self._depth += 1
        for statement in block.statements:
            self.statement(statement)
        self._depth -= 1

    def statement(self, node: body.Statement) -> None:
        whole = self.expressions.whole
        match node:
            case body.Declaration():
                self._write(self._declaration(node), node.span)
            case body.Effect(span, expression):
                self._write(f"{self.expressions.effect(expression)};", span)
            case body.Block():
                self._write("{")
                self._inside(node)
                self._write("}")
            case body.If(span, condition, then, otherwise):
                self._write(f"if ({whole(condition)}) {{", span)
                self._inside(then)
                if otherwise:
                    self._write("} else {")
                    self._inside(otherwise)
                self._write("}")
            case body.Loop():
                self._loop(node)
            case body.Jump(span, "return", None):
                self._write("return SGX_SUCCESS;", span)
            case body.Jump(span, keyword, None):
                self._write(f"{keyword};", span)
            case body.Jump(span, _, value) if value:
                store = "BUNDLEGEN_YIELD_COPY" if self.has_const_members else "BUNDLEGEN_YIELD"
                self._write(f"{store}({whole(value)});", span)

    def _declaration(self, node: body.Declaration) -> str:
        bounds = "".join(f"[{bound.text}]" for bound in node.dimensions)
        text = node.type.qualified(False).declare(node.name + bounds)
        if node.value:
            return f"{text} = {self.expressions.whole(node.value)};"
        if not bounds and (node.type.pointers or node.type.kind is Kind.INTEGER):
            return f"{text} = 0;"
        return f"{text}; BUNDLEGEN_CLEAR({node.name});"

    def _loop(self, node: body.Loop) -> None:
        self.has_loops = True
        condition = self.expressions.whole(node.condition) if node.condition else ""
        steps = ", ".join(map(self.expressions.effect, node.steps))
        head = f"for (; {condition}; {steps})" if steps or not condition else f"while ({condition})"
        self._write(f"{head if node.tests_first else 'do'} {{ BUNDLEGEN_LOOP_ROUND();", node.span)
        self._inside(node.body)
        self._write("}" if node.tests_first else f"}} while ({condition});")
