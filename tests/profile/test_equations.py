"""Statistics, parents and the paper's equations, on traces with known numbers."""

import random
import statistics

import pytest
from trace_tools import AT_5_US, US, Trace, edges, findings, query, report_of

from bundlegen.profile.schema import Route
from bundlegen.profile.settings import ReportSettings, Weights

LONG = 500 * US


@pytest.fixture
def trace(tmp_path):
    return Trace(tmp_path / "run.db")


def spread(counts, rest=LONG, total=100):
    """`total` values: so many of each, and the rest long."""
    values = [value for value, count in counts.items() for _ in range(count)]
    return values + [rest] * (total - len(values))


def test_statistics(trace):
    durations = random.Random(7).sample(range(10_000, 10_000_000), 200)
    for duration in durations:
        trace.then("e", duration)
    call, ordered = trace.report()["calls"]["e"], sorted(durations)
    assert (call["count"], call["total_ns"]) == (200, sum(durations))
    assert call["mean_ns"] == pytest.approx(statistics.mean(durations))
    assert call["median_ns"] == statistics.median(durations)
    assert call["deviation_ns"] == pytest.approx(statistics.pstdev(durations))
    assert [call[f"p{n}_ns"] for n in (90, 95, 99)] == [ordered[179], ordered[189], ordered[197]]
    limits, counts = call["histogram"]["edges_ns"], call["histogram"]["counts"]
    assert sum(counts) == 200
    for low, high, count in zip(limits, limits[1:], counts, strict=False):
        assert count == sum(low <= duration < high for duration in durations)


def test_indirect_parents_of_the_papers_figure_4(trace):
    trace.add("e1", 0, 100)
    trace.add("o2", 10, 20, parent=1)
    trace.add("e_other_thread", 15, 500, thread=2)
    trace.add("o3", 30, 60, parent=1)
    trace.add("e4", 40, 50, parent=4)
    trace.add("e5", 200, 300)
    trace.add("o6", 210, 220, parent=6)
    report = trace.report()
    assert edges(report, "indirect") == {("o2", "o3"): 1, ("e1", "e5"): 1}
    assert set(edges(report, "direct")) == {("e1", "o2"), ("e1", "o3"), ("o3", "e4"), ("e5", "o6")}


SHORTNESS = [
    ({999: 35}, True),
    ({999: 34}, False),
    ({1000: 35}, False),
    ({4999: 50}, True),
    ({4999: 49}, False),
    ({5000: 50}, False),
    ({9999: 65}, True),
    ({9999: 64}, False),
    ({10_000: 100}, False),
    ({999: 34, 4999: 15, 9999: 15}, False),
    ({999: 34, 4999: 16}, True),
]


@pytest.mark.parametrize(("durations", "is_short"), SHORTNESS)
def test_equation_1(trace, durations, is_short):
    """An ecall first loses its transition. An ocall and a switchless call have none to lose."""
    for duration in spread(durations):
        trace.then("o", duration)
        trace.then("e", duration + 5 * US)
        trace.then("e_marked", duration, route=Route.SWITCHLESS)
    report = trace.report(settings=AT_5_US)
    assert [call["short"] for call in report["calls"].values()] == [is_short] * 3
    assert findings(report) == ({("short", "o"), ("short", "e")} if is_short else set())


def test_no_more_is_subtracted_than_the_fastest_ecall_took(trace):
    trace.then("e_fast", 100)
    for _ in range(20):
        trace.then("e", 12 * US)
    assert not trace.report(settings=AT_5_US)["calls"]["e"]["short"]


