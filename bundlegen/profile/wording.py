"""Numbers and names as a reader sees them."""

from collections.abc import Iterable


def duration(ns: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        value = ns / size
        if abs(value) >= 0.9995:
            return f"{value:.3g} {unit}" if abs(value) < 999.5 else f"{value:,.0f} {unit}"
    return f"{ns:.0f} ns"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    *first, last = (f"`{name}`" for name in names)
    return f"{', '.join(first)} and {last}" if first else last


def printable(text: str) -> str:
    """A name from the traced program must not steer a terminal, or start a line."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
