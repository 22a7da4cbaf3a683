"""The printer's part for the statements of a bundle."""

from collections.abc import Iterable

from bundlegen.edl.expressions import print_expression
from bundlegen.model import body
from bundlegen.model.types import Constant, CType

INDENT = "    "


def indented(lines: Iterable[str]) -> list[str]:
    return [INDENT + line if line else "" for line in lines]


def declarator(ctype: CType, name: str, dimensions: tuple[Constant, ...]) -> str:
    return ctype.declare(name + "".join(f"[{bound.text}]" for bound in dimensions))


def print_block(block: body.Block) -> list[str]:
    """The lines between its braces, indented."""
    lines: list[str] = []
    pending = list(reversed(block.statements))
    while pending:
        node = pending.pop()
        if isinstance(node, body.Declaration) and (values := _take_list(node, pending)):
            lines.append(f"{_simple(node)} = {{{', '.join(values)}}};")
        else:
            lines += _statement(node)
    return indented(lines)


def _take_list(local: body.Declaration, pending: list[body.Statement]) -> list[str]:
    """The model fills a local by assignments, which for a const one must be a list again."""
    values = []
    while local.type.const[-1] and pending:
        match pending[-1]:
            case body.Effect(
                _,
                body.Assignment(
                    body.Element(body.Array(body.Text(name))) | body.Member(body.Text(name)),
                    value=value,
                ),
            ) if name == local.name:
                values.append(print_expression(value))
                pending.pop()
            case _:
                break
    return values


def _statement(node: body.Statement) -> list[str]:
    match node:
        case body.Block(
            _, (body.Declaration() | body.Effect() as start, body.Loop(tests_first=True) as loop)
        ):
            return _loop(loop, _simple(start))
        case body.Block():
            return ["{", *print_block(node), "}"]
        case body.If():
            return _if(node)
        case body.Loop():
            return _loop(node)
        case body.Jump(_, keyword, value):
            return [f"{keyword};" if value is None else f"{keyword} {print_expression(value)};"]
        case _:
            return [f"{_simple(node)};"]


def _simple(node: body.Declaration | body.Effect) -> str:
    if isinstance(node, body.Effect):
        return print_expression(node.expression)
    text = declarator(node.type, node.name, node.dimensions)
    return text if node.value is None else f"{text} = {print_expression(node.value)}"


def _if(node: body.If) -> list[str]:
    lines = [f"if ({print_expression(node.condition)}) {{", *print_block(node.then)]
    match node.otherwise:
        case None:
            return [*lines, "}"]
        case body.Block(_, (body.If() as chained,)):
            first, *rest = _if(chained)
            return [*lines, f"}} else {first}", *rest]
        case block:
            return [*lines, "} else {", *print_block(block), "}"]


def _loop(node: body.Loop, start: str = "") -> list[str]:
    condition = "" if node.condition is None else print_expression(node.condition)
    inside = print_block(node.body)
    if not node.tests_first:
        return ["do {", *inside, f"}} while ({condition});"]
    if condition and not (start or node.steps):
        return [f"while ({condition}) {{", *inside, "}"]
    steps = ", ".join(map(print_expression, node.steps))
    head = ";".join([start, *(f" {part}".rstrip() for part in (condition, steps))])
    return [f"for ({head}) {{", *inside, "}"]
