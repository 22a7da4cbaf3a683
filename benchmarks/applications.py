"""The flow table, the parameter server and SQLite, from examples/."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import median

from states import STATES, Round, compare, rounds_in, time_of
from support import IS_QUICK, SDK, build, figure, run

OPERATIONS = ("add", "delete", "modify", "evict")
MEDIAN = re.compile(r"(\w+) +quartiles +\d+ +(\d+)")


def floors_now(program: Path) -> Round:
    row = json.loads(run(program))
    return Round(row["ns"], row["bare"], row["floor"])


def flow_table(rules: int) -> None:
    folder, floor_program = build("examples/flow_table"), build("benchmarks/runtime") / "bench"
    turns = ["native", "ordinary", "intels"] if SDK else ["native", "ordinary"]
    turns += ["bundled", "rewritten"] * (1 if IS_QUICK else 15)
    runs: dict[tuple[str, str], list[Round]] = defaultdict(list)
    answers = set()
    before = floors_now(floor_program)
    for variant in turns:
        output = run(folder / variant / "app", str(rules), "100" if IS_QUICK else "2000")
        after = floors_now(floor_program)
        answers.add(output.split()[-1])
        bare, floor = [before.bare[0], after.bare[0]], [before.floor[0], after.floor[0]]
        for operation, middle in MEDIAN.findall(output):
            runs[variant, operation].append(Round(int(middle), bare, floor))
        before = after
    if len(answers) > 1:
        sys.exit("the builds of the flow table give different answers")
    for operation in OPERATIONS:
        name = f"flow table/{rules} rules/{operation}"
        for variant, state in product(dict.fromkeys(turns), STATES):
            if rows := rounds_in(state, runs[variant, operation]):
                figure(f"{name}/{variant} ({state})", "ns", time_of(rows))
        ours, theirs = runs["bundled", operation], runs["rewritten", operation]
        compare(f"{name}/bundled / rewritten", ours, [theirs], 1.1)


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
