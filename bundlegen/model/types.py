"""C types and constants, as far as an EDL file shows them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto


class Kind(Enum):
    VOID = auto()
    INTEGER = auto()
    FLOATING = auto()
    STRUCT = auto()
    UNION = auto()
    ENUM = auto()
    FOREIGN = auto()  # a bare name: only the C compiler knows what it is


@dataclass(frozen=True, slots=True)
class CType:
    """A base type under any number of pointers."""

    base: str  # one spelling for each type: "unsigned long", "struct blob", "SSL"
    kind: Kind
    const: tuple[bool, ...] = (False,)  # for the base, then for each star

    @property
    def pointers(self) -> int:
        return len(self.const) - 1

    @property
    def is_void(self) -> bool:
        return self.kind is Kind.VOID and not self.pointers

    def pointee(self) -> "CType":
        return replace(self, const=self.const[:-1])

    def pointer(self) -> "CType":
        return replace(self, const=(*self.const, False))

    def qualified(self, const: bool) -> "CType":
        """The same type with its outermost const set or cleared."""
        return replace(self, const=(*self.const[:-1], const))

    def declare(self, declarator: str = "") -> str:
        """C text that gives `declarator` this type; the type's name if there is none."""
        stars = "".join("*const " if const else "*" for const in self.const[1:])
        return f"{'const ' if self.const[0] else ''}{self.base} {stars}{declarator}".rstrip()


@dataclass(frozen=True, slots=True)
class Constant:
    """An integer constant expression."""

    text: str  # valid C that is safe as an operand: "10", "LEN", "(LEN * 2)"
    value: int | None  # None if it names something from a header

    @property
    def is_word(self) -> bool:
        """Whether it is one token: a name, or a number with no sign."""
        return self.text.isidentifier() or self.text.isdigit()


@dataclass(frozen=True, slots=True)
class Sibling:
    """Another parameter of the same function, or another member of the same struct."""

    name: str


@dataclass(frozen=True, slots=True)
class Formula:
    """Arithmetic on other parameters, as in `size=n * 2`. It is exact, or the call is refused."""

    operator: str  # one of + - * /
    left: "Extent"
    right: "Extent"


Extent = Constant | Sibling | Formula


def terms(*extents: Extent | None) -> Iterator[Constant | Sibling]:
    for extent in extents:
        if isinstance(extent, Formula):
            yield from terms(extent.left, extent.right)
        elif extent:
            yield extent


def sibling_names(*extents: Extent | None) -> list[str]:
    return [term.name for term in terms(*extents) if isinstance(term, Sibling)]


def substituted(extent: Extent | None, new: Callable[[str], Extent]) -> Extent | None:
    """With `new(name)` in the place of each sibling."""

    def inner(part: Extent) -> Extent:
        if isinstance(part, Formula):
            return Formula(part.operator, inner(part.left), inner(part.right))
        return new(part.name) if isinstance(part, Sibling) else part

    return extent and inner(extent)


def extent_text(extent: Extent) -> str:
    """As EDL. A formula has brackets, so that it is safe as an operand."""
    if isinstance(extent, Formula):
        return f"({extent_text(extent.left)} {extent.operator} {extent_text(extent.right)})"
    return extent.name if isinstance(extent, Sibling) else extent.text
