"""Changes to files, as data."""

from dataclasses import dataclass

from bundlegen.diagnostics.span import Span


@dataclass(frozen=True, slots=True)
class Edit:
    """Replace `span` with `text`. An empty span inserts."""

    span: Span
    text: str


@dataclass(frozen=True, slots=True)
class Fix:
    """One way out of a diagnostic. Its edits belong together."""

    title: str
    edits: tuple[Edit, ...]
