"""Chooses among the findings that concern the same calls."""

from bundlegen.suggest.checks.preconditions import Finding
from bundlegen.suggest.results import Hint


def chosen(findings: list[Finding]) -> list[Finding]:
    """Of one function."""
    kept = _among_outlines([each for each in findings if each.hint.kind != "ahead"])
    # A fix goes before a refusal, and a loop before a pair of calls in it.
    fetches = (each for each in findings if each.hint.kind == "ahead")
    for fetch in sorted(fetches, key=lambda each: (not each.fix, not each.loops)):
        rivals = [each for each in kept if _shares_calls(each.hint, fetch.hint)]
        if not rivals or (fetch.fix and all(_gives_way(each, fetch) for each in rivals)):
            kept = [*(each for each in kept if not any(each is rival for rival in rivals)), fetch]
    return kept


def _shares_calls(hint: Hint, fetch: Hint) -> bool:
    if hint.kind == "outline":
        return _is_within(fetch, hint)
    return hint.kind != "memoize" and not set(hint.sites).isdisjoint(fetch.sites)


def _gives_way(rival: Finding, fetch: Finding) -> bool:
    """To fetching ahead: it has no fix, or one that still crosses in each round of the loop."""
    if not rival.fix:
        return True
    is_of_one_round = fetch.loops and not rival.loops and rival.hint.kind != "batch"
    return bool(is_of_one_round) and set(rival.hint.sites) <= set(fetch.hint.sites)


def _among_outlines(findings: list[Finding]) -> list[Finding]:
    """An outline gives way to a fix that does as much with less."""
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
