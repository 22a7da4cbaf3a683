"""Removes the static helpers that fixes have left without a caller, which compilers warn of."""

from collections.abc import Iterable
from typing import NamedTuple

from bundlegen.diagnostics import Edit


class Range(NamedTuple):
    file: str
    begin: int
    end: int


class Helper(NamedTuple):
    extent: Range
    mentions: tuple[int, ...]  # the offsets of its name, in the same file
    removal: Edit


def removals(removed: Iterable[Range], helpers: Iterable[Helper]) -> list[Edit]:
    gone, left = list(removed), {helper.extent: helper for helper in helpers}
    edits = []
    while unused := next((each for each in left.values() if _is_unused(each, gone)), None):
        gone.append(left.pop(unused.extent).extent)
        edits.append(unused.removal)
    return edits


def _is_unused(helper: Helper, gone: list[Range]) -> bool:
    ranges = [each for each in (*gone, helper.extent) if each.file == helper.extent.file]
    return all(any(each.begin <= at < each.end for each in ranges) for at in helper.mentions)
