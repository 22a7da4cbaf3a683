"""Help and fixes for a word that may be misspelt."""

from collections.abc import Iterable
from itertools import islice

from bundlegen.diagnostics.fix import Edit, Fix
from bundlegen.diagnostics.span import Span


def suggestion(word: str, known: Iterable[str], otherwise: str = "") -> str:
    """Help that offers the known word most like `word`."""
    return respelling(word, None, known, otherwise)[0]


def respelling(
    word: str, span: Span | None, known: Iterable[str], otherwise: str = ""
) -> tuple[str, tuple[Fix, ...]]:
    """The same help, with the fix if `word` is written at `span`."""
    from difflib import get_close_matches

    # Bounded, so that many errors in a huge file do not take quadratic time.
    close = get_close_matches(word[:80], list(islice(known, 500)), n=1, cutoff=0.7)
    if not close:
        return otherwise, ()
    advice = f"did you mean `{close[0]}`?"
    if span is None or span[3:] != (span.line, span.column + len(word)):  # a macro wrote it
        return advice, ()
    return advice, (Fix(f"Change to `{close[0]}`", (Edit(span, close[0]),)),)
