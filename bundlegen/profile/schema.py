"""The trace format. docs/profiling.md describes it; a change that misleads old readers needs a
new version."""

import sqlite3
from enum import IntEnum

APPLICATION_ID = 0x42475452  # "BGTR"
VERSION = 2
ECALL, OCALL = "ecall", "ocall"
FORK_REMARK = "the program forked after its first ecall, and from then on no lazy ecall waits"


class Route(IntEnum):
    """How a call crossed: the column `calls.path`."""

    ORDINARY = 0
    INTEL_SWITCHLESS = 1
    SWITCHLESS = 2
    FALLBACK = 3
    DIRECT = 4
    CACHE_HIT = 5
    DEFERRED = 6

    @property
    def is_transition(self) -> bool:
        return self in (Route.ORDINARY, Route.FALLBACK, Route.DIRECT)


class Reason(IntEnum):
    """Why a marked call fell back: the column `calls.reason`, and `bundlegen_trace_reason`."""

    NOT_TUNED = 0
    NO_CPU = 1
    NO_TCS = 2
    TOO_RARE = 3
    TOO_LONG = 4
    NOT_TAKEN = 5
    RESTING = 6
    SETTINGS = 7
    BOUND_TCS = 8
    SHARED_ENCLAVE = 9
    NO_MAILBOX = 10
    NO_THREAD = 11
    TOO_LARGE = 12


TABLES = {
    "run": """(command TEXT NOT NULL, started TEXT NOT NULL, duration_ns INTEGER NOT NULL,
        exit_status INTEGER NOT NULL, lost_events INTEGER NOT NULL)""",
    "remarks": "(text TEXT NOT NULL)",
    "interfaces": "(name TEXT NOT NULL, declarations TEXT NOT NULL)",
    "threads": "(id INTEGER PRIMARY KEY, pid INTEGER NOT NULL, tid INTEGER NOT NULL)",
    "enclaves": """(id INTEGER PRIMARY KEY, pid INTEGER NOT NULL, eid INTEGER NOT NULL,
        file TEXT, interface TEXT, ocalls INTEGER, transition_ns INTEGER)""",
    "functions": """(id INTEGER PRIMARY KEY, enclave INTEGER NOT NULL REFERENCES enclaves,
        side TEXT NOT NULL, kind TEXT NOT NULL, number INTEGER, name TEXT)""",
    "calls": """(id INTEGER PRIMARY KEY, function INTEGER NOT NULL REFERENCES functions,
        thread INTEGER NOT NULL REFERENCES threads, parent INTEGER REFERENCES calls,
        start_ns INTEGER NOT NULL, end_ns INTEGER, path INTEGER NOT NULL,
        count INTEGER NOT NULL, status INTEGER NOT NULL,
        stack INTEGER, arguments INTEGER, results INTEGER, reason INTEGER)""",
    "frames": """(stack INTEGER NOT NULL, depth INTEGER NOT NULL, function TEXT, file TEXT,
        line INTEGER, PRIMARY KEY (stack, depth)) WITHOUT ROWID""",
    "sleeps": "(call INTEGER PRIMARY KEY REFERENCES calls, token INTEGER NOT NULL)",
    "wakes": """(call INTEGER NOT NULL REFERENCES calls, token INTEGER NOT NULL,
        woken INTEGER REFERENCES sleeps, PRIMARY KEY (call, token)) WITHOUT ROWID""",
}

# Temporary objects hide a file's own, so these show version 1 as version 2 without changing it.
VERSION_1_AS_CURRENT = f"""
CREATE TEMP VIEW calls AS
    SELECT id, function, thread, parent, start_ns, end_ns, path, count, status,
        NULL AS stack, NULL AS arguments, NULL AS results, NULL AS reason FROM main.calls;
CREATE TEMP VIEW enclaves AS
    SELECT id, pid, eid, file, interface, ocalls, NULL AS transition_ns FROM main.enclaves;
CREATE TEMP TABLE frames {TABLES["frames"]};
"""


def create(path: str) -> sqlite3.Connection:
    """An empty trace. It has no journal, so write it as a draft and rename it."""
    database = sqlite3.connect(path)
    database.execute("PRAGMA journal_mode = OFF")
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {VERSION}")
    for name, columns in TABLES.items():
        database.execute(f"CREATE TABLE {name} {columns}")
    return database
