"""Comments that silence warnings: `bundlegen: ignore(NAME, ...)` and `ignore-file(NAME, ...)`."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from bundlegen.diagnostics import Code, Diagnostic, Edit, Fix, Severity, warning
from bundlegen.model.lints.policy import WARNINGS, warning_named
from bundlegen.syntax import tree

_DIRECTIVE = re.compile(r"\bbundlegen:\s*ignore(-file)?\s*\(([^()]*)\)")
_DECLARATIONS = (tree.Function, tree.Record, tree.Variable, tree.Import)


class Silences:
    def __init__(self, files: Iterable[tree.File]) -> None:
        self.mistakes: list[Diagnostic] = []
        self._lines: dict[tuple[str, Code], set[int]] = defaultdict(set)
        self._everywhere: set[tuple[str, Code]] = set()
        self._texts: dict[str, list[str]] = {}
        for file in files:
            self._texts[file.path] = file.text.split("\n")
            if any(_DIRECTIVE.search(comment.text) for comment in file.comments):
                self._read(file)

    def cover(self, found: Diagnostic) -> bool:
        if found.severity is Severity.ERROR or found.span is None:
            return False
        key = found.span.file, found.code
        return key in self._everywhere or found.span.line in self._lines.get(key, ())

    def offered(self, found: Diagnostic) -> Diagnostic:
        """A warning with one more fix: the comment that silences it."""
        span, code = found.span, found.code
        if (
            not span
            or span.file not in self._texts
            or code not in WARNINGS - {Code.UNKNOWN_WARNING}
        ):
            return found
        line = "".join(self._texts[span.file][span.line - 1 : span.line])
        comment = f"{line[: len(line) - len(line.lstrip())]}// bundlegen: ignore({code.slug})\n"
        fix = Fix(f"Silence `{code.slug}` here", (Edit(span._replace(column=1).start, comment),))
        return replace(found, fixes=(*found.fixes, fix))

    def _read(self, file: tree.File) -> None:
        reach = _Reach(file)
        for comment in file.comments:
            for whole_file, names in _DIRECTIVE.findall(comment.text):
                for name in names.split(","):
                    try:
                        key = file.path, warning_named(name.strip())
                    except ValueError as mistake:
                        message, _, advice = str(mistake).rpartition("; ")
                        found = warning(Code.UNKNOWN_WARNING, message, comment.span, help=advice)
                        self.mistakes.append(found)
                        continue
                    if whole_file:
                        self._everywhere.add(key)
                    else:
                        self._lines[key].update(reach.of(comment))


class _Reach:
    """The lines that a comment speaks of."""

    def __init__(self, file: tree.File) -> None:
        self._last_line: dict[int, int] = {}  # of the declarations that start on a line
        self._first_line: dict[int, int] = {}  # of those that end on it
        for node in file.walk():
            path, line, _, end_line, _ = node.span
            if isinstance(node, _DECLARATIONS) and path == file.path:
                self._last_line[line] = max(end_line, self._last_line.get(line, line))
                self._first_line[end_line] = min(line, self._first_line.get(end_line, line))
        self._starts = sorted(self._last_line)

    def of(self, comment: tree.Comment) -> range:
        line = comment.span.line
        if not comment.starts_line:
            return range(self._first_line.get(line, line), self._last_line.get(line, line) + 1)
        at = bisect_left(self._starts, comment.span.end_line)
        return range(line, self._last_line[self._starts[at]] + 1 if at < len(self._starts) else 0)
