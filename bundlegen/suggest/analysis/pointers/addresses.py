"""Sets of addresses within one object, and the arithmetic on them."""

from dataclasses import dataclass
from enum import Enum
from math import gcd
from typing import NamedTuple

UNLIMITED = 1 << 48  # more bytes than any object has


class Kind(Enum):
    GLOBAL = "global"
    CONSTANT = "constant"
    FUNCTION = "function"
    HEAP = "heap"
    STACK = "stack"  # or an ecall's copy of a buffer
    ARGUMENT = "argument"  # what a `user_check` argument points into, during its call
    OUTSIDE = "outside"  # the host's memory, and each object whose address has been exposed


@dataclass(eq=False)
class Object:
    """A variable, or all that one place in the code allocates."""

    kind: Kind
    name: str
    size: int = UNLIMITED
    is_plain_format: bool = False
    is_exposed: bool = False  # the host or unknown code may have its address
    is_lent: bool = False  # it is on a stack, and memory that outlives the call has its address

    @property
    def is_foreign(self) -> bool:
        return self.kind in (Kind.ARGUMENT, Kind.OUTSIDE)


class Repeat(NamedTuple):
    """The first `times` multiples of `step`, from 0 up. With 0 times, any multiple at all."""

    step: int
    times: int = 0


class Array(NamedTuple):
    """The array that an address lies in, which indexing cannot leave."""

    start: int
    size: int
    element: int
    outer: tuple[Repeat, ...]


class Key(NamedTuple):
    """An ecall's parameter has chosen the element at `origin + step * parameter`."""

    parameter: str
    origin: int
    step: int
    start: int  # the address's offset when it is at the start of that element


class Member(NamedTuple):
    """Of a struct."""

    offset: int
    size: int
    struct_size: int


class Address(NamedTuple):
    """`offset` plus one choice from each of `repeats`."""

    target: Object
    offset: int = 0
    repeats: tuple[Repeat, ...] = ()
    array: Array | None = None
    key: Key | None = None
    member: Member | None = None  # that it was made as the address of
    only_member: Member | None = None  # all that exists of the struct that it seems to point to
    is_array_of_one: bool = False  # a member that its own struct points to, as inline storage

    def of_member(self, member: Member) -> "Address | None":
        only = self.only_member
        if not only or only.struct_size != member.struct_size:
            return Address(
                self.target, self.offset + member.offset, self.repeats, None, self.key, member
            )
        if member.offset != only.offset:
            return None
        return self.moved(member.offset)._replace(member=self.member)

    def entry(self, link: Member) -> "Address":
        """The entry of a circular list that has its `link` here. A link at another offset of its
        struct is the list's head. The loop tests for that, and has only the link to go by."""
        found, own = self.stepped(-link.offset, 1), self.member
        if own and own.size == link.size < link.struct_size and own.offset not in (0, link.offset):
            return found._replace(member=own, only_member=link)
        return found

    def moved(self, by: int) -> "Address":
        return Address(self.target, self.offset + by, self.repeats, None, self.key)

    def anywhere(self) -> "Address":
        return Address(self.target, 0, (Repeat(1),))

    def in_array(self, element: int, count: int) -> "Address":
        """An array of one element or none may stand for a longer one at the end of a struct."""
        size = element * count if count > 1 and element else UNLIMITED
        return Address(
            self.target,
            self.offset,
            self.repeats,
            Array(self.offset, size, element, self.repeats),
            self.key,
        )

    def stepped(self, by: int, scale: int) -> "Address":
        """By a constant number of bytes."""
        array = self.array
        if not array:
            return self.moved(by)
        is_exact = self.repeats == array.outer
        if is_exact and 0 <= self.offset + by - array.start <= array.size:
            return self._replace(offset=self.offset + by)
        if not is_exact and (scale > 1 or by >= -1):
            return self.indexed(abs(by))
        # As `container_of` does. The address may have been that of the array's end.
        last = self.repeats[-1:] if not is_exact else ()
        longer = tuple(Repeat(step, count and count + 1) for step, count in last)
        return Address(self.target, self.offset + by, (*array.outer, *longer))

    def indexed(self, step: int, parameter: str | None = None) -> "Address":
        """By any multiple of `step`."""
        if not step or (self.is_array_of_one and self.member and self.member.size == step):
            return self
        key, array = self.key, self.array
        if not (key and array and array.outer == self.repeats and array.size <= key.step):
            key = None
        if parameter and not self.repeats:
            key = Key(parameter, self.offset, step, self.offset)
        if not array:
            return Address(
                self.target, self.offset, (*self.repeats, Repeat(step)), None, key
            ).tidy()
        for inner in self.repeats[len(array.outer) :]:
            step = gcd(step, inner.step)
        first = (self.offset - array.start) % step
        repeat = Repeat(step, max(1, -((first - array.size) // step)))
        return Address(self.target, array.start + first, (*array.outer, repeat), array, key)

    def tidy(self) -> "Address":
        """With at most one endless repeat, and the offset below its step."""
        endless = gcd(*(step for step, count in self.repeats if not count))
        if not endless:
            return self
        others = (each for each in self.repeats if each.times and each.step % endless)
        key = self.key
        if key and 0 <= self.offset - key.start < key.step == endless:
            key = key._replace(start=key.start - self.offset // endless * endless)
        else:
            key = None
        return Address(self.target, self.offset % endless, (Repeat(endless), *others), None, key)

    def span(self, size: int | None) -> "Span":
        """That many bytes from here, or all to the end of the array or the object."""
        if size is not None:
            return Span(self.offset, self.repeats, size)
        if array := self.array:
            start = self.offset if self.repeats == array.outer else array.start
            return Span(start, array.outer, max(1, array.start + array.size - start))
        return Span(self.offset, self.repeats, UNLIMITED)


class Span(NamedTuple):
    """`size` bytes at each of a set of offsets."""

    offset: int
    repeats: tuple[Repeat, ...]
    size: int

    def width(self, modulus: int) -> int:
        """How far it reaches, apart from whole multiples of `modulus`, unless that is 0."""
        width = self.size
        for step, count in self.repeats:
            if not modulus or step % modulus:
                width += step * (count - 1) if count else UNLIMITED
        return width

    def overlaps(self, other: "Span") -> bool:
        repeats = self.repeats + other.repeats
        distance = other.offset - self.offset
        if all(count for _, count in repeats) and not -other.width(0) < distance < self.width(0):
            return False
        steps = {step for step, _ in repeats}
        return not any(
            self.width(modulus) <= distance % modulus <= modulus - other.width(modulus)
            for modulus in (*steps, gcd(*steps))
            if modulus
        )


EVERYTHING = Span(0, (), UNLIMITED)
