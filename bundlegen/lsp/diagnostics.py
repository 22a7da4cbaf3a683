"""The compiler's findings as the protocol's diagnostics."""

import os
from collections.abc import Iterable

from lsprotocol import types

from bundlegen.diagnostics import Diagnostic, Note, Severity, Span
from bundlegen.lsp.places import Places
from bundlegen.model.load import Loaded

_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
}


def shown_in(
    path: str, loaded: Loaded, findings: Iterable[Diagnostic], places: Places
) -> list[types.Diagnostic]:
    """An error in another file stands on the import that leads there; its warnings stay there."""
    shown = []
    for found in findings:
        if found.span and found.span.file == path:
            shown.append(converted(found, places))
        elif found.severity is Severity.ERROR:
            shown.append(converted(_moved(found, path, loaded), places))
    return shown


def converted(found: Diagnostic, places: Places) -> types.Diagnostic:
    assert found.span
    related = [
        types.DiagnosticRelatedInformation(places.location(note.span), note.label)
        for note in found.notes
    ]
    return types.Diagnostic(
        places.range(found.span),
        "\n".join(filter(None, (found.message, found.help))),
        _SEVERITIES[found.severity],
        code=found.code.value,
        source="bundlegen",
        related_information=related or None,
    )


def _moved(found: Diagnostic, path: str, loaded: Loaded) -> Diagnostic:
    start = Span(path, 1, 1, 1, 1)
    if found.span is None:
        return Diagnostic(found.severity, found.code, found.message, start, help=found.help)
    first_import = {target: span for span, target in reversed(list(loaded.imports.items()))}
    place = found.span
    while place.file != path:
        place = first_import.pop(place.file, start)
    message = f"in {os.path.basename(found.span.file)}:{found.span.line}: {found.message}"
    notes = (Note(found.span, found.label or "here"), *found.notes)
    return Diagnostic(found.severity, found.code, message, place, help=found.help, notes=notes)
