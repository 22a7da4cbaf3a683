"""What a hint would have saved in a traced run. That tells its worth, and never its safety."""

import os
from collections.abc import Mapping
from dataclasses import replace

from bundlegen.profile.evidence import Evidence, Frame
from bundlegen.suggest.checks.preconditions import Finding
from bundlegen.suggest.results import Hint, Refusal, Site

# A fix must save this many crossings, and this share of all.
FEWEST_SAVED = 10
LEAST_SHARE_SAVED = 0.001


def least_saved(evidence: Mapping[str, Evidence]) -> float:
    return max(FEWEST_SAVED, LEAST_SHARE_SAVED * sum(each.calls for each in evidence.values()))


def measured(finding: Finding, evidence: Mapping[str, Evidence] | None) -> Finding:
    """Without its fix, if its code hardly ran."""
    hint = finding.hint
    if evidence is None:
        return finding
    saved = _saved(finding, evidence) if hint.measured is None else hint.measured
    if not finding.fix or saved >= least_saved(evidence):
        return replace(finding, hint=replace(hint, measured=saved))
    total = sum(each.calls for each in evidence.values())
    message = f"it would have saved only {saved:,} of the traced run's {total:,} calls"
    refusal = Refusal("runs-often", hint.span.start, message)
    return replace(
        finding, hint=replace(hint, measured=saved, refusal=refusal, bundle=None), fix=None
    )


def _saved(finding: Finding, evidence: Mapping[str, Evidence]) -> int:
    """At most: a trace does not show how often a loop was entered."""
    hint = finding.hint
    sites = [site for site in hint.sites if site.call in evidence]
    if hint.kind == "memoize":
        return sum(_repeats(evidence[name]) for name in {site.call for site in sites})
    counts = {site: calls_at(site, hint, evidence[site.call]) for site in sites}
    if finding.loops or hint.kind not in ("merge", "branch", "outline", "ahead"):
        return max(0, sum(counts.values()) - 1)
    # Calls on one line, or in one helper, cannot be told apart.
    first, *later = (counts.get(site, 0) // _sharing(site, hint) for site in hint.sites)
    if later and not later[-1] and (last := evidence.get(hint.sites[-1].call)):
        later[-1] = last.calls  # a function's last call may leave no frame
    return sum(min(first, count) for count in later)


def _repeats(evidence: Evidence) -> int:
    return evidence.repeats.same_results if evidence.repeats.compared else evidence.calls - 1


def _sharing(site: Site, hint: Hint) -> int:
    return sum((other.call, other.span.line) == (site.call, site.span.line) for other in hint.sites)


def calls_at(site: Site, hint: Hint, evidence: Evidence) -> int:
    """By lines, or without debug information by the function's name, or else all of them."""
    located = [each for each in evidence.sites if any(frame.line for frame in each.frames)]
    here = sum(each.count for each in located if any(_is_at(f, site) for f in each.frames))
    named = sum(
        each.count
        for each in evidence.sites
        if each not in located and any(_is_in(frame, hint.function) for frame in each.frames)
    )
    # A file without debug information may call a wrapper that has some.
    partly = sum(
        each.count
        for each in located
        if any(not frame.line and _is_in(frame, hint.function) for frame in each.frames)
    )
    if not named:
        return here + partly + evidence.calls - sum(each.count for each in located)
    # An ocall that a worker has run has no site, so it may have been made here too.
    return here + partly + named + evidence.calls - sum(each.count for each in evidence.sites)


def _is_at(frame: Frame, site: Site) -> bool:
    """The build may have been in another folder."""
    span = site.span
    is_in_file = os.path.basename(frame.file or "") == os.path.basename(span.file)
    return is_in_file and span.line <= (frame.line or 0) <= span.end_line


def _is_in(frame: Frame, function: str) -> bool:
    return (frame.function or "").partition("(")[0] == function
