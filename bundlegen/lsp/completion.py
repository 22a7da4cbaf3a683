"""What can be written at the cursor. The tokens before it decide, since the rest is unfinished."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from lsprotocol import types

from bundlegen.backends.c.signatures import prototype
from bundlegen.diagnostics import Span
from bundlegen.lsp import words
from bundlegen.lsp.places import Point
from bundlegen.lsp.project import Project
from bundlegen.lsp.symbols import Symbols
from bundlegen.model.imports import functions_of
from bundlegen.model.interface import Function, Side
from bundlegen.model.load import load
from bundlegen.syntax import tree
from bundlegen.syntax.lexer import Token, tokenize
from bundlegen.syntax.parser import TYPE_WORDS

Items = list[types.CompletionItem]
_Kind = types.CompletionItemKind
_CURSOR = "bundlegen_cursor"  # stands for the word being written; no user's name starts so
_ENDS_OF_NAMES = {",", ")", ";", "[", "="}


@dataclass(slots=True)
class _Group:
    """An open bracket. `words` are those of its current item, without inner brackets' contents."""

    opener: str
    start: int
    words: list[str] = field(default_factory=list)


def complete(project: Project, path: str, point: Point) -> Items:
    places = project.places()
    line, column = point
    lines = places.text(path).split("\n")
    if line > len(lines):
        return []
    before, after = lines[line - 1][: column - 1], lines[line - 1][column - 1 :]
    if typed := re.search(r'\b(?:from|import)\s*"([^"]*)$', before):
        folder, slash, name = typed[1].rpartition("/")
        replaced = places.range(Span(path, line, column - len(name), line, column))
        return [
            types.CompletionItem(name, kind=_Kind.File, text_edit=types.TextEdit(replaced, name))
            for name in _importable(project, path, folder + slash)
        ]
    stem = before[: len(before) - len(re.split(r"\W", before)[-1])]
    lines[line - 1] = f"{stem} {_CURSOR} {re.sub(r'^[A-Za-z0-9_]+', '', after)}"
    tokens = tokenize("\n".join(lines), path)[0]
    at = next((index for index, token in enumerate(tokens) if token.text == _CURSOR), None)
    if at is None or before.lstrip().startswith("#"):
        return []  # in a comment, a string or a preprocessor line
    return _Completer(project, path, tokens, at).items()


def _importable(project: Project, path: str, subfolder: str) -> list[str]:
    names = set()
    options = project.options(path)
    for folder in (*options.search_path, *options.fallback_path):
        with suppress(OSError, ValueError), os.scandir(os.path.join(folder, subfolder)) as entries:
            names |= {e.name for e in entries if e.name.endswith(".edl") and e.path != path}
    return sorted(names)


