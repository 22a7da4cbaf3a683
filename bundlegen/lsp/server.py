"""Ties the protocol's messages to the features."""

import asyncio
from collections.abc import Iterable, Iterator

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from bundlegen import __version__
from bundlegen.lsp import navigation
from bundlegen.lsp.capabilities import Capabilities
from bundlegen.lsp.completion import complete
from bundlegen.lsp.diagnostics import converted, shown_in
from bundlegen.lsp.fixes import marks_on
from bundlegen.lsp.hints import Hints, is_source
from bundlegen.lsp.hover import hover
from bundlegen.lsp.places import Point, path_of
from bundlegen.lsp.project import Project
from bundlegen.lsp.settings import ServerSettings

_PAUSE = 0.005  # seconds: edits that queued up during a check are then checked once
_WATCHED = ("**/*.edl", "**/*.h")  # an EDL file can import the one, and #include the other
_QUICK_FIX = types.CodeActionKind.QuickFix
_REWRITE = types.CodeActionKind.RefactorRewrite


class Server(LanguageServer):
    def __init__(self, settings: ServerSettings) -> None:
        # Whole texts: pygls would apply partial changes with Python's idea of a line end.
        super().__init__("bundlegen", __version__, types.TextDocumentSyncKind.Full)
        self.defaults = settings
        self.project = Project(settings)
        self.hints = Hints(self.project, self.publish, self.say)
        self.client = Capabilities(types.ClientCapabilities())
        self._unchecked: set[str] = set()

    def configure(self, given: object) -> None:
        try:
            self.project.settings = self.defaults.extended(given)
        except ValueError as mistake:
            self.say(f"the settings are ignored: {mistake}")
        self.check_soon(self.project.forget())

    def say(self, message: str, kind: types.MessageType = types.MessageType.Warning) -> None:
        self.window_show_message(types.ShowMessageParams(kind, f"bundlegen: {message}"))

    def publish(self, path: str, diagnostics: list[types.Diagnostic]) -> None:
        uri = self.project.places().uri(path)
        document = self.workspace.text_documents.get(uri)
        shown = self.client.diagnostics(diagnostics)
        params = types.PublishDiagnosticsParams(uri, shown, document and document.version)
        self.text_document_publish_diagnostics(params)

    def check_soon(self, paths: Iterable[str]) -> None:
        self._unchecked.update(paths)
        asyncio.get_running_loop().call_later(_PAUSE, self._check)

    def _check(self) -> None:
        project = self.project
        paths, self._unchecked = self._unchecked & project.open_edl, set()
        for path in sorted(paths):
            found = project.diagnostics(path)
            self.publish(path, shown_in(path, project.load(path), found, project.places()))

    def cursor(self, uri: str, position: types.Position) -> tuple[str, Point] | None:
        """None outside EDL files, where another server answers."""
        path = path_of(uri)
        if path not in self.project.open_edl:
            return None
        return path, self.project.places().point(path, position)


def create_server(settings: ServerSettings) -> Server:
    server = Server(settings)
    completion = types.CompletionOptions(trigger_characters=["[", "(", "=", '"', ".", ">"])
    actions = types.CodeActionOptions(code_action_kinds=[_QUICK_FIX, _REWRITE])
    server.feature(types.INITIALIZE)(_initialize)
    server.feature(types.INITIALIZED)(_initialized)
    server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)(_configured)
    server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(_changed_on_disk)
    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(_opened)
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(_changed)
    server.feature(types.TEXT_DOCUMENT_DID_SAVE)(_saved)
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_closed)
    server.feature(types.TEXT_DOCUMENT_COMPLETION, completion)(_completion)
    server.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    server.feature(types.TEXT_DOCUMENT_DEFINITION)(_definition)
    server.feature(types.TEXT_DOCUMENT_REFERENCES)(_references)
    server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)(_outline)
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, actions)(_code_actions)
    return server


def _initialize(ls: Server, params: types.InitializeParams) -> None:
    ls.client = Capabilities(params.capabilities)
    folders = [folder.uri for folder in params.workspace_folders or ()]
    if root := params.root_uri or next(iter(folders), None):
        ls.project.root = path_of(root)
    encoding = ls.workspace.position_encoding or "utf-16"
    ls.project.encoding = types.PositionEncodingKind(encoding).value
    ls.configure(params.initialization_options)
    ls.defaults = ls.project.settings


