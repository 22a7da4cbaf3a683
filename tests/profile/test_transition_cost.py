"""Where the cost of a transition comes from."""

import pytest
from trace_tools import US, Trace, query, report_of

from bundlegen.cli import main
from bundlegen.profile.schema import Route
from bundlegen.profile.settings import ReportSettings


@pytest.fixture
def trace(tmp_path):
    return Trace(tmp_path / "run.db")


def cost(report):
    assert report["settings"]["transition_ns"] == report["transition"]["ns"]
    return report["transition"]["ns"], report["transition"]["source"]


def test_from_the_fastest_ecall_that_made_one(trace):
    trace.then("e_marked", 300, route=Route.SWITCHLESS)
    refused = trace.then("e_refused", 50)
    for duration in [1200] + [1500] * 199:
        trace.then("e", duration, gap=8 * US)
    query(trace.save(), "UPDATE calls SET status = 2 WHERE id = ?", refused)
    report = report_of(trace.path)
    assert cost(report) == (1200, "ecall")
    assert [(a["kind"], a["saved_ns"]) for a in report["advice"]] == [("mark", 200 * 1000)]


def test_from_a_function_whose_other_calls_were_refused(trace):
    for duration in [1200, 1500, 50, 50]:
        trace.then("e", duration)
    trace.then("e", 300, route=Route.SWITCHLESS)
    query(trace.save(), "UPDATE calls SET status = 2 WHERE end_ns - start_ns = ?", 50)
    assert cost(report_of(trace.path)) == (1200, "ecall")


@pytest.mark.parametrize(
    ("route", "expected"),
    [(Route.ORDINARY, (1300, "ocall")), (Route.FALLBACK, (5000, "assumed"))],
)
def test_from_the_time_between_ocalls(trace, route, expected):
    """The calls of a stream can share one transition, and count as fallbacks."""
    parent = trace.add("e", 0, 900 * US)
    for start in (10_000, 12_000, 13_400):
        trace.add("o", start, start + 100, parent=parent, route=route)
    assert cost(trace.report()) == expected


def test_long_calls_do_not_show_it_but_the_runtime_does(trace):
    trace.then("e", 40 * US)
    assert cost(trace.report()) == (5000, "assumed")
    query(trace.path, "UPDATE enclaves SET transition_ns = 14000")
    assert cost(report_of(trace.path)) == (14_000, "runtime")


def test_the_option_overrides_it_and_the_text_says_which(trace, capsys):
    def text(*options):
        assert main(["report", str(trace.path), *options]) == 0
        return " ".join(capsys.readouterr().out.split())

    trace.then("e", 1200)
    assert cost(trace.report(settings=ReportSettings(transition_ns=9000))) == (9000, "option")
    assert "counts as 1.2 µs, the time of this run's fastest ecall" in text()
    assert "9 µs, as --transition-ns says. In this run one took at most 1.2 µs" in text(
        "--transition-ns=9000"
    )


def test_a_simulators_cheap_transitions_still_get_advice(trace):
    for _ in range(200):
        trace.then("e", 90, gap=8 * US)
    (advice,) = trace.report()["advice"]
    assert (advice["kind"], advice["saved_ns"], advice["saved_transitions"]) == ("mark", 0, 200)
