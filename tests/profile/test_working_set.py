"""`bundlegen trace --working-set` on an enclave that touches a known number of pages."""

import json
import os
import signal

import pytest
from harness import SDK, build, run_tool
from trace_tools import HERE, bundlegen

from bundlegen.profile import TraceError
from bundlegen.profile.accessed_bits import PAGE, Mapping, touched_pages
from bundlegen.profile.enclave_memory import sdk_regions

HEAP, STACK, TCS = 16 << 20, 512 << 10, 4
KINDS = ("code", "data", "heap", "stack")
ONE_TOUCH = ("--from", "touch", "--to", "touch")


@pytest.fixture(scope="module", params=["sim", *(["sdk-edger8r"] if SDK else [])])
def program(request, tmp_path_factory):
    return build(
        tmp_path_factory.mktemp("pages"),
        edl=HERE / "pages.edl",
        enclave=HERE / "pages_enclave.c",
        host=HERE / "pages_host.c",
        enclave_cflags=["-fno-stack-clash-protection"],  # which would touch a whole frame
        backend=request.param,
        tcs=TCS,
        heap=HEAP,
        stack=STACK,
    )


@pytest.fixture
def count(program, tmp_path):
    def run(steps, *options, status=0, **variables):
        output = tmp_path / "pages.json"
        done = bundlegen(
            *["trace", "--working-set", "-fo", output, *options, "--"],
            *[program.path, program.enclaves["pages"], *steps.split()],
            env={**os.environ, **variables},
        )
        assert done.returncode == status, done.stderr
        run.stdout, run.stderr = done.stdout, done.stderr
        return json.loads(output.read_text())["enclaves"]

    return run


def gain(enclave, baseline):
    return [enclave["touched"][kind] - baseline["touched"][kind] for kind in KINDS]


def test_the_whole_run_of_several_enclaves(count):
    """Each is created after another has run. One is destroyed early, and two never."""
    baseline, some, many = count(
        "create touch:0,0,0,0 use:1 create touch:3,10,7,5 touch:3,10,7,5 destroy "
        "use:2 create touch:32,64,1000,50"
    )
    assert gain(some, baseline) == [3, 10, 7, 5]
    assert gain(many, baseline) == [32, 64, 1000, 50]
    assert all(0 < baseline["touched"][kind] < 30 for kind in KINDS)
    assert many["size"]["heap"] == HEAP // PAGE
    assert [stack["size"] for stack in many["stacks"]] == [STACK // PAGE] * TCS
    assert many["size"]["code"] > 64 and many["size"]["data"] > 128
    heap = many["touched"]["heap"]
    rows = [line.split() for line in count.stderr.splitlines()]
    assert ["heap", f"{heap:,}", f"{heap * 4:,}", "4,096", "16,384"] in rows
    assert count.stdout == "done\n"


@pytest.mark.parametrize("child", ["", "fork"])
def test_between_two_ecalls(count, child):
    steps = f"create ocalls:9 {child} touch:1,2,3,4 touch:1,2,13,4 last touch:9,9,99,9"
    (one,) = count(steps, *ONE_TOUCH)
    (two,) = count(steps, "--from", "touch", "--to", "last")
    assert (one["touched"]["heap"], two["touched"]["heap"]) == (3, 13)


def test_between_two_ocalls(count):
    (enclave,) = count("create ocalls:17", "--from", "before", "--to", "after")
    assert enclave["touched"]["heap"] == 17


def test_a_marked_ecall_is_a_point_too(count):
    steps = "create touch:0,0,500,0 marked:100 marked:300"
    (enclave,) = count(steps, "--from", "marked", "--to", "marked")
    assert 100 <= enclave["touched"]["heap"] < 120  # the runtime has some heap of its own


def test_each_thread_has_its_stack(program, count):
    shallow, deep = count("create threads:3,0 use:1 create threads:3,20")
    assert gain(deep, shallow) == [0, 0, 0, 60]
    assert sum(stack["touched"] > 20 for stack in deep["stacks"]) == 3
    # Intel's SDK leaves the main thread its TCS while there are others.
    assert f"stacks used: {3 if program.backend == 'sim' else 4} of 4" in count.stderr


@pytest.mark.parametrize("steps", ["fault", "handle fault", "crash", "handle crash"])
def test_a_real_fault_ends_as_it_would(program, count, steps):
    """`crash` writes to a constant, which must be read-only again."""
    steps = f"create touch:0,0,6,0 {steps}"
    plain = program.run(program.enclaves["pages"], *steps.split(), check=False)
    assert plain.returncode in (-signal.SIGSEGV, 41) or "crash gave 0x" in plain.stdout
    status = plain.returncode if plain.returncode >= 0 else 128 - plain.returncode
    (enclave,) = count(steps, *ONE_TOUCH, status=status)
    assert (enclave["touched"]["heap"], count.stdout) == (6, plain.stdout)


@pytest.mark.parametrize(
    ("steps", "options", "status", "error"),
    [
        ("create fault", (), 139, "did not exit normally"),
        ("create last", ("--from", "tuoch"), 1, "before any call of tuoch"),
        ("create last touch:0,0,0,0", ("--from", "touch", "--to", "last"), 1, "no call of last"),
    ],
)
def test_no_figure_without_both_ends(count, steps, options, status, error):
    (enclave,) = count(steps, *options, status=status)
    assert error in enclave["error"] and error in count.stderr
    assert "touched" not in enclave


def test_an_enclave_shared_between_processes_is_refused(program, count):
    if program.backend != "sim":
        pytest.skip("only the simulator has this mode")
    (enclave,) = count("create last", status=1, BUNDLEGEN_SIM_FORK="1")
    assert "shared between processes" in enclave["error"]


def test_an_enclave_for_hardware_is_refused(tmp_path):
    source, enclave = tmp_path / "enclave.c", tmp_path / "enclave.so"
    source.write_text("void enclave_entry(void) {}")
    run_tool("cc", "-shared", "-nostdlib", source, "-o", enclave)
    with pytest.raises(TraceError, match="SGX hardware is not supported"):
        sdk_regions(str(enclave), [], os.getpid(), [])


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"end": 3 * PAGE}, "mappings changed"),
        ({"start": PAGE, "end": 3 * PAGE}, "mappings changed"),
        ({"resident": PAGE}, "left memory"),
        ({"huge": PAGE}, "huge pages"),
    ],
)
def test_an_inexact_sum_is_refused(change, error):
    mapping = Mapping(0, 2 * PAGE, "rw-p", inode=0, resident=2 * PAGE, touched=PAGE, huge=0)
    assert touched_pages([mapping], 0, 2 * PAGE) == 1
    with pytest.raises(TraceError, match=error):
        touched_pages([mapping._replace(**change)], 0, 2 * PAGE)


@pytest.mark.parametrize(
    ("options", "status", "error"),
    [
        (["--working-set"], 1, "created no enclave"),
        (["--working-set", "-o", "kept.json"], 1, "exists"),
        (["--working-set", "--edl", "a.edl"], 2, "takes no --edl"),
        (["-o", "run.db", "--to", "last"], 2, "need --working-set"),
        ([], 2, "required: -o"),
    ],
)
def test_misuse(tmp_path, options, status, error):
    (tmp_path / "kept.json").touch()
    done = bundlegen("trace", *options, "--", "true", cwd=tmp_path)
    assert (done.returncode, error in done.stderr) == (status, True)
