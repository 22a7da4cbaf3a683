"""The tuner, the keyed hash and the CPU quota, each by itself."""

import ctypes
import random
from ctypes import c_bool, c_uint, c_uint64

import pytest
from harness import ROOT, run_tool

from bundlegen.profile.schema import Reason

MODULES = ("host/pool/tuner.c", "host/pool/cpus.c", "port/host_system.c", "enclave/siphash.c")
MILLISECOND = 1_000_000


def fields(kind, names):
    return [(name, kind) for name in names.split()]


class Sample(ctypes.Structure):
    _fields_ = (
        ("now", c_uint64),
        *fields(c_bool, "insists forces"),
        *fields(c_uint, "cpus most callers streams"),
        *fields(c_uint64, "rate work gap transition served woken calls lost elapsed"),
        ("distance", c_uint),
    )


class Tuner(ctypes.Structure):
    _fields_ = (
        ("workers", c_uint),
        *fields(c_bool, "insists has_given_in"),
        ("insisting_debt", c_uint64),
        ("shrink_votes", c_uint),
        *fields(c_uint64, "debt served woken rest_until"),
        ("ceiling", c_uint),
        ("ceiling_until", c_uint64),
    )


@pytest.fixture(scope="module")
def units(tmp_path_factory):
    path = tmp_path_factory.mktemp("units") / "units.so"
    flags = [f"-I{ROOT}/runtime", f"-I{ROOT}/runtime/sim/include", "-DBUNDLEGEN_IN_ENCLAVE=0"]
    sources = [ROOT / "runtime" / name for name in MODULES]
    run_tool("gcc", "-shared", "-fPIC", *flags, *sources, "-o", path)
    library = ctypes.CDLL(str(path))
    library.bundlegen_siphash_words.restype = library.bundlegen_cpus_quota.restype = c_uint64
    library.bundlegen_tuner_step.restype = library.bundlegen_tuner_cap.restype = Tuner
    return library


BUSY = {"cpus": 2, "callers": 1, "most": 32, "rate": 200_000, "work": 50, "gap": 50}


def step(units, tuner=None, **load):
    sample = Sample(**{**BUSY, "transition": 4000, **load})
    return units.bundlegen_tuner_step(tuner or Tuner(), ctypes.byref(sample))


@pytest.mark.parametrize(
    ("load", "expected"),
    [
        ({"cpus": 0}, 0),
        ({"cpus": 1}, 0),
        ({}, 1),
        ({"callers": 8}, 1),
        ({"callers": 2, "work": 50_000}, 0),
        ({"rate": 1000}, 0),
        ({"gap": 100_000}, 0),
        ({"work": 12_000, "transition": 2000}, 1),
        ({"work": 12_000, "transition": 2000, "distance": 2}, 0),
        ({"cpus": 8, "callers": 4, "work": 2000}, 4),
        ({"cpus": 8, "callers": 4, "work": 2000, "most": 2}, 2),
        ({"cpus": 8, "callers": 4, "most": 0}, 0),
        ({"cpus": 64}, 1),
        ({"cpus": 8, "callers": 0}, 0),
        ({"cpus": 8, "callers": 0, "streams": 3}, 3),
        ({"cpus": 1, "streams": 1}, 0),
        ({"cpus": 1, "rate": 1, "insists": True}, 1),
        ({"cpus": 8, "callers": 6, "insists": True}, 4),
    ],
)
def test_the_number_of_workers(units, load, expected):
    assert step(units, **load).workers == expected


@pytest.mark.parametrize(
    ("load", "expected"),
    [
        ({"cpus": 1}, Reason.NO_CPU),
        ({"callers": 2, "work": 10_000}, Reason.NO_CPU),
        ({"rate": 1000}, Reason.TOO_RARE),
        ({"gap": 100_000}, Reason.TOO_RARE),
        ({"work": 50_000}, Reason.TOO_LONG),
        ({"work": 1_000_000, "rate": 1000}, Reason.TOO_LONG),
        ({"woken": 10}, Reason.RESTING),
        ({"most": 0}, Reason.BOUND_TCS),
    ],
)
def test_the_reason_for_no_worker(units, load, expected):
    sample = ctypes.byref(Sample(**{**BUSY, "transition": 4000, **load}))
    tuner = units.bundlegen_tuner_step(Tuner(), sample)
    assert tuner.workers == 0
    assert units.bundlegen_tuner_explain(tuner, sample, int(Reason.BOUND_TCS)) == expected


@pytest.mark.parametrize(
    ("transition", "transfer", "size", "pays"),
    [
        (1500, 30, 16384, True),
        (1500, 220, 4096, False),
        (4000, 220, 4096, True),
        (4000, 0, 1 << 20, False),
        (100, 5000, 1024, True),
    ],
)
def test_the_largest_buffers_for_a_worker(units, transition, transfer, size, pays):
    most = units.bundlegen_tuner_most_bytes(c_uint64(transition), c_uint64(transfer))
    assert (size <= most) == pays


def test_a_worker_outlasts_three_quiet_periods(units):
    tuner, seen = step(units), []
    for _ in range(4):
        tuner = step(units, tuner, rate=0)
        seen.append(tuner.workers)
    assert seen == [1, 1, 1, 0]


