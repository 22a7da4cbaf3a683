"""Which memory an expression touches, and what may overlap.

A place is a variable's key, `*KEY` for where a parameter or a freshly allocated pointer leads, or
`*` for anywhere.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable

from bundlegen.suggest.tree import CALLS, WRITES, Node, Routine, is_local, name_of

ANYWHERE = "*"


class Memory:
    """The variables of one function."""

    def __init__(self, routine: Routine, keeps_no_pointer: Callable[[Node], bool]) -> None:
        self._routine = routine
        self._keeps_no_pointer = keeps_no_pointer
        self._escaped: set[str] = set()
        self._values: dict[str, list[Node]] = defaultdict(list)
        self._scan(routine.body, lent=False)
        stable = {*routine.parameters, "this#"} - set(self._values) - self._escaped
        self._given = {f"*{key}" for key in stable}
        self._fresh = {
            f"*{key}"
            for key, values in self._values.items()
            if self.is_private(key) and key not in routine.parameters
            if all(map(_is_allocation, values))
        }
        self._restricted = {f"*{key}" for key, type in routine.parameters.items() if type.restrict}

    def is_private(self, place: str) -> bool:
        """Whether only its name leads to it."""
        is_variable = is_local(place) and not place.startswith("*")
        return is_variable and place not in self._escaped and not self._is_reference(place)

    def is_reassigned(self, key: str) -> bool:
        return len(self._values.get(key, ())) > (key not in self._routine.parameters)

    def place(self, lvalue: Node) -> str | None:
        match lvalue.kind, lvalue.value[:1]:
            case "variable", _:
                return ANYWHERE if self._is_reference(lvalue.value) else lvalue.value
            case ("member" | "shared", ".") | ("bind", _):
                return self.place(lvalue.children[0])
            case ("member" | "shared" | "index", _) | ("unary", "*"):
                return self.pointee(lvalue.children[0])
        return ANYWHERE

    def pointee(self, pointer: Node) -> str | None:
        """None for what nobody can write."""
        pointer = pointer.uncast
        if pointer.kind in ("string", "null", "function", "number"):
            return None
        if pointer.kind == "bind" or pointer.type.category == "array":
            return self.place(pointer)
        if (pointer.kind, pointer.value) == ("unary", "&"):
            return self.place(pointer.children[0])
        if pointer.kind == "binary" and pointer.value in ("+", "-"):
            return self.pointee(
                next((c for c in pointer.children if c.type.element), pointer.children[0])
            )
        place = f"*{pointer.value}"
        is_known = pointer.kind == "variable" and (place in self._given or place in self._fresh)
        return place if is_known else ANYWHERE

    def is_fresh(self, place: str) -> bool:
        return place in self._fresh

    def overlap(self, some: Iterable[str | None], others: Iterable[str | None]) -> bool:
        listed = list(filter(None, others))
        return any(self._may_alias(one, other) for one in filter(None, some) for other in listed)

    def _may_alias(self, one: str, other: str) -> bool:
        if one == other:
            return True
        if not one.startswith("*"):
            one, other = other, one
        if not one.startswith("*") or self.is_private(other):
            return False
        if ANYWHERE in (one, other):
            return True
        if {one, other} & (self._fresh | self._restricted):
            return False
        return other.startswith("*") or not is_local(other)

    def _is_reference(self, key: str) -> bool:
        return self._routine.unusual.get(key) == "reference"

    def _scan(self, node: Node, lent: bool) -> None:
        """`lent`: an address here is used at once, and kept by nobody."""
        kind, children = node.kind, node.children
        is_address = kind == "bind" or (kind, node.value) == ("unary", "&")
        if is_address or (node.type.category == "array" and kind != "declare"):
            root = _root(children[0] if is_address else node)
            if root and not lent:
                self._escaped.add(root.value)
            elif root and is_address and root.type.category == "pointer":
                self._values[root.value].append(node)
        if kind == "declare" and children:
            self._values[node.value].append(children[0])
        elif kind in WRITES and children[0].kind == "variable":
            self._values[children[0].value].append(children[1] if node.value == "=" else node)
        lends = kind == "index" or is_address or (lent and kind in ("cast", "binary"))
        lends = lends or (kind in CALLS and self._keeps_no_pointer(node))
        for child in children:
            self._scan(child, lends)


def _root(lvalue: Node) -> Node | None:
    """The variable of which this is a part."""
    while lvalue.kind != "variable":
        is_member = lvalue.kind in ("member", "shared") and lvalue.value.startswith(".")
        is_element = lvalue.kind == "index" and lvalue.children[0].type.category != "pointer"
        if not (is_member or is_element or lvalue.kind == "bind"):
            return None
        lvalue = lvalue.children[0]
    return lvalue


def _is_allocation(value: Node) -> bool:
    value = value.uncast
    is_new = value.kind in CALLS and name_of(value.value) in ("malloc", "calloc")
    return is_new or value.kind == "null" or value.value == "CXXNewExpr"
