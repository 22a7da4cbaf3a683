"""What tracing adds to a call, and what a report on ten million events takes."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median

from bundlegen.profile import schema

BUNDLEGEN = Path(sys.executable).with_name("bundlegen")
PROJECT = Path(__file__).with_name("traced")
HOOK_TEST = "bundlegen_process.tracer.begin"

# Four threads go round 20 ecalls, and each ecall makes one of 20 ocalls. Durations vary.
CALLS = """
WITH RECURSIVE counter(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM counter LIMIT :events)
INSERT INTO calls SELECT
    n + 1, n / 2 % 20 + n % 2 * 20, n * 4 / :events, iif(n % 2, n, NULL),
    n / 2 * 12000 + n % 2 * 2000,
    n / 2 * 12000 + iif(n % 2, 2100, 6000) + n * 2654435761 % 3001, 0, 1, 0, NULL, NULL, NULL, NULL
FROM counter
"""


def emit(name: str, unit: str, value: float, at_most: float) -> None:
    line = {"name": f"tracing/{name}", "unit": unit, "median": round(value, 2), "at_most": at_most}
    print(json.dumps(line), flush=True)


def build(folder: Path, *settings: str) -> Path:
    command = ["make", "-s", "-C", str(PROJECT), f"BUILD={folder}", f"BUNDLEGEN={BUNDLEGEN}"]
    subprocess.run([*command, *settings], check=True, stdout=subprocess.DEVNULL)
    return folder / "cost"


def rounds(command: Sequence[object], mode: str = "switchless") -> list[list[float]]:
    environment: Mapping[str, str] = {**os.environ, "BUNDLEGEN_MODE": mode}
    words = [str(word) for word in command]
    done = subprocess.run(words, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{words[0]} failed:\n{done.stderr}")
    return [[float(word) for word in line.split()] for line in done.stdout.splitlines()]


def typical(command: Sequence[object], mode: str = "switchless") -> float:
    return median(times[0] for times in rounds(command, mode))


def measure_tracing(folder: Path, count: int) -> None:
    program = build(folder / "build")
    tracer = [BUNDLEGEN, "trace", "--force", "-o", folder / "run.db", "--"]
    for case in ("ecall", "ocall"):
        added = median(on - off for on, off in rounds([*tracer, program, case, count]))
        emit(f"added to an {case}", "ns", added, 150)
    for case, what in (("marked", "a switchless ecall"), ("cached", "a cache hit")):
        command = [program, case, count]
        emit(f"added to {what}", "ns", typical([*tracer, *command]) - typical(command), 150)


def measure_off(folder: Path, count: int) -> None:
    """Against a build without the test for a tracer; on the simulator, which hides no cost."""
    program = build(folder / "off", "SGX_SDK=")
    with_test = program.rename(program.with_name("with-test"))
    source = folder / "off/generated/cost_u.c"
    text = source.read_text()
    if HOOK_TEST not in text:
        sys.exit(f"the runtime no longer reads {HOOK_TEST}")
    source.write_text(text.replace(HOOK_TEST, "0"))
    build(folder / "off", "SGX_SDK=")
    pairs = [
        [typical([p, "marked", count], "direct") for p in (with_test, program)] for _ in range(9)
    ]
    best_with, best_without = map(min, zip(*pairs, strict=True))
    emit("added when off", "ns", best_with - best_without, 10)


def measure_report(folder: Path, events: int) -> None:
    path, page = folder / "large.db", folder / "large.html"
    with closing(schema.create(str(path))) as database, database:
        database.execute("INSERT INTO run VALUES ('./app', '', ?, 0, 0)", (events * 6000,))
        database.execute("INSERT INTO enclaves VALUES (1, 1, 2, NULL, NULL, 20, NULL)")
        database.executemany("INSERT INTO threads VALUES (?1, 1, ?1)", [(n,) for n in range(4)])
        functions = [(n, schema.OCALL if n >= 20 else schema.ECALL, n % 20) for n in range(40)]
        database.executemany("INSERT INTO functions VALUES (?, 1, ?, 'call', ?, NULL)", functions)
        database.execute(CALLS, {"events": events})
    start = time.perf_counter()
    report = subprocess.Popen(
        [BUNDLEGEN, "report", path, "--html", page], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(report.pid, 0)
    report.returncode = os.waitstatus_to_exitcode(status)
    if report.returncode:
        sys.exit("bundlegen report failed")
    name = f"report on {events:,} events"
    emit(name, "s", time.perf_counter() - start, 60)
    emit(f"{name}, peak memory", "MB", usage.ru_maxrss * 1024 / 1e6, 1000)
    emit(f"{name}, page", "MB", page.stat().st_size / 1e6, 5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a smoke run")
    is_quick = parser.parse_args().quick
    with tempfile.TemporaryDirectory() as name:
        measure_tracing(Path(name), 5 if is_quick else 41)
        measure_off(Path(name), 5 if is_quick else 41)
        measure_report(Path(name), 10_000 if is_quick else 10_000_000)


if __name__ == "__main__":
    main()
