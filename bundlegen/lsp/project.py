"""The open documents, and what the compiler makes of them."""

import os
from collections.abc import Iterator
from itertools import islice

from bundlegen.diagnostics import Diagnostic
from bundlegen.edl.fixes import with_mark_fixes
from bundlegen.lsp.places import Places, path_of
from bundlegen.lsp.settings import ServerSettings
from bundlegen.model.compilable import check_compilable
from bundlegen.model.lints import Policy, review
from bundlegen.model.load import Loaded, Options, load
from bundlegen.plan.names import check_names

MAX_FOLDERS = 5000  # searched for EDL files


class Project:
    """Paths are real paths."""

    def __init__(self, settings: ServerSettings) -> None:
        self.settings = settings
        self.root = os.getcwd()
        self.encoding = "utf-16"
        self.open_files: dict[str, tuple[str, str]] = {}  # the URI and the text
        self.open_edl: set[str] = set()
        self._loaded: dict[str, Loaded] = {}

    def open(self, uri: str, text: str, language: str) -> str:
        path = self.change(uri, text)
        if language == "edl" or path.lower().endswith(".edl"):
            self.open_edl.add(path)
        return path

    def change(self, uri: str, text: str) -> str:
        path = path_of(uri)
        self.open_files[path] = uri, text
        return path

    def close(self, path: str) -> None:
        self.open_files.pop(path, None)
        self.open_edl.discard(path)

    def forget(self, changed: str | None = None) -> set[str]:
        """Drops what may depend on `changed`, or all. Returns the open files to check again."""
        self._loaded = {
            path: loaded
            for path, loaded in self._loaded.items()
            if changed
            and path in self.open_edl
            and loaded.interface
            and changed not in map(os.path.realpath, loaded.interface.sources)
        }
        return self.open_edl - self._loaded.keys()

    def places(self) -> Places:
        return Places(self.encoding, self.open_files)

    def options(self, path: str) -> Options:
        overlays = {name: text for name, (_, text) in self.open_files.items()}
        return self.settings.options(self.root, path)._replace(overlays=overlays)

    def load(self, path: str) -> Loaded:
        if path not in self.open_edl:
            return load(path, self.options(path))
        if path not in self._loaded:
            self._loaded[path] = load(path, self.options(path))
        return self._loaded[path]

    def diagnostics(self, path: str) -> tuple[Diagnostic, ...]:
        """What `bundlegen check` would say."""
        loaded = self.load(path)
        partial = loaded.partial
        more = [*check_compilable(partial), *check_names(partial)] if partial else []
        found = review(loaded, self.options(path), Policy(self.settings.warnings), more)
        return with_mark_fixes(found, loaded)

    def edl_files(self) -> list[str]:
        """Those that are open, then those under the root."""
        return list(dict.fromkeys([*sorted(self.open_edl), *edl_files_under(self.root)]))


def edl_files_under(root: str) -> Iterator[str]:
    for folder, folders, names in islice(os.walk(root), MAX_FOLDERS):
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "node_modules")
        for name in sorted(names):
            if name.endswith(".edl"):
                yield os.path.realpath(os.path.join(folder, name))
