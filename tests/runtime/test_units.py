"""The policy, the keyed hash and the CPU quota, each by itself."""

import ctypes
import heapq
import random
from pathlib import Path

import pytest
from harness import ROOT, run_tool


class Load(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_uint) for name in ("cpus", "callers", "most")),
        *((name, ctypes.c_uint64) for name in ("rate", "work", "gap", "transition")),
    )


@pytest.fixture(scope="module")
def units(tmp_path_factory):
    path = tmp_path_factory.mktemp("units") / "units.so"
    includes = [f"-I{ROOT}/runtime", f"-I{ROOT}/runtime/sim/include"]
    run_tool("gcc", "-shared", "-fPIC", *includes, Path(__file__).with_name("units.c"), "-o", path)
    library = ctypes.CDLL(str(path))
    library.siphash.restype = library.quota.restype = ctypes.c_uint64
    return library


def workers(units, cpus, callers, work=50, gap=50, rate=200_000, most=32, transition=4000):
    return units.plan_workers(ctypes.byref(Load(cpus, callers, most, rate, work, gap, transition)))


@pytest.mark.parametrize(
    ("load", "expected"),
    [
        ({"cpus": 1, "callers": 1}, 0),
        ({"cpus": 2, "callers": 1}, 1),
        ({"cpus": 2, "callers": 8}, 1),
        ({"cpus": 2, "callers": 2, "work": 50_000}, 0),
        ({"cpus": 2, "callers": 1, "rate": 1000}, 0),
        ({"cpus": 2, "callers": 1, "gap": 100_000}, 0),
        ({"cpus": 8, "callers": 4, "work": 2000}, 4),
        ({"cpus": 8, "callers": 4, "work": 2000, "most": 2}, 2),
        ({"cpus": 8, "callers": 4, "most": 0}, 0),
        ({"cpus": 64, "callers": 1}, 1),
        ({"cpus": 8, "callers": 0}, 0),
    ],
)
def test_the_policy(units, load, expected):
    assert workers(units, **load) == expected


def test_workers_that_are_woken_in_vain_lose_their_credit(units):
    def after(periods, served):
        credit = 0
        for _ in range(periods):
            credit = units.settle_credit(*map(ctypes.c_int64, (credit, served, 1)))
        return credit

    assert after(10, served=5) < 0 < after(10, served=50)
    assert after(1000, served=5000) == after(1, served=5000)  # an old surplus hides nothing


def simulate(cpus, callers, work, gap, count, transition=4000, calls=1500):
    """Calls a nanosecond in a simulated machine, with each caller tied to a worker."""
    draw = random.Random(1)
    running = min(callers, cpus - count)
    ready, free_at = [(0.0, caller) for caller in range(running)], [0.0] * count
    for _ in range(calls * 4):
        now, caller = heapq.heappop(ready)
        length = work * draw.uniform(0.5, 1.5)
        if count:
            start = max(now + 100, free_at[caller % count])
            free_at[caller % count] = done = start + length + 100
        else:
            done = now + length + transition
        heapq.heappush(ready, (done + gap * draw.uniform(0.5, 1.5), caller))
    return calls * 4 / now


@pytest.mark.parametrize("cpus", [8, 64])
@pytest.mark.parametrize("share", [0.125, 0.5, 1, 2])
@pytest.mark.parametrize(("work", "gap"), [(50, 50), (2000, 200), (50, 5000), (50_000, 50)])
def test_the_policy_is_near_the_best_in_simulation(units, cpus, share, work, gap):
    callers = min(48, int(cpus * share))
    chosen = workers(units, cpus, callers, work, gap)
    counts = {0, 1, 2, 3, 4, *range(8, 33, 4)} & set(range(cpus))
    best = max(simulate(cpus, callers, work, gap, count) for count in counts)
    assert simulate(cpus, callers, work, gap, chosen) >= best / 1.15


# From the reference implementation of SipHash-2-4: key 00..0f, message 00..(n - 1).
VECTORS = {
    0: "310e0edd47db6f72",
    8: "6224939a79f5f593",
    16: "db9bc2577fcc2a3f",
    24: "94af49f6c650adb8",
    32: "ce7cf2722f512771",
}


@pytest.mark.parametrize("length", VECTORS)
def test_siphash_gives_the_published_values(units, length):
    digest = units.siphash(bytes(range(16)), bytes(range(length)), ctypes.c_size_t(length // 8))
    assert digest.to_bytes(8, "little").hex() == VECTORS[length]


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/a/b\n", {"a/b/cpu.max": "max 100000\n", "a/cpu.max": "250000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "50000 100000\n"}, 0),
        ("0::/a\n", {"a/cpu.max": "max 100000\n"}, 2**64 - 1),
        (
            "5:cpuset:/\n4:cpu,cpuacct:/job\n0::/\n",
            {"cpu/job/cpu.cfs_quota_us": "300000\n", "cpu/job/cpu.cfs_period_us": "100000\n"},
            3,
        ),
        (
            "4:cpu:/\n",
            {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"},
            2**64 - 1,
        ),
    ],
)
def test_the_cgroup_quota(units, tmp_path, groups, files, expected):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert units.quota(bytes(tmp_path), groups.encode()) == expected
