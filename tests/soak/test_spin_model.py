"""Model-checks runtime/transport/protocol.pml."""

import re

import pytest
from harness import ROOT, require, run_tool


@pytest.mark.parametrize(("fault", "errors"), [("NONE", 0), ("NO_TICKET", 1), ("NO_BELL", 1)])
def test_no_lost_wake_up_double_run_or_deadlock(tmp_path, fault, errors):
    model = ROOT / "runtime/transport/protocol.pml"
    run_tool(require("spin"), f"-D{fault}", "-a", model, cwd=tmp_path)
    run_tool("gcc", "-O1", "-DSAFETY", "-w", "pan.c", "-o", "pan", cwd=tmp_path)
    report = run_tool("./pan", "-m100000", cwd=tmp_path)
    print(re.search(r"\S+ states, stored", report)[0])
    assert "search depth too small" not in report
    assert f"errors: {errors}\n" in report
