"""Finds which of several changes to a program alter its outcome."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Change = TypeVar("Change")


def narrow(changes: Sequence[Change], fails: Callable[[Sequence[Change]], bool]) -> list[Change]:
    """Of changes that fail together, gives some that still fail and of which none can be spared.

    One culprit among n takes about log2(n) tries. No subset is tried twice. To find further
    culprits, call it again without those found.
    """
    known = {tuple(range(len(changes))): True, (): False}

    def is_failing(indices: Sequence[int]) -> bool:
        key = tuple(sorted(indices))
        if key not in known:
            known[key] = fails([changes[index] for index in key])
        return known[key]

    # `needed + rest` always fails. The last of the shortest failing start of `rest` is needed.
    needed: list[int] = []
    rest = list(range(len(changes)))
    while not is_failing(needed):
        passing, failing = 0, len(rest)
        while failing - passing > 1:
            middle = (passing + failing) // 2
            if is_failing(needed + rest[:middle]):
                failing = middle
            else:
                passing = middle
        needed.append(rest[failing - 1])
        rest = rest[: failing - 1]

    # One change can hide another's fault, so that the search above keeps too many.
    while spare := [n for n in needed if is_failing([other for other in needed if other != n])]:
        needed.remove(spare[0])
    return [changes[index] for index in sorted(needed)]


def separating_subsets(changes: Sequence[Change]) -> list[list[Change]]:
    """About log2(n) subsets, such that any two changes are parted by at least one."""
    bits = max(len(changes) - 1, 0).bit_length()
    return [[c for index, c in enumerate(changes) if index >> bit & 1] for bit in range(bits)]
