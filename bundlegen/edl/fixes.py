"""Marks as fixes, for an editor to offer."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from bundlegen.diagnostics import Code, Diagnostic, Fix
from bundlegen.edl.eligibility import Facts, why_direct, why_unmarkable
from bundlegen.edl.marking import EdlEditor, Marks, Unmarkable
from bundlegen.edl.names import names_in
from bundlegen.model.configuration import find_configuration
from bundlegen.model.interface import Function
from bundlegen.model.load import Loaded


class MarkFixer:
    def __init__(self, loaded: Loaded, facts: Facts | None = None) -> None:
        assert loaded.partial
        self._editor = EdlEditor(loaded)
        self._taken = names_in(loaded.partial)
        self._facts = facts or Facts(
            loaded.partial.functions, find_configuration(loaded.partial.path)
        )

    def fixes(self, function: Function) -> Iterator[Fix]:
        """`bundle` and `bundle(direct)`, but only the latter if there is a reason for it."""
        if function.marked or why_unmarkable(function, self._facts, self._taken):
            return
        title, tie = f"Mark `{function.name}` as bundle", why_direct(function, self._facts)
        plain = (title, Marks())
        direct = (f"{title}(direct): {tie}" if tie else f"{title}(direct)", Marks(direct=True))
        for title, marks in (direct,) if tie else (plain, direct):
            with suppress(Unmarkable):
                yield Fix(title, tuple(self._editor.mark(function, marks)))


def with_mark_fixes(
    diagnostics: Iterable[Diagnostic], loaded: Loaded, facts: Facts | None = None
) -> tuple[Diagnostic, ...]:
    """Gives its fixes to each error about a bundle's unmarked callee, which its note points to."""
    found = tuple(diagnostics)
    if not loaded.partial or all(item.code is not Code.BAD_CALLEE for item in found):
        return found
    fixer = MarkFixer(loaded, facts)
    functions = {function.span: function for function in loaded.partial.functions}

    def completed(item: Diagnostic) -> Diagnostic:
        if item.code is not Code.BAD_CALLEE or not item.notes:
            return item
        return replace(item, fixes=tuple(fixer.fixes(functions[item.notes[0].span])))

    return tuple(map(completed, found))
