"""Where a worker goes. The machines are folders in the form that Linux gives their topologies.

They are written after the makers' descriptions. Only the choice is tested, and not its gain.
"""

import ctypes
import os
from ctypes import c_uint, c_uint64

import pytest
from harness import ROOT, run_tool

SAME_CACHE, SAME_NODE, OTHER_NODE = range(3)
CpuSet = c_uint64 * 16


class Cpu(ctypes.Structure):
    _fields_ = (("number", c_uint), ("node", c_uint))


class Neighbours(ctypes.Structure):
    _fields_ = (("cache", CpuSet), ("node", CpuSet))


class Placement(ctypes.Structure):
    _fields_ = (("cpus", CpuSet), ("distance", c_uint))


class Placer(ctypes.Structure):
    _fields_ = (("neighbours", Neighbours), ("has_read", ctypes.c_bool), ("read_for", Cpu))


# The lists of each last-level cache, and of each node. Hyperthreads have the higher numbers.
MACHINES = {
    "two sockets": (["0-7,16-23", "8-15,24-31"], ["0-7,16-23", "8-15,24-31"]),
    "interleaved": (["0,2,4,6", "1,3,5,7"], ["0,2,4,6", "1,3,5,7"]),
    "chiplets": (["0-3", "4-7", "8-11", "12-15"], ["0-7", "8-15"]),
    "clustered": (["0-7"], ["0-3", "4-7"]),
    "large": (["0-511", "512-1100"], ["0-511", "512-1100"]),
    "no nodes": (["0-1", "2-3"], []),
    "nothing told": ([], []),
}


def cpus_in(text):
    ranges = (part.split("-") for part in text.split(","))
    return {cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1)}


def as_set(cpus):
    return CpuSet(*(sum(1 << cpu % 64 for cpu in cpus if cpu // 64 == i) for i in range(16)))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("placement") / "placement.so"
    flags = [f"-I{ROOT}/runtime", f"-I{ROOT}/runtime/sim/include", "-DBUNDLEGEN_IN_ENCLAVE=0"]
    sources = [ROOT / "runtime" / name for name in ("host/pool/placement.c", "port/host_system.c")]
    run_tool("gcc", "-shared", "-fPIC", *flags, *sources, "-o", path)
    found = ctypes.CDLL(str(path))
    found.bundlegen_placement_read.restype = Neighbours
    found.bundlegen_placement_choose.restype = Placement
    found.bundlegen_system_cpu.restype = Cpu
    return found


def write_topology(root, machine, caller):
    """Only the caller's files. Gives its node."""
    caches, nodes = ([t for t in lists if caller in cpus_in(t)] for lists in MACHINES[machine])
    node = MACHINES[machine][1].index(nodes[0]) if nodes else 0
    names = (f"cpu/cpu{caller}/cache/index3/shared_cpu_list", f"node/node{node}/cpulist")
    for name, lists in zip(names, (caches, nodes), strict=True):
        (root / name).parent.mkdir(parents=True)
        for text in lists:
            (root / name).write_text(f"{text}\n")
    return node


@pytest.mark.parametrize(
    ("machine", "allowed", "callers", "workers", "expected", "distance"),
    [
        ("two sockets", "0-31", [10], 1, "8-15,24-31", SAME_CACHE),
        ("two sockets", "0-9", [9], 1, "8-9", SAME_CACHE),
        ("two sockets", "0-8", [8], 1, "0-8", OTHER_NODE),
        ("two sockets", "0-7", [8], 1, "0-7", OTHER_NODE),
        ("two sockets", "0-7,9", [8], 1, "9", SAME_CACHE),
        ("two sockets", "0-31", [1, *range(8, 16)], 9, "0-7,16-23", SAME_CACHE),
        ("interleaved", "0-7", [3], 1, "1,3,5,7", SAME_CACHE),
        ("chiplets", "0-15", [5], 1, "4-7", SAME_CACHE),
        ("chiplets", "0-15", [5, 6], 2, "4-7", SAME_CACHE),
        ("chiplets", "0-15", [5, 6, 7], 1, "4-7", SAME_CACHE),
        ("chiplets", "0-15", [5, 6, 7], 3, "0-7", SAME_NODE),
        ("chiplets", "0,5,8-15", [5], 1, "0,5", SAME_NODE),
        ("chiplets", "0-15", [*range(7)], 7, "0-15", OTHER_NODE),
        ("clustered", "0-7", [6], 1, "4-7", SAME_CACHE),
        ("clustered", "0-3,6", [6], 1, "0-3,6", SAME_CACHE),
        ("large", "0-1023", [1000], 1, "512-1023", SAME_CACHE),
        ("no nodes", "0-3", [2], 1, "2-3", SAME_CACHE),
        ("no nodes", "0-2", [2], 1, "0-2", SAME_NODE),
        ("nothing told", "0-3", [2], 1, "0-3", SAME_NODE),
        ("nothing told", "2", [2], 1, "2", SAME_NODE),
    ],
)
def test_the_choice(library, tmp_path, machine, allowed, callers, workers, expected, distance):
    cpu = Cpu(callers[0], write_topology(tmp_path, machine, callers[0]))
    neighbours = library.bundlegen_placement_read(bytes(tmp_path), cpu)
    sets = (as_set(cpus_in(allowed)), as_set(callers))
    chosen = library.bundlegen_placement_choose(ctypes.byref(neighbours), *sets, workers)
    assert (list(chosen.cpus), chosen.distance) == (list(as_set(cpus_in(expected))), distance)


def test_a_move_keeps_the_affinity(library):
    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2:
        pytest.skip("needs two CPUs")
    caller = Cpu(1023, 0)
    for target in sorted(allowed)[:2] * 2:
        cpus = as_set([target, caller.number])
        placer = Placer(Neighbours(cpus, cpus), True, caller)
        reached = set()
        # Linux is free to move the thread on before it can look.
        for _ in range(20):
            library.bundlegen_placement_move(ctypes.byref(placer), caller, as_set([1023]), 1)
            reached.add(library.bundlegen_system_cpu().number)
        assert target in reached
        assert os.sched_getaffinity(0) == allowed
