"""Indents new lines of C, and breaks long ones."""

import re
from collections.abc import Iterable, Iterator

INDENT = "    "
MAX_COLUMNS = 100
_TOKEN = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|, | && """)


def indented(lines: Iterable[str]) -> list[str]:
    return [INDENT + line for line in lines]


def wrapped(lines: Iterable[str], margin: str = "") -> list[str]:
    """For lines that will stand after `margin`. They break after `&&`, or else after a comma."""
    width = MAX_COLUMNS - len(margin.expandtabs())
    return [part for line in lines for part in _parts(line, width)]


def _parts(line: str, width: int) -> Iterator[str]:
    hanging = " " * (len(line) - len(line.lstrip())) + 2 * INDENT
    while len(line) > width:
        breaks = [each for each in _TOKEN.finditer(line) if each[0] in (", ", " && ")]
        fitting = [each for each in breaks if each.end() <= width] or breaks[:1]
        if not fitting:
            break
        end = max(fitting, key=lambda each: (each[0] == " && ", each.end())).end()
        yield line[:end].rstrip()
        line = hanging + line[end:]
    yield line
