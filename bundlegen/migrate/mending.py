"""What old EDL files hold that Intel's current generator refuses."""

import re
from dataclasses import replace

from bundlegen.diagnostics import Code, Diagnostic, Edit
from bundlegen.syntax import tree

_SIZEFUNC = """\
old SDKs called that function on the caller's memory before copying it; newer ones refuse it
compute the size in the caller, pass it as a new parameter, and name that with `size=`
this changes the prototype, so it is left to you"""
_STRING = """\
old SDKs measured any pointer with strlen, which stops at the first zero byte; newer ones refuse it
for one struct, remove the attribute; for a buffer, replace it with `size=` or `count=`
only you know how much is meant to cross, so it is left to you"""


def backslash_edits(file: tree.File) -> list[Edit]:
    """Forward slashes for the import paths that were written on Windows."""
    lines = file.text.split("\n")
    paths = (item.path for item in file.items if isinstance(item, tree.Import))
    return [
        Edit(path.span, re.sub(r"\\+", "/", f'"{path.text}"'))
        for path in paths
        if "\\" in path.text
        and path.span.file == file.path
        and "".join(lines[path.span.line - 1 : path.span.line]).startswith(
            f'"{path.text}"', path.span.column - 1
        )
    ]


def explained(found: Diagnostic) -> Diagnostic:
    """With the history behind the error, if an older SDK let it pass."""
    if found.code is Code.UNKNOWN_ATTRIBUTE and found.message.startswith("`sizefunc`"):
        return replace(found, help=_SIZEFUNC)
    if found.code is Code.BAD_STRING and "needs a pointer" in found.message:
        return replace(found, help=_STRING)
    return found
