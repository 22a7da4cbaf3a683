"""Builds the tree while Lark parses: one method for each rule of grammar/edl.lark."""

from dataclasses import replace
from typing import Any, TypeVar

from bundlegen.diagnostics import Code, Problem, Span
from bundlegen.syntax import tree
from bundlegen.syntax.lexer import Token

MAX_NESTING = 64  # brackets inside brackets
MAX_HEIGHT = 128  # of a tree: chains of operators and of `else if` count too

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
PRECEDENCE = {operator: rank for rank, level in enumerate(_LEVELS) for operator in level.split()}

Parts = list[Any]  # a rule's tokens and finished nodes, in order
_Node = TypeVar("_Node", bound=tree.Node)


def _span(parts: Parts) -> Span:
    first: Span = parts[0].span
    return first.to(parts[-1].span) if len(parts) > 1 else first


def _name(token: Token) -> tree.Name:
    return tree.Name(token.span, token.text)


def _nodes(parts: Parts) -> tuple[Any, ...]:
    return tuple([part for part in parts if type(part) is not Token])


def _names(parts: Parts) -> tuple[tree.Name, ...]:
    return tuple(_name(part) for part in parts if part.type == "NAME")


def _path(token: Token) -> tree.Name:
    return tree.Name(token.span, token.text[1:-1])


def _operation(operator: str, parts: Parts) -> tree.Operation:
    return tree.Operation(_span(parts), operator, _nodes(parts))


def _with_stars(base: tree.TypeName, stars: list[Token]) -> tree.TypeName:
    const = list(base.const)
    for token in stars:
        if token.text == "*":
            const.append(False)
        else:
            const[-1] = True
    return tree.TypeName(_span([base, *stars]), base.words, tuple(const))


def _shallow(root: _Node) -> _Node:
    """Refuses a tree too tall for the recursive steps that follow."""
    level: list[tree.Node] = [root]
    for _ in range(MAX_HEIGHT):
        level = [child for node in level for child in node.children()]
        if not level:
            return root
    raise Problem(
        Code.LIMIT_EXCEEDED,
        f"operators and statements are chained more than {MAX_HEIGHT} deep",
        level[0].span,
        help="split this into several steps",
    )


