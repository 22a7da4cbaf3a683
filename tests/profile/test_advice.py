"""Advice, its EDL, and before and after."""

import random
import re

import pytest
from harness import ROOT, build
from trace_tools import AT_5_US, US, Trace, report_of

from bundlegen.model.load import load
from bundlegen.profile import TraceError
from bundlegen.profile.declarations import declarations_of
from bundlegen.profile.schema import Route
from bundlegen.profile.settings import HAND_OVER_NS
from bundlegen.profile.summary import call_statistics


@pytest.fixture
def trace(tmp_path):
    return Trace(tmp_path / "run.db")


@pytest.fixture
def interface(tmp_path):
    def parse(text):
        (tmp_path / "test.edl").write_text(f"enclave {{ {text} }};")
        loaded = load(str(tmp_path / "test.edl"))
        assert loaded.interface, loaded.diagnostics
        return loaded.interface

    return parse


def test_advice_is_ranked_by_time_saved(trace):
    for name, count in (("e_few", 200), ("e_many", 1000)):
        for _ in range(count):
            trace.then(name, 6 * US, gap=100)
    advice = trace.report(settings=AT_5_US)["advice"]
    assert [(a["kind"], *a["calls"], a["saved_ns"], a["alone_ns"]) for a in advice] == [
        ("batch", "e_many", 999 * 5000, 999 * 5000),
        ("batch", "e_few", 199 * 5000, 199 * 5000),
        ("mark", "e_many", 4800, 1000 * 4800),
        ("mark", "e_few", 4800, 200 * 4800),
    ]
    assert [a["overlaps"] for a in advice] == [[], [], ["Batch `e_many`"], ["Batch `e_few`"]]


def test_a_rare_successor_does_not_spoil_a_frequent_pair(trace):
    for name in (["e_seek", "e_put"] * 20 + ["e_close"]) * 20:
        trace.then(name, 3 * US, gap=100)
    assert trace.report()["advice"][0]["calls"] == ["e_seek", "e_put"]


@pytest.mark.parametrize("seed", range(12))
def test_the_savings_never_exceed_the_run(trace, interface, seed):
    """Each ocall could be marked, batched and merged, and also deferred or cached."""
    declared = interface("""trusted { public void e(void); public void e_next(void); };
        untrusted { void o_note(int level); int o_size(int key); };""")
    chance = random.Random(seed)
    cost, runs = chance.randrange(100, 9000), [chance.randint(1, 3) for _ in range(3)]
    for _ in range(150):
        for name in ["e"] * runs[0] + ["e_next"]:
            ocalls = ["o_note"] * runs[1] + ["o_size"] * runs[2]
            parent = trace.then(name, (len(ocalls) + 1) * (cost + 10), gap=10)
            for place, ocall in enumerate(ocalls, -len(ocalls)):
                start = trace.now + place * (cost + 10)
                trace.add(ocall, start, start + 10, parent=parent, digests=(1, 2))
    report = trace.report([declarations_of(declared)])
    advice, run = report["advice"], report["run"]
    assert (
        run["transitions"] / 2 < sum(a["saved_transitions"] for a in advice) <= run["transitions"]
    )
    assert sum(a["saved_ns"] for a in advice) <= run["duration_ns"]
    assert sum(a["saved_ns"] for a in advice) < sum(a["alone_ns"] for a in advice)


SERVER = """trusted {
    public void e(int key);
    public void e_put([in, size=8] void *request);
    public void e_get([out, size=8] void *reply);
};
untrusted {
    int o_fetch([out, size=8] void *request);
    int o_post([in, size=8] void *reply);
    int o_next(void);
    void o_done(int answer);
    long o_seek(long offset);
    long o_read([out, size=8] void *data, [out] int *error);
    long o_write([in, size=8] void *data, [out] int *error);
};"""


def together(report):
    return {(a["kind"], *a["calls"]) for a in report["advice"] if a["kind"] in ("batch", "merge")}


