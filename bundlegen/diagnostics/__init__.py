"""Spans, codes and renderers."""

from bundlegen.diagnostics.codes import Code
from bundlegen.diagnostics.diagnostic import (
    Diagnostic,
    Note,
    Problem,
    Severity,
    error,
    has_errors,
    in_order,
    warning,
)
from bundlegen.diagnostics.fix import Edit, Fix
from bundlegen.diagnostics.span import Span
from bundlegen.diagnostics.spelling import respelling, suggestion

__all__ = [
    "Code",
    "Diagnostic",
    "Edit",
    "Fix",
    "Note",
    "Problem",
    "Severity",
    "Span",
    "error",
    "has_errors",
    "in_order",
    "respelling",
    "suggestion",
    "warning",
]
