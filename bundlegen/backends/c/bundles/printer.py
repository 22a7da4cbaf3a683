"""Steps as lines of C."""

import os

from bundlegen.backends.c import names
from bundlegen.backends.c.bundles import steps, values
from bundlegen.backends.c.bundles.spelling import spell
from bundlegen.backends.c.layout import fold
from bundlegen.backends.c.text import c_string
from bundlegen.diagnostics import Span

# Stands where the C compiler is to count the generated file's own lines again.
RESUME_LINES = "#line BUNDLEGEN_RESUME"
_MAX_INDENT = 10  # levels; deeper blocks would leave no room on the line


def print_steps(body: steps.Body) -> list[str]:
    printer = _Printer()
    for index, name in enumerate(body.buffers):
        room = spell(values.Room(name))
        printer.line(f"const size_t {room} = bundlegen_this->buffers[{index}].bytes;")
    if body.has_loops:
        start = "bundlegen_loop_guard_start(bundlegen_this)"
        printer.line(f"bundlegen_loop_guard bundlegen_loops = {start};")
    if body.has_calls:
        printer.line("sgx_status_t bundlegen_status;")
    for step in body.steps:
        printer.step(step)
    return [*printer.lines, RESUME_LINES]


class _Printer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._depth = 1
        self._file, self._line = "", 0  # of the next line, as the C compiler counts

    def line(self, text: str, span: Span | None = None) -> None:
        """A line that holds the user's code has a span, so that errors in it point into the EDL."""
        if span and (span.file, span.line) != (self._file, self._line):
            name = c_string(os.fsencode(os.path.basename(span.file)))
            self.lines.append(
                f"#line {span.line}" + ("" if span.file == self._file else f" {name}")
            )
            self._file, self._line = span.file, span.line
        lines = fold("    " * min(self._depth, _MAX_INDENT) + text).split("\n")
        self.lines += lines
        self._line += len(lines)

    def step(self, step: steps.Step) -> None:
        match step:
            case steps.Define(span, variable, ctype, value):
                name = spell(variable)
                declared = ctype.declare(name) if ctype else f"__extension__ __auto_type {name}"
                self.line(f"{declared} = {spell(value)};", span)
            case steps.DefineZeroed(span, values.Local(name), ctype, dimensions):
                bounds = "".join(f"[{bound.text}]" for bound in dimensions)
                self.line(f"{ctype.declare(name + bounds)};", span)
                self.line(f"__builtin_memset(&{name}, 0, sizeof({name}));")
            case steps.DeclareLike(span, variable, model):
                self.line(f"__typeof__({spell(model)}) {spell(variable)};", span)
            case steps.Assign():
                self.line(f"{_assignment(step)};", step.span)
            case steps.Overwrite(span, place, value):
                self.line(f"BUNDLEGEN_OVERWRITE({spell(place)}, {spell(value)});", span)
            case steps.Call():
                self._call(step)
            case steps.FailIf(condition):
                self._return_if(spell(condition), "BUNDLEGEN_ERROR_CHECK_FAILED")
            case steps.AssertArray(span, place, is_array):
                macro = "BUNDLEGEN_ASSERT_ARRAY" if is_array else "BUNDLEGEN_ASSERT_NO_ARRAY"
                self.line(f"{macro}({spell(place)});", span)
            case steps.Block(inside):
                self.line("{")
                self._indented(inside)
                self.line("}")
            case steps.If():
                self._if(step)
            case steps.Loop():
                self._loop(step)
            case steps.StopIfAsked():
                question = "bundlegen_loop_guard_should_stop(&bundlegen_loops)"
                self._return_if(question, "BUNDLEGEN_ERROR_STOPPED")
            case steps.Break():
                self.line("break;")
            case steps.Continue(label):
                self.line(f"goto {_label(label)};" if label else "continue;")
            case steps.Label():
                self.line(f"{_label(step)}:;")
            case steps.Succeed():
                self.line("return SGX_SUCCESS;")

    def _indented(self, inside: steps.Steps) -> None:
        self._depth += 1
        for step in inside:
            self.step(step)
        self._depth -= 1

    def _return_if(self, condition: str, status: str) -> None:
        self.line(f"if ({condition})")
        self.line(f"    return {status};")

    def _call(self, call: steps.Call) -> None:
        arguments = ["bundlegen_this"]
        if call.result:
            variable, ctype = call.result
            self.line(f"{ctype.declare(spell(variable))};")
            arguments.append(f"&{spell(variable)}")
        listed = ", ".join([*arguments, *map(spell, call.arguments)])
        self.line(f"bundlegen_status = {names.call_in_bundle(call.function)}({listed});", call.span)
        self._return_if("bundlegen_status != SGX_SUCCESS", "bundlegen_status")

    def _if(self, step: steps.If, opening: str = "if") -> None:
        self.line(f"{opening} ({spell(step.condition)}) {{", step.span)
        self._indented(step.then)
        match step.otherwise:
            case (steps.If() as next_in_chain,):
                self._if(next_in_chain, "} else if")
            case ():
                self.line("}")
            case otherwise:
                self.line("} else {")
                self._indented(otherwise)
                self.line("}")

    def _loop(self, loop: steps.Loop) -> None:
        condition = spell(loop.condition) if loop.condition else ""
        if condition and not loop.tests_first:
            self.line("do {")
            self._indented(loop.steps)
            self.line(f"}} while ({condition});", loop.span)
            return
        if loop.advance:
            head = f"for (; {condition}; {', '.join(map(_assignment, loop.advance))})"
        else:
            head = f"while ({condition})" if condition else "for (;;)"
        self.line(f"{head} {{", loop.span)
        self._indented(loop.steps)
        self.line("}")


def _assignment(step: steps.Assign) -> str:
    return f"{spell(step.place)} = {spell(step.value)}"


def _label(label: steps.Label) -> str:
    return f"bundlegen_continue_{label.number}"
