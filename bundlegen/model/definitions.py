"""The structs, unions and enums of an interface."""

from collections.abc import Iterable
from functools import cached_property

from bundlegen.diagnostics import Diagnostic, Problem
from bundlegen.model.constants import evaluate_bounded
from bundlegen.model.extents import Scope
from bundlegen.model.interface import Enumeration, Enumerator, Record
from bundlegen.model.types import Constant, CType, Kind
from bundlegen.model.variables import resolve_member
from bundlegen.syntax import tree

Definition = Record | Enumeration


class Definitions:
    """Finds what the EDL defines, by tag or by the typedef that goes with each tag."""

    def __init__(self, types: Iterable[Definition]) -> None:
        self.by_name: dict[str, Definition] = {}
        for definition in types:
            if definition.name:
                self.by_name.setdefault(definition.name, definition)

    def of(self, ctype: CType) -> Definition | None:
        """The definition of the type under all the pointers."""
        tag, _, name = ctype.base.rpartition(" ")
        found = self.by_name.get(name)
        if found is None or (not tag and ctype.kind is Kind.FOREIGN):
            return found
        return found if tag == keyword_of(found) else None

    def record(self, ctype: CType) -> Record | None:
        found = self.of(ctype)
        return found if isinstance(found, Record) else None

    def is_deep(self, ctype: CType) -> bool:
        record = self.record(ctype)
        return record is not None and record.is_deep

    def has_const_member(self, ctype: CType) -> bool:
        """Whether it is a struct or union that C refuses to assign."""
        return self._is_among(ctype, self._with_const_members)

    @cached_property
    def _with_const_members(self) -> set[str]:
        names: set[str] = set()
        for name, definition in self.by_name.items():
            members = definition.members if isinstance(definition, Record) else ()
            if any(item.type.const[-1] or self._is_among(item.type, names) for item in members):
                names.add(name)
        return names

    def _is_among(self, ctype: CType, names: set[str]) -> bool:
        record = self.record(ctype)
        return record is not None and not ctype.pointers and record.name in names

    def is_aggregate(self, ctype: CType) -> bool:
        """Whether a value of this type is known to be a struct or a union."""
        tagged = ctype.kind in (Kind.STRUCT, Kind.UNION)
        return not ctype.pointers and (tagged or self.record(ctype) is not None)

    def may_be_integer(self, ctype: CType) -> bool:
        plausible = ctype.kind in (Kind.INTEGER, Kind.ENUM, Kind.FOREIGN)
        return plausible and not ctype.pointers and not self.is_aggregate(ctype)

    def same(self, one: CType, other: CType) -> bool:
        """Whether two types are one, apart from const and the word `struct`."""
        if one.pointers != other.pointers:
            return False
        return one.base == other.base or (self.of(one) or 1) is self.of(other)


def keyword_of(definition: Definition) -> str:
    return definition.keyword if isinstance(definition, Record) else "enum"


def resolve_definitions(
    nodes: list[tree.Record | tree.Enumeration], diagnostics: list[Diagnostic]
) -> tuple[tuple[Definition, ...], dict[str, int | None]]:
    """The definitions in order, and the value of each enumerator where the EDL tells it."""
    values: dict[str, int | None] = {}
    # Enums go first: an importer's structs stand before the imported enums that bound them.
    enums = {
        node: _enumeration(node, values, diagnostics)
        for node in nodes
        if isinstance(node, tree.Enumeration)
    }
    types = tuple(
        _record(node, values, diagnostics) if isinstance(node, tree.Record) else enums[node]
        for node in nodes
    )
    return types, values


def _enumeration(
    node: tree.Enumeration, values: dict[str, int | None], diagnostics: list[Diagnostic]
) -> Enumeration:
    enumerators = []
    following: int | None = 0
    for item in node.enumerators:
        constant = None
        if item.value:
            try:
                constant = evaluate_bounded(item.value, values)
            except Problem as problem:
                diagnostics.append(problem.diagnostic)
            following = constant.value if constant else None
        if isinstance(item.value, tree.Name):
            constant = Constant(item.value.text, following)
        enumerators.append(Enumerator(item.name.text, constant, item.name.span))
        values[item.name.text] = following
        following = None if following is None else following + 1
    name = node.name.text if node.name else None
    return Enumeration(name, tuple(enumerators), (node.name or node).span)


def _record(
    node: tree.Record, values: dict[str, int | None], diagnostics: list[Diagnostic]
) -> Record:
    scope = Scope(values, {member.name.text for member in node.members})
    members = []
    for member in node.members:
        try:
            members.append(resolve_member(member, node.keyword, scope))
        except Problem as problem:
            diagnostics.append(problem.diagnostic)
    return Record(node.keyword, node.name.text, tuple(members), node.name.span)