@pytest.mark.parametrize("end", ["start", "end"])
@pytest.mark.parametrize(
    ("distances", "is_found"),
    [
        ({9999: 29}, True),  # 0.29 + 0.29 * 0.75
        ({9999: 28}, False),
        ({10_000: 29}, False),
        ({19_999: 67}, True),
        ({19_999: 66}, False),
        ({20_000: 100}, False),
        ({9999: 20, 19_999: 20}, True),  # 0.2 + 0.4 * 0.75, a tie
        ({9999: 20, 19_999: 19}, False),
    ],
)
def test_equation_2(trace, end, distances, is_found):
    for distance in spread(distances, rest=100 * US):
        parent = trace.then("e", LONG)
        start = trace.now - LONG + distance if end == "start" else trace.now - distance - 100
        trace.add("o", start, start + 100, parent=parent)
    report = trace.report()
    assert findings(report) == {("SNC", "o", "e") if is_found else ("short", "o")}
    assert (f"the {end} of `e`" in report["findings"][0]["message"]) == is_found


@pytest.mark.parametrize("second", ["e", "e2"])
@pytest.mark.parametrize(
    ("gaps", "is_found"),
    [
        ({999: 14}, True),  # 0.14 * (1 + 0.75 + 0.5 + 0.35)
        ({999: 13}, False),
        ({1000: 21}, False),  # 0.21 * (0.75 + 0.5 + 0.35)
        ({4999: 22}, True),
        ({5000: 41}, False),  # 0.41 * (0.5 + 0.35)
        ({9999: 42}, True),
        ({10_000: 99}, False),
        ({19_999: 100}, True),  # a tie
        ({20_000: 100}, False),
    ],
)
def test_equation_3(trace, second, gaps, is_found):
    trace.then("e", 5 * US)
    for gap in spread(gaps):
        trace.then(second, 5 * US, gap)
        if second != "e":
            trace.then("e", 5 * US)
    expected = ("SISC", "e") if second == "e" else ("SDSC", "e", "e2")
    successive = {finding for finding in findings(trace.report()) if finding[0] != "short"}
    assert successive == ({expected} if is_found else set())


@pytest.mark.parametrize(("follows", "is_found"), [(35, True), (34, False)])
def test_equation_3_needs_a_frequent_indirect_parent(trace, follows, is_found):
    for index in range(100):
        trace.then("e1" if index < follows else "e_long", 5 * US if index < follows else LONG)
        trace.then("e2", 5 * US, gap=10)
    assert (("SDSC", "e1", "e2") in findings(trace.report())) == is_found


def test_long_calls_in_a_row_and_a_few_short_ones_are_no_problem(trace):
    for _ in range(100):
        trace.then("e_long", LONG, gap=10)
    for _ in range(9):
        trace.then("e", 5 * US, gap=10)
    assert findings(trace.report()) == set()
    assert findings(report_of(trace.path, settings=ReportSettings(min_calls=8))) == {("SISC", "e")}


@pytest.mark.parametrize(("short", "is_found"), [(65, True), (64, False)])
def test_short_sleeps(trace, short, is_found):
    for duration in spread({9999: short}):
        trace.then("o_sleep", duration)
    query(trace.save(), "INSERT INTO sleeps SELECT id, 1 FROM calls")
    report = report_of(trace.path)
    assert findings(report) == ({("SSC", "o_sleep")} if is_found else set())
    assert report["advice"] == []


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({}, {"SISC", "SNC"}),
        ({"short_alpha": 1.1, "short_beta": 1.1}, {"SISC", "SNC"}),
        ({"short_alpha": 1.1, "short_beta": 1.1, "short_gamma": 1.1}, set()),
        ({"reorder_gamma": 1.8}, {"SISC", "short"}),
        ({"reorder_alpha": 0, "reorder_beta": 0.4}, {"SISC", "short"}),
        ({"merge_epsilon": 2.7}, {"short", "SNC"}),
        ({"merge_lambda": 1}, {"short", "SNC"}),
        (
            {"merge_alpha": 0.1, "merge_beta": 0.1, "merge_gamma": 0.1, "merge_delta": 0},
            {"short", "SNC"},
        ),
    ],
)
def test_weights_can_be_set(trace, weights, expected):
    for _ in range(20):
        parent = trace.then("e", 5 * US, gap=10)
        trace.add("o", trace.now - 2000, trace.now - 1900, parent=parent)
    report = trace.report(settings=ReportSettings(Weights(**weights)))
    assert {finding[0] for finding in findings(report)} == expected
