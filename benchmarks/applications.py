"""The flow table, the parameter server and SQLite, from examples/."""

import re
import subprocess
import sys
from collections import defaultdict
from statistics import median

from support import IS_QUICK, SDK, build, figure, run

OPERATIONS = ("add", "delete", "modify", "evict")
QUARTILES = re.compile(r"(\w+) +quartiles +(\d+) +(\d+) +(\d+)")


def flow_table(rules: int) -> None:
    folder = build("examples/flow_table")
    # The two that are compared take turns, since the machine's floor changes from run to run.
    turns = ["native", "ordinary", "intels"] if SDK else ["native", "ordinary"]
    turns += ["bundled", "rewritten"] * (1 if IS_QUICK else 7)
    runs: dict[tuple[str, str], list[list[int]]] = defaultdict(list)
    answers = set()
    for variant in turns:
        output = run(folder / variant / "app", str(rules), "100" if IS_QUICK else "2000")
        answers.add(output.split()[-1])
        for operation, *quartiles in QUARTILES.findall(output):
            runs[variant, operation].append([int(value) for value in quartiles])
    if len(answers) > 1:
        sys.exit("the builds of the flow table give different answers")
    for operation in OPERATIONS:
        name = f"flow table/{rules} rules/{operation}"
        for variant in dict.fromkeys(turns):
            rows = sorted(runs[variant, operation], key=lambda row: row[1])
            first, middle, third = rows[len(rows) // 2]
            figure(f"{name}/{variant}", "ns", middle, p25=first, p75=third)
        pairs = zip(runs["bundled", operation], runs["rewritten", operation], strict=True)
        figure(
            f"{name}/bundled / rewritten", "x", median(a[1] / b[1] for a, b in pairs), at_most=1.1
        )


def rates(name: str, unit: str, output: str) -> None:
    found: dict[str, list[float]] = defaultdict(list)
    for variant, rate in re.findall(r"(\w+): (\d+)", output):
        found[variant.lower()].append(float(rate))
    for variant, values in found.items():
        gain = median(values) / median(found["ordinary"])
        figure(f"{name}/{variant}", unit, median(values), gain=gain)


def main() -> None:
    for rules in (1000,) if IS_QUICK else (1000, 100_000):
        flow_table(rules)
    folder = build("examples/parameter_server")
    programs = [folder / variant / "app" for variant in ("ORDINARY", "MARKED", "BUNDLED")]
    requests, repeats = ("5000", 1) if IS_QUICK else ("100000", 3)
    output = "".join(run(program, requests) for program in programs * repeats)
    rates("parameter server", "requests/s", output)
    if not IS_QUICK:
        try:
            folder = build("examples/sqlite")
        except subprocess.CalledProcessError:
            sys.exit("SQLite could not be built: set SQLITE to a folder with its amalgamation")
        rates("SQLite", "inserts/s", run(folder / "app", folder / "inserts.db"))


if __name__ == "__main__":
    main()
