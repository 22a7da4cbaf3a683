"""The checked interface: what the front end hands to every later step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, Flag, auto
from typing import TYPE_CHECKING

from bundlegen.diagnostics.span import Span
from bundlegen.model.types import Constant, CType, Extent, Sibling

if TYPE_CHECKING:
    from bundlegen.model.body import Block


class Side(Enum):
    """Where a function runs."""

    TRUSTED = "trusted"
    UNTRUSTED = "untrusted"


class Direction(Flag):
    IN = auto()
    OUT = auto()


class Content(Enum):
    BYTES = auto()
    STRING = auto()
    WSTRING = auto()


class Option(Enum):
    """What `option` can name."""

    NO_GRAPHS = "no_graphs"


class Special(Enum):
    """Words that stand where a parameter's name could."""

    RETURN = "return"
    ANY = "_"


@dataclass(frozen=True, slots=True)
class Copy:
    """How the memory behind a pointer crosses."""

    direction: Direction  # IN | OUT for a struct member, which follows its struct
    content: Content = Content.BYTES
    size: Extent | None = None
    count: Extent | None = None
    length: Sibling | Special | None = None  # an [out] parameter or RETURN: elements filled
    unchecked: bool = False  # `user_check` too, which sgx_edger8r lets pass on `isary` and members


@dataclass(frozen=True, slots=True)
class Variable:
    """A parameter, or a member of a struct or union."""

    name: str
    type: CType  # of one element, for an array
    span: Span  # of the name
    dimensions: tuple[Constant, ...] = ()
    copy: Copy | None = None  # None for values, user_check pointers and plain members
    isptr: bool = False
    isary: bool = False
    readonly: bool = False

    @property
    def is_pointer(self) -> bool:
        """Whether, as a parameter, it is passed by address."""
        return bool(self.type.pointers or self.dimensions or self.isptr or self.isary)

    @property
    def is_user_check(self) -> bool:
        return self.is_pointer and (self.copy is None or self.copy.unchecked)

    @property
    def is_input(self) -> bool:
        """Whether, as a parameter, it carries anything to the callee."""
        return self.copy is None or Direction.IN in self.copy.direction


@dataclass(frozen=True, slots=True)
class Record:
    """A struct or union that the EDL defines."""

    keyword: str
    name: str
    members: tuple[Variable, ...]
    span: Span

    @property
    def is_deep(self) -> bool:
        return any(member.copy for member in self.members)


@dataclass(frozen=True, slots=True)
class Enumerator:
    name: str
    value: Constant | None
    span: Span


@dataclass(frozen=True, slots=True)
class Enumeration:
    name: str | None
    enumerators: tuple[Enumerator, ...]
    span: Span


@dataclass(frozen=True, slots=True)
class Memoize:
    capacity: int = 1024
    policy: str = "lru"


@dataclass(frozen=True, slots=True)
class Invalidation:
    """One item of `invalidates`. With neither `key` nor `result` it drops the whole cache."""

    target: str
    span: Span
    key: tuple[Sibling | Constant | Special, ...] | None = None  # one for each input of target
    result: Sibling | Constant | Special | None = None


@dataclass(frozen=True, slots=True)
class Prefetch:
    """One item of `prefetches`: a call of a memoized ecall, whose answer goes into its cache."""

    target: str
    span: Span
    arguments: tuple[Sibling | Constant | Special, ...]


@dataclass(frozen=True, slots=True)
class Function:
    """An ecall, an ocall or a bundle."""

    name: str
    side: Side
    result: CType
    parameters: tuple[Variable, ...]
    span: Span  # of the name
    id: int = -1  # in the SDK's table of its side; a bundle has none
    public: bool = False
    marked: bool = False  # by any mark but `spin`; every bundle is
    direct: bool = False  # as written, implied by allow(), or inherited from a callee
    deferred: bool = False  # and so direct
    lazy: bool = False
    spins: bool = False  # one of the SDK's sleep and wake ocalls, which is not `marked` for that
    memoize: Memoize | None = None
    invalidates: tuple[Invalidation, ...] = ()
    prefetches: tuple[Prefetch, ...] = ()
    allow: tuple[str, ...] = ()
    propagate_errno: bool = False
    transition_using_threads: bool = False
    convention: str | None = None
    dllimport: bool = False
    body: "Block | None" = None  # only a bundle has one
    comment: str = ""  # the comment that stands directly above it, without its delimiters
    callees: tuple[str, ...] = ()  # what a bundle calls itself, each once, in order of first use

    def calling(self, callees: Sequence["Function"]) -> "Function":
        """This bundle with what it inherits from the functions that it calls."""
        return replace(
            self,
            side=callees[0].side if callees else self.side,
            callees=tuple(dict.fromkeys(callee.name for callee in callees)),
            direct=any(callee.direct for callee in callees),
            propagate_errno=any(callee.propagate_errno for callee in callees),
            allow=tuple(dict.fromkeys(name for callee in callees for name in callee.allow)),
        )


@dataclass(frozen=True, slots=True)
class Interface:
    """One EDL file with its imports flattened in sgx_edger8r's order."""

    name: str  # the file's base name without its extension
    path: str
    includes: tuple[str, ...]
    trusted_includes: tuple[str, ...]
    untrusted_includes: tuple[str, ...]
    types: tuple[Record | Enumeration, ...]
    ecalls: tuple[Function, ...]
    ocalls: tuple[Function, ...]
    bundles: tuple[Function, ...]  # a bundle stands after those that it calls
    sources: tuple[str, ...]  # every file read, imports and preprocessor includes too
    options: tuple[Option, ...] = ()  # of any of its files
    complete: bool = True  # False in an editor's partial interface, which may lack anything

    @property
    def functions(self) -> tuple[Function, ...]:
        return self.ecalls + self.ocalls + self.bundles

    @property
    def has_marks(self) -> bool:
        return any(function.marked or function.spins for function in self.functions)

    @property
    def allows_graphs(self) -> bool:
        return Option.NO_GRAPHS not in self.options

    @property
    def has_no_headers(self) -> bool:
        """Whether a name that the EDL does not define is sure to be unknown to C."""
        includes = self.includes + self.trusted_includes + self.untrusted_includes
        # A library may count on the headers of whoever imports it.
        return self.complete and not includes and any(ecall.public for ecall in self.ecalls)
