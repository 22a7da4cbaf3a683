"""New names that collide with nothing."""

from collections.abc import Collection, Iterator
from itertools import count

from bundlegen.model.interface import Enumeration, Interface
from bundlegen.model.reserved import GENERATED_SUFFIXES, STUB_VARIABLES, reservation

_EDL_KEYWORDS = """
    allow bool bundle char const double enclave enum float from import include int int8_t int16_t
    int32_t int64_t long propagate_errno public short signed size_t struct
    transition_using_threads trusted uint8_t uint16_t uint32_t uint64_t union unsigned untrusted
    void wchar_t _
"""
# The generated headers, which show the names of parameters, are read by C++ too.
_CXX_KEYWORDS = """
    alignas alignof and and_eq asm bitand bitor catch char8_t char16_t char32_t class co_await
    co_return co_yield compl concept const_cast consteval constexpr constinit decltype delete
    dynamic_cast explicit export false friend mutable namespace new noexcept not not_eq nullptr
    operator or or_eq private protected reinterpret_cast requires static_assert static_cast
    template this thread_local throw true try typeid typename typeof using virtual xor xor_eq
"""
_UNUSABLE = frozenset({*_EDL_KEYWORDS.split(), *_CXX_KEYWORDS.split(), *STUB_VARIABLES})


def unique(name: str, taken: set[str]) -> str:
    """`name` or a numbered form of it, which is then taken."""
    found = next(candidate for candidate in _numbered(name) if candidate not in taken)
    taken.add(found)
    return found


def names_in(interface: Interface) -> set[str]:
    """Those of its functions, types and enumerators, which share one namespace."""
    names = {function.name for function in interface.functions}
    for definition in interface.types:
        items = definition.enumerators if isinstance(definition, Enumeration) else ()
        names.update(filter(None, [definition.name, *(item.name for item in items)]))
    return names


def legal_names(wanted: str) -> Iterator[str]:
    """The forms of `wanted` that EDL, C, C++ and the stubs all accept, without end."""
    stem = "".join(c if c.isascii() and c.isalnum() else "_" for c in wanted)
    if not stem.isidentifier() or reservation(f"{stem}_2", file_scope=True):
        stem = f"v_{stem}"  # no number would cure it
    for name in _numbered(stem):
        if name not in _UNUSABLE and not reservation(name, file_scope=True):
            yield name


def bundle_name(wanted: str, taken: Collection[str]) -> str:
    """A name for a new bundle, apart from `taken` even with `_batch` and the like after either."""

    def is_free(name: str) -> bool:
        relatives = {name, *(f"{name}_{suffix}" for suffix in GENERATED_SUFFIXES)}
        relatives |= {name.removesuffix(f"_{suffix}") for suffix in GENERATED_SUFFIXES}
        return not any(relative in taken for relative in relatives)

    return next(filter(is_free, legal_names(wanted)))


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}_{number}" for number in count(2))