def _initialized(ls: Server, params: types.InitializedParams) -> None:
    if ls.client.registers_watchers:
        watchers = [types.FileSystemWatcher(pattern) for pattern in _WATCHED]
        options = types.DidChangeWatchedFilesRegistrationOptions(watchers)
        watching = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        ls.client_register_capability(types.RegistrationParams([watching]))


def _configured(ls: Server, params: types.DidChangeConfigurationParams) -> None:
    ls.configure(params.settings)


def _changed_on_disk(ls: Server, params: types.DidChangeWatchedFilesParams) -> None:
    ls.check_soon(ls.project.forget())


def _opened(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    document = params.text_document
    path = ls.project.open(document.uri, document.text, document.language_id)
    ls.hints.drop_outdated(path)
    if path in ls.project.open_edl:
        ls.check_soon(ls.project.forget(path))
    elif is_source(path):
        ls.hints.refresh(path, quietly=True)


def _changed(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    path = ls.project.change(uri, ls.workspace.get_text_document(uri).source)
    ls.hints.drop_outdated(path)
    if path in ls.project.open_edl:
        ls.check_soon(ls.project.forget(path))


def _saved(ls: Server, params: types.DidSaveTextDocumentParams) -> None:
    path = path_of(params.text_document.uri)
    ls.check_soon(ls.project.forget())
    if is_source(path):
        ls.hints.refresh(path)
    else:  # an EDL file or a header, on which any source may depend
        for source in filter(is_source, ls.project.open_files):
            ls.hints.refresh(source, quietly=True)


def _closed(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    path = path_of(params.text_document.uri)
    ls.publish(path, [])
    ls.project.close(path)
    ls.hints.drop_outdated(path)
    ls.check_soon(ls.project.forget(path))


def _completion(ls: Server, params: types.CompletionParams) -> list[types.CompletionItem] | None:
    cursor = ls.cursor(params.text_document.uri, params.position)
    return ls.client.completions(complete(ls.project, *cursor)) if cursor else None


def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    cursor = ls.cursor(params.text_document.uri, params.position)
    places = ls.project.places()
    if not cursor or not (found := hover(ls.project.load(cursor[0]), cursor[1], places)):
        return None
    span, text = found
    return types.Hover(ls.client.hover(text), places.range(span))


def _definition(ls: Server, params: types.DefinitionParams) -> types.Location | None:
    cursor = ls.cursor(params.text_document.uri, params.position)
    span = navigation.definition(ls.project, *cursor) if cursor else None
    return ls.project.places().location(span) if span else None


def _references(ls: Server, params: types.ReferenceParams) -> list[types.Location] | None:
    if not (cursor := ls.cursor(params.text_document.uri, params.position)):
        return None
    spans = navigation.references(ls.project, *cursor, params.context.include_declaration)
    return list(map(ls.project.places().location, spans))


def _outline(
    ls: Server, params: types.DocumentSymbolParams
) -> list[types.DocumentSymbol] | list[types.SymbolInformation] | None:
    path = path_of(params.text_document.uri)
    files = ls.project.load(path).files if path in ls.project.open_edl else ()
    if not files:
        return None
    symbols = list(navigation.outline(files[0], ls.project.places()))
    return ls.client.outline(symbols, params.text_document.uri)


def _code_actions(ls: Server, params: types.CodeActionParams) -> list[types.CodeAction]:
    if not ls.client.takes_code_actions:
        return []
    path = path_of(params.text_document.uri)
    lines = range(params.range.start.line + 1, params.range.end.line + 2)
    is_edl = path in ls.project.open_edl
    actions = _edl_actions(ls.project, path, lines) if is_edl else ls.hints.actions(path, lines)
    wanted = tuple(f"{getattr(kind, 'value', kind)}." for kind in params.context.only or ())
    return [
        action
        for action in actions
        if f"{getattr(action.kind, 'value', action.kind)}.".startswith(wanted or "")
    ]


def _edl_actions(project: Project, path: str, lines: range) -> Iterator[types.CodeAction]:
    loaded, places = project.load(path), project.places()
    for found in project.diagnostics(path):
        span = found.span
        if span and span.file == path and span.line < lines.stop and lines.start <= span.end_line:
            for fix in found.fixes:
                edit = places.workspace_edit(fix.edits)
                yield types.CodeAction(fix.title, _QUICK_FIX, [converted(found, places)], edit=edit)
    for fix in marks_on(lines.start, loaded):
        yield types.CodeAction(fix.title, _REWRITE, edit=places.workspace_edit(fix.edits))
