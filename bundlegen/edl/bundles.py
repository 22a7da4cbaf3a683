"""Drafts a bundle as a model, for the printer."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from itertools import groupby
from types import MappingProxyType
from typing import NamedTuple

from bundlegen.diagnostics.span import NOWHERE
from bundlegen.edl.names import legal_names
from bundlegen.model import body
from bundlegen.model.interface import Content, Copy, Direction, Function, Side, Special, Variable
from bundlegen.model.types import Constant, CType, Extent, Kind, Sibling, substituted, terms

_VOID = CType("void", Kind.VOID)


class _Step(NamedTuple):
    conditions: tuple[body.Expression, ...]
    expression: body.Expression


class BundleWriter:
    def __init__(self, name: str, taken: Collection[str]) -> None:
        """`name` is used as given; see `names.bundle_name`. No variable gets one of `taken`."""
        self._name = name
        self._taken = {*taken, name}
        self._parameters: list[tuple[Variable, Mapping[str, str]]] = []
        self._locals: list[body.Declaration] = []
        self._steps: list[_Step] = []

    def add_parameter(
        self, wanted: str, like: Variable, siblings: Mapping[str, str] = MappingProxyType({})
    ) -> str:
        """Adds a parameter like `like`, and returns its name.

        `siblings` renames what `size=`, `count=` and `length=` name; its key for `length=return`
        is "return". It is read by `finish`, so it may yet gain the parameters that come later.
        """
        self._taken.update(_names_used_by(like))
        # The length of a string is a member of the argument block too.
        is_string = like.copy is not None and like.copy.content is not Content.BYTES
        name = self._fresh(wanted, ("", "_len") if is_string else ("",))
        self._parameters.append((replace(like, name=name, span=NOWHERE), siblings))
        return name

    def add_local(self, wanted: str, ctype: CType, value: body.Expression | None = None) -> str:
        """Declares a local, and returns its name. One without a value goes where it is used."""
        self._taken.add(ctype.base)
        name = self._fresh(wanted)
        self._locals.append(body.Declaration(NOWHERE, name, ctype.qualified(False), (), value))
        return name

    def add_statement(
        self, statement_expression: body.Expression, conditions: Sequence[body.Expression] = ()
    ) -> None:
        """Runs it if all conditions hold. They have no effects, and later statements do not
        change their values, so that neighbours can share an `if`."""
        self._steps.append(_Step(tuple(conditions), statement_expression))

    def finish(
        self,
        side: Side,
        callees: Sequence[Function],
        result: tuple[CType, body.Expression] | None = None,
    ) -> Function:
        statements = [*(each for each in self._locals if each.value), *_nested(self._steps)]
        if result:
            statements.append(body.Jump(NOWHERE, "return", result[1]))
        for local in (each for each in self._locals if not each.value):
            statements = _with_declaration(statements, local)
        return self.with_body(side, callees, result[0] if result else None, statements)

    def is_free(self, name: str) -> bool:
        return name not in self._taken and name == next(legal_names(name))

    def new_name(self, wanted: str) -> str:
        """For a local that the caller declares, in the statements for `with_body`."""
        return self._fresh(wanted)

    def free_name(self, name: str) -> None:
        """Of a local whose scope has ended."""
        self._taken.discard(name)

    def with_body(
        self,
        side: Side,
        callees: Sequence[Function],
        result: CType | None,
        statements: Sequence[body.Statement],
    ) -> Function:
        bundle = Function(
            self._name,
            side,
            result.qualified(False) if result else _VOID,
            tuple(with_siblings(*parameter) for parameter in self._parameters),
            NOWHERE,
            marked=True,
            body=body.Block(NOWHERE, tuple(statements)),
        )
        return bundle.calling(callees)

    def _fresh(self, wanted: str, suffixes: tuple[str, ...] = ("",)) -> str:
        candidates = ([name + suffix for suffix in suffixes] for name in legal_names(wanted))
        names = next(filter(self._taken.isdisjoint, candidates))
        self._taken.update(names)
        return names[0]


def in_sequence(name: str, callees: Sequence[Function], taken: Collection[str]) -> Function:
    """Makes the calls in order. It returns the last one's result, and hands back the others'
    through pointers."""
    used = {word for f in callees for item in f.parameters for word in _names_used_by(item)}
    used |= {word for callee in callees for word in (callee.name, callee.result.base)}
    writer = BundleWriter(name, {*taken, *used})
    result = None
    for position, callee in enumerate(callees, 1):
        names: dict[str, str] = {}
        for item in callee.parameters:
            names[item.name] = writer.add_parameter(f"{callee.name}_{item.name}", item, names)
        arguments = (
            body.Buffer(names[item.name]) if item.copy else body.Text(names[item.name])
            for item in callee.parameters
        )
        call = body.Call(callee.name, tuple(arguments))
        if callee.result.is_void:
            writer.add_statement(call)
        elif position == len(callees):
            result = callee.result, call
        else:
            output = Variable("", callee.result.pointer(), NOWHERE, copy=Copy(Direction.OUT))
            pointer = names["return"] = writer.add_parameter(f"{callee.name}_result", output)
            place = body.Element(body.Buffer(pointer), body.Text("0"))
            writer.add_statement(body.Assignment(place, "", call))
    return writer.finish(callees[0].side, callees, result)


def with_siblings(parameter: Variable, names: Mapping[str, str]) -> Variable:
    """With the parameters that its attributes name renamed by `names`."""

    def renamed(extent: Extent | None) -> Extent | None:
        return substituted(extent, lambda name: Sibling(names.get(name, name)))

    copy = parameter.copy
    if copy is None:
        return parameter
    length = copy.length
    if length:
        old = length.name if isinstance(length, Sibling) else length.value
        new = names.get(old, old)
        length = Special.RETURN if new == Special.RETURN.value else Sibling(new)
    copy = replace(copy, size=renamed(copy.size), count=renamed(copy.count), length=length)
    return replace(parameter, copy=copy)


def _names_used_by(variable: Variable) -> Iterator[str]:
    """Its type and its constants, which a variable of the same name would hide."""
    yield variable.type.base
    extents = (variable.copy.size, variable.copy.count) if variable.copy else ()
    for extent in terms(*variable.dimensions, *extents):
        if isinstance(extent, Constant):
            yield from re.findall(r"\w+", extent.text)


def _with_declaration(
    statements: Sequence[body.Statement], local: body.Declaration
) -> list[body.Statement]:
    """As late and as deep as the uses allow."""
    name = body.Text(local.name)
    uses = [position for position, each in enumerate(statements) if _holds(each, name)]
    if not uses:
        return list(statements)
    before, (first, *after) = statements[: uses[0]], statements[uses[0] :]
    match first, after:
        case body.Effect(_, body.Assignment(place, "", value)), [body.Jump(_, _, given) as last]:
            if place == name == given:
                return [*before, replace(last, value=value)]
    match first:
        case body.Effect(_, body.Assignment(place, "", value)) if place == name:
            return [*before, replace(local, value=value), *after]
        case body.If(span, condition, body.Block(_, inner), None) if len(uses) == 1:
            block = body.Block(NOWHERE, tuple(_with_declaration(inner, local)))
            return [*before, body.If(span, condition, block, None), *after]
    return [*before, local, first, *after]


def _holds(node: object, name: body.Text) -> bool:
    if isinstance(node, tuple):
        return any(_holds(part, name) for part in node)
    parts = (getattr(node, each.name) for each in fields(node)) if is_dataclass(node) else ()
    return node == name or any(_holds(part, name) for part in parts)


def _nested(steps: Sequence[_Step]) -> Iterator[body.Statement]:
    for first, group in groupby(steps, key=lambda step: step.conditions[:1]):
        if first:
            inner = [_Step(step.conditions[1:], step.expression) for step in group]
            yield body.If(NOWHERE, first[0], body.Block(NOWHERE, tuple(_nested(inner))), None)
        else:
            yield from (body.Effect(NOWHERE, step.expression) for step in group)
