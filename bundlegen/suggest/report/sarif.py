"""Hints as a SARIF 2.1.0 log."""

import os
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

from bundlegen import __version__
from bundlegen.diagnostics import Span
from bundlegen.edit.diff import shown_path
from bundlegen.suggest.report.data import Json
from bundlegen.suggest.report.text import summary
from bundlegen.suggest.results import KINDS, Analysis, Hint


def _artifact(path: str) -> Json:
    name = shown_path(path)
    return {"uri": Path(name).as_uri() if os.path.isabs(name) else quote(os.fsencode(name))}


def _region(span: Span) -> Json:
    return dict(zip(("startLine", "startColumn", "endLine", "endColumn"), span[1:], strict=True))


def _location(span: Span) -> Json:
    return {"physicalLocation": {"artifactLocation": _artifact(span.file), "region": _region(span)}}


def _result(hint: Hint) -> Json:
    text = summary(hint) + (f"; no fix: {hint.reason}" if hint.reason else "")
    sites = [
        {"id": number, "message": {"text": " > ".join((*site.wrappers, site.call))}}
        | _location(site.span)
        for number, site in enumerate(hint.sites)
    ]
    replacements = defaultdict(list)
    for edit in hint.edits:
        replacement = {"deletedRegion": _region(edit.span), "insertedContent": {"text": edit.text}}
        replacements[edit.span.file].append(replacement)
    changes = [
        {"artifactLocation": _artifact(p), "replacements": r} for p, r in replacements.items()
    ]
    return {
        "ruleId": hint.kind,
        "level": "note",
        "message": {"text": text},
        "locations": [_location(hint.span)],
        "relatedLocations": sites,
        "properties": {"saved": hint.saved, "edl": hint.edl},
    } | ({"fixes": [{"artifactChanges": changes}]} if changes else {})


def as_sarif(analysis: Analysis) -> Json:
    rules = [{"id": kind, "shortDescription": {"text": text}} for kind, text in KINDS.items()]
    notifications = [
        {"level": "error", "message": {"text": f"{shown_path(item.file)}: {item.message}"}}
        for item in analysis.failures
    ]
    notes = [{"level": "note", "message": {"text": note}} for note in analysis.notes]
    run = {
        "tool": {"driver": {"name": "bundlegen", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "invocations": [
            {
                "executionSuccessful": not notifications,
                "toolExecutionNotifications": notifications + notes,
            }
        ],
        "results": [_result(hint) for hint in analysis.hints],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}