class _Completer:
    def __init__(self, project: Project, path: str, tokens: list[Token], at: int) -> None:
        self.project, self.path, self.tokens, self.at = project, path, tokens, at
        loaded = project.load(path)
        self.symbols = Symbols(loaded.files)
        self.functions = loaded.partial.functions if loaded.partial else ()
        self.previous = tokens[at - 1].text if at else ""
        self.groups = [_Group("", 0)]
        for index, token in enumerate(tokens[:at]):
            self._follow(index, token.text)

    def _follow(self, index: int, text: str) -> None:
        groups = self.groups
        if text in ("(", "[", "{"):
            groups.append(_Group(text, index))
        elif text in (")", "]"):
            if groups[-1].opener in ("(", "["):
                groups.pop()
                groups[-1].words.append(text)
        elif text == ";" and groups[-1].opener == "(" and groups[-2].words[-1:] == ["for"]:
            groups[-1].words.clear()
        elif text in (";", "}"):
            while groups[-1].opener in ("(", "["):  # left open by an earlier mistake
                groups.pop()
            if text == "}" and len(groups) > 1:
                groups.pop()
            groups[-1].words.clear()
        elif text == "," and groups[-1].opener != "{":
            groups[-1].words.clear()
        else:
            groups[-1].words.append(text)

    def items(self) -> Items:
        groups = self.groups
        if len(groups) == 1:
            return _keywords(["enclave"])
        head = groups[1].words
        if len(groups) == 2:
            return self._item(head)
        if groups[2].opener == "(":
            return self._parameters(groups[2:])
        if groups[2].opener == "[":
            return self._attributes(groups[2:], words.IMPORT_ATTRIBUTES, set(Side))
        if "bundle" in head[:1]:
            return self._body()
        if head[-1:] in (["trusted"], ["untrusted"]):
            return self._declaration(head[-1] == "trusted", groups[2].words, groups[3:])
        if "enum" in head:
            return self._constants() if self.previous == "=" else []
        return self._parameters(groups[2:], ("size", "count"))

    def _item(self, written: list[str]) -> Items:
        if not written or written[-2:-1] == ["include"]:
            return _explained(words.ITEMS) + _keywords(["struct", "union", "enum"])
        if written[-1] == "]":
            return _explained({"from": words.ITEMS["from"]})
        if written == ["option"] or written[-3::2] == ["include", "option"]:
            return _explained(words.OPTIONS)
        if "from" in written[:-1]:
            target, *rest = written[written.index("from") + 1 :]
            return self._imported(target.strip('"')) if rest else _keywords(["import"])
        return self._types() if written[0] == "bundle" else []

    def _imported(self, name: str) -> Items:
        if "\0" in name:
            return []
        files = load(name, self.project.options(self.path)).files
        names = {function.name.text for file in files for _, function in functions_of(file)}
        return _named(sorted(names), _Kind.Function)

    def _declaration(self, is_ecall: bool, written: list[str], inner: list[_Group]) -> Items:
        if not inner:
            if ")" in written:
                return _explained({**({} if is_ecall else words.OCALL_SUFFIXES), **words.SUFFIXES})
            is_first = is_ecall and written in ([], ["]"])
            return _explained(words.PUBLIC if is_first else {}) + self._types()
        if inner[0].opener == "(":
            if written[-1:] == ["allow"]:
                return _calls(f for f in self.functions if f.side is Side.TRUSTED and f.id >= 0)
            return self._parameters(inner)
        if is_ecall:
            return self._attributes(inner, words.ECALL_ATTRIBUTES, {Side.TRUSTED})
        return self._attributes(inner, words.OCALL_ATTRIBUTES, {Side.UNTRUSTED})

    def _attributes(
        self, inner: list[_Group], attributes: Mapping[str, str], sides: set[Side]
    ) -> Items:
        """In the brackets before a function, or before an import, which may bring either side."""
        if len(inner) == 1:
            return _explained(attributes)
        mark = "".join(inner[0].words[-1:])
        if mark in ("invalidates", "prefetches"):
            if len(inner) == 2 and not inner[1].words:
                return _calls(f for f in self.functions if f.memoize and f.side in sides)
            return self._variables(inner[0].start) + _keywords(["return", "_"]) + self._constants()
        if inner[1].words == ["policy", "="]:
            return _explained(words.POLICIES)
        if inner[1].words:
            return self._constants()
        offered = _explained(words.MARK_ARGUMENTS.get(mark, {}))
        return [item for item in offered if item.label != "defer" or Side.UNTRUSTED in sides]

    def _parameters(
        self, groups: list[_Group], attributes: Iterable[str] = words.PARAMETER_ATTRIBUTES
    ) -> Items:
        """In a list of parameters or of members."""
        if len(groups) == 1:
            return self._types()
        if groups[0].words:  # an array's bound
            return self._constants()
        if not groups[1].words:
            return _explained({word: words.PARAMETER_ATTRIBUTES[word] for word in attributes})
        result = _keywords(["return"] if groups[1].words[0] == "length" else [])
        closer = "}" if groups[0].opener == "{" else ";"
        return self._variables(groups[0].start, closer) + self._constants() + result

    def _body(self) -> Items:
        start = max(
            index
            for index, token in enumerate(self.tokens[: self.groups[2].start])
            if token.text == "bundle"
        )
        if self.previous in (".", "->"):
            record = self._record_before(start)
            return _named((m.name.text for m in record.members) if record else (), _Kind.Field)
        line = self.tokens[start].span.line
        marked = [
            function
            for function in self.functions
            if function.marked
            and (function.id >= 0 or function.span.file != self.path or function.span.line < line)
        ]
        seen = {token.text for token in self.tokens[self.groups[2].start : self.at]}
        sides = {function.side for function in marked if function.name in seen}
        return (
            _calls(function for function in marked if function.side in (sides or set(Side)))
            + self._variables(start, _CURSOR)
            + self._constants()
            + _keywords(words.STATEMENTS)
            + self._types()
        )

    def _record_before(self, start: int) -> tree.Record | None:
        """Of the chain of names, members and indexes that ends at the cursor."""
        text = " ".join(token.text for token in self.tokens[max(start, self.at - 64) : self.at])
        chain = re.search(r"(\w+ (\.|->) ?)+$", re.sub(r" \[[^][]*\]", "", text))
        if chain is None:
            return None
        first, *members = re.findall(r"\w+", chain.group())
        found = self.symbols.types.get(self._declared(start, _CURSOR).get(first, ""))
        record = found if isinstance(found, tree.Record) else None
        for name in members:
            member = (
                next((m for m in record.members if m.name.text == name), None) if record else None
            )
            record = self.symbols.record_of(member)
        return record

    def _declared(self, start: int, closer: str) -> dict[str, str]:
        """The last word of the type of each variable that is declared from `start` on."""
        declared: dict[str, str] = {}
        kept = [token for token in self.tokens[start:] if token.text not in ("*", "const")]
        for kind, name, following in zip(kept, kept[1:], kept[2:], strict=False):
            if name.text == closer or (name.text == "{" and closer == ";"):
                break
            is_pair = kind.type == name.type == "NAME" and kind.text not in words.STATEMENTS
            if is_pair and following.text in _ENDS_OF_NAMES and name.text not in TYPE_WORDS:
                declared.setdefault(name.text, kind.text)
        declared.pop(_CURSOR, None)
        return declared

    def _variables(self, start: int, closer: str = ";") -> Items:
        return _named(self._declared(start, closer), _Kind.Variable)

    def _constants(self) -> Items:
        return _named(self.symbols.constants, _Kind.EnumMember)

    def _types(self) -> Items:
        tags = {
            name: node.keyword if isinstance(node, tree.Record) else "enum"
            for name, node in self.symbols.types.items()
        }
        if self.previous in ("struct", "union", "enum"):
            return _named((name for name in tags if tags[name] == self.previous), _Kind.Struct)
        own = _named((f"{tag} {name}" for name, tag in tags.items()), _Kind.Struct)
        return _keywords([*sorted(TYPE_WORDS), "const"]) + own


def _named(names: Iterable[str], kind: types.CompletionItemKind) -> Items:
    return [types.CompletionItem(name, kind=kind) for name in names]


def _keywords(names: Iterable[str]) -> Items:
    return _named(names, _Kind.Keyword)


def _explained(meanings: Mapping[str, str]) -> Items:
    return [
        types.CompletionItem(word, kind=_Kind.Keyword, detail=meaning.replace("`", ""))
        for word, meaning in meanings.items()
    ]


def _calls(functions: Iterable[Function]) -> Items:
    return [
        types.CompletionItem(f.name, kind=_Kind.Function, detail=prototype(f)) for f in functions
    ]
