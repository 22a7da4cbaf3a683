"""Reduces our answers to what the client has said that it can show."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from lsprotocol import types

# What every client knows: the kinds of the protocol's first version.
_FIRST_KINDS = range(1, 19)


class Capabilities:
    def __init__(self, client: types.ClientCapabilities) -> None:
        self._client = client

    def _get(self, path: str) -> Any:
        part: object = self._client
        for name in path.split("."):
            part = getattr(part, name, None)
        return part

    @property
    def registers_watchers(self) -> bool:
        return bool(self._get("workspace.did_change_watched_files.dynamic_registration"))

    @property
    def takes_code_actions(self) -> bool:
        """Without literals a client takes only commands, and we have none."""
        declared = self._get("text_document.code_action")
        return declared is None or declared.code_action_literal_support is not None

    def diagnostics(self, found: list[types.Diagnostic]) -> list[types.Diagnostic]:
        if not self._get("text_document.publish_diagnostics.related_information"):
            for diagnostic in found:
                diagnostic.related_information = None
        return found

    def hover(self, markdown: str) -> types.MarkupContent:
        if types.MarkupKind.Markdown in (self._get("text_document.hover.content_format") or ()):
            return types.MarkupContent(types.MarkupKind.Markdown, markdown)
        plain = re.sub(r"(?m)^`{3,}\w*\n?|`|\\(?=[^\w\s])", "", markdown)
        return types.MarkupContent(types.MarkupKind.PlainText, plain)

    def completions(self, items: list[types.CompletionItem]) -> list[types.CompletionItem]:
        known = self._get("text_document.completion.completion_item_kind.value_set")
        for item in items:
            if known is None and item.kind not in _FIRST_KINDS:
                item.kind = None
        return items

    def outline(
        self, symbols: list[types.DocumentSymbol], uri: str
    ) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
        flat = list(_with_parents(symbols, None))
        if self._get("text_document.document_symbol.symbol_kind.value_set") is None:
            for symbol, _ in flat:
                if symbol.kind not in _FIRST_KINDS:
                    is_type = symbol.kind == types.SymbolKind.Struct
                    symbol.kind = types.SymbolKind.Class if is_type else types.SymbolKind.Constant
        if self._get("text_document.document_symbol.hierarchical_document_symbol_support"):
            return symbols
        return [
            types.SymbolInformation(
                location=types.Location(uri, symbol.range),
                name=symbol.name,
                kind=symbol.kind,
                container_name=parent,
            )
            for symbol, parent in flat
        ]


def _with_parents(
    symbols: Sequence[types.DocumentSymbol], parent: str | None
) -> Iterator[tuple[types.DocumentSymbol, str | None]]:
    for symbol in symbols:
        yield symbol, parent
        yield from _with_parents(symbol.children or (), symbol.name)
