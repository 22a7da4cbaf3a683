"""Keeps the user's files on disk before they are changed, so that even a killed run is undone."""

import fcntl
import hashlib
import json
import os
import shutil
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bundlegen.diagnostics import Code, Problem
from bundlegen.edit.diff import shown_path
from bundlegen.edit.files import write_all
from bundlegen.edit.rebuild import CLOCK_TICK
from bundlegen.optimize import OptimizeError
from bundlegen.optimize.sources import outdate_includers

FOLDER = ".bundlegen-optimize"
_INDEX = "files.json"  # for each path: its copy, and the digests of what may stand there


@dataclass
class _Kept:
    copy: Path
    content: bytes  # here too, since a build that cleans up may remove the copy
    digests: list[str] | None  # None for a generated file, which the build may change in any way


class Journal:
    def __init__(self, project: Path) -> None:
        """Raises OptimizeError if another run is at work in that folder."""
        self._project, self._folder = project, project / FOLDER
        # A lock on the folder ends with its process, and leaves no file behind.
        self._lock = os.open(project, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._lock)
            raise OptimizeError(f"another `bundlegen optimize` is at work in {project}") from None
        self._files: dict[str, _Kept] = {}
        if (index := self._folder / _INDEX).exists():
            for path, (name, digests) in json.loads(index.read_bytes()).items():
                copy = self._folder / name
                self._files[str(project / path)] = _Kept(copy, copy.read_bytes(), digests)

    def originals(self) -> dict[str, bytes]:
        """Of the files that the user wrote."""
        return {path: kept.content for path, kept in self._files.items() if kept.digests}

    def keep_generated(self, paths: Iterable[str]) -> None:
        for path in paths:
            self._keep(path, is_generated=True)
        self.save()

    def write(self, contents: Mapping[str, bytes]) -> None:
        """Raises Problem if a file cannot be written, and OptimizeError if one was edited."""
        for path in contents:
            if not os.access(path, os.W_OK) and os.path.exists(path):
                raise Problem(Code.CANNOT_WRITE, f"{shown_path(path)} is read-only", None)
        for path, content in contents.items():
            if path not in self._files:
                self._keep(path, is_generated=False)
            self._require_unedited([path])
            digests = self._files[path].digests
            assert digests
            digests.append(_digest(content))
        self.save()
        write_all(contents)
        outdate_includers(self._project, contents)

    def save(self) -> None:
        """Puts on disk whatever is missing there."""
        files = {str(k.copy): k.content for k in self._files.values() if not k.copy.exists()}
        # Relative, so that a project that is moved or copied after a kill gets its own files back.
        index = {
            path.removeprefix(f"{self._project}/"): (kept.copy.name, kept.digests)
            for path, kept in self._files.items()
        }
        write_all({**files, str(self._folder / _INDEX): json.dumps(index).encode()})

    def restore(self) -> list[str]:
        """Gives the user's files that had been changed. Raises OptimizeError if one was edited."""
        edited = list(filter(self._is_edited, self._files))
        changed = [
            path
            for path, kept in self._files.items()
            # Before any trial, a generated file has changed only by the user's own build.
            if self.originals() and path not in edited and os.path.exists(path)
            if Path(path).read_bytes() != kept.content
        ]
        restored = [path for path in changed if self._files[path].digests]
        outdate_includers(self._project, restored)
        for path in self._files:
            if path in changed or (self._files[path].digests and path not in edited):
                self._put_back(path)
        for path in filter(os.path.exists, edited):
            time.sleep(CLOCK_TICK)
            os.utime(path)  # to stay newer than the generated files that were put back
        if edited:
            self.save()
        self._require_unedited(edited)
        self.forget()
        return restored

    def forget(self) -> None:
        """The files stay as they are now."""
        (self._folder / _INDEX).unlink(missing_ok=True)
        shutil.rmtree(self._folder, ignore_errors=True)
        self._files = {}

    def close(self) -> None:
        os.close(self._lock)

    def _keep(self, path: str, is_generated: bool) -> None:
        copy = self._folder / f"{len(self._files)}-{os.path.basename(path)}"[:60]
        content = Path(path).read_bytes()
        self._files[path] = _Kept(copy, content, None if is_generated else [_digest(content)])
        copy.unlink(missing_ok=True)
        if not is_generated:
            # The very file, with its owner, attributes and other names. Else `save` copies it.
            with suppress(OSError):
                self._folder.mkdir(exist_ok=True)
                os.link(path, copy)

    def _put_back(self, path: str) -> None:
        """With a new time, so that the next build sees it."""
        kept = self._files[path]
        with suppress(OSError):
            is_same = kept.copy.stat().st_mode == os.stat(path).st_mode
            if kept.digests and is_same and kept.copy.read_bytes() == kept.content:
                draft = self._folder / "draft"
                draft.unlink(missing_ok=True)
                os.link(kept.copy, draft)
                os.utime(draft)
                os.replace(draft, path)
                return
        write_all({path: kept.content})

    def _is_edited(self, path: str) -> bool:
        digests = self._files[path].digests
        if digests is None:
            return False
        return not os.path.exists(path) or _digest(Path(path).read_bytes()) not in digests

    def _require_unedited(self, paths: Iterable[str]) -> None:
        for path in filter(self._is_edited, paths):
            copy = shown_path(str(self._files[path].copy))
            raise OptimizeError(
                f"{shown_path(path)} was edited while it held a trial change, so it is left as it "
                f"is. Its old text is in {copy}. Settle the two, and then remove {FOLDER}."
            )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
