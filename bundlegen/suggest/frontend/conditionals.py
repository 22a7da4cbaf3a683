"""Which `#if` lines govern a piece of text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bundlegen.suggest.frontend.source import Source

_DIRECTIVE = re.compile(r"(?m)^[ \t]*#[ \t]*(\w*)((?:\\\r?\n|.)*)")


class Arm(NamedTuple):
    """One side of an `#if`."""

    test: tuple[str, ...]  # its words
    holds: bool
    start: int  # of the `#if` line


class Conditionals:
    def __init__(self, source: Source, end: int) -> None:
        """For the text before `end`."""
        self._lines = list(_lines(source, end))

    def arms_at(self, offset: int) -> tuple[Arm, ...]:
        """Outermost first."""
        return next((arms for at, _, arms in reversed(self._lines) if at < offset), ())

    def is_under(self, arm: Arm, offset: int) -> bool:
        return any(each[:2] == arm[:2] for each in self.arms_at(offset))

    def only_arm(self, begin: int) -> Arm | None:
        """The arm that `begin` is in, if all later directives only repeat its test.

        Every build that compiles `begin` then compiles the same text up to the end.
        """
        if not (first := self.arms_at(begin)):
            return None
        outer, own = first[:-1], first[-1]
        for at, word, arms in self._lines:
            is_test = word in ("if", "ifdef", "ifndef", "else", "endif")
            is_same = all(arm.test == own.test for arm in arms[len(outer) :])
            if at > begin and not (is_test and is_same and arms[: len(outer)] == outer):
                return None
        return own


def _lines(source: Source, end: int) -> Iterator[tuple[int, str, tuple[Arm, ...]]]:
    """Each directive's offset and word, and the arms that are open after it."""
    arms: tuple[Arm, ...] = ()
    for found in _DIRECTIVE.finditer(source.code(), 0, end):
        at, word, words = found.start(), found[1], found[2].split()
        if word in ("ifdef", "ifndef"):
            arms += (Arm(("defined", *words), word == "ifdef", at),)
        elif word == "if":
            arms += (Arm(tuple(words), True, at),)
        elif word == "else" and arms:
            arms = (*arms[:-1], arms[-1]._replace(holds=not arms[-1].holds))
        elif word.startswith("elif") and arms:
            arms = (*arms[:-1], arms[-1]._replace(test=(word, str(at))))  # like no other
        elif word == "endif":
            arms = arms[:-1]
        yield at, word, arms
