"""An editor's side of the protocol. In a text, ‸ is the cursor."""

import asyncio
import re
import sys
from pathlib import Path

from lsprotocol import types
from pytest_lsp import ClientServerConfig, make_test_lsp_client

CURSOR = "‸"


def units(text, encoding):
    return len(text.encode(f"{encoding}-le")) // 2 if encoding == "utf-16" else len(text.encode())


class Editor:
    def __init__(self, client, folder: Path, encoding="utf-16"):
        self.client, self.folder, self.encoding = client, folder, encoding
        self.texts = {}
        self.version = 0

    def uri(self, name):
        return (self.folder / name).as_uri()

    def document(self, name):
        return types.TextDocumentIdentifier(self.uri(name))

    async def show(self, text, name="a.edl"):
        """Opens or changes a document, and gives its diagnostics."""
        self.type(text, name)
        return await self.diagnostics(name)

    def type(self, text, name):
        *above, line = re.split(r"\r?\n", text.partition(CURSOR)[0])
        self.cursor = self.document(name), types.Position(len(above), units(line, self.encoding))
        uri, text = self.uri(name), text.replace(CURSOR, "")
        self.version += 1
        self.client.diagnostics.pop(uri, None)
        if uri in self.texts:
            self.client.text_document_did_change(
                types.DidChangeTextDocumentParams(
                    types.VersionedTextDocumentIdentifier(self.version, uri),
                    [types.TextDocumentContentChangeWholeDocument(text)],
                )
            )
        else:
            item = types.TextDocumentItem(uri, Path(name).suffix[1:], self.version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.texts[uri] = text

    async def diagnostics(self, name, until=lambda found: True, seconds=30):
        for _ in range(seconds * 200):
            found = self.client.diagnostics.get(self.uri(name))
            if found is not None and until(found):
                return found
            await asyncio.sleep(0.005)
        raise AssertionError(f"{name} has {found}; the server said {self.client.messages}")

    def close_all(self):
        for uri in self.texts:
            params = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri))
            self.client.text_document_did_close(params)

    async def hover(self):
        found = await self.client.text_document_hover_async(types.HoverParams(*self.cursor))
        return found and found.contents.value

    async def completions(self):
        params = types.CompletionParams(*self.cursor)
        return {item.label for item in await self.client.text_document_completion_async(params)}

    async def definition(self):
        params = types.DefinitionParams(*self.cursor)
        found = await self.client.text_document_definition_async(params)
        return found and self.place(found)

    async def references(self, with_declaration):
        params = types.ReferenceParams(types.ReferenceContext(with_declaration), *self.cursor)
        return list(map(self.place, await self.client.text_document_references_async(params)))

    async def actions(self, only=None):
        document, at = self.cursor
        context = types.CodeActionContext([], only)
        params = types.CodeActionParams(document, types.Range(at, at), context)
        found = await self.client.text_document_code_action_async(params)
        return {action.title: action for action in found}

    def place(self, location):
        """The file's name, the line from 1, and the text."""
        text = self.text(location.uri)
        start, end = self.offsets(text, location.range)
        return Path(location.uri).name, location.range.start.line + 1, text[start:end]

    def text(self, uri):
        return self.texts.get(uri) or (self.folder / Path(uri).name).read_text()

    def offsets(self, text, span):
        lines = re.findall(r"[^\n]*\n|[^\n]*\Z", text)
        for at in (span.start, span.end):
            line = lines[at.line]
            widths = [units(line[:n], self.encoding) for n in range(len(line) + 1)]
            yield sum(map(len, lines[: at.line])) + widths.index(at.character)

    def applied(self, action):
        """The new text of each file that the action changes, by name."""
        result = {}
        for uri, edits in action.edit.changes.items():
            text = self.text(uri)
            spans = [(*self.offsets(text, e.range), n, e.new_text) for n, e in enumerate(edits)]
            for start, end, _, new in sorted(spans, reverse=True):
                text = text[:start] + new + text[end:]
            result[Path(uri).name] = text
        return result


def new_client():
    """One that accepts the server's registrations, and keeps them."""
    client = make_test_lsp_client()
    client.registered = []

    @client.feature(types.CLIENT_REGISTER_CAPABILITY)
    def register(params):
        client.registered += params.registrations

    return client


SERVER = ClientServerConfig([sys.executable, "-m", "bundlegen", "lsp"], client_factory=new_client)
