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
from bundlegen.suggest.rewrite.layout import INDENT, MAX_COLUMNS, indented, wrapped
from bundlegen.suggest.rewrite.placement import Placement
from bundlegen.suggest.rewrite.spelling import Speller, declared, type_name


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
            lines, end = self._expression(node, tests, steps, old, margin), node.at.end
        else:
            end = source.statement_end(node)
            if source.text(end, source.line_end(end)).strip().startswith("//"):
                end = source.line_end(end)
            lines = [f"if ({' && '.join(tests)}) {{", *indented(f"{step};" for step in steps)]
            lines = wrapped(lines, margin + INDENT)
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
        self, node: ir.Expression, tests: list[str], steps: list[str], old: str, margin: str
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
        if column + len(whole) < MAX_COLUMNS - 4:
            return [whole]
        # The first test stays where the call began.
        first = opening + tests[0] + " &&" * (len(tests) > 1)
        rest = [*filter(None, [" && ".join(tests[1:])]), f"? {taken}", f": {old}{closing}"]
        return [first, *wrapped(indented(rest[:-1]), margin), *indented(rest[-1:])]
