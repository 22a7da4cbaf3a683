"""Keeps the user's files on disk before they are changed, so that even a killed run is undone."""

import fcntl
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from bundlegen.edit.diff import shown_path
from bundlegen.edit.files import write_all
from bundlegen.optimize import OptimizeError

FOLDER = ".bundlegen-optimize"
_INDEX = "files.json"  # for each path: its copy, and the digests of what may stand there


class Journal:
    def __init__(self, project: Path) -> None:
        """Raises OptimizeError if another run is at work in that folder."""
        self._folder = project / FOLDER
        # A lock on the folder ends with its process, and leaves no file behind.
        self._lock = os.open(project, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._lock)
            raise OptimizeError(f"another `bundlegen optimize` is at work in {project}") from None
        index = self._folder / _INDEX
        # No digests for a generated file, which the build may change in any way.
        self._files: dict[str, tuple[str, list[str] | None]] = (
            json.loads(index.read_bytes()) if index.exists() else {}
        )

    def originals(self) -> dict[str, bytes]:
        """Of the files that the user wrote."""
        own = {path: copy for path, (copy, digests) in self._files.items() if digests}
        return {path: (self._folder / copy).read_bytes() for path, copy in own.items()}

    def keep_generated(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._keep(path, None)
        self._save()

    def write(self, contents: Mapping[str, bytes]) -> None:
        for path, content in contents.items():
            if not os.access(path, os.W_OK):
                raise OptimizeError(f"{shown_path(path)} is read-only")
            if path not in self._files:
                self._keep(path, [_digest(Path(path).read_bytes())])
            self._require_unedited([path])
            digests = self._files[path][1]
            assert digests
            digests.append(_digest(content))
        self._save()
        write_all(contents)

    def restore(self) -> list[str]:
        """Gives the user's files that had been changed. Raises OptimizeError if one was edited."""
        edited = list(filter(self._is_edited, self._files))
        changed = {}
        for path, (copy, _) in self._files.items():
            original = (self._folder / copy).read_bytes()
            if path not in edited and os.path.exists(path) and Path(path).read_bytes() != original:
                changed[path] = original
        write_all(changed)
        self._require_unedited(edited)
        restored = [path for path in changed if self._files[path][1]]
        self.forget()
        return restored

    def forget(self) -> None:
        """The files stay as they are now."""
        (self._folder / _INDEX).unlink(missing_ok=True)
        shutil.rmtree(self._folder, ignore_errors=True)
        self._files = {}

    def close(self) -> None:
        os.close(self._lock)

    def _keep(self, path: str, digests: list[str] | None) -> None:
        copy = f"{len(self._files)}-{os.path.basename(path)}"[:200]
        write_all({str(self._folder / copy): Path(path).read_bytes()})
        self._files[path] = copy, digests

    def _save(self) -> None:
        write_all({str(self._folder / _INDEX): json.dumps(self._files).encode()})

    def _is_edited(self, path: str) -> bool:
        digests = self._files[path][1]
        if digests is None:
            return False
        return not os.path.exists(path) or _digest(Path(path).read_bytes()) not in digests

    def _require_unedited(self, paths: Iterable[str]) -> None:
        for path in filter(self._is_edited, paths):
            copy = shown_path(str(self._folder / self._files[path][0]))
            raise OptimizeError(
                f"{shown_path(path)} was edited while it held a trial change, so it is left as it "
                f"is. Its old text is in {copy}. Settle the two, and then remove {FOLDER}."
            )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
