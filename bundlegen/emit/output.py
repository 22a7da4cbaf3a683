"""Writes a set of files so that a failure leaves none of them half done."""

import contextlib
import errno
import os
import re
from collections.abc import Iterable, Mapping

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
                os.chmod(draft, os.stat(target).st_mode)
        for path, draft in drafts.items():
            os.replace(draft, path)
    except OSError as failure:
        message = f"cannot write {path}: {failure.strerror}"
        raise Problem(Code.CANNOT_WRITE, message, None) from None
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                os.remove(draft)


def depfile(targets: Iterable[str], sources: Iterable[str]) -> bytes:
    """For make and Ninja. Each source is also an empty rule, so that it may be deleted."""
    needed = [_escaped(source) for source in dict.fromkeys(sources)]
    rule = " ".join(map(_escaped, targets)) + ":" + "".join(f" \\\n  {path}" for path in needed)
    return os.fsencode("\n".join([rule, *(f"{path}:" for path in needed)]) + "\n")


def _escaped(path: str) -> str:
    if re.search(r"[\n\r\t;=|%]|\\$", path):
        message = f"a dependency file has no way to name {path!r}"
        raise Problem(Code.BAD_FILE_NAME, message, None, help="rename it")
    return re.sub(r"(\\*)([ #:])", r"\1\1\\\2", path).replace("$", "$$")
