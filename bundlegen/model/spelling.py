"""C's many ways to write a type, reduced to one each."""

from functools import lru_cache

from bundlegen.diagnostics import Code, Problem
from bundlegen.model.types import CType, Kind
from bundlegen.syntax import tree

# Width in bits and signedness, on x86-64 Linux.
INTEGERS = {
    "bool": (8, False),
    "char": (8, True),
    "signed char": (8, True),
    "unsigned char": (8, False),
    "short": (16, True),
    "unsigned short": (16, False),
    "int": (32, True),
    "unsigned int": (32, False),
    "long": (64, True),
    "unsigned long": (64, False),
    "long long": (64, True),
    "unsigned long long": (64, False),
    "size_t": (64, False),
    "wchar_t": (32, True),
    **{f"int{bits}_t": (bits, True) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}_t": (bits, False) for bits in (8, 16, 32, 64)},
}
FLOATS = {"float": 32, "double": 64, "long double": 128}

_TAGS = {"struct": Kind.STRUCT, "union": Kind.UNION, "enum": Kind.ENUM}


def _spellings() -> dict[tuple[str, ...], str]:
    """The usual spelling for each sorted list of words."""
    usual = {name: name for name in (*INTEGERS, *FLOATS, "void")}
    for size in ("", "short", "long", "long long"):
        for sign in ("", "signed", "unsigned"):
            name = f"{'unsigned ' if sign == 'unsigned' else ''}{size or 'int'}"
            usual[f"{sign} {size}"] = usual[f"{sign} {size} int"] = name
    return {tuple(sorted(words.split())): name for words, name in usual.items()}


_SPELLINGS = _spellings()


def resolve_type(written: tree.TypeName) -> CType:
    words = tuple([word.text for word in written.words])
    if resolved := _resolve(words, written.const):
        return resolved
    raise Problem(Code.BAD_TYPE, f"`{' '.join(words)}` is not a C type", written.span)


@lru_cache(maxsize=1024)
def _resolve(words: tuple[str, ...], const: tuple[bool, ...]) -> CType | None:
    if words[0] in _TAGS:
        return CType(" ".join(words), _TAGS[words[0]], const)
    base = _SPELLINGS.get(tuple(sorted(words)))
    if base is None:
        return CType(words[0], Kind.FOREIGN, const) if len(words) == 1 else None
    kind = Kind.INTEGER if base in INTEGERS else Kind.FLOATING if base in FLOATS else Kind.VOID
    return CType(base, kind, const)


def size_of(ctype: CType) -> int | None:
    """In bytes, where the EDL alone tells."""
    if ctype.pointers:
        return 8
    bits = INTEGERS[ctype.base][0] if ctype.base in INTEGERS else FLOATS.get(ctype.base)
    return bits // 8 if bits else None
