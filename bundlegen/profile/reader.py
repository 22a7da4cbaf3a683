"""Opens a trace, and turns whatever is wrong with the file into a TraceError."""

import os
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bundlegen.profile import TraceError, schema

_MAGIC = b"SQLite format 3\0"
# SQLite does not enforce types or references, so damage shows as any of these.
_SYMPTOMS = (sqlite3.Error, LookupError, TypeError, ValueError, OverflowError)


@contextmanager
def open_trace(path: str) -> Iterator[sqlite3.Connection]:
    version = _check_header(path)
    try:
        address = f"{Path(path).resolve().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, uri=True)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            if version == 1:
                database.executescript(schema.VERSION_1_AS_CURRENT)
            tables = database.execute(
                """SELECT name FROM sqlite_master WHERE type = 'table'
                UNION SELECT name FROM sqlite_temp_master WHERE type = 'table'"""
            )
            if absent := set(schema.TABLES) - {name for (name,) in tables}:
                raise ValueError(f"it has no table {min(absent)}")
            yield database
    except _SYMPTOMS as failure:
        is_worded = type(failure) is ValueError or isinstance(failure, sqlite3.Error)
        detail = failure if is_worded else "a row has a wrong value, or refers to nothing"
        raise TraceError(f"{path} is damaged: {detail}") from failure


def _check_header(path: str) -> int:
    """Gives the version."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise TraceError(f"{path} is not a bundlegen trace: it is not a regular file")
        with open(path, "rb") as file:
            header = file.read(100)
    except OSError as failure:
        raise TraceError(f"cannot read {path}: {failure.strerror}") from None
    version, application = (int.from_bytes(header[at : at + 4], "big") for at in (60, 68))
    if not header.startswith(_MAGIC) or application != schema.APPLICATION_ID or not version:
        raise TraceError(f"{path} is not a bundlegen trace; `bundlegen trace` records one")
    if version > schema.VERSION:
        raise TraceError(
            f"{path} is a trace of version {version}, and this bundlegen reads version "
            f"{schema.VERSION}; upgrade bundlegen"
        )
    return version
