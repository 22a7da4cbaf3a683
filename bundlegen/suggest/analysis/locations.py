"""Which bytes a place stands for, and whether two places may share any."""

from dataclasses import dataclass, field, replace

from bundlegen.suggest import ir
from bundlegen.suggest.analysis.effects import ESCAPED, Global, Region, regions_overlap
from bundlegen.suggest.analysis.values import (
    Unknown,
    is_known_at_start,
    is_new_memory,
    without_pointer_casts,
)


@dataclass(frozen=True)
class Anywhere:
    """Behind a pointer that was worked out on the way. It may lead to a private variable too."""


# An expression is a string literal, a pointer that is known at the start, or one to new memory.
Root = ir.Variable | ir.Expression | Region | Anywhere
_ENCLAVE_ID = "sgx_enclave_id_t"


@dataclass(frozen=True)
class Location:
    root: Root
    offset: int | None = None  # None if it may lie anywhere in the root
    size: int | None = None  # None if it may run to the root's end
    type: ir.Type | None = field(default=None, compare=False)  # by which it is accessed
    is_in_container: bool = False  # it is a vector's own size or pointer
    struct_size: int = field(default=0, compare=False)  # of the struct whose member it is

    @property
    def is_private(self) -> bool:
        """Whether only its own function can reach it."""
        root = self.root
        if isinstance(root, ir.Variable):
            return root.storage in (ir.Storage.LOCAL, ir.Storage.THIS) and not root.escapes
        return False

    @property
    def is_constant(self) -> bool:
        root = self.root
        if isinstance(root, ir.Variable):
            return root.type.is_const and root.storage in (ir.Storage.GLOBAL, ir.Storage.STATIC)
        return isinstance(root, ir.String)

    @property
    def room(self) -> int | None:
        """The bytes from here to the end of a variable or a literal."""
        if isinstance(self.root, ir.Variable | ir.String) and self.offset is not None:
            return self.root.type.size - self.offset if self.offset >= 0 else None
        return None

    @property
    def is_within_variable(self) -> bool:
        return self.size is not None and self.size <= (self.room or 0)


def locate(place: ir.Expression) -> Location:
    size, ctype = place.type.size or None, place.type
    match place:
        case ir.Name(_, variable):
            return Location(variable, 0, size, ctype)
        case ir.String():
            return Location(place, 0, size, ctype)
        case ir.Member(_, holder, _, offset):
            return replace(
                _moved(locate(holder), offset, size, ctype), struct_size=holder.type.size
            )
        case ir.Accessor(_, holder):
            return replace(locate(holder), type=ctype, is_in_container=True)
        case ir.Element(_, pointer, None):
            return _moved(behind(pointer), 0, size, ctype)
        case ir.Element(_, pointer, ir.Constant(_, index)):
            return _moved(behind(pointer), index * place.type.size, size, ctype)
        case ir.Element(_, pointer, _):
            return _moved(behind(pointer), None, size, ctype)
    return Location(Anywhere())


def behind(pointer: ir.Expression) -> Location:
    """From where it points onwards."""
    pointer = without_pointer_casts(pointer)
    element = pointer.type.element
    if isinstance(pointer, ir.Address):
        return replace(locate(pointer.place), size=None, type=element)
    if is_new_memory(pointer) or (isinstance(pointer, ir.Load) and is_known_at_start(pointer)):
        return Location(pointer, 0, None, element)
    return Location(Anywhere())


def _moved(start: Location, by: int | None, size: int | None, ctype: ir.Type) -> Location:
    offset = None if start.offset is None or by is None else start.offset + by
    return Location(start.root, offset, size, ctype)


def overlap(one: Location, other: Location) -> bool:
    if isinstance(one.root, Anywhere) or isinstance(other.root, Anywhere):
        return True
    if one.is_constant or other.is_constant:
        return False
    if one.root == other.root:
        return not (_ends_before(one, other) or _ends_before(other, one))
    if _is_apart_by_type(one, other) or _is_apart_by_type(other, one):
        return False
    if isinstance(one.root, ir.Variable) and isinstance(other.root, ir.Variable):
        return False
    if _is_older(one.root, other.root) or _is_older(other.root, one.root):
        return False
    if is_new_memory(one.root) or is_new_memory(other.root):
        roots = one.root, other.root
        return not all(isinstance(root, ir.Variable | ir.Expression | Global) for root in roots)
    return touches(one, _region(other)) and touches(other, _region(one))


def _is_older(pointer: Root, local: Root) -> bool:
    """A pointer that has had its value since before a local variable began cannot lead to it."""
    match pointer, local:
        case ir.Load(_, ir.Name(_, holder)), ir.Variable(ir.Storage.LOCAL) as variable:
            is_own = holder.storage in (ir.Storage.LOCAL, ir.Storage.THIS) and holder.frame == 0
            is_before = variable.frame > 0 or holder.scope.start < variable.scope.start
            return is_own and holder.is_fixed and is_before
    return False


def _ends_before(one: Location, other: Location) -> bool:
    if one.offset is None or one.size is None or other.offset is None:
        return False
    return one.offset + one.size <= other.offset


def _is_apart_by_type(one: Location, other: Location) -> bool:
    """No number that a pointer leads to is part of a vector's own state, or of an enclave's id.

    Nor is an id that is a variable by itself part of any struct, nor is any id a pointer. And no
    struct lies in a scalar variable that is too small for it.
    """
    if (
        isinstance(one.root, ir.Variable)
        and one.root.type.is_scalar
        and one.root.type.size < other.struct_size
    ):
        return True
    is_id = one.type is not None and one.type.spelling == _ENCLAVE_ID
    if is_id and other.type and other.type.kind is ir.Kind.RECORD:
        return isinstance(one.root, ir.Variable) and one.root.type.is_scalar
    if is_id and other.type and other.type.kind is ir.Kind.POINTER:
        return True
    if not other.type or not other.type.is_number or other.is_in_container:
        return False
    return one.is_in_container or (is_id and other.type.spelling != _ENCLAVE_ID)


def _region(location: Location) -> Region:
    root = location.root
    if isinstance(root, ir.Variable) and root.storage is ir.Storage.GLOBAL:
        return Global(root.key, root.escapes)
    return root if isinstance(root, Global) else ESCAPED


def touches(location: Location, region: Region) -> bool:
    """Whether code that accesses `region` may access `location`."""
    root = location.root
    if location.is_private or location.is_constant:
        return False
    if isinstance(root, Anywhere):
        return True
    if isinstance(root, ir.Variable) and root.storage is ir.Storage.STATIC:
        return True  # its symbol is not known
    return regions_overlap(_region(location), region)


def is_exact(place: ir.Expression) -> bool:
    return not any(isinstance(part, Unknown) and not part.is_new_memory for part in place.walk())
