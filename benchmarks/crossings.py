"""The runtime's benchmarks (runtime/), and their ratios to the floor and to each other."""

import json
from collections import defaultdict
from collections.abc import Iterator
from statistics import median

from support import IS_QUICK, build, figure, run

# The floor of a virtual machine jumps as its CPUs move between cores that share a cache, and cores
# that do not. Rounds are therefore compared only within one of these two states.
FAR = 2.5  # times the least floor
STEADY = 1.5  # between the floor before a round and after it

FLOOR_TARGETS = {
    "ecall/scalars/marked": 1.3,
    "merged/10/bundle": 1.4,
    "merged/10/prepared graph": 2.5,
    "merged/10/graph built and run once": 4,
    "over 50/batch": 3,
    "cache/hit/lru": 0.05,
    "cache/hit/fifo": 0.05,
    "ocall/marked": 1.4,
    "ecall with an ocall/both marked": 2.5,
    "64 in flight, each/ecall": 0.3,
    "64 in flight, each/ocall": 0.3,
}
BUFFERS = ("64 B in", "4 KB in", "1021 B misaligned, in and out")
RATIO_TARGETS = [
    ("ecall/scalars/marked", "ecall/scalars/Intel's switchless", 0.2),
    *((f"ecall/{size}/marked", f"ecall/{size}/Intel's switchless", 0.5) for size in BUFFERS),
    ("each of 4096/batch", "each of 4096/loop in the enclave", 1.6),
    ("cache/miss/lru", "cache/plain marked call", 1.6),
    ("cache/miss/fifo", "cache/plain marked call", 1.6),
    ("ocall/marked", "ocall/Intel's switchless", 0.2),
]
OWN_TARGETS = {"cache/invalidating one key": 1.6, "cpu/idle": 1, "cpu/one call a millisecond": 5}

Rounds = dict[str, list[list[float]]]  # time, floor before, floor after


def by_state(rounds: Rounds) -> Iterator[tuple[str, Rounds]]:
    steady = {
        name: [row for row in rows if 1 / STEADY < row[1] / row[2] < STEADY] or rows
        for name, rows in rounds.items()
    }
    border = FAR * min(row[1] for rows in steady.values() for row in rows)
    states: dict[str, Rounds] = defaultdict(dict)
    for name, rows in steady.items():
        for state, is_far in ((" (near)", False), (" (far)", True)):
            chosen = [row for row in rows if (row[1] > border) == is_far]
            if len(chosen) >= min(3, len(rows) / 2):
                states[state][name] = chosen
    for state in sorted(states):
        yield state if len(states) > 1 else "", states[state]


def report_timings(rounds: Rounds, slowest: dict[str, float]) -> None:
    for state, rows in by_state(rounds):
        times = {name: median(row[0] for row in each) for name, each in rows.items()}
        figure(f"floor{state}", "ns", median(row[1] for each in rows.values() for row in each))
        for name, time in times.items():
            floors = median(row[0] / row[1] for row in rows[name])
            figure(name + state, "ns", time, p99=slowest[name], floors=floors)
            if name in FLOOR_TARGETS:
                figure(f"{name} / floor{state}", "x", floors, at_most=FLOOR_TARGETS[name])
        for name, other, limit in RATIO_TARGETS:
            if name in times and other in times:
                label = f"{name} / {other.rpartition('/')[2]}{state}"
                figure(label, "x", times[name] / times[other], at_most=limit)


def main() -> None:
    program = build("benchmarks/runtime") / "bench"
    suites = ["calls", "merging", "caches", "ocalls"]
    output = run(program, *(["1", *suites] if IS_QUICK else ["9", *suites, "tuning", *suites]))
    rounds: Rounds = defaultdict(list)
    slowest: dict[str, float] = {}
    plain: dict[str, tuple[str, float]] = {}
    for row in map(json.loads, output.splitlines()):
        if "rounds" in row:
            rounds[row["name"]] += row["rounds"]
            slowest[row["name"]] = max(row["p99"], slowest.get(row["name"], 0))
        else:
            plain[row["name"]] = row["unit"], row["median"]
    report_timings(rounds, slowest)
    for name, (unit, value) in plain.items():
        figure(name, unit, value, **({"at_most": OWN_TARGETS[name]} if name in OWN_TARGETS else {}))
        if name.endswith("/auto"):
            best = min(plain[name[:-4] + way][1] for way in ("switchless", "direct", "unmarked"))
            figure(f"{name} / the best other", "x", value / best, at_most=1.15)
        if name == "busy machine/switchless":
            figure(f"{name} / direct", "x", value / plain["busy machine/direct"][1], at_most=5)


if __name__ == "__main__":
    main()
