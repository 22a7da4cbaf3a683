"""From edits to the new content of each file, and from there to the disk."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from bundlegen.diagnostics import Code, Edit, Problem
from bundlegen.diagnostics.source import decode_source
from bundlegen.edit.diff import unified_diff
from bundlegen.edit.document import Document
from bundlegen.edit.files import write_all


@dataclass(frozen=True, slots=True)
class Change:
    """One file after its edits."""

    path: str  # as its first edit spells it
    content: bytes
    original: bytes
    encoding: str

    @property
    def diff(self) -> bytes:
        return unified_diff(self.path, self.original, self.content, self.encoding)

    @property
    def text(self) -> str:
        """As `read_source` would give it."""
        return decode_source(self.content)


def apply_edits(edits: Iterable[Edit]) -> list[Change]:
    """Writes nothing. Files come in the order of their first edits. Raises Problem."""
    by_file: dict[str, list[Edit]] = defaultdict(list)
    for edit in edits:
        by_file[os.path.realpath(edit.span.file)].append(edit)
    return [_change(Document(group[0].span.file), group) for group in by_file.values()]


def _change(document: Document, edits: list[Edit]) -> Change:
    return Change(document.path, document.edited(edits), document.content, document.encoding)


def write_changes(changes: Iterable[Change]) -> None:
    """Writes all or none. Raises Problem."""
    contents = {change.path: change.content for change in changes}
    for path in contents:
        # Files are replaced by renaming, which their own permissions would not stop.
        if not os.access(path, os.W_OK):
            raise Problem(Code.CANNOT_WRITE, f"{path} is read-only, so nothing was changed", None)
    write_all(contents)
