"""Our bridges joined with another generator's: Intel's where there is an SDK, and a stand-in."""

import shlex
import sys
from pathlib import Path

import pytest
from harness import SDK, build, needs_sdk, run_tool

# Intel's EDL cannot say the lengths in `fill` and `give`, so their bridges are ours with no mark.
EDL = """enclave {
    include "four.h"
    trusted {
        public int plain(int x);
        [bundle] public int sum([in, count=n] const int *values, size_t n);
        int inner(int x);
        public int fill([out, count=FOUR] int *values);
        public int leave(int x);
    };
    untrusted {
        int back(int x) allow(inner);
        [bundle] int twice(int x);
        int give([out] int values[FOUR]);
    };
    bundle int four_times(int x) { return twice(twice(x)); };
};"""
ENCLAVE = """#include "test_t.h"
#include "check.h"
int plain(int x) { return x + 1; }
int sum(const int *values, size_t n) { return n ? *values + sum(values + 1, n - 1) : 0; }
int inner(int x) { return x + 10; }
int fill(int *values) { values[0] = 5; values[1] = 6; return 1; }
int leave(int x)
{
    int values[4] = {0}, count;
    CHECK_OK(back(&x, x));
    CHECK_OK(twice(&x, x));
    CHECK_OK(four_times(&x, x));
    CHECK_OK(give(&count, values));
    return x + values[0] + values[1];
}"""
HOST = """#include "test_u.h"
#include "host.h"
static sgx_enclave_id_t eid;
int back(int x) { CHECK_OK(ECALL(inner)(eid, &x, x)); return x; }
int twice(int x) { return 2 * x; }
int give(int values[FOUR]) { values[0] = 100; values[1] = 200; return 1; }
int main(void)
{
    int result, values[4] = {1, 2, 3, 4};
    eid = create_enclave(ENCLAVE_PATH);
    CHECK_OK(ECALL(plain)(eid, &result, 1));
    CHECK_EQ(result, 2);
    CHECK_OK(ECALL(sum)(eid, &result, values, 4));
    CHECK_EQ(result, 10);
    CHECK_OK(ECALL(fill)(eid, &result, values));
    CHECK(values[0] == 5 && values[1] == 6 && values[2] == 0);
    CHECK_EQ(ECALL(inner)(eid, &result, 1), SGX_ERROR_ECALL_NOT_ALLOWED);
    CHECK_OK(ECALL(leave)(eid, &result, 1));
    CHECK_EQ(result, 388);
    puts("done");
}"""
STAND_IN = [sys.executable, str(Path(__file__).with_name("stand_in_edger8r.py"))]


@pytest.fixture(params=["stand-in", pytest.param("intel", marks=needs_sdk)])
def generator(request, tmp_path):
    """A script that runs the generator, and keeps a copy of its C files in kept/."""
    command = STAND_IN if request.param == "stand-in" else [f"{SDK}/bin/x64/sgx_edger8r"]
    script, kept = tmp_path / "generator", tmp_path / "kept"
    kept.mkdir()
    keep = f"/bin/cp ./*.c {shlex.quote(str(kept))}"
    script.write_text(f'#!/bin/sh\n{shlex.join(command)} "$@" && {keep}\n')
    script.chmod(0o755)
    return script


@pytest.mark.parametrize("use_prefix", [False, True])
def test_every_kind_of_call_runs(tmp_path, generator, cc, use_prefix):
    program = build(
        tmp_path,
        edl=EDL,
        enclave=ENCLAVE,
        host=HOST,
        files={"four.h": "#define FOUR 4\n"},
        cc=cc,
        backend="sim-edger8r",
        flags=["--edger8r", generator, *(["--use-prefix"] if use_prefix else [])],
        host_cflags=["-DECALL(name)=test_##name" if use_prefix else "-DECALL(name)=name"],
        cflags=["-O0"],
    )
    assert program.run().stdout == "done\n"


def test_the_generators_text_is_untouched(cli, tmp_path, generator):
    assert cli("e.edl", "--edger8r", generator, files={"e.edl": EDL}).status == 0
    for name in ("e_t.c", "e_u.c"):
        theirs, ours = (tmp_path / "kept" / name).read_bytes(), (tmp_path / name).read_bytes()
        assert b"ms_plain_t" in theirs
        assert ours.count(theirs) == 1
        assert b"Ordinary bridges: Intel's sgx_edger8r" in ours
        assert b"bundlegen_frame_of_plain" not in ours
        assert b"bundlegen_frame_of_fill" in ours and b"bundlegen_frame_of_give" in ours


@needs_sdk
def test_an_interface_with_nothing_of_ours_is_wholly_intels(cli, tmp_path):
    edl = "enclave { trusted { public int f([in] int *p); }; };"
    cli("e.edl", "--edger8r", SDK / "bin/x64/sgx_edger8r", files={"e.edl": edl})
    ours = {path.name: path.read_bytes() for path in tmp_path.glob("e_[tu].[ch]")}
    run_tool(SDK / "bin/x64/sgx_edger8r", "e.edl")
    assert len(ours) == 4
    assert ours == {name: (tmp_path / name).read_bytes() for name in ours}
