"""Hints as JSON."""

from typing import Any

from bundlegen.diagnostics import Span
from bundlegen.edit.diff import shown_path
from bundlegen.suggest.results import Analysis, Hint, Refusal

Json = dict[str, Any]


def _place(span: Span) -> Json:
    return span._asdict() | {"file": shown_path(span.file)}


def _refusal(refusal: Refusal) -> Json:
    return {
        "precondition": refusal.precondition,
        "message": refusal.message,
        **_place(refusal.span),
    }


def as_json(analysis: Analysis) -> Json:
    def described(hint: Hint) -> Json:
        sites = [{"call": s.call, **_place(s.span), "wrappers": s.wrappers} for s in hint.sites]
        return {
            "kind": hint.kind,
            **_place(hint.span),
            "function": hint.function,
            "message": hint.message,
            "calls": hint.calls,
            "sites": sites,
            "saved": hint.saved,
            "measured": hint.measured,
            "edl": hint.edl,
            "writers": hint.writers,
            "leaks": hint.leaks,
            "fixable": hint.fixable,
            "edits": [_place(edit.span) | {"text": edit.text} for edit in hint.edits],
            "reason": hint.reason,
            "refusal": _refusal(hint.refusal) if hint.refusal else None,
        }

    failures = [
        {"file": shown_path(item.file), "message": item.message} for item in analysis.failures
    ]
    hints = [described(hint) for hint in analysis.hints]
    return {"hints": hints, "failures": failures, "notes": analysis.notes}
