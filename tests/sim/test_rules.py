"""The simulator keeps the SDK's rules. Where SGX_SDK is set, the SDK runs the same cases."""

import functools
from pathlib import Path

import pytest

from harness import ASAN, CLANG, GCC, SDK, TSAN, build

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
    "destroy_cuts_off_ocalls",
    "lost_after_fork",
    "unexpected_crashes",
    "locks",
]


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    @functools.cache
    def program(platform, policy="unbound"):
        return build(
            tmp_path_factory.mktemp(platform),
            edl=HERE / "rules.edl",
            enclave=HERE / "rules_enclave.c",
            host=HERE / "rules_host.c",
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


@pytest.mark.parametrize("case", ["abort_crashes", "losing", "statistics"])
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


def test_an_enclave_cannot_link_to_the_host(tmp_path):
    with pytest.raises(AssertionError, match="undefined reference to `only_on_host'"):
        build(
            tmp_path,
            edl="enclave { trusted { public void f(void); }; };",
            enclave="void only_on_host(void); void f(void) { only_on_host(); }",
            host="void only_on_host(void) {} int main(void) {}",
            cc=GCC,
        )
