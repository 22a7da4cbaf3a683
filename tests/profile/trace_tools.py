"""Recording real traces, and writing ones with known numbers."""

import json
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime, timezone
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import BUNDLEGEN, run_tool

from bundlegen.profile import schema
from bundlegen.profile.analysis import analyse
from bundlegen.profile.render import data
from bundlegen.profile.settings import ReportSettings

HERE = Path(__file__).parent
US = 1000
AT_5_US = ReportSettings(transition_ns=5 * US)


def bundlegen(*arguments, **options):
    command = [str(word) for word in (BUNDLEGEN, *arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def query(path, sql, *parameters):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql, parameters).fetchall()


def report_of(path, *arguments, **keywords):
    """As `--format json` gives it, but with the calls by name."""
    report = json.loads(data.render(analyse(str(path), *arguments, **keywords)))
    report["calls"] = {call["name"]: call for call in report["calls"]}
    return report


def counts(report):
    return {name: call["count"] for name, call in report["calls"].items()}


def findings(report):
    return {(finding["kind"], *finding["calls"]) for finding in report["findings"]}


def edges(report, kind):
    return {(e["parent"], e["call"]): e["count"] for e in report["graph"] if e["kind"] == kind}


@cache
def _plain_enclave():
    """The content of a file that passes for an enclave with no state for each thread."""
    with TemporaryDirectory() as folder:
        source, built = Path(folder, "test.c"), Path(folder, "test.so")
        source.write_text("long g_ecall_table;")
        run_tool("cc", "-shared", "-nostdlib", source, "-o", built)
        return built.read_bytes()


class Trace:
    """A trace written by hand. Names that start with `o` are ocalls. Add calls as they begin."""

    def __init__(self, path, command="./app"):
        self.path, self.command = path, command
        self.functions, self.calls = {}, []
        self.now = 0

    def add(
        self, name, start, end, parent=None, thread=1, route=0, digests=(None, None), reason=None
    ):
        function = self.functions.setdefault(name, len(self.functions) + 1)
        row = (len(self.calls) + 1, function, thread, parent, start, end, route, 1, 0)
        self.calls.append((*row, None, *digests, reason))
        self.now = max(self.now, end or start)
        return len(self.calls)

    def then(self, name, duration, gap=1000 * US, **keywords):
        return self.add(name, self.now + gap, self.now + gap + duration, **keywords)

    def save(self):
        enclave = Path(self.path).with_name("test.so")
        if not enclave.exists():
            enclave.write_bytes(_plain_enclave())
        started = datetime.now(timezone.utc).isoformat(timespec="seconds")
        with closing(schema.create(str(self.path))) as database, database:
            database.execute(
                "INSERT INTO run VALUES (?, ?, ?, 0, 0)", (self.command, started, self.now)
            )
            database.execute(
                "INSERT INTO enclaves VALUES (1, 1, 2, ?, 'test', NULL, NULL)", (str(enclave),)
            )
            database.executemany(
                "INSERT INTO threads VALUES (?1, 1, ?1)", {c[2:3] for c in self.calls}
            )
            for name, number in self.functions.items():
                row = (number, "ocall" if name.startswith("o") else "ecall", name)
                database.execute("INSERT INTO functions VALUES (?, 1, ?, 'call', NULL, ?)", row)
            database.executemany(f"INSERT INTO calls VALUES ({', '.join('?' * 13)})", self.calls)
        return self.path

    def report(self, *arguments, **keywords):
        return report_of(self.save(), *arguments, **keywords)
