"""Writes a set of files so that a failure leaves none of them half done."""

import contextlib
import errno
import os
from collections.abc import Mapping

from bundlegen.diagnostics import Code, Problem


def write_all(files: Mapping[str, bytes]) -> None:
    """Each goes to a draft beside its place, and no draft is renamed until all are written."""
    drafts: dict[str, str] = {}
    path = ""
    try:
        for path, content in files.items():
            target = os.path.realpath(path)
            if os.path.isdir(target):
                raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
            if os.path.exists(target) and not os.path.isfile(target):  # such as /dev/stdout
                with open(path, "wb") as stream:
                    stream.write(content)
                continue
            folder, name = os.path.split(target)
            os.makedirs(folder, exist_ok=True)
            draft = os.path.join(folder, f".{name[:100]}.{os.getpid()}.tmp")
            with open(draft, "wb") as file:
                drafts[target] = draft
                file.write(content)
            if os.path.exists(target):
                old = os.stat(target)
                with contextlib.suppress(OSError):  # only root may give a file away
                    os.chown(draft, old.st_uid, old.st_gid)
                os.chmod(draft, old.st_mode)
        for path, draft in drafts.items():
            os.replace(draft, path)
    except OSError as failure:
        message = f"cannot write {path}: {failure.strerror}"
        raise Problem(Code.CANNOT_WRITE, message, None) from None
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                os.remove(draft)
