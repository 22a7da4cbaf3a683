"""Keeps generated lines within WIDTH columns. It changes only where lines break."""

import re
from collections.abc import Iterator

WIDTH = 120

_CONTINUATION = " " * 4
# Literals, which are never broken, and what bears on a break. All else is skipped.
_TOKEN = re.compile(
    r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|->|, | (?:\|\|?|&&|\?|:|\+|==?) |[][(){} ]"""
)


def fold(text: str) -> str:
    lines, is_continued = [], False
    for line in text.split("\n"):
        in_directive = is_continued or line.startswith("#")
        lines.append(line if len(line) <= WIDTH else _folded(line, in_directive))
        is_continued = line.endswith("\\")
    return "\n".join(lines)


def _folded(line: str, in_directive: bool) -> str:
    rest = line.lstrip(" ")
    indent = line.removesuffix(rest)
    ending = " \\" if in_directive else ""
    breaks = list(_breaks(rest))
    lines, start, margin = [], 0, indent
    while len(margin) + len(rest) - start > WIDTH:
        room = WIDTH - len(margin) - len(ending)
        end = _best_break(breaks, start, start + room)
        if end is None:
            break
        lines.append(margin + rest[start:end].rstrip() + ending)
        start, margin = end, indent + _CONTINUATION
    return "\n".join([*lines, margin + rest[start:]])


def _best_break(breaks: list[tuple[int, int]], start: int, limit: int) -> int | None:
    """The last of the cheapest that fit. Where none fits, the first that comes."""
    ahead = [(position, cost) for position, cost in breaks if position > start]
    fitting = [(cost, -position) for position, cost in ahead if position <= limit]
    if fitting:
        return -min(fitting)[1]
    return ahead[0][0] if ahead else None


def _breaks(code: str) -> Iterator[tuple[int, int]]:
    """Each position at which a new line may start, with a cost: the deeper, the dearer."""
    depth = 0
    for token in _TOKEN.finditer(code):
        text = token[0]
        if text in ("(", "[", "{"):
            depth += 1
        elif text in (")", "]", "}"):
            depth -= 1

        if text == ", ":
            yield token.end(), 3 * depth
        elif text in ("(", "{"):
            yield token.end(), 3 * depth + 2
        elif text in (" ", "->"):
            yield token.end(), 1000 + depth
        elif text[0] == " ":  # an operator
            yield token.end(), 3 * depth + 1