@pytest.mark.parametrize(
    ("loop", "expected"),
    [
        (["o_fetch", "o_post"], set()),
        (["o_fetch", "o_fetch", "o_post", "o_post"], set()),
        (["o_next", "o_done"], set()),
        (["o_recv", "o_send"], set()),
        (["o_recv", "o_recv", "o_send"], set()),
        (["o_read", "o_write"], set()),
        (["o_fetch", "o_done", "o_post"], set()),
        (["o_seek", "o_fetch", "o_post"], {("merge", "o_seek", "o_fetch")}),
        (["o_fetch", "o_seek", "o_post", "o_done"], {("merge", "o_seek", "o_post")}),
        (["e_get", "e", "e_put"], {("merge", "e", "e_put", "e_get")}),
        (["o_post"], {("batch", "o_post")}),
        (["o_fetch"] * 9 + ["o_post"] * 9, {("batch", "o_fetch"), ("batch", "o_post")}),
        (["o_seek", "o_fetch"], {("merge", "o_seek", "o_fetch")}),
        (["e_get", "e_put"], {("merge", "e_put", "e_get")}),
    ],
)
def test_calls_that_take_turns_are_not_sent_together(trace, interface, loop, expected):
    for name in loop * 120:
        trace.then(name, 3 * US, gap=2 * US)
    report = trace.report([declarations_of(interface(SERVER))])
    assert together(report) == expected
    assert {a["calls"][0] for a in report["advice"] if a["kind"] == "mark"} == set(loop)
    if not expected:
        assert all("request-and-reply" in item["remedy"] for item in report["findings"])


@pytest.mark.parametrize(
    ("gap", "ocalls", "is_batch"),
    [
        (4999, [], True),
        (5000, [], False),
        (100, ["o_fetch", "o_post"], False),
        (100, ["o_fetch", "o_seek", "o_post"], False),
        (100, ["o_post"], True),
    ],
)
def test_ecalls_that_wait_for_input_are_no_batch(trace, interface, gap, ocalls, is_batch):
    for _ in range(200):
        parent = trace.then("e", 9 * US, gap)
        for place, name in enumerate(ocalls):
            start = trace.now - 6 * US + place * 2 * US
            trace.add(name, start, start + 10, parent=parent)
    report = trace.report([declarations_of(interface(SERVER))])
    assert (("batch", "e") in together(report)) == is_batch
    (remedy,) = (item["remedy"] for item in report["findings"] if item["kind"] == "SISC")
    assert remedy.startswith("Batch") == is_batch


@pytest.mark.parametrize(
    ("count", "duration", "gap", "warning"),
    [
        (1000, 55 * US, 100, None),
        (1000, 55 * US + 1, 100, "too-long"),
        (100, 5 * US, 100, None),
        (99, 5 * US, 100, "too-rare"),
        (1000, 5 * US, 95 * US, None),
        (1000, 5 * US, 110 * US, "too-rare"),
    ],
)
def test_too_long_or_too_rare(trace, count, duration, gap, warning):
    for _ in range(count):
        trace.then("e", duration, gap)
    report = trace.report()
    assert [item["kind"] for item in report["warnings"]] == ([warning] if warning else [])
    assert ("mark" in [item["kind"] for item in report["advice"]]) == (not warning)
    statistics = call_statistics(str(trace.path), None)["e"]
    assert (statistics.count, statistics.mean_ns) == (count, duration)
    assert statistics.worth_marking == (not warning)


@pytest.mark.parametrize("route", [Route.FALLBACK, Route.CACHE_HIT])
def test_a_getter_that_hits_is_not_merged(trace, route):
    for _ in range(200):
        trace.then("e_getter", US, route=route)
        trace.then("e_setter", 5 * US, US)
    kinds = [item["kind"] for item in trace.report()["advice"]]
    assert ("merge" in kinds) == (route is Route.FALLBACK)


def test_a_mark_that_does_not_pay_is_warned_of_first(trace):
    trace.then("e_plain", 900 * US)
    trace.then("e_marked", 100 * US, route=Route.SWITCHLESS)
    warnings = [(item["call"], item["marked"]) for item in trace.report()["warnings"]]
    assert warnings == [("e_marked", True), ("e_plain", False)]


def test_what_cannot_gain_from_a_mark_gets_none(trace, interface):
    declared = interface("""
        trusted { public void e(void); void e_private(void); public void e_nested(void); };
        untrusted { void o(void) allow(e_private, e_nested); };""")
    root = trace.add("e", 0, 10_000 * US)
    for start in range(0, 6000 * US, 20 * US):
        ocall = trace.add("o", start, start + 15 * US, parent=root)
        trace.add("e_private", start + US, start + 6 * US, parent=ocall)
        trace.add("e_nested", start + 7 * US, start + 12 * US, parent=ocall)
    assert trace.report([declarations_of(declared)])["advice"] == []
    assert report_of(trace.path)["advice"] == []
    statistics = call_statistics(str(trace.path), declared)
    assert statistics["e_private"].reason == "it is private"
    assert not any(item.worth_marking for item in statistics.values())
    with pytest.raises(TraceError, match="describes no enclave"):
        call_statistics(str(trace.path), interface("trusted { public void other(void); };"))


