"""Diagnostics as text in rustc's manner, and as JSON."""

import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from bundlegen.diagnostics.diagnostic import Diagnostic
from bundlegen.diagnostics.fix import Fix
from bundlegen.diagnostics.source import read_source
from bundlegen.diagnostics.span import Span
from bundlegen.diagnostics.wording import printable

_WINDOW = 160  # characters shown of a long line


def render_text(diagnostics: Iterable[Diagnostic]) -> str:
    lines_of = cache(_read_lines)
    return "".join("\n".join(_lines(found, lines_of)) + "\n\n" for found in diagnostics)


def as_json(diagnostic: Diagnostic) -> dict[str, Any]:
    return {
        "severity": diagnostic.severity.value,
        "code": diagnostic.code.value,
        "name": diagnostic.code.slug,
        "message": diagnostic.message,
        **(diagnostic.span._asdict() if diagnostic.span else dict.fromkeys(Span._fields)),
        "label": diagnostic.label,
        "help": diagnostic.help,
        "notes": [{**note.span._asdict(), "label": note.label} for note in diagnostic.notes],
        "fixes": list(map(_fix_as_json, diagnostic.fixes)),
    }


def _fix_as_json(fix: Fix) -> dict[str, Any]:
    edits = [{**edit.span._asdict(), "text": edit.text} for edit in fix.edits]
    return {"title": fix.title, "edits": edits}


def _read_lines(path: str) -> list[str]:
    try:
        return read_source(path).split("\n")
    except (OSError, ValueError):
        return []


def _lines(found: Diagnostic, lines_of: Callable[[str], list[str]]) -> Iterable[str]:
    places = [(found.span, found.label, "^")] if found.span else []
    places += [(note.span, note.label, "-") for note in found.notes]
    margin = " " * max((len(str(span.line)) for span, _, _ in places), default=1)

    first, *rest = found.message.split("\n")
    yield f"{found.severity.value}[{found.code.value}]: {_shown(first)}"
    yield from (f"{margin} {_shown(line)}" for line in rest)
    for span, label, mark in places:
        arrow = "-->" if mark == "^" else ":::"
        yield f"{margin}{arrow} {_shown(span.file)}:{span.line}:{span.column}"
        source = lines_of(span.file)
        if 0 < span.line <= len(source):
            text, indent, width = _excerpt(source[span.line - 1], span)
            yield f"{margin} |"
            yield f"{span.line:>{len(margin)}} | {text}".rstrip()
            yield f"{margin} | {' ' * indent}{mark * width} {_shown(label)}".rstrip()
    if found.help:
        first, *rest = found.help.split("\n")
        yield f"{margin} = help: {_shown(first)}"
        yield from (f"{margin}         {_shown(line)}" for line in rest)


def _excerpt(line: str, span: Span) -> tuple[str, int, int]:
    """The line as shown, and where the span starts and how wide it is, in terminal cells."""
    start = span.column - 1
    end = span.end_column - 1 if span.end_line == span.line else len(line)
    left = start - _WINDOW // 2 if len(line) > _WINDOW and start > _WINDOW // 2 else 0
    right = left + _WINDOW
    before = ("..." if left else "") + _shown(line[left:start])
    inside = _shown(line[start : min(end, right)])
    after = _shown(line[end:right]) + ("..." if len(line) > right else "")
    return before + inside + after, _cells(before), max(1, _cells(inside))


def _shown(text: str) -> str:
    return printable(text.replace("\t", "    ").replace("\xa0", " "))


def _cells(text: str) -> int:
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in text
    )