def test_workers_that_are_woken_in_vain_rest_and_come_back(units):
    def workers(calls_per_wake):
        tuner = step(units, served=10**9)  # an old surplus hides nothing
        for period in range(1, 40):
            woken = min(period, 10)
            served = 10**9 + woken * calls_per_wake
            tuner = step(units, tuner, now=period * MILLISECOND, woken=woken, served=served)
            yield tuner.workers

    assert set(workers(50)) == {1}
    in_vain = list(workers(5))
    assert (in_vain[0], in_vain[15], in_vain[-1]) == (1, 0, 1)


def test_insisting_gives_in_while_it_costs_too_much(units):
    alone = {"cpus": 1, "insists": True, "elapsed": MILLISECOND}
    tuner = step(units, **alone, lost=30 * MILLISECOND)
    assert tuner.insists and tuner.workers == 1
    tuner = step(units, tuner, **alone, lost=30 * MILLISECOND)
    assert not tuner.insists and tuner.workers == 0
    assert step(units, tuner, **alone, forces=True).insists
    tuner = step(units, tuner, **alone, calls=7000)
    assert not tuner.insists
    assert step(units, tuner, **alone, calls=7000).insists


def test_a_cap_holds_for_a_while(units):
    load = {"cpus": 8, "callers": 4, "work": 2000}
    tuner = units.bundlegen_tuner_cap(step(units, **load), 1, c_uint64(0))
    counts = [step(units, tuner, now=ms * MILLISECOND, **load).workers for ms in (1, 99, 101)]
    assert [tuner.workers, *counts] == [1, 1, 1, 4]


def test_no_load_gets_more_workers_than_it_can_use(units):
    """These bounds follow from the machine, and not from the tuner's model of it."""
    draw = random.Random(1)
    counts = set()
    for _ in range(2000):
        load = {name: draw.randrange(33) for name in ("cpus", "callers", "most")}
        load |= {name: int(10 ** draw.uniform(1, 6)) for name in ("rate", "work", "gap")}
        count = step(units, **load).workers
        counts.add(count)
        assert count <= min(load["most"], load["callers"], max(load["cpus"] - 1, 0)), load
        if load["work"] + load["gap"] > 10 * 4000:  # transitions take under a tenth of the time
            assert count == 0, load
    assert {0, 1, 2, 4} <= counts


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
    digest = units.bundlegen_siphash_words(
        bytes(range(16)), bytes(range(length)), ctypes.c_size_t(length // 8)
    )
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
    assert read_quota(units, tmp_path, groups, files) == expected


def read_quota(units, mount, groups, files):
    for name, text in {"groups": groups, **files}.items():
        (mount / name).parent.mkdir(parents=True, exist_ok=True)
        (mount / name).write_text(text)
    return units.bundlegen_cpus_quota(bytes(mount), bytes(mount / "groups"))


def v1_quota(folder, cpus):
    return {
        f"{folder}/cpu.cfs_quota_us": f"{cpus * 50000}\n",
        f"{folder}/cpu.cfs_period_us": "50000\n",
    }


@pytest.mark.parametrize(
    ("controllers", "folder"),
    [
        (controllers, folder)
        for controllers in ("cpu", "cpu,cpuacct", "cpuacct,cpu", "cpuset,cpu,cpuacct,name=x")
        for folder in sorted({controllers, "cpu", "cpu,cpuacct", "cpuacct,cpu"})
    ]
    + [("cpuacct,cpu", "cpuacct")],
)
def test_every_spelling_of_a_v1_quota(units, tmp_path, controllers, folder):
    groups = f"0::/other\n9:cpuset:/other\n4:{controllers}:/a/b:c\n1:name=systemd:/other"
    files = v1_quota(f"{folder}/a/b:c", 3) | v1_quota(f"{folder}/other", 1)
    assert read_quota(units, tmp_path, groups, files) == 3


LONG_LINES = "".join(f"{10 + i}:name=n{i}:/{'x' * 3000}\n" for i in range(12))


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        pytest.param("3:cpu:/docker/1f\n", v1_quota("cpu", 2), 2, id="a container's own root"),
        pytest.param(f"3:cpu:/{'d/' * 900}e\n", v1_quota("cpu", 2), 2, id="a long group"),
        pytest.param(f"{LONG_LINES}3:cpu:/a\n", v1_quota("cpu/a", 2), 2, id="a long file"),
        pytest.param(
            "3:cpu:/a/b\n", v1_quota("cpu/a/b", 4) | v1_quota("cpu/a", 2), 2, id="a parent's"
        ),
        pytest.param(
            "4:cpuacct:/a\n3:cpuset:/a\n2:name=cpu:/a\n1:memory:/x:cpu:/a\n",
            v1_quota("cpu/a", 2),
            2**64 - 1,
            id="other controllers",
        ),
        pytest.param(
            "10:memory:/b\n0::/a\n", {"unified/a/cpu.max": "200000 100000\n"}, 2, id="hybrid"
        ),
        pytest.param("\n:\n0\nnonsense", {}, 2**64 - 1, id="nonsense"),
    ],
)
def test_where_a_quota_is_found(units, tmp_path, groups, files, expected):
    assert read_quota(units, tmp_path, groups, files) == expected
