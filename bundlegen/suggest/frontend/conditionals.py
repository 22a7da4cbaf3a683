"""Which `#if` lines govern a piece of text."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bundlegen.suggest.frontend.source import Source

_DIRECTIVE = re.compile(r"(?m)^[ \t]*#[ \t]*(\w*)((?:\\\r?\n|.)*)")


class _Arm(NamedTuple):
    test: tuple[str, ...]  # the words of the opening line
    number: int  # 0 before the first `#else` or `#elif`


def compiled_together(source: Source, begin: int, end: int, offsets: Iterable[int]) -> bool:
    """Whether each build compiles the same text between the two ends, or else none of the offsets.

    That is so if all the directives there repeat the one test that `begin` stands under.
    """
    lines = list(_lines(source, end))

    def arms_at(offset: int) -> tuple[_Arm, ...]:
        return next((arms for at, _, arms in reversed(lines) if at < offset), ())

    if not (first := arms_at(begin)):
        return False
    outer, own = first[:-1], first[-1]
    for at, word, arms in lines:
        is_plain = (
            word in ("if", "ifdef", "ifndef", "else", "endif") and arms[: len(outer)] == outer
        )
        if at > begin and not (is_plain and all(a.test == own.test for a in arms[len(outer) :])):
            return False
    return own.number == 0 and all(own in arms_at(offset) for offset in offsets)


def _lines(source: Source, end: int) -> Iterator[tuple[int, str, tuple[_Arm, ...]]]:
    """Each directive's offset and word, and the arms that are open after it."""
    arms: tuple[_Arm, ...] = ()
    for found in _DIRECTIVE.finditer(source.code(), 0, end):
        word = found[1]
        if word in ("if", "ifdef", "ifndef"):
            arms += (_Arm((word, *found[2].split()), 0),)
        elif word.startswith("el") and arms:
            arms = (*arms[:-1], arms[-1]._replace(number=arms[-1].number + 1))
        elif word == "endif":
            arms = arms[:-1]
        yield found.start(), word, arms
