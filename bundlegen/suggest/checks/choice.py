"""Chooses among the findings that concern the same calls."""

from bundlegen.suggest.checks.preconditions import Finding
from bundlegen.suggest.results import Hint


def chosen(findings: list[Finding]) -> list[Finding]:
    """Of one function. An outline gives way to a fix that does as much with less."""
    kept = list(findings)
    for outline in (each for each in findings if each.hint.kind == "outline"):
        rivals = [
            each for each in kept if each is not outline and _is_within(each.hint, outline.hint)
        ]
        adds_nothing = rivals and not outline.fix and len(outline.hint.sites) == 1
        if adds_nothing or any(each.fix and _does_as_much(each, outline) for each in rivals):
            kept = [each for each in kept if each is not outline]
        elif outline.fix:
            kept = [each for each in kept if not any(each is rival for rival in rivals)]
    return kept


def _is_within(hint: Hint, outline: Hint) -> bool:
    """Whether one of its calls is."""
    span = outline.span
    starts = ((site.span.line, site.span.column) for site in hint.sites)
    return hint.kind not in ("memoize", "outline") and any(
        (span.line, span.column) <= start < (span.end_line, span.end_column) for start in starts
    )


def _does_as_much(rival: Finding, outline: Finding) -> bool:
    if len(rival.hint.sites) < len(outline.hint.sites):
        return False
    if outline.loops:
        return rival.hint.kind == "batch" and outline.loops == 1
    is_replacement = outline.fix and outline.fix.removed
    return not is_replacement or len(rival.hint.sites) > len(outline.hint.sites)
