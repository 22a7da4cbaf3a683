"""Lets a site take an answer that was fetched ahead. Its call stays, for when there is none."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bundlegen.diagnostics import Edit
from bundlegen.suggest import ir
from bundlegen.suggest.ahead.answers import Answer
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Cell, Crossing
from bundlegen.suggest.analysis.stubs import pointee
from bundlegen.suggest.analysis.values import Result
from bundlegen.suggest.frontend.source import Source
from bundlegen.suggest.rewrite.layout import indented
from bundlegen.suggest.rewrite.placement import Placement
from bundlegen.suggest.rewrite.spelling import Speller, declared, type_name

LINE_LENGTH = 100


def outputs_of(call: Crossing) -> dict[str | None, ir.Type]:
    """Those that are followed like values: by parameter, and None for the result."""
    found: dict[str | None, ir.Type] = {}
    if call.result_pointer:
        found[None] = pointee(call.result_pointer).type
    for name, copy in call.copies.items():
        if isinstance(copy, Cell) and not copy.before:
            found[name] = pointee(call.arguments[name]).type
    return found


def _plain(ctype: ir.Type) -> ir.Type:
    """A struct by its own name, since a typedef may be another scope's."""
    return replace(ctype, spelling=ctype.name) if ctype.kind is ir.Kind.RECORD else ctype


def pointer_to(element: ir.Type) -> ir.Type:
    element = _plain(element)
    name, spelling = f"{element.name} *", f"{element.spelling} *"
    return ir.Type(
        ir.Kind.POINTER, name, 8, False, spelling, element=replace(element, is_const=False)
    )


def member(ctype: ir.Type, declarator: str, placement: Placement) -> str:
    is_size = ctype.spelling == "size_t"
    name = placement.size_type if is_size else type_name(_plain(ctype), placement.caller.is_cxx)
    return f"{declared(name, declarator)};"


def zeroed(is_cxx: bool) -> str:
    return "{}" if is_cxx else "{0}"


def wrapped(head: str, parts: Sequence[str], between: str, tail: str, margin: int) -> list[str]:
    """On as few lines as fit, each later one starting under the first part."""
    step = " " * (len(head) if len(head) < 32 else 8)
    lines = [head + parts[0]]
    for part in parts[1:]:
        if margin + len(lines[-1] + between + part + tail) + len(between) < LINE_LENGTH:
            lines[-1] += between + part
        else:
            lines[-1] += between.rstrip()
            lines.append(step + part)
    return [*lines[:-1], lines[-1] + tail]


def opening_brace(source: Source, header: int, body: int) -> tuple[int, str]:
    """For a body without braces: the text that replaces all from that offset up to the body."""
    before = source.text(header, body)
    gap = len(before) - len(before.rstrip())
    if "//" in before.rstrip().rpartition("\n")[2] or not source.text(body - gap, body).isspace():
        return body, "{"
    return body - gap, " {"


class AnswerWriter:
    def __init__(self, answer: Answer, outputs: Mapping[str | None, str]) -> None:
        """`outputs` has the text of each of `outputs_of`."""
        self._answer, self._function = answer, answer.function
        at = answer.site.node.at.begin
        self.spell = Speller(
            self._function.definition.unit.is_cxx,
            lambda value: outputs[value.parameter] if isinstance(value, Result) else None,
            lambda text: self._function.keeps_meaning(text, at),
        )

    def copy(self, target: ir.Expression, source: str, size: str) -> str:
        has_header = "string.h" in self._function.definition.unit.file_names
        pointer = self.spell.argument(values.without_pointer_casts(target))
        return f"{'' if has_header else '__builtin_'}memcpy({pointer}, {source}, {size})"

    def edit(self, tests: Sequence[str], copies: Sequence[str] = ()) -> Edit:
        """The answer is taken if all of `tests` hold."""
        answer, spell, source = self._answer, self.spell, self._function.source
        node = answer.site.node
        tests = [*tests, *(spell.operand(values.without_pointer_casts(p)) for p in answer.pointers)]
        steps = [*copies]
        for store in answer.stores:
            assert store.place and store.value
            steps.append(f"{spell.text(store.place)} = {spell.argument(store.value)}")
        margin = source.indentation(node.at.begin)
        if isinstance(node, ir.Expression):
            old = source.text(node.at.begin, node.at.end)
            lines, end = self._expression(node, tests, steps, old, len(margin)), node.at.end
        else:
            end = source.statement_end(node)
            if source.text(end, source.line_end(end)).strip().startswith("//"):
                end = source.line_end(end)
            lines = wrapped("if (", tests, " && ", ") {", len(margin))
            for step in steps:
                name, is_call, rest = step.partition("memcpy(")
                parts = rest.split(", ") if is_call and '"' not in rest else [rest]
                lines += indented(wrapped(name + is_call, parts, ", ", ";", len(margin) + 4))
            lines += ["} else {", *indented([source.text(node.at.begin, end)]), "}"]
            if not self._function.is_in_braces(node) and not self._is_loop_body(node):
                return self._with_braces(node, end, lines)
        return source.edit(node.at.begin, end, f"\n{margin}".join(lines))

    def _with_braces(self, arm: ir.Node, end: int, lines: list[str]) -> Edit:
        """Or an `else` after it could belong to the new `if`."""
        source, branch = self._function.source, self._function.parent(arm)
        assert branch
        margin = source.indentation(branch.at.begin)
        begin, opening = opening_brace(source, branch.at.begin, arm.at.begin)
        return source.edit(begin, end, f"\n{margin}".join([opening, *indented(lines), "}"]))

    def _is_loop_body(self, node: ir.Node) -> bool:
        return isinstance(self._function.parent(node), ir.Loop | ir.RangeLoop)

    def _expression(
        self, node: ir.Expression, tests: list[str], steps: list[str], old: str, margin: int
    ) -> list[str]:
        assert self._answer.value
        value = self._answer.value
        is_exact = value.type == node.type or isinstance(value, ir.Constant)
        text = self.spell.text(value if is_exact else ir.Cast(node.type, value))
        taken = f"({', '.join([*steps, text])})" if steps else text
        match self._function.parent(node):
            case ir.Declare() | ir.Return() | ir.Assign():
                opening, closing = "", ""
            case _:
                opening, closing = "(", ")"
        source = self._function.source
        column = len(source.text(source.line_start(node.at.begin), node.at.begin))
        whole = f"{opening}{' && '.join(tests)} ? {taken} : {old}{closing}"
        if column + len(whole) < LINE_LENGTH - 4:
            return [whole]
        first, *later = wrapped(opening, tests, " && ", "", max(column, margin + 4))
        then = wrapped("? (", [*steps, text], ", ", ")", margin + 4) if steps else [f"? {text}"]
        rest = [*(line.lstrip() for line in later), *then, f": {old}{closing}"]
        return [first, *indented(rest)]
