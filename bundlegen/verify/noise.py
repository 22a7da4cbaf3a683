"""Learns from unchanged runs which parts of a program's output mean nothing, and masks them.

A *figure* is a word with a digit in it. A line's *shape* is the line without its figures. The
lines of one shape form a table, with a row for each line and a column for each figure. Only
figures are masked, never whole lines, so a result beside a time is still compared.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

MASK = "<varies>"

_NUMBER = r"(?<![\w.])\d+(?:,\d{3}){0,6}(?:\.\d+)?(?:e[-+]?\d+)?"
_UNIT = r"(?:[nuµμm]?s|[nuµμm]?secs?|(?:nano|micro|milli)?seconds?)\b"
_THINGS = r"(?:[a-z]{1,20}(?:[ ][a-z]{1,20})?[ ]?)"  # "MB", or "k calls"
# A time can be equal in all unchanged runs by chance, so what reads as one is always masked.
_TIME = re.compile(
    rf"""(?: (?: {_NUMBER} | \b\d+m[\d.]+ | \binf ) [ ]?
             (?: {_UNIT} | {_THINGS}? (?:/|per[ ]) {_UNIT} )
           | \b (?:\d{{4}}-\d\d-\d\d[T ])? \d\d?:\d\d:\d\d (?:[.,]\d+)? (?![:\w]{{2}})
         )""",
    re.VERBOSE | re.IGNORECASE,
)
# Where Linux puts programs, heaps and stacks. Other hexadecimal numbers may be results.
_ADDRESS = re.compile(r"\b0x0{0,4}[5-7][0-9a-f]{11}\b")
_FIGURE = re.compile(r"((?<=/tmp/)[\w.-]+|-?\b(?=\w*\d)\w+(?:\.\d\w*)*(?:(?<=\de)[-+]\d+)?)")
_SPACES = re.compile(r"[ \t]+")
_PADDING = re.compile(r"^ | $|(?<=[=(\[|]) | (?=\|)")
_CELLS_THAT_MAKE_A_COLUMN_VARY = 3

_Shape = tuple[str, ...]
_Row = tuple[str, ...]


@dataclass(frozen=True)
class _TableNoise:
    columns: frozenset[int] = frozenset()  # masked in each row
    cells: frozenset[tuple[int, int]] = frozenset()  # row and column
    pairing_varies: bool = False  # as when any thread may take any job

    def masked(self, rows: Sequence[_Row]) -> list[_Row]:
        masked = [
            tuple(
                MASK if column in self.columns or (number, column) in self.cells else figure
                for column, figure in enumerate(row)
            )
            for number, row in enumerate(rows)
        ]
        if self.pairing_varies:
            return list(zip(*map(sorted, zip(*masked, strict=True)), strict=True))
        return masked


class Noise:
    """What varies among some texts, which are one output stream of unchanged runs."""

    def __init__(self, texts: Sequence[str]) -> None:
        samples = [_parse(text)[1] for text in dict.fromkeys(texts)]
        self._tables = {
            shape: _learn([sample.get(shape, []) for sample in samples]) for shape in samples[0]
        }

    def masked(self, text: str) -> list[str]:
        shapes, tables = _parse(text)
        rows = {
            shape: iter(self._tables.get(shape, _TableNoise()).masked(table))
            for shape, table in tables.items()
        }
        return [_join(shape, next(rows[shape])) for shape in shapes]


def _parse(text: str) -> tuple[list[_Shape], dict[_Shape, list[_Row]]]:
    shapes = []
    tables = defaultdict(list)
    for line in _ADDRESS.sub("<address>", _TIME.sub("<time>", text)).split("\n"):
        if "<time>" in line or _FIGURE.search(line):  # padding follows the width of a figure
            line = _PADDING.sub("", _SPACES.sub(" ", line))
        parts = _FIGURE.split(line)
        shapes.append(tuple(parts[::2]))
        tables[shapes[-1]].append(tuple(parts[1::2]))
    return shapes, tables


def _join(shape: _Shape, row: _Row) -> str:
    return "".join(text + figure for text, figure in zip(shape, (*row, ""), strict=True))


def _learn(tables: Sequence[Sequence[_Row]]) -> _TableNoise:
    """`tables` has the rows of one shape, from each run."""
    first = tables[0]
    if any(len(table) != len(first) for table in tables) or _all_equal(tables):
        return _TableNoise()
    varying = frozenset(
        column
        for column in range(len(first[0]))
        if not _all_equal([Counter(row[column] for row in table) for table in tables])
    )
    steady = [_TableNoise(varying).masked(table) for table in tables]
    if not _all_equal(steady):  # the rows come in any order
        return _TableNoise(varying, pairing_varies=not _all_equal(list(map(Counter, steady))))
    cells = frozenset(
        (number, column)
        for number in range(len(first))
        for column in varying
        if not _all_equal([table[number][column] for table in tables])
    )
    counts = Counter(column for _, column in cells)
    # Lines that hold just one figure have the same shape even if they have nothing in common.
    is_table = len(first[0]) > 1
    columns = (c for c in varying if is_table and counts[c] >= _CELLS_THAT_MAKE_A_COLUMN_VARY)
    return _TableNoise(frozenset(columns), cells)


def _all_equal(items: Sequence[object]) -> bool:
    return all(item == items[0] for item in items)
