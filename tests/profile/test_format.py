"""Traces of the first release, and the cost of writing a trace."""

import sqlite3
from contextlib import closing

from trace_tools import HERE, bundlegen, counts, edges, report_of

from bundlegen.profile import schema
from bundlegen.profile.evidence import Evidence, Repeats, call_evidence
from bundlegen.profile.spool import match_wakes

# The schema as the first release wrote it, with an ecall that makes an ocall.
VERSION_1 = """
PRAGMA application_id = 0x42475452;
PRAGMA user_version = 1;
CREATE TABLE run (command TEXT NOT NULL, started TEXT NOT NULL, duration_ns INTEGER NOT NULL,
    exit_status INTEGER NOT NULL, lost_events INTEGER NOT NULL);
CREATE TABLE remarks (text TEXT NOT NULL);
CREATE TABLE interfaces (name TEXT NOT NULL, declarations TEXT NOT NULL);
CREATE TABLE threads (id INTEGER PRIMARY KEY, pid INTEGER NOT NULL, tid INTEGER NOT NULL);
CREATE TABLE enclaves (id INTEGER PRIMARY KEY, pid INTEGER NOT NULL, eid INTEGER NOT NULL,
    file TEXT, interface TEXT, ocalls INTEGER);
CREATE TABLE functions (id INTEGER PRIMARY KEY, enclave INTEGER NOT NULL REFERENCES enclaves,
    side TEXT NOT NULL, kind TEXT NOT NULL, number INTEGER, name TEXT);
CREATE TABLE calls (id INTEGER PRIMARY KEY, function INTEGER NOT NULL REFERENCES functions,
    thread INTEGER NOT NULL REFERENCES threads, parent INTEGER REFERENCES calls,
    start_ns INTEGER NOT NULL, end_ns INTEGER, path INTEGER NOT NULL,
    count INTEGER NOT NULL, status INTEGER NOT NULL);
CREATE TABLE sleeps (call INTEGER PRIMARY KEY REFERENCES calls, token INTEGER NOT NULL);
CREATE TABLE wakes (call INTEGER NOT NULL REFERENCES calls, token INTEGER NOT NULL,
    woken INTEGER REFERENCES sleeps, PRIMARY KEY (call, token)) WITHOUT ROWID;
INSERT INTO run VALUES ('./app', '2025-01-01T00:00:00+00:00', 9000, 0, 0);
INSERT INTO threads VALUES (1, 1, 1);
INSERT INTO enclaves VALUES (1, 1, 2, NULL, 'kept', NULL);
INSERT INTO functions VALUES (1, 1, 'ecall', 'call', 0, NULL), (2, 1, 'ocall', 'call', 0, NULL);
INSERT INTO calls VALUES (1, 1, 1, NULL, 0, 8000, 0, 1, 0), (2, 2, 1, 1, 100, 200, 3, 1, 0);
"""


def test_a_version_1_trace_opens_and_stays_as_it_is(tmp_path):
    db = tmp_path / "old.db"
    with closing(sqlite3.connect(db)) as database, database:
        database.executescript(VERSION_1)
        kept = (HERE / "kept_version_1.json").read_text()
        database.execute("INSERT INTO interfaces VALUES ('kept', ?)", (kept,))
    before = db.read_bytes()
    report = report_of(db)
    ecall, ocall = counts(report)
    assert not {ecall, ocall} & {"ecall_0", "ocall_0"}, "the kept declarations name them"
    assert edges(report, "direct") == {(ecall, ocall): 1}
    assert report["calls"][ocall]["paths"] == {"fallback": 1}
    assert report["calls"][ocall]["fallbacks"] == {"not_recorded": 1}
    assert "not recorded" in bundlegen("report", db).stdout
    assert '"not recorded"' in bundlegen("report", db, "--format=perfetto").stdout
    assert call_evidence(str(db)) == dict.fromkeys((ecall, ocall), Evidence(1, (), Repeats()))
    assert db.read_bytes() == before


def test_matching_wakes_takes_the_same_steps_for_each():
    def steps(pairs):
        taken = []
        with closing(schema.create(":memory:")) as database:
            database.execute("INSERT INTO threads VALUES (1, 7, 1), (2, 7, 2)")
            for sleep in range(1, 2 * pairs, 2):
                database.execute(
                    """INSERT INTO calls (id, function, thread, start_ns, end_ns, path, count,
                    status) VALUES (?1, 1, 1, ?1 * 9, ?1 * 9 + 5, 0, 1, 0),
                    (?1 + 1, 2, 2, ?1 * 9 + 1, ?1 * 9 + 2, 0, 1, 0)""",
                    (sleep,),
                )
                database.execute("INSERT INTO sleeps VALUES (?, 5)", (sleep,))
                database.execute("INSERT INTO wakes VALUES (?, 5, NULL)", (sleep + 1,))
            database.set_progress_handler(lambda: taken.append(1), 100)
            match_wakes(database)
            matched = database.execute("SELECT sum(woken = call - 1) FROM wakes").fetchone()
        assert matched == (pairs,)
        return len(taken)

    assert steps(2000) < 11 * steps(200)
