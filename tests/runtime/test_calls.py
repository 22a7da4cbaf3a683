"""Marked ecalls. A case that starts with gN tests guarantee N of docs/security.md."""

from pathlib import Path

import pytest
from harness import MODES, Enclave, build, build_cases, cases_in, run_case

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def program(tmp_path_factory, variant):
    return build_cases(tmp_path_factory, HERE, "calls", **variant)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("case", cases_in(HERE, "calls"))
def test_case(program, case, mode):
    run_case(program, case, mode)


def test_g2_in_the_automatic_mode(program):
    run_case(program, "g2_each_call_runs_once", "auto")


def test_an_unknown_mode_is_reported(program):
    done = run_case(program, "g1_values_of_every_size", "fast")
    assert "ignoring BUNDLEGEN_MODE=fast" in done.stderr


SAME = "enclave { trusted { [bundle] public int which(int x); public int plain(void); }; };"


def test_two_enclaves_share_one_runtime(tmp_path, backend):
    enclaves = [
        Enclave(
            SAME,
            f'#include "{name}_t.h"\nint which(int x) {{ return x + {n}; }}\n'
            f"int plain(void) {{ return {n}; }}",
            name=name,
            flags=["--use-prefix"],
        )
        for n, name in enumerate(["one", "two"], 1)
    ]
    host = """
        #include "one_u.h"
        #include "two_u.h"
        #include "host.h"
        int main(void) {
            sgx_enclave_id_t a = create_enclave(ENCLAVE_PATH_one);
            sgx_enclave_id_t b = create_enclave(ENCLAVE_PATH_two);
            int x = 0;
            bundlegen_set_mode(BUNDLEGEN_MODE_SWITCHLESS);
            for (int i = 0; i < 100; i++) {
                CHECK_OK(one_which(a, &x, x));
                CHECK_OK(two_which(b, &x, x));
            }
            CHECK_EQ(x, 300);
            CHECK_OK(two_plain(b, &x));
            CHECK_EQ(x, 2);
            CHECK(bundlegen_ecall_counters(a).switchless && bundlegen_ecall_counters(b).switchless);
        }
    """
    build(tmp_path, enclaves=enclaves, host=host, backend=backend).run()


def test_sides_that_disagree_on_a_size_are_refused(tmp_path):
    edl = 'enclave { include "t.h" trusted { [bundle] public int f([in] item *p); }; };'
    host = """
        #include "test_u.h"
        #include "host.h"
        int main(void) {
            item x = 0;
            CHECK_EQ(f(create_enclave(ENCLAVE_PATH), NULL, &x), BUNDLEGEN_ERROR_MISMATCH);
        }
    """
    done = build(
        tmp_path,
        edl=edl,
        enclave='#include "test_t.h"\nint f(item *p) { abort(); }',
        host=host,
        files={"t.h": "typedef ITEM item;"},
        host_cflags=["-DITEM=int"],
        enclave_cflags=["-DITEM=long"],
    ).run()
    assert "not built from the same interface" in done.stderr
