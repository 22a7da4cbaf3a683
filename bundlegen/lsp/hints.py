"""The hints of `suggest` in C and C++ files. They are found in the background, from saved text."""

import asyncio
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from lsprotocol import types

from bundlegen.lsp.places import Places
from bundlegen.lsp.project import Project, edl_files_under
from bundlegen.lsp.settings import ServerSettings
from bundlegen.model.imports import base_name
from bundlegen.model.load import load
from bundlegen.model.sdk_files import is_sdk_file
from bundlegen.suggest.results import Hint, SuggestError

MAX_SOURCES = 32  # a larger project has only the saved file read
MAX_GUESSED_EDL = 8

_TITLES = {
    "merge": "Merge {} into one crossing",
    "batch": "Batch the calls of {}",
    "outline": "Move this code, with {}, into one bundle",
    "ahead": "Fetch the answers of {} ahead",
    "memoize": "Cache the results of {}",
}
_GENERATED_HEADER = re.compile(r'#\s*include\s*["<](?:[^">]*/)?([^">/]+)_[ut]\.h[">]')


class _Found(NamedTuple):
    hints: list[Hint]
    texts: dict[str, str]  # of each file that they stand in or edit, as it was analysed
    complaint: str = ""


def is_source(path: str) -> bool:
    return path.endswith((".c", ".cc", ".cpp", ".cxx", ".c++", ".C"))


class Hints:
    def __init__(
        self,
        project: Project,
        publish: Callable[[str, list[types.Diagnostic]], None],
        say: Callable[[str], None],
    ) -> None:
        self._project = project
        self._publish = publish
        self._say = say
        self._found: dict[str, _Found] = {}
        self._waiting: dict[str, bool] = {}  # whether to keep quiet about a failure
        self._is_busy = False
        self._said: set[str] = set()

    def refresh(self, path: str, quietly: bool = False) -> None:
        self._waiting[path] = quietly and self._waiting.get(path, True)
        self._start_next()

    def drop_outdated(self, changed: str) -> None:
        """Edits that were made for other text would do harm."""
        for path, found in list(self._found.items()):
            if changed in found.texts and not self._is_current(path, found):
                del self._found[path]
                self._publish(path, [])

    def actions(self, path: str, lines: range) -> Iterator[types.CodeAction]:
        found = self._found.get(path)
        places = self._project.places()
        for hint in found.hints if found and self._is_current(path, found) else ():
            if hint.edits and hint.span.line < lines.stop and lines.start <= hint.span.end_line:
                calls = ", ".join(f"`{call}`" for call in dict.fromkeys(hint.calls))
                yield types.CodeAction(
                    _TITLES.get(hint.kind, _TITLES["merge"]).format(calls),
                    types.CodeActionKind.QuickFix,
                    [_diagnostic(hint, places)],
                    edit=places.workspace_edit(hint.edits),
                )

    def _is_current(self, path: str, found: _Found) -> bool:
        places = self._project.places()
        is_open = path in self._project.open_files
        return is_open and all(places.text(file) == text for file, text in found.texts.items())

    def _start_next(self) -> None:
        if self._is_busy or not self._waiting:
            return
        path = next(iter(self._waiting))
        quietly, self._is_busy = self._waiting.pop(path), True
        loop, settings, root = (
            asyncio.get_running_loop(),
            self._project.settings,
            self._project.root,
        )

        def work() -> None:
            try:
                found = _analyse(path, settings, root)
            except Exception as failure:  # a later save must still be served
                found = _Found([], {}, str(failure) or repr(failure))
            with suppress(RuntimeError):  # the server has ended meanwhile
                loop.call_soon_threadsafe(self._finish, path, found, quietly)

        # A daemon, so that the editor can quit in the middle of an analysis.
        threading.Thread(target=work, daemon=True).start()

    def _finish(self, path: str, found: _Found, quietly: bool) -> None:
        self._is_busy = False
        self._start_next()
        if found.complaint and not quietly and found.complaint not in self._said:
            self._said.add(found.complaint)
            self._say(f"no hints for {os.path.basename(path)}: {found.complaint}")
        if self._is_current(path, found):
            self._found[path] = found
            places = self._project.places()
            self._publish(path, [_diagnostic(hint, places) for hint in found.hints])


def _diagnostic(hint: Hint, places: Places) -> types.Diagnostic:
    related = [
        types.DiagnosticRelatedInformation(
            places.location(site.span), " -> ".join([*site.wrappers, site.call])
        )
        for site in hint.sites
    ]
    return types.Diagnostic(
        places.range(hint.span),
        hint.message + (f"\nno automatic fix: {hint.reason}" if hint.reason else ""),
        types.DiagnosticSeverity.Information,
        code=hint.kind,
        source="bundlegen",
        related_information=related,
    )


def _analyse(path: str, settings: ServerSettings, root: str) -> _Found:
    from bundlegen.suggest.api import analyse, commands_from_database, commands_from_flags

    saved = Places("utf-32", {})
    texts = {path: saved.text(path)}
    interfaces = _interfaces(texts[path], settings, root)
    if not interfaces:
        return _Found([], texts)
    database = _database(settings, root)
    commands = commands_from_database(database) if database else []
    own = [command for command in commands if command.file == path]
    if not own:
        folders = [os.path.join(root, folder) for folder in (*settings.include_dirs, ".")]
        flags = [*(f"-I{folder}" for folder in folders), *(f"-D{d}" for d in settings.defines)]
        commands = commands_from_flags([path], flags)
    elif len(commands) > MAX_SOURCES:
        commands = own

    hints, complaint = [], ""
    for edl in interfaces:
        options = settings.options(root, edl)
        before = {os.path.realpath(file.path): file.text for file in load(edl, options).files}
        try:
            analysis = analyse(edl, commands, options)
        except SuggestError as failure:
            complaint = str(failure)
            continue
        complaint = next((f.message for f in analysis.failures if f.file == path), complaint)
        for hint in analysis.hints:
            if os.path.realpath(hint.span.file) == path:
                hints.append(hint)
                for file in {os.path.realpath(edit.span.file) for edit in hint.edits}:
                    texts.setdefault(file, before.get(file) or saved.text(file))
    return _Found(hints, texts, complaint)


def _database(settings: ServerSettings, root: str) -> str | None:
    if settings.build_directory:
        return os.path.join(root, settings.build_directory)
    usual = (os.path.join(root, folder, "compile_commands.json") for folder in ("", "build"))
    return next(filter(os.path.isfile, usual), None)


def _interfaces(source: str, settings: ServerSettings, root: str) -> list[str]:
    """The EDL files whose headers the source includes; failing that, those that none imports."""
    if settings.edl:
        return [os.path.realpath(os.path.join(root, path)) for path in settings.edl]
    files = [path for path in edl_files_under(root) if not is_sdk_file(path)]
    included = set(_GENERATED_HEADER.findall(source))
    if named := [path for path in files if base_name(path) in included]:
        return named[:MAX_GUESSED_EDL]
    if len(files) > MAX_GUESSED_EDL:
        return []
    imported = {
        os.path.realpath(target)
        for path in files
        for target in load(path, settings.options(root, path)).imports.values()
    }
    return [path for path in files if path not in imported]
