"""The runtime's benchmarks (runtime/), and their ratios to the floor and to each other."""

import json
from collections import defaultdict
from statistics import median

from states import STATES, Round, compare, floors_of, rounds_in, time_of
from support import IS_QUICK, build, figure, run

FLOOR_TARGETS = {
    "ecall/scalars/marked": 1.1,
    "ocall/marked": 1.1,
    "merged/10/bundle": 1.15,
    "merged/10/prepared graph": 2.5,
    "merged/10/graph built and run once": 3.5,
    "over 50/batch": 3,
    "cache/hit/lru": 0.05,
    "cache/hit/fifo": 0.05,
    "ecall with an ocall/both marked": 2.5,
    "64 in flight, each/ecall": 0.125,
    "64 in flight, each/ocall": 0.125,
}
BUFFERS = ("64 B in", "1021 B misaligned, in and out")
RATIO_TARGETS = [
    ("ecall/scalars/marked", "ecall/scalars/Intel's switchless", 0.2),
    *((f"ecall/{size}/marked", f"ecall/{size}/Intel's switchless", 0.5) for size in BUFFERS),
    ("ocall/marked", "ocall/Intel's switchless", 0.2),
    ("each of 4096/batch", "each of 4096/loop in the enclave", 1.6),
    ("each of 4096/loop in a bundle", "each of 4096/batch", 2),
    ("over 50/loop node", "over 50/map node", 2),
    ("cache/miss/lru", "cache/plain marked call", 1.4),
    ("cache/miss/fifo", "cache/plain marked call", 1.4),
    ("cache/invalidating one key", "cache/plain marked call", 1.6),
    ("first call after a pause/marked", "first call after a pause/ordinary", 1.2),
    ("busy machine/switchless", "busy machine/direct", 5),
]
CPU_TARGETS = {"cpu/idle": 1, "cpu/one call a millisecond": 5}
SUITES = ["calls", "merging", "caches", "ocalls", "buffers", "pauses"]

Rounds = dict[str, list[Round]]


def report_times(rounds: Rounds, state: str) -> None:
    seen = [each for rows in rounds.values() for each in rounds_in(state, rows)]
    if not seen:
        figure(f"floor ({state})", "ns", None)
        return
    figure(f"floor ({state})", "ns", median(min(each.floor) for each in seen))
    figure(f"bare floor ({state})", "ns", median(min(each.bare) for each in seen))
    for name, every in rounds.items():
        if rows := rounds_in(state, every):
            slowest = {"p99": median(each.p99 for each in rows)} if rows[0].p99 else {}
            figure(f"{name} ({state})", "ns", time_of(rows), floors=floors_of(rows), **slowest)


def report_targets(rounds: Rounds) -> None:
    for name, limit in FLOOR_TARGETS.items():
        for state in STATES if name in rounds else ():
            rows = rounds_in(state, rounds[name])
            figure(
                f"{name} / floor ({state})", "x", floors_of(rows) if rows else None, at_most=limit
            )
    marked = (name for name in rounds if name.endswith(" KB/marked"))
    buffers = [(name, name.replace("marked", "ordinary"), 1.05) for name in marked]
    for name, other, limit in RATIO_TARGETS + buffers:
        if name in rounds and other in rounds:
            compare(f"{name} / {other.rpartition('/')[2]}", rounds[name], [rounds[other]], limit)
    for stem in (name.removesuffix("auto") for name in rounds if name.endswith("/auto")):
        others = [rounds[stem + way] for way in ("switchless", "direct", "unmarked")]
        compare(f"{stem}auto / the best other", rounds[f"{stem}auto"], others, 1.15)


def main() -> None:
    program = build("benchmarks/runtime") / "bench"
    output = run(program, *(["1", *SUITES] if IS_QUICK else ["9", *SUITES, "tuning", *SUITES]))
    rounds: Rounds = defaultdict(list)
    for row in map(json.loads, output.splitlines()):
        name = row.pop("name")
        if name in CPU_TARGETS:
            figure(name, row["unit"], row["median"], at_most=CPU_TARGETS[name])
        else:
            rounds[name].append(Round(**row))
    for state in STATES:
        report_times(rounds, state)
    report_targets(rounds)


if __name__ == "__main__":
    main()
