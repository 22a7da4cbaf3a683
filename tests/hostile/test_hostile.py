"""A misbehaving host, on the simulator. `make mutants` and `make fuzz` run parts of this."""

import os
import re
from pathlib import Path

import pytest
from harness import ASAN, CLANG, build, build_cases, cases_in

HERE = Path(__file__).parent
CASES = cases_in(HERE, "hostile")
TARGETS = ["mailbox", "stream", "batch", "bundle", "graph", "cache", "ocall"]
# Every copy gets a block of its own, and no access is hidden from the sanitizer.
WATCHFUL = ["-DBUNDLEGEN_ARENA_SCALE=0", "-DBUNDLEGEN_AT_EDGE=", "-Wno-type-limits"]
QUIET = {"ASAN_OPTIONS": "detect_leaks=0"}
CHECK = re.compile(r"(?<!#define )\bBUNDLEGEN_(?:REQUIRE|CHECK|SOUND)\(")


def with_mutants(text, found):
    """Lets the variable MUTANT switch one check off. Its condition is still evaluated."""
    pieces, done = ['#include <stdlib.h>\n#define MUTANT atoi(getenv("MUTANT"))\n'], 0
    for match in CHECK.finditer(text):
        end, depth = match.end(), 1
        while depth:
            depth += {"(": 1, ")": -1}.get(text[end], 0)
            end += 1
        condition = text[match.end() : end - 1]
        found.append(" ".join(condition.replace("\\", "").split()))
        pieces += [text[done : match.end()], f"({condition}) || MUTANT == {len(found)})"]
        done = end
    return "".join(pieces) + text[done:]


@pytest.fixture(scope="module")
def mutable(tmp_path_factory):
    checks = []
    program = build_cases(
        tmp_path_factory,
        HERE,
        "hostile",
        sanitizer=ASAN,
        enclave_cflags=[*WATCHFUL, "-O1"],
        edit=lambda text: with_mutants(text, checks),
    )
    return program, checks


def test_g6_in_optimised_code(tmp_path_factory, cc):
    build_cases(tmp_path_factory, HERE, "hostile", cc=cc).run("g6_padding_and_unfilled_outputs")


def test_bad_requests_are_refused_and_every_mutant_is_caught(mutable):
    program, checks = mutable
    for case in CASES:
        program.run(case, env={"MUTANT": "0", **QUIET})
    survivors = []
    for number, condition in enumerate(checks, 1):
        env = {"MUTANT": str(number), "ASAN_OPTIONS": "detect_leaks=0:symbolize=0"}
        killer = next((c for c in CASES if program.run(c, env=env, check=False).returncode), None)
        print(f"{killer or 'SURVIVED':45} {condition}")
        survivors += [] if killer else [condition]
    assert len(checks) > 45
    assert not survivors


@pytest.fixture(scope="module")
def fuzzer(tmp_path_factory):
    confined = ["-fsanitize=fuzzer-no-link", "-Dsgx_is_outside_enclave=is_in_playground"]
    return build(
        tmp_path_factory.mktemp("fuzz"),
        edl=HERE / "hostile.edl",
        enclave=HERE / "hostile_enclave.c",
        host=HERE / "fuzz_host.c",
        cc=CLANG,
        sanitizer=ASAN,
        enclave_cflags=[*WATCHFUL, *confined],
        ldflags=["-fsanitize=fuzzer"],
    )


@pytest.mark.parametrize("target", TARGETS)
def test_fuzzing(fuzzer, target):
    """A short seeded run, or with FUZZ_SECONDS a long one."""
    seconds = int(os.environ.get("FUZZ_SECONDS", 0))
    length = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", "-runs=15000"]
    done = fuzzer.run(
        *[*length, "-max_len=400", "-len_control=0", "-timeout=20", "-print_funcs=0"],
        env={"FUZZ_TARGET": target, **QUIET},
        timeout=seconds + 300,
    )
    summary = re.search(r"#\d+\s+DONE\s+cov: (\d+).*", done.stderr)
    print(target, summary[0])
    assert int(summary[1]) > 100
