"""Whether a write may change a place, though each may be of another round of a loop."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bundlegen.suggest import ir
from bundlegen.suggest.analysis import values
from bundlegen.suggest.analysis.events import Access
from bundlegen.suggest.analysis.function import AnalysedFunction
from bundlegen.suggest.analysis.locations import Location, Root, locate, overlap

_NOT_OF_THE_NAME = re.compile(r"\b(struct|class|union|const|volatile) |\w+::|[^\s(]*/")


def may_change(write: Access, place: ir.Expression, function: AnalysedFunction) -> bool:
    roots, tree = (write.location.root, locate(place).root), function.tree
    if any(_is_local(one) and _is_given(other, tree) for one, other in (roots, roots[::-1])):
        return False
    if _is_newer(write.location.root, place):
        return False
    if function.has_type_rules and write.place and _are_apart_by_type(write.place, place):
        return False
    return overlap(_in_any_round(write.location), _in_any_round(locate(place)))


def _is_local(root: Root) -> bool:
    return isinstance(root, ir.Variable) and root.storage is ir.Storage.LOCAL


def _is_newer(root: Root, place: ir.Expression) -> bool:
    """No pointer that a round starts with leads to a private variable, or to a helper's."""
    if not (isinstance(root, ir.Variable) and _is_local(root) and values.is_known_at_start(place)):
        return False
    return bool(root.frame or not root.escapes) and root not in values.variables_in(place)


def _is_given(root: Root, tree: ir.Tree) -> bool:
    """Whether it is a pointer that cannot lead to a local variable, such as the caller's own."""
    match root:
        case ir.Load(_, ir.Name(_, variable) as name) if variable in tree.parameters:
            uses = (n for n in tree.body.walk() if not isinstance(n, ir.Load))
            return not any(child == name for use in uses for child in use.children)
    # The elements of a vector lie in no variable.
    return isinstance(root, ir.Load) and isinstance(root.place, ir.Accessor)


def _in_any_round(location: Location) -> Location:
    """A pointer may have moved since, and with it all that is counted from it."""
    return location if isinstance(location.root, ir.Variable) else replace(location, offset=None)


def _are_apart_by_type(one: ir.Expression, other: ir.Expression) -> bool:
    """By C's rules for the types through which an object may be accessed."""
    for first in _members(one):
        for second in _members(other):
            if not _are_other_structs(first.holder.type, second.holder.type):
                is_apart = _ends_before(first, second) or _ends_before(second, first)
                if is_apart and first.holder.type == second.holder.type:
                    return True
                if first.name != second.name:
                    return False  # of a union
    if locate(one).root == locate(other).root and isinstance(locate(one).root, ir.Variable):
        return False
    if not (one.type.is_scalar and other.type.is_scalar) or _is_byte(one) or _is_byte(other):
        return False
    if (one.type.kind, one.type.size) != (other.type.kind, other.type.size):
        return True
    if _are_other_structs(one.type.element, other.type.element):
        return True
    if isinstance(one, ir.Member) and isinstance(other, ir.Member):
        return _are_other_structs(one.holder.type, other.holder.type)
    return _is_outside_structs(one, other) or _is_outside_structs(other, one)


def _are_other_structs(one: ir.Type | None, other: ir.Type | None) -> bool:
    """They may come from two files, of which one is C, or sees only a declaration."""
    if not (one and other and one.kind is other.kind is ir.Kind.RECORD):
        return False
    return _NOT_OF_THE_NAME.sub("", one.name) != _NOT_OF_THE_NAME.sub("", other.name)


def _members(place: ir.Expression) -> Iterator[ir.Member]:
    """Those that it is, or is a part of."""
    while True:
        match place:
            case ir.Member():
                yield place
                place = place.holder
            case ir.Element(_, ir.Address(_, array)) if array.type.kind is ir.Kind.ARRAY:
                place = array
            case _:
                return


def _ends_before(one: ir.Member, other: ir.Member) -> bool:
    return one.type.size > 0 and one.offset + one.type.size <= other.offset


def _is_byte(place: ir.Expression) -> bool:
    """One that may be a part of any object."""
    is_char = place.type.kind is ir.Kind.INTEGER and place.type.size == 1
    return is_char and not isinstance(place, ir.Member)


def _is_outside_structs(place: ir.Expression, member: ir.Expression) -> bool:
    root = locate(place).root
    if not (isinstance(root, ir.Variable) and isinstance(member, ir.Member)):
        return False
    ctype = root.type
    while ctype.kind is ir.Kind.ARRAY and ctype.element:
        ctype = ctype.element
    return ctype.is_scalar
