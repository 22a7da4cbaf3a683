"""The simulator keeps the SDK's rules. Where SGX_SDK is set, the SDK runs the same cases."""

import functools
from pathlib import Path

import pytest
from harness import ASAN, CLANG, GCC, SDK, TSAN, build, run_tool

HERE = Path(__file__).parent
SIMULATORS = {
    "gcc": {},
    "gcc-asan": {"sanitizer": ASAN},
    "gcc-tsan": {"sanitizer": TSAN},
    "clang-asan": {"sanitizer": ASAN, "cc": CLANG},
    "clang-tsan": {"sanitizer": TSAN, "cc": CLANG},
}
ON_SDK = {"sdk": {"backend": "sdk-edger8r"}, "intel-bridges": {"backend": "sim-edger8r"}}
PLATFORMS = SIMULATORS | (ON_SDK if SDK else {})

RULES = [
    "ranges",
    "buffers",
    "permissions",
    "first_table_is_kept",
    "heap",
    "own_errno",
    "instances",
    "bad_files",
    "tcs_count",
    "unbound_tcs_is_shared",
    "destroy_waits",
    "destroy_holds_up_other_calls",
    "destroy_cuts_off_ocalls",
    "lost_after_fork",
    "unexpected_crashes",
    "locks",
]


def fail_as_intels_bridge_does(text):
    """Our own bridges never give the status that crashes an enclave."""
    call = "bundlegen_ecall_bridge_run(&bundlegen_function_of_take_string, pms)"
    return text.replace(call, f"{call} ? SGX_ERROR_UNEXPECTED : SGX_SUCCESS")


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    @functools.cache
    def program(platform, policy="unbound"):
        return build(
            tmp_path_factory.mktemp(platform),
            edl=HERE / "rules.edl",
            enclave=HERE / "rules_enclave.c",
            host=HERE / "rules_host.c",
            edit=fail_as_intels_bridge_does,
            tcs=3,
            heap=1 << 20,
            policy=policy,
            **PLATFORMS[platform],
        )

    return program


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("platform", PLATFORMS)
def test_rule(rules, platform, rule):
    rules(platform).run(rule)


@pytest.mark.parametrize("platform", ["gcc", *(["sdk"] if SDK else [])])
def test_bound_tcs_comes_back_when_its_thread_ends(rules, platform):
    rules(platform, "bound").run("bound_tcs_is_kept")


@pytest.mark.parametrize("case", ["abort_crashes", "losing", "crashing", "starving", "statistics"])
@pytest.mark.parametrize("platform", SIMULATORS)
def test_simulator_alone(rules, platform, case):
    assert rules(platform).run(case).stderr == ""


@pytest.mark.parametrize("platform", ["gcc", "gcc-asan"])
def test_a_thousand_enclaves_leak_nothing(rules, platform):
    rules(platform).run("cycles")


def test_thread_locals_last_as_long_as_the_tcs_is_held(rules):
    assert rules("gcc").run("thread_locals").stdout == "11 11 11 "
    assert rules("gcc", "bound").run("thread_locals").stdout == "11 12 13 "


def test_delay_is_off_until_stated(rules):
    def run(value):
        return rules("gcc").run("delay", env={"BUNDLEGEN_SIM_DELAY_NS": value})

    assert run("").stdout == "0\n"
    assert run("5000000").stdout == "5000000\n"
    assert "ignoring BUNDLEGEN_SIM_DELAY_NS" in run("soon").stderr


@pytest.mark.parametrize("platform", ["gcc-asan", "clang-asan"])
def test_asan_sees_an_overrun_of_the_enclave_heap(rules, platform):
    report = rules(platform).run("overrun", check=False).stderr
    assert "Sanitizer" in report or "runtime error" in report
    assert "overrun_heap" in report


@pytest.mark.parametrize("platform", ["gcc", *(["sdk"] if SDK else [])])
def test_ld_preload_can_replace_sgx_ecall(rules, platform, tmp_path):
    spy = tmp_path / "spy.so"
    run_tool(GCC, "-shared", "-fPIC", HERE / "spy.c", "-o", spy)
    assert rules(platform).run("own_errno", env={"LD_PRELOAD": str(spy)}).stdout == "7 7 "


def test_a_cpp_enclave_has_constructors_exceptions_and_its_own_heap(tmp_path, backend):
    program = build(
        tmp_path,
        edl="""enclave {
            from "sgx_tstdc.edl" import *;
            trusted { public int length_of([in, string] const char *word); };
        };""",
        enclave=HERE / "words.cpp",
        host="""
            #include "host.h"
            #include "test_u.h"
            int main(void) {
                sgx_enclave_id_t eid = create_enclave(ENCLAVE_PATH);
                int known, unknown;
                CHECK_OK(length_of(eid, &known, "three"));
                CHECK_OK(length_of(eid, &unknown, "four"));
                printf("%d %d", known, unknown);
                return sgx_destroy_enclave(eid);
            }""",
        backend=backend,
    )
    assert program.run().stdout == "5 -1"


def test_an_enclave_cannot_link_to_the_host(tmp_path):
    with pytest.raises(AssertionError, match="undefined reference to `only_on_host'"):
        build(
            tmp_path,
            edl="enclave { trusted { public void f(void); }; };",
            enclave="void only_on_host(void); void f(void) { only_on_host(); }",
            host="void only_on_host(void) {} int main(void) {}",
            cc=GCC,
        )
