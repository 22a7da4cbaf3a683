"""What the command line and the editor tell the server."""

import os
from dataclasses import dataclass, replace

from bundlegen.model.lints import Policy
from bundlegen.model.options import Options
from bundlegen.model.sdk_files import sdk_folders

_LISTS = {
    "searchPath": "search_path",
    "defines": "defines",
    "includeDirs": "include_dirs",
    "warnings": "warnings",
    "edl": "edl",
}


@dataclass(frozen=True, slots=True)
class ServerSettings:
    search_path: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    include_dirs: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()  # switches without their -W
    edl: tuple[str, ...] = ()  # for hints; found from the source's includes if there is none
    build_directory: str = ""

    def extended(self, given: object) -> "ServerSettings":
        """With an editor's settings added. Raises ValueError, worded for the user."""
        if not isinstance(given, dict):
            return self
        if "bundlegen" in given:
            return self.extended(given["bundlegen"])
        result = self
        for key, field in _LISTS.items():
            value = given.get(key) or []
            words = [value] if isinstance(value, str) else value
            if not isinstance(words, list) or not all(map(_is_text, words)):
                raise ValueError(f"`{key}` must be a list of strings")
            result = replace(result, **{field: getattr(self, field) + tuple(words)})
        directory = given.get("buildDirectory") or self.build_directory
        if not _is_text(directory):
            raise ValueError("`buildDirectory` must be a string")
        Policy(result.warnings)
        return replace(result, build_directory=directory)

    def options(self, root: str, path: str) -> Options:
        """For the EDL file at `path`, with the search path that a build would give it."""
        platform = sdk_folders()
        folders = (*self.search_path, os.path.dirname(path), root)
        return Options(
            tuple(dict.fromkeys(os.path.realpath(os.path.join(root, f)) for f in folders)),
            self.defines,
            tuple(os.path.join(root, folder) for folder in self.include_dirs),
            fallback_path=tuple(os.path.realpath(os.path.join(root, f)) for f in platform),
        )


def _is_text(value: object) -> bool:
    return isinstance(value, str) and "\0" not in value