class Builder:
    """Keeps no state, so one parser serves any number of files."""

    def start(self, parts: Parts) -> tuple[Span, tuple[tree.Item, ...]]:
        return _span(parts), _nodes(parts)

    def include(self, parts: Parts) -> tree.Include:
        return tree.Include(_span(parts), _path(parts[1]))

    def import_(self, parts: Parts) -> tree.Import:
        attributes = parts[0] if type(parts[0]) is tree.Attributes else None
        tokens = parts[1:] if attributes else parts
        return tree.Import(_span(parts), _path(tokens[1]), _names(tokens) or None, attributes)

    def option(self, parts: Parts) -> tree.Option:
        return tree.Option(_span(parts), _name(parts[1]))

    # Types

    def record(self, parts: Parts) -> tree.Record:
        return tree.Record(_span(parts), parts[0].text, _name(parts[1]), _nodes(parts))

    def member(self, parts: Parts) -> tree.Variable:
        return replace(self.parameter(parts[:-1]), span=_span(parts))

    def enumeration(self, parts: Parts) -> tree.Enumeration:
        name = _name(parts[1]) if parts[1].type == "NAME" else None
        return tree.Enumeration(_span(parts), name, _nodes(parts))

    def enumerator(self, parts: Parts) -> tree.Enumerator:
        value = _shallow(parts[2]) if len(parts) > 1 else None
        return tree.Enumerator(_span(parts), _name(parts[0]), value)

    def base(self, parts: Parts) -> tree.TypeName:
        words = tuple([_name(token) for token in parts if token.text != "const"])
        return tree.TypeName(_span(parts), words, (len(words) < len(parts),))

    def pointer(self, parts: Parts) -> tree.TypeName:
        return _with_stars(parts[0], parts[1:])

    def dimension(self, parts: Parts) -> tree.Dimension:
        return tree.Dimension(_span(parts), _shallow(parts[1]) if len(parts) > 2 else None)

    # Functions

    def section(self, parts: Parts) -> tree.Section:
        return tree.Section(_span(parts), parts[0].text, _nodes(parts))

    def function(self, parts: Parts) -> tree.Function:
        nodes = {type(part): part for part in parts}
        words = {part.type: part for part in parts if type(part) is Token}
        spans = {token.text: token.span for token in words.values()}
        body = nodes.get(tree.Block)
        return tree.Function(
            _span(parts),
            nodes.get(tree.Attributes),
            spans.get("public"),
            nodes[tree.TypeName],
            _name(words["NAME"]),
            nodes[tuple],
            nodes.get(tree.Allow),
            spans.get("propagate_errno"),
            spans.get("transition_using_threads"),
            body and _shallow(body),
        )

    def allow(self, parts: Parts) -> tree.Allow:
        return tree.Allow(_span(parts), _names(parts))

    def parameters(self, parts: Parts) -> tuple[tree.Variable, ...]:
        if len(parts) == 3:
            only = parts[1]
            bare = not (only.name.text or only.attributes) and only.type.const == (False,)
            if bare and [word.text for word in only.type.words] == ["void"]:
                return ()
        return tuple(parts[1:-1:2])

    def parameter(self, parts: Parts) -> tree.Variable:
        attributes = parts[0] if type(parts[0]) is tree.Attributes else None
        type_name, *rest = parts[1:] if attributes else parts
        name = _name(rest[0]) if rest else tree.Name(type_name.span, "")
        return tree.Variable(_span(parts), attributes, type_name, name, tuple(rest[1:]))

    def attributes(self, parts: Parts) -> tree.Attributes:
        return tree.Attributes(_span(parts), tuple(parts[1::2]))

    def attribute(self, parts: Parts) -> tree.Attribute:
        span, name = _span(parts), _name(parts[0])
        if len(parts) == 1:
            return tree.Attribute(span, name)
        if parts[1].text == "=":
            return tree.Attribute(span, name, value=_shallow(parts[2]))
        return _shallow(tree.Attribute(span, name, arguments=_nodes(parts)))

    # Statements

    def block(self, parts: Parts) -> tree.Block:
        damaged = any(type(part) is Token and part.type == "ERROR" for part in parts)
        return tree.Block(_span(parts), _nodes(parts), damaged)

    def declaration(self, parts: Parts) -> tree.Simple:
        variables = tuple(self._local(parts[0], declarator) for declarator in parts[1::2])
        return tree.Simple(_span(parts), variables)

    def declarator(self, parts: Parts) -> Parts:
        return parts

    def _local(self, base: tree.TypeName, parts: Parts) -> tree.Variable:
        at = next(index for index, part in enumerate(parts) if part.type == "NAME")
        rest = _nodes(parts)
        dimensions = tuple(node for node in rest if type(node) is tree.Dimension)
        initializer = rest[-1] if len(rest) > len(dimensions) else None
        type_name = _with_stars(base, parts[:at])
        return tree.Variable(
            _span(parts), None, type_name, _name(parts[at]), dimensions, initializer
        )

    def initializer(self, parts: Parts) -> tree.Operation:
        return _operation("{}", parts)

    def effects(self, parts: Parts) -> tree.Simple:
        return tree.Simple(_span(parts), _nodes(parts))

    def effects_statement(self, parts: Parts) -> tree.Simple:
        return tree.Simple(_span(parts), parts[0].parts)

    def if_(self, parts: Parts) -> tree.If:
        return tree.If(_span(parts), parts[2], parts[4], parts[6] if len(parts) > 5 else None)

    def while_head(self, parts: Parts) -> Parts:
        return [parts[0], None, parts[2], None]

    def for_head(self, parts: Parts) -> Parts:
        start = parts[2] if type(parts[2]) is tree.Simple else None
        step = parts[-2] if type(parts[-2]) is tree.Simple else None
        condition = next((node for node in _nodes(parts) if type(node) is not tree.Simple), None)
        return [parts[0], start, condition, step]

    def loop(self, parts: Parts) -> tree.Loop:
        (keyword, start, condition, step), body = parts
        return tree.Loop(_span([keyword, body]), keyword.text, start, condition, step, body)

    def do(self, parts: Parts) -> tree.Loop:
        return tree.Loop(_span(parts), "do", None, parts[4], None, parts[1])

    def jump(self, parts: Parts) -> tree.Jump:
        return tree.Jump(_span(parts), parts[0].text, parts[1] if len(parts) > 2 else None)

    # Expressions

    def assignment(self, parts: Parts) -> tree.Operation:
        return _operation(parts[1].text, parts)

    def conditional(self, parts: Parts) -> tree.Operation:
        return _operation("?:", parts)

    def binary(self, parts: Parts) -> Any:
        stack = parts[:1]  # operands, with operators of rising precedence between them

        def reduce(rank: int) -> None:
            while len(stack) > 1 and PRECEDENCE[stack[-2].text] >= rank:
                stack[-3:] = [_operation(stack[-2].text, stack[-3:])]

        for operator, operand in zip(parts[1::2], parts[2::2], strict=True):
            reduce(PRECEDENCE[operator.text])
            stack += [operator, operand]
        reduce(0)
        return stack[0]

    def cast(self, parts: Parts) -> tree.Operation:
        return _operation("cast", parts)

    def prefix(self, parts: Parts) -> tree.Operation:
        return _operation(parts[0].text, parts)

    sizeof = prefix

    def increment(self, parts: Parts) -> tree.Operation:
        before = type(parts[0]) is Token
        return _operation(f"{parts[0].text}x" if before else f"x{parts[1].text}", parts)

    def name(self, parts: Parts) -> tree.Name:
        return _name(parts[0])

    def literal(self, parts: Parts) -> tree.Literal:
        return tree.Literal(parts[0].span, parts[0].text)

    def group(self, parts: Parts) -> Any:
        inner = parts[1]
        return replace(inner, span=_span(parts)) if type(inner) is tree.Operation else inner

    def call(self, parts: Parts) -> tree.Call:
        return tree.Call(_span(parts), _name(parts[0]), _nodes(parts))

    def index(self, parts: Parts) -> tree.Operation:
        return _operation("[]", parts)

    def access(self, parts: Parts) -> tree.Operation:
        return _operation(parts[1].text, [parts[0], _name(parts[2])])
