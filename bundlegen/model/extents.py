"""What `size=` and `count=` say."""

from collections.abc import Collection
from typing import NamedTuple

from bundlegen.diagnostics import Code, Problem
from bundlegen.model.constants import Enumerators, evaluate_bounded
from bundlegen.model.types import Constant, Extent, Formula, Sibling, terms
from bundlegen.syntax import tree

MAX_TERMS = 16  # of a formula


class Scope(NamedTuple):
    """What the names in a variable's attributes can mean."""

    enumerators: Enumerators
    siblings: Collection[str]
    keeps_names: bool = False  # an enumerator as a size stays a name, as in sgx_edger8r's ocalls


def resolve_extent(attribute: tree.Attribute | None, scope: Scope) -> Extent | None:
    if attribute is None:
        return None
    word, value = attribute.name.text, attribute.value
    if value is None:
        advice = f"write `{word}=n`, with a parameter or a constant"
        raise Problem(Code.BAD_SIZE, f"`{word}` needs a value", attribute.span, help=advice)
    extent = _extent(word, value, scope)
    if len(list(terms(extent))) > MAX_TERMS:
        raise Problem(Code.LIMIT_EXCEEDED, f"`{word}` has more than {MAX_TERMS} terms", value.span)
    if scope.keeps_names and isinstance(value, tree.Name) and isinstance(extent, Constant):
        return Constant(value.text, extent.value)
    return extent


def resolve_member_extent(attribute: tree.Attribute | None, scope: Scope) -> Extent | None:
    extent = resolve_extent(attribute, scope)
    if attribute and isinstance(extent, Formula):
        raise Problem(
            Code.BAD_SIZE,
            "a member's size cannot be computed from other members",
            attribute.span,
            help="name one member; for a product use `size=` with `count=`",
        )
    return extent


def _extent(word: str, node: tree.Expression, scope: Scope) -> Extent:
    if isinstance(node, tree.Name) and node.text in scope.siblings:
        return Sibling(node.text)
    if isinstance(node, tree.Operation):
        if node.operator == "*" and len(node.operands) == 1:
            raise Problem(
                Code.BAD_SIZE,
                f"`{word}` cannot be read through a pointer",
                node.span,
                help="pass the capacity by value; `length=` can name the `[out]` parameter",
            )
        is_arithmetic = node.operator in ("+", "-", "*", "/") and len(node.operands) == 2
        if is_arithmetic and _varies(node, scope):
            left, right = (_extent(word, operand, scope) for operand in node.operands)
            if node.operator == "/" and isinstance(right, Constant) and right.value == 0:
                raise Problem(Code.BAD_CONSTANT, "division by zero", node.span)
            return Formula(node.operator, left, right)
    constant = evaluate_bounded(node, scope.enumerators, scope.siblings)
    if constant.value is not None and constant.value < 0:
        raise Problem(Code.BAD_SIZE, f"`{word}` cannot use {constant.value}", node.span)
    return constant


def _varies(node: tree.Expression, scope: Scope) -> bool:
    return any(isinstance(part, tree.Name) and part.text in scope.siblings for part in node.walk())