TYPES = "struct blob { size_t n; [size=n] char *bytes; };"
ECALLS = [
    "public const char *e_name([in, string] const char *key, [user_check] void *key_)",
    "public int e_fill([out, count=n] int *into, size_t n, [in] int grid[2][3])",
    "public struct blob *e_deep([in] struct blob *b) transition_using_threads",
    "public void e_idle(void)",
]
OCALLS = [
    "[cdecl] long o_seek(int fd, long offset) propagate_errno",
    "long o_write(int fd, [in, size=n] const void *data, size_t n) propagate_errno",
]
ENCLAVE = """
#include "test_t.h"
const char *e_name(const char *key, void *other) { return other; }
int e_fill(int *into, size_t n, int grid[2][3]) { into[n - 1] = grid[1][2]; return 4; }
struct blob *e_deep(struct blob *b) { return (struct blob *)b->n; }
void e_idle(void) {}
"""
HOST = """
#include "host.h"
#include "test_u.h"
long o_seek(int fd, long offset) { return 0; }
long o_write(int fd, const void *data, size_t n) { return 0; }
int main(void)
{
    int into[2], grid[2][3] = {{0}, {0, 0, 9}}, filled;
    const char *name;
    struct blob blob = {3, "abc"}, *deep;
    CHECK_OK(e_name_e_fill_e_deep_e_idle(create_enclave(ENCLAVE_PATH), "key", into, &name, into, 2,
                                         grid, &filled, &blob, &deep));
    CHECK(name == (char *)into && into[1] == 9 && filled == 4 && (size_t)deep == 3);
}
"""


def test_the_proposed_edl_builds_and_runs(trace, interface, tmp_path):
    declared = interface(
        f"{TYPES} trusted {{ {'; '.join(ECALLS)}; }}; untrusted {{ {'; '.join(OCALLS)}; }};"
    )
    for _ in range(200):
        for name in ("e_name", "e_fill", "e_deep", "e_idle", "o_seek", "o_write"):
            trace.then(name, 1000, gap=100)
    advice = trace.report([declarations_of(declared)], AT_5_US)["advice"]
    inward, outward = (item for item in advice if item["kind"] == "merge")
    assert inward["saved_ns"] == 200 * (4 * 5000 - 200)
    ecalls, inward_bundle = inward["edl"].split("\n\n")
    ocalls, outward_bundle = outward["edl"].split("\n\n")
    assert ocalls.startswith("[bundle, cdecl] long o_seek(int fd, long offset) propagate_errno;")
    edl = f"""enclave {{ {TYPES} trusted {{ {ecalls} }}; untrusted {{ {ocalls} }};
        {inward_bundle} {outward_bundle} }};"""
    (tmp_path / "build").mkdir()
    build(tmp_path / "build", edl=edl, enclave=ENCLAVE, host=HOST).run()


def test_before_and_after(trace, tmp_path):
    after = Trace(tmp_path / "after.db")
    for _ in range(100):
        trace.then("e", 6000, gap=100)
        after.then("e", 300, gap=100, route=Route.SWITCHLESS)
    trace.then("e_gone", 6000)
    after.then("e_new", 6000)
    comparison = after.report(earlier=str(trace.save()))["comparison"]
    once = {"count": 1, "transitions": 1, "total_ns": 6000}
    assert {item["call"]: (item["before"], item["after"]) for item in comparison["calls"]} == {
        "e": (
            {"count": 100, "transitions": 100, "total_ns": 600_000},
            {"count": 100, "transitions": 0, "total_ns": 30_000},
        ),
        "e_gone": (once, None),
        "e_new": (None, once),
    }
    assert [finding["kind"] for finding in comparison["resolved"]] == ["SISC"]
    assert comparison["introduced"] == []


def test_the_runtime_assumes_the_same_cost_of_a_hand_over():
    host = "".join(path.read_text() for path in (ROOT / "runtime/host").rglob("*.[ch]"))
    assert re.findall(r"#define \w*HAND_OVER_NS (\d+)", host) == [str(HAND_OVER_NS)]
