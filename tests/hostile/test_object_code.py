"""Guarantees 4 to 6 in what the compilers make of the enclave's runtime at -O2."""

import re
from collections import Counter

import pytest
from harness import GCC, ROOT, run_tool
from playground import build_playground


@pytest.fixture(scope="module")
def watcher(tmp_path_factory, cc):
    return build_playground(tmp_path_factory.mktemp("watch"), "watch_host.c", ["-gdwarf-4"], cc=cc)


def faults_of(program):
    listing = run_tool(
        "objdump", "-d", "-Mintel", "--no-show-raw-insn", program.enclaves["hostile"]
    )
    instructions = dict(re.findall(r"^ *(\w+):\t(.*)", listing, re.MULTILINE))
    accesses = [line.split() for line in program.run().stdout.splitlines()]
    assert len(accesses) > 800
    faults = [
        f"{what}: {instructions[code]} at {address}"
        for what, _, code, address, _ in accesses
        if int(address) % 8 or re.findall(r"(\w+) PTR", instructions[code]) != ["QWORD"]
    ]
    reads = Counter(
        (what, address)
        for what, once, _, address, writes in accesses
        if (once, writes) == ("1", "0")
    )
    return faults + [
        f"{what}: {address} read twice" for (what, address), n in reads.items() if n > 1
    ]


def test_g5_every_access_is_one_aligned_word(watcher):
    assert faults_of(watcher) == []


def test_the_watcher_sees_a_narrow_and_a_repeated_access(tmp_path):
    def spoil(text):
        return text.replace(
            "8 * i), words[i]);", "8 * i), (*(const volatile uint8_t *)words & 0) | words[i]);"
        )

    faults = "\n".join(faults_of(build_playground(tmp_path, "watch_host.c", edit=spoil)))
    assert "BYTE PTR" in faults
    assert re.search("scalars.*read twice", faults)
    assert re.search("home.*read twice", faults)


def test_g6_in_optimised_code(tmp_path, cc):
    program = build_playground(tmp_path, "hostile_host.c", cc=cc)
    program.run("g6_padding_and_unfilled_outputs")
    program.run("g6_a_queue_gets_no_padding")


def test_g4_every_fence_stands_in_the_object_code(watcher):
    source = (watcher.directory / "hostile_t.c").read_text().splitlines()
    wanted = {n for n, line in enumerate(source, 1) if line.strip() == "bundlegen_port_fence();"}
    listing = run_tool("objdump", "-d", watcher.enclaves["hostile"])
    fences = re.findall(r"^ *(\w+):.*\tlfence", listing, re.MULTILINE)
    places = run_tool("addr2line", "-i", "-e", watcher.enclaves["hostile"], *fences)
    assert len(wanted) > 15
    assert wanted <= {int(line) for line in re.findall(r"hostile_t\.c:(\d+)", places)}


def test_g4_every_mask_stands_in_the_object_code(watcher):
    source = (watcher.directory / "hostile_t.c").read_text().splitlines()
    uses = re.compile(r" +[^ /*].*bundlegen_port_mask_index\(")
    wanted = [n for n, line in enumerate(source, 1) if uses.match(line)]
    in_bundles = [n for n in wanted if "bundlegen_masked" in source[n - 1]]
    listing = run_tool("objdump", "-d", watcher.enclaves["hostile"])
    masks = re.findall(r"^ *(\w+):.*\tsbb", listing, re.MULTILINE)
    places = run_tool("addr2line", "-i", "-e", watcher.enclaves["hostile"], *masks)
    assert 0 < len(in_bundles) < len(wanted)
    assert {*wanted} - {*in_bundles} <= {int(n) for n in re.findall(r"hostile_t\.c:(\d+)", places)}
    assert "hostile.edl:" in places


@pytest.mark.parametrize(
    "setting",
    [
        "-Wa,-mlfence-after-load=yes,-mlfence-before-indirect-branch=memory",
        "-Wa,-mlfence-before-indirect-branch=all",
    ],
    ids=["LOAD", "CF"],
)
def test_the_runtime_builds_under_lvi_mitigation(watcher, tmp_path, setting):
    thunks = [
        "-mindirect-branch-register",
        "-fcf-protection=none",
        "-mfunction-return=thunk-extern",
    ]
    includes = [f"-I{ROOT}/runtime/sim/include", f"-I{ROOT}/runtime/sim/include/tlibc"]
    flags = [*thunks, setting, "-Wa,-mlfence-before-ret=shl,--fatal-warnings", "-fno-plt", "-fpie"]
    run_tool(
        GCC, "-O2", *flags, *includes, "-c", watcher.directory / "hostile_t.c", "-o", tmp_path / "o"
    )
    assert run_tool("objdump", "-d", tmp_path / "o").count("lfence") > 100
