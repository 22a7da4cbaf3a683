"""The bundles that `suggest` proposes, as additions to the EDL alone."""

from collections.abc import Iterable

from bundlegen.suggest.results import Edit, Hint
from bundlegen.syntax import tree
from bundlegen.syntax.lexer import tokenize


def new_bundles(root: tree.File, hints: Iterable[Hint]) -> dict[str, Edit]:
    """By name, less those that the file has already under any name."""
    tokens = tokenize(root.text, root.path)[0]
    known = {
        _without_name([t.text for t in tokens if item.span[1:3] <= t.span[1:3] < item.span[3:]])
        for item in root.items
        if isinstance(item, tree.Function)
    }
    found = {}
    for edit in (edit for hint in hints for edit in hint.edits if edit.span.file == root.path):
        words = [token.text for token in tokenize(edit.text, root.path)[0]]
        if words[:1] == ["bundle"] and "{" in words and _without_name(words) not in known:
            known.add(_without_name(words))
            found[words[words.index("(") - 1]] = edit
    return found


def _without_name(words: list[str]) -> tuple[str, ...]:
    at = words.index("(") if "(" in words else 0
    return (*words[: at - 1], *words[at:])
