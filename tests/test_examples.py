"""The examples, and what an installed package gives a new user."""

import os
import re
import sys

import pytest
from harness import BUNDLEGEN, ROOT, SDK, SGX_MODE, require, run_tool

PLATFORMS = ["", *([str(SDK)] if SDK else [])]


@pytest.fixture(params=PLATFORMS, ids=lambda sdk: "sdk" if sdk else "sim")
def run_example(request, tmp_path):
    def run(name, *settings):
        words = [f"SGX_SDK={request.param}", f"BUILD={tmp_path}", f"BUNDLEGEN={BUNDLEGEN}"]
        words.append("CFLAGS=-O1 -Wall -Wextra")  # quicker to build
        words.append(f"SGX_MODE={SGX_MODE if request.param else 'SIM'}")
        return run_tool(
            "make", "-s", "-j2", "-C", ROOT / "examples" / name, "run", *words, *settings
        )

    return run


def test_the_demo_says_where_it_ran(run_example):
    output = run_example("demo")
    assert ("not on SGX" in output) != ("in hardware mode" in output)
    assert "not on SGX" in output or SGX_MODE == "HW"
    assert "a speed-up of" in output
    assert "All three agree." in output


def test_the_papers_listings(run_example):
    results = [line.split(": ")[1] for line in run_example("paper").splitlines() if ": " in line]
    values = ["x = 1", "x = 3", "x = 5", "xs[9] = 1", "xs[9] = 2", "ys[9] = 3", "x = 6"]
    assert results == [f"status 0, {value}" for value in values]


def test_the_parameter_server_in_three_builds(run_example):
    assert run_example("parameter_server", "ARGS=5000").count("requests a second") == 3


def test_an_installed_package_works_outside_the_checkout(tmp_path):
    source, target = tmp_path / "source", tmp_path / "site"
    source.mkdir()
    names = run_tool(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT
    )
    present = [name for name in names.split("\0") if (ROOT / name).is_file()]
    run_tool("cp", "--parents", *present, source, cwd=ROOT)
    run_tool(sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, source)
    environment = {**os.environ, "PYTHONPATH": str(target), "SGX_SDK": ""}

    def run(*command):
        return run_tool(*command, cwd=tmp_path, env=environment)

    assert run(BUNDLEGEN, "--make-fragment").startswith(str(target))
    run(BUNDLEGEN, "init", "x")
    assert "2 + 3 = 5" in run("make", "-C", "x", "run")


def test_every_build_of_the_flow_table_gives_the_same_answers(run_example):
    answers = re.findall(r"(\w+) +answers (\w+)", run_example("flow_table", "ARGS=200 30"))
    assert {"native", "ordinary", "bundled", "rewritten"} <= {variant for variant, _ in answers}
    assert len({digest for _, digest in answers}) == 1


def test_sqlite_in_an_enclave(run_example):
    require("apt-get")
    assert run_example("sqlite", "CFLAGS=-O0", "ROWS=20").count("inserts a second") == 3
