"""Model-checks the runtime's protocols, and broken variants of them."""

import re
from pathlib import Path

import pytest
from harness import ROOT, require, run_tool


def check(folder: Path, model: str, *flags: str) -> str:
    (path,) = (ROOT / "runtime").glob(f"*/{model}")
    run_tool(require("spin"), *flags, "-a", path, cwd=folder)
    run_tool("gcc", "-DSAFETY", "-w", "pan.c", "-o", "pan", cwd=folder)
    report = run_tool("./pan", "-m100000", cwd=folder)
    print(report)
    assert "search depth too small" not in report
    return report


@pytest.mark.parametrize("model", ["protocol.pml", "home.pml", "spin.pml"])
def test_the_protocol_keeps_its_properties(tmp_path, model):
    report = check(tmp_path, model)
    assert "errors: 0\n" in report
    assert "Search not completed" not in report
    if model == "home.pml":
        # The one exception is the ocall that needs STALE_HOME.
        unreached = set(re.findall(r"home\.pml:(\d+), state", report))
        assert len(unreached) == 1
    if model == "spin.pml":
        assert not re.search(r"spin\.pml:\d+, state", report)


@pytest.mark.parametrize(
    ("model", "fault", "error"),
    [
        ("protocol.pml", "NO_TICKET", "runs"),
        ("protocol.pml", "NO_WAKE_UP", "is_waiting"),
        ("home.pml", "NO_TICKET", "runs_once"),
        ("home.pml", "OCALL_SENT_AGAIN", "runs_once"),
        ("home.pml", "HEADER_FIRST", "has_right_"),
        ("home.pml", "NO_LAST_LOOK", "fails_only_by_crash"),
        ("home.pml", "LEAVES_IN_OCALL", "fails_only_by_crash"),
        ("home.pml", "ABANDON_AS_RETURN", "is_not_abandoned"),
        ("home.pml", "NESTS_IN_ANY_OCALL", "is_forwarded"),
        ("home.pml", "NO_ABANDON", "invalid end state"),
        ("home.pml", "NO_WAIT_AFTER_ABANDON", "has_right_"),
        ("home.pml", "STALE_HOME", "has_right_"),
        ("spin.pml", "LOOKS_THEN_SLEEPS", "invalid end state"),
        ("spin.pml", "KEEPS_NO_WAKE_UP", "invalid end state"),
        ("spin.pml", "SETWAIT_FORGETS_WAITER", "invalid end state"),
        ("spin.pml", "NO_END_OF_SLEEP", "count"),
        ("spin.pml", "ALWAYS_CROSSES", "wake_ocalls"),
    ],
)
def test_a_broken_protocol_loses_a_property(tmp_path, model, fault, error):
    assert re.search(rf"^pan:1: .*{error}", check(tmp_path, model, f"-D{fault}"), re.MULTILINE)
