"""The marks that need no worker, against the same program without marks.

Judge the locks on Intel's SDK. Its mutex goes to the first waiter, so contending threads sleep at
every turn. The simulator's goes to whoever asks, so they seldom sleep even without the mark.
"""

from pathlib import Path
from statistics import median
from typing import NamedTuple

from support import IS_QUICK, build, figure, run

PAIRS = 1 if IS_QUICK else 9


class Workload(NamedTuple):
    name: str
    kind: str
    cpus: int
    threads: int
    operations: int  # of all threads together
    time_at_most: float  # as a share of that without marks
    ocalls_at_most: float | None = None


WORKLOADS = [
    Workload("deferred ocall, one CPU", "lines", 1, 1, 500_000, 1 / 20),
    Workload("cached ocall, one CPU", "sizes", 1, 1, 500_000, 1 / 100),
    Workload("lazy ecall, one CPU", "lazy", 1, 1, 200_000, 1 / 10),
    Workload("ecall and prefetched getter, one CPU", "prefetch", 1, 1, 200_000, 0.75),
    Workload("lock, two threads on two CPUs", "lock", 2, 2, 500_000, 1, 0.05),
    Workload("lock, eight threads on two CPUs", "lock", 2, 8, 200_000, 1.1),
    Workload("lock, two threads on one CPU", "lock", 1, 2, 500_000, 1.1),
]


def measure(program: Path, work: Workload) -> tuple[float, int]:
    """The nanoseconds for one operation, and all ocalls for sleeping and waking."""
    count = work.operations // work.threads // (10 if IS_QUICK else 1)
    time, ocalls = run(program, work.kind, *map(str, (work.cpus, work.threads, count))).split()
    return float(time), int(ocalls)


def main() -> None:
    programs = {
        variant: build("benchmarks/without_workers", variant) / "bench"
        for variant in ("plain", "marked")
    }
    for work in WORKLOADS:
        pairs = [{v: measure(path, work) for v, path in programs.items()} for _ in range(PAIRS)]
        times = {v: median(pair[v][0] for pair in pairs) for v in programs}
        ocalls = {v: median(pair[v][1] for pair in pairs) for v in programs}
        for variant in programs:
            counts = {"sleeps_and_wakes": ocalls[variant]} if work.kind == "lock" else {}
            figure(f"{work.name}/{variant}", "ns", times[variant], **counts)
        share = times["marked"] / times["plain"]
        figure(f"{work.name}/marked / plain", "x", share, at_most=work.time_at_most)
        if work.ocalls_at_most:
            # Threads that never met show nothing, so that counts as a miss.
            share = ocalls["marked"] / ocalls["plain"] if ocalls["plain"] else 1
            name = f"{work.name}/sleeps and wakes, marked / plain"
            figure(name, "x", share, at_most=work.ocalls_at_most)


if __name__ == "__main__":
    main()
