"""One finding, as data that the terminal, JSON and an editor can each present."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from bundlegen.diagnostics.codes import Code
from bundlegen.diagnostics.fix import Fix
from bundlegen.diagnostics.span import Span


class Severity(Enum):
    ERROR = "error"
    WARNING = "warning"


class Note(NamedTuple):
    """A second place that bears on a finding."""

    span: Span
    label: str


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """What is wrong, where, and the way out."""

    severity: Severity
    code: Code
    message: str
    span: Span | None
    label: str = ""
    help: str = ""
    notes: tuple[Note, ...] = ()
    fixes: tuple[Fix, ...] = ()  # alternatives, the likeliest first


def error(
    code: Code,
    message: str,
    span: Span | None,
    label: str = "",
    help: str = "",
    notes: tuple[Note, ...] = (),
    fixes: tuple[Fix, ...] = (),
) -> Diagnostic:
    return Diagnostic(Severity.ERROR, code, message, span, label, help, notes, fixes)


def warning(
    code: Code,
    message: str,
    span: Span | None,
    label: str = "",
    help: str = "",
    notes: tuple[Note, ...] = (),
    fixes: tuple[Fix, ...] = (),
) -> Diagnostic:
    return Diagnostic(Severity.WARNING, code, message, span, label, help, notes, fixes)


class Problem(Exception):
    """An error that ends the work on one item. Whoever loops over the items records it."""

    def __init__(
        self,
        code: Code,
        message: str,
        span: Span | None,
        label: str = "",
        help: str = "",
        notes: tuple[Note, ...] = (),
        fixes: tuple[Fix, ...] = (),
    ) -> None:
        super().__init__(message)
        self.diagnostic = error(code, message, span, label, help, notes, fixes)


def has_errors(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(diagnostic.severity is Severity.ERROR for diagnostic in diagnostics)


def in_order(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Without repeats, file by file and from top to bottom."""
    return tuple(sorted(dict.fromkeys(diagnostics), key=lambda found: found.span or ()))
