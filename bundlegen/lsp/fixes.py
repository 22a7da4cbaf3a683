"""The marks to offer on a line of an EDL file."""

from collections.abc import Iterator

from bundlegen.diagnostics import Fix
from bundlegen.edl.fixes import MarkFixer
from bundlegen.model.imports import functions_of
from bundlegen.model.load import Loaded


def marks_on(line: int, loaded: Loaded) -> Iterator[Fix]:
    """`line` counts in the first of `loaded.files`."""
    if not loaded.partial:
        return
    file = loaded.files[0]
    names = {
        node.name.span
        for _, node in functions_of(file)
        if node.span.file == file.path and node.span.line <= line <= node.span.end_line
    }
    for function in loaded.partial.functions:
        if function.span in names:
            yield from MarkFixer(loaded).fixes(function)
