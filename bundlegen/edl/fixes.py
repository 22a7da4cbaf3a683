"""Marks as fixes, for an editor to offer."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from bundlegen.diagnostics import Code, Diagnostic, Fix
from bundlegen.edl.eligibility import why_direct, why_unmarkable
from bundlegen.edl.marking import EdlEditor, Marks, Unmarkable
from bundlegen.edl.names import names_in
from bundlegen.model.interface import Function
from bundlegen.model.load import Loaded


class MarkFixer:
    def __init__(self, loaded: Loaded) -> None:
        assert loaded.partial
        self._editor = EdlEditor(loaded)
        self._taken = names_in(loaded.partial)

    def fixes(self, function: Function) -> Iterator[Fix]:
        """`bundle` and `bundle(direct)`, the advisable one first."""
        if function.marked or why_unmarkable(function, taken=self._taken):
            return
        title, tie = f"Mark `{function.name}` as bundle", why_direct(function)
        plain = (title, Marks())
        direct = (f"{title}(direct): {tie}" if tie else f"{title}(direct)", Marks(direct=True))
        for title, marks in (direct, plain) if tie else (plain, direct):
            with suppress(Unmarkable):
                yield Fix(title, tuple(self._editor.mark(function, marks)))


def with_mark_fixes(diagnostics: Iterable[Diagnostic], loaded: Loaded) -> tuple[Diagnostic, ...]:
    """Gives its fixes to each error about a bundle's unmarked callee, which its note points to."""
    found = tuple(diagnostics)
    if not loaded.partial or all(item.code is not Code.BAD_CALLEE for item in found):
        return found
    fixer = MarkFixer(loaded)
    functions = {function.span: function for function in loaded.partial.functions}

    def completed(item: Diagnostic) -> Diagnostic:
        if item.code is not Code.BAD_CALLEE or not item.notes:
            return item
        return replace(item, fixes=tuple(fixer.fixes(functions[item.notes[0].span])))

    return tuple(map(completed, found))
