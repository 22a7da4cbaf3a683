"""A fix as data, and the edits that any set of fixes comes to."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from bundlegen.diagnostics.source import detect_encoding
from bundlegen.diagnostics.span import Span
from bundlegen.model.interface import Function, Side
from bundlegen.model.load import Loaded
from bundlegen.model.sdk_files import is_sdk_file
from bundlegen.suggest.results import Edit, Hint, SuggestError, ThreadUse
from bundlegen.suggest.sources import Objection, unique
from bundlegen.syntax import tree

GENERATED = "Merged by bundlegen suggest."


@dataclass(frozen=True, slots=True)
class Release:
    """A fix ends one use of a static function or pointer. If all end, a compiler would warn."""

    silencer: Edit
    uses: int


@dataclass(slots=True)
class Fix:
    marks: list[tuple[str, str]] = field(default_factory=list)  # function and attribute
    bundles: list[str] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)  # to C and C++
    releases: list[Release] = field(default_factory=list)


@dataclass(slots=True)
class Finding:
    hint: Hint  # still without edits
    fix: Fix | None = None


def is_generated(function: Function) -> bool:
    return function.comment.endswith(GENERATED)


class Edl:
    """The EDL files, as something to add to."""

    def __init__(self, loaded: Loaded, threads: Mapping[str, ThreadUse]) -> None:
        assert loaded.interface
        self._root = loaded.files[0]
        self._threads = threads
        self._lines = {file.path: file.text.split("\n") for file in loaded.files}
        nodes = (node for file in loaded.files for node in file.walk())
        by_place = {node.name.span: node for node in nodes if isinstance(node, tree.Function)}
        self._nodes = {f.name: by_place[f.span] for f in loaded.interface.functions}
        self._taken = set(self._nodes)
        self._names: dict[object, str] = {}

    def avoid(self, names: Iterable[str]) -> None:
        self._taken.update(names)

    def name_for(self, identity: object, wanted: str) -> str:
        """A new name, or the one that the same thing got before."""
        if identity not in self._names:
            self._names[identity] = unique(wanted, self._taken)
        return self._names[identity]

    def mark(self, function: Function) -> list[tuple[str, str]]:
        """Only a function that is known not to need its caller's thread may go to a worker."""
        if function.marked:
            return []
        self.check_markable(function)
        return [(function.name, "bundle(direct)" if self.needs_its_thread(function) else "bundle")]

    def needs_its_thread(self, function: Function) -> bool:
        return function.name not in self._threads or bool(self._threads[function.name])

    def check_markable(self, function: Function) -> None:
        name, span = function.name, function.span
        if function.body:
            raise Objection(f"`{name}` is a bundle, which takes no marks")
        if function.side is Side.TRUSTED and not function.public:
            raise Objection(f"`{name}` is private, and cannot be marked")
        if function.transition_using_threads:
            raise Objection(f"`{name}` has `transition_using_threads`, which excludes a mark")
        if is_sdk_file(span.file):
            raise Objection(f"`{name}` is declared in one of the SDK's files")
        lines = self._lines.get(span.file)
        if not lines or lines[span.line - 1][span.column - 1 : span.end_column - 1] != name:
            raise Objection(f"`{name}` is declared by a macro or in an included file")

    def edits(self, fixes: Iterable[Fix]) -> tuple[Edit, ...]:
        marks: dict[str, dict[str, None]] = defaultdict(dict)
        bundles: dict[str, None] = {}
        edits: dict[Edit, None] = {}
        releases: Counter[Release] = Counter()
        for fix in fixes:
            releases.update(fix.releases)
            for name, mark in fix.marks:
                marks[name][mark] = None
            bundles |= dict.fromkeys(fix.bundles)
            edits |= dict.fromkeys(fix.edits)
        edits |= {item.silencer: None for item, ended in releases.items() if ended >= item.uses}
        in_edl = [edit for name, new in marks.items() for edit in self._marking(name, list(new))]
        return (*in_edl, *([self._adding(list(bundles))] if bundles else []), *edits)

    def _marking(self, name: str, marks: list[str]) -> Iterable[Edit]:
        node = self._nodes[name]
        dropped = [m[len("invalidates(") : -1] for m in marks if m.startswith("invalidates(")]
        words = [mark for mark in marks if not mark.startswith("invalidates(")]
        if len(marks) > 1 and "bundle" in words:
            words.remove("bundle")  # the others imply it
        present = node.attributes.items if node.attributes else ()
        listed = next((a.arguments for a in present if a.name.text == "invalidates"), None)
        if dropped and listed:
            yield _insertion(listed[0].span, "".join(f"{getter}, " for getter in dropped))
        elif dropped:
            words.append(f"invalidates({', '.join(dropped)})")
        if words and present:
            yield _insertion(present[0].span, ", ".join(words) + ", ")
        elif words:
            yield _insertion(node.span, f"[{', '.join(words)}] ")

    def _adding(self, bundles: list[str]) -> Edit:
        root, lines = self._root, self._lines[self._root.path]
        last = root.span.end_line
        text = "\n".join([*lines[: last - 1], lines[last - 1][: root.span.end_column - 1]])
        before = text[: text.rfind("}")].split("\n")
        first = lines[root.items[0].span.line - 1] if root.items else ""
        margin = first[: len(first) - len(first.lstrip())] or "    "
        added = "".join(f"\n// {GENERATED}\n{bundle}\n" for bundle in bundles)
        added = re.sub(r"(?m)^(?=.)((?:    )*)", lambda m: margin * (len(m[1]) // 4 + 1), added)
        line, column = len(before), len(before[-1]) + 1 if before[-1].strip() else 1
        return Edit(Span(root.path, line, column, line, column), added)


def _insertion(before: Span, text: str) -> Edit:
    return Edit(Span(before.file, before.line, before.column, before.line, before.column), text)


def applied(edits: Iterable[Edit], edl_files: Iterable[str]) -> dict[str, bytes]:
    """The new content of each file, in its own encoding and with its own line ends."""
    by_file: dict[str, list[Edit]] = defaultdict(list)
    for edit in edits:
        by_file[edit.span.file].append(edit)
    edl = set(edl_files)
    return {os.path.realpath(p): _edited(p, each, p in edl) for p, each in by_file.items()}


def _edited(path: str, edits: list[Edit], is_edl: bool) -> bytes:
    with open(path, "rb") as stream:
        data = stream.read()
    encoding = detect_encoding(data) if is_edl else "utf-8"
    text = data.decode(encoding, "surrogateescape")
    starts = [int(text.startswith("\ufeff")), *(m.end() for m in re.finditer(r"\r\n?|\n", text))]
    newline = "\r\n" if "\r\n" in text else "\n"
    pieces, done = [], 0
    for edit in sorted(edits, key=lambda edit: edit.span):
        begin = starts[edit.span.line - 1] + edit.span.column - 1
        end = starts[edit.span.end_line - 1] + edit.span.end_column - 1
        if begin < done and text[begin:done].strip():
            raise SuggestError(f"two changes overlap at {path}:{edit.span.line}")
        pieces += [text[done:begin], edit.text.replace("\n", newline)]
        done = max(done, end)
    return "".join([*pieces, text[done:]]).encode(encoding, "surrogateescape")
