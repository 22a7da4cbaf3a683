"""Hints in the style of a compiler's messages."""

from collections.abc import Iterator
from itertools import groupby

from bundlegen.diagnostics import Span
from bundlegen.diagnostics.wording import counted, printable
from bundlegen.edit.diff import shown_path
from bundlegen.suggest.results import Analysis, Hint


def as_text(analysis: Analysis) -> str:
    return "".join(f"{printable(line)}\n" for hint in analysis.hints for line in _lines(hint))


def summary(hint: Hint) -> str:
    if hint.measured is not None:
        return f"{hint.message}; saves up to {counted(hint.measured, 'crossing')} of the traced run"
    return f"{hint.message}; saves about {counted(hint.saved, 'crossing')} in `{hint.function}`"


def _at(span: Span) -> str:
    return f"{shown_path(span.file)}:{span.line}:{span.column}"


def _lines(hint: Hint) -> Iterator[str]:
    yield f"{_at(hint.span)}: warning: {summary(hint)} [{hint.kind}]"
    for (span, wrappers), sites in groupby(hint.sites, key=lambda site: (site.span, site.wrappers)):
        if wrappers:
            calls = ", ".join(f"`{name}`" for name in dict.fromkeys(site.call for site in sites))
            yield f"{_at(span)}: note: calls {calls} through {' > '.join(wrappers)}"
    if hint.writers is not None:
        writers = ", ".join(hint.writers) or "no ecall"
        yield f"{_at(hint.span)}: note: what it reads is written by {writers}"
    yield from (f"    {line}" for line in hint.edl.splitlines())
    if refusal := hint.refusal:
        yield f"{_at(refusal.span)}: note: no fix: {refusal.message} [{refusal.precondition}]"
    else:
        yield f"{_at(hint.span)}: note: --fix applies this"
    yield ""
