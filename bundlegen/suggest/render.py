"""An analysis as text, JSON, SARIF or a diff."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from bundlegen import __version__
from bundlegen.diagnostics.span import Span
from bundlegen.suggest.results import KINDS, Analysis, Hint

Json = dict[str, Any]


def shown(path: str) -> str:
    """Relative, for a file under the working directory."""
    relative = os.path.relpath(path)
    return os.path.abspath(path) if relative.split(os.sep)[0] == os.pardir else relative


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _at(span: Span) -> str:
    return f"{shown(span.file)}:{span.line}:{span.column}"


def _summary(hint: Hint) -> str:
    if hint.measured is not None:
        return f"{hint.message}; saves up to {plural(hint.measured, 'crossing')} of the traced run"
    return f"{hint.message}; saves about {plural(hint.saved, 'crossing')} in `{hint.function}`"


def _lines(hint: Hint) -> Iterator[str]:
    yield f"{_at(hint.span)}: warning: {_summary(hint)} [{hint.kind}]"
    for site in hint.sites:
        if site.wrappers:
            yield f"{_at(site.span)}: note: calls `{site.call}` through {' > '.join(site.wrappers)}"
    if hint.writers is not None:
        writers = ", ".join(hint.writers) or "no ecall"
        yield f"{_at(hint.span)}: note: what it reads is written by {writers}"
    yield from (f"    {line}" for line in hint.edl.splitlines())
    verdict = "--fix applies this" if hint.fixable else f"no fix: {hint.reason}"
    yield f"{_at(hint.span)}: note: {verdict}"


def printable(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else "\ufffd" for c in text)


def as_text(analysis: Analysis) -> str:
    return printable("".join("\n".join(_lines(hint)) + "\n\n" for hint in analysis.hints))


def _place(span: Span) -> Json:
    return span._asdict() | {"file": shown(span.file)}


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
        }

    failures = [{"file": shown(item.file), "message": item.message} for item in analysis.failures]
    return {"hints": [described(hint) for hint in analysis.hints], "failures": failures}


def _artifact(path: str) -> Json:
    name = shown(path)
    return {"uri": Path(name).as_uri() if os.path.isabs(name) else quote(os.fsencode(name))}


def _region(span: Span) -> Json:
    return dict(zip(("startLine", "startColumn", "endLine", "endColumn"), span[1:], strict=True))


def _location(span: Span) -> Json:
    return {"physicalLocation": {"artifactLocation": _artifact(span.file), "region": _region(span)}}


def _result(hint: Hint) -> Json:
    text = _summary(hint) + (f"; no fix: {hint.reason}" if hint.reason else "")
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
        {"level": "error", "message": {"text": f"{shown(item.file)}: {item.message}"}}
        for item in analysis.failures
    ]
    run = {
        "tool": {"driver": {"name": "bundlegen", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "invocations": [
            {"executionSuccessful": not notifications, "toolExecutionNotifications": notifications}
        ],
        "results": [_result(hint) for hint in analysis.hints],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}


def as_diff(contents: Mapping[str, bytes]) -> bytes:
    """For `patch -p0`."""
    lines: list[bytes] = []
    for path, content in sorted(contents.items()):
        name = os.fsencode(shown(path))
        old, new = (re.findall(rb"[^\n]*\n|[^\n]+", d) for d in (Path(path).read_bytes(), content))
        lines += difflib.diff_bytes(difflib.unified_diff, old, new, name, name)
    ending = b"\n\\ No newline at end of file\n"
    return b"".join(line if line.endswith(b"\n") else line + ending for line in lines)
